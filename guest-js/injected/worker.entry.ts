// Runs in a worker before its script. Each of its console messages is also a task for the page's thread, which a
// loop would leave with no time for anything else.

import { precede } from './precede.ts';

const MESSAGES_PER_SECOND = 1000;

export default function paceConsole(): void {
  const now = performance.now.bind(performance);
  const { max } = Math;
  let due = -Infinity;
  const pace = () => {
    due = max(due, now() - 1000) + 1000 / MESSAGES_PER_SECOND;
    while (now() < due);
  };
  for (const name of Object.keys(console) as (keyof Console)[]) {
    if (typeof console[name] === 'function') precede(console, name, pace);
  }
}

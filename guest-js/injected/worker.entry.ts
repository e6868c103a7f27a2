// Runs in a worker before its script. Each of its console messages is also a task for the page's thread, which a
// loop would leave with no time for anything else.

import { precede } from './precede.ts';

const MESSAGES_PER_SECOND = 1000;
const PRINTING = ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir', 'dirxml', 'table', 'count'] as const;

export default function paceConsole(): void {
  const now = performance.now.bind(performance);
  const { max } = Math;
  let due = -Infinity;
  const pace = () => {
    due = max(due, now() - 1000) + 1000 / MESSAGES_PER_SECOND;
    while (now() < due);
  };
  for (const name of PRINTING) precede(console, name, pace);
}

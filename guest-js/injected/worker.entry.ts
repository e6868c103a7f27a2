// Runs in a worker before its script. Each message that it prints or posts is also a task for the page's thread, which
// a loop would leave with no time for anything else.

import { precede } from './precede.ts';

const PRINTING = ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir', 'dirxml', 'table', 'count'] as const;

/** Gives a function that returns at once for a burst of calls, and from then on at the given rate. */
function pacer({ burst, perSecond }: { burst: number; perSecond: number }): () => void {
  const now = performance.now.bind(performance);
  const { max } = Math;
  const intervalMs = 1000 / perSecond;
  let due = -Infinity;
  return () => {
    due = max(due, now() - burst * intervalMs) + intervalMs;
    while (now() < due);
  };
}

export default function paceMessages(): void {
  const printing = pacer({ burst: 1000, perSecond: 1000 });
  for (const name of PRINTING) precede(console, name, printing);
  // `reportError` does not exist yet, so it cannot be wrapped.
  addEventListener('error', printing);

  const posting = pacer({ burst: 50_000, perSecond: 20_000 });
  const senders = [self, MessagePort.prototype, BroadcastChannel.prototype];
  for (const sender of senders) precede(sender, 'postMessage', posting);
}

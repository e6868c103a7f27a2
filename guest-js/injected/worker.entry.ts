// Runs in a worker before its script. Each message that it prints or posts is also a task for the page's thread, which
// a loop would leave with no time for anything else.

import { precede } from './precede.ts';

const PRINTING = ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir', 'dirxml', 'table', 'count'] as const;

/** Gives a function that returns at once for a burst of calls, and from then on at the given rate. */
function pacer({ burst, perSecond }: { burst: number; perSecond: number }): () => void {
  const now = performance.now.bind(performance);
  const { max } = Math;
  // Counted in calls, so that a burst adds up without rounding.
  const clock = () => now() * (perSecond / 1000);
  let due = -Infinity;
  return () => {
    due = max(due, clock() - burst) + 1;
    while (clock() < due);
  };
}

/** Only a dedicated worker posts by itself, and only a service worker has clients. */
function pacePosting(senders: ({ postMessage?: unknown } | undefined)[], pace: () => void): void {
  for (const sender of senders) if (sender?.postMessage) precede(sender, 'postMessage', pace);
}

export default function paceMessages(): void {
  const printing = pacer({ burst: 1000, perSecond: 1000 });
  for (const name of PRINTING) precede(console, name, printing);
  // `reportError` does not exist yet, so it cannot be wrapped.
  addEventListener('error', printing);

  pacePosting([self, MessagePort.prototype], pacer({ burst: 50_000, perSecond: 20_000 }));
  // These travel by way of the browser process, at several times the cost.
  const { Client } = self as { Client?: typeof MessagePort };
  pacePosting([BroadcastChannel.prototype, Client?.prototype], pacer({ burst: 5000, perSecond: 1000 }));
}

// The route handlers that are at work. A call waits for them as it ends, and a parked instance is awake while any is.

import { onCallEnd } from './operations.ts';

/** `ending` is between the snippet's result and the end of its call. */
type Phase = 'running' | 'ending' | 'parked';

export const instance = {
  phase: 'running' as Phase,
  /** How long a parked handler has for a request. */
  handlerLimitMs: 0,
  /** While a route holds a WebSocket, a timer may have something to send on it. */
  routedSockets: 0,
};

/** Each as the function that gives its request or socket up, and takes it from here. `cause` follows the handler's name. */
export const workingHandlers = new Set<(cause: string, requestAdvice?: string) => void>();

export function giveUpHandlers(cause: string, requestAdvice?: string): void {
  for (const giveUp of workingHandlers) giveUp(cause, requestAdvice);
}

export const NOT_WHEN_PARKED =
  'once its call has ended, a route handler can use only its route and request, page.request, timers and console, ' +
  'and read state';

onCallEnd(() => {
  if (workingHandlers.size === 0) return;
  giveUpHandlers(
    'had not answered when its call ended.',
    ' Each must call route.fulfill, continue, abort or fallback.',
  );
});

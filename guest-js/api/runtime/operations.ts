// Matches the host's operations to promises, and hands its events to the API.
//
// Invariant: `pending` holds exactly the operations whose outcome the host will still deliver.

import { type Completion, cancel, type Event, type Outcome } from 'wasmwright:snippet/completions';
import type { Failure, FailureKind, OpId, Site } from 'wasmwright:snippet/types';
import { frameAt, positionIn } from './position.ts';

export class TimeoutError extends Error {}
export class PolicyError extends Error {}
TimeoutError.prototype.name = 'TimeoutError';
PolicyError.prototype.name = 'PolicyError';

const ERROR_CLASSES = { Error, TypeError, RangeError, SyntaxError, TimeoutError, PolicyError };
const ERROR_NAMES: Record<FailureKind, string> = {
  other: 'Error',
  'bad-argument': 'TypeError',
  timeout: 'TimeoutError',
  policy: 'PolicyError',
};

interface Waiter {
  site: Site;
  /** The snippet did wait for it, and then went on without it. */
  isAbandoned?: boolean;
  resolve(outcome: Outcome): void;
  reject(reason: unknown): void;
}

const pending = new Map<OpId, Waiter>();
const eventHandlers: ((event: Event) => void)[] = [];
const endHandlers: (() => void)[] = [];
let holds = 0;
/** Whether the code that is running goes on from an abandoned operation. */
let followsAbandoned = false;
let latest: { site: Site; outcome: Outcome } | undefined;

/**
 * The snippet's current line. Call it on entry to a public method, before any `await`.
 * An empty `api` marks housekeeping, which no deadline or notice names.
 */
export function here(api: string): Site {
  const { line, column } = positionIn(new Error().stack);
  return { api, line, column };
}

/** An error that reads "api: message" and points at the site's line. */
export function errorAt(site: Site, name: string, message: string): Error {
  const text = site.api ? `${site.api}: ${message}` : message;
  const known = Object.hasOwn(ERROR_CLASSES, name);
  const error = new ERROR_CLASSES[known ? (name as keyof typeof ERROR_CLASSES) : 'Error'](text);
  if (!known) Object.defineProperty(error, 'name', { value: name, writable: true, configurable: true });
  error.stack = `${name}: ${text}${frameAt(site)}`;
  return error;
}

/** What an import threw (a refusal, or an argument of the wrong type), as an error at the site. */
export function refusalAt(site: Site, thrown: unknown): unknown {
  if (!(thrown instanceof Error)) return thrown;
  if ('payload' in thrown) return failureAt(site, thrown.payload as Failure);
  const isLocated = thrown.message.startsWith(`${site.api}: `);
  return thrown instanceof TypeError && !isLocated ? errorAt(site, 'TypeError', thrown.message) : thrown;
}

function failureAt(site: Site, failure: Failure): Error {
  return errorAt(site, ERROR_NAMES[failure.kind], failure.message);
}

/** Whatever the signal's reason is, it is only the cause. */
export function abortedAt(site: Site, { reason }: AbortSignal): Error {
  const said = reason instanceof Error ? reason.message : reason;
  const error = errorAt(site, 'AbortError', typeof said === 'string' ? said : 'The operation was aborted');
  return Object.defineProperty(error, 'cause', { value: reason, writable: true, configurable: true });
}

/** Submits one operation and gives its outcome. Aborting cancels it. */
export function perform(site: Site, submit: (site: Site) => OpId, signal?: AbortSignal): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortedAt(site, signal);
    let id: OpId;
    try {
      id = submit(site);
    } catch (thrown) {
      throw refusalAt(site, thrown);
    }
    const waiter = { site, resolve, reject, isAbandoned: followsAbandoned };
    pending.set(id, signal ? abortable(id, waiter, signal) : waiter);
  });
}

function abortable(id: OpId, { site, isAbandoned, resolve, reject }: Waiter, signal: AbortSignal): Waiter {
  const abort = () => {
    pending.delete(id);
    cancel(id);
    reject(abortedAt(site, signal));
  };
  signal.addEventListener('abort', abort, { once: true });
  return {
    site,
    isAbandoned,
    resolve(outcome) {
      signal.removeEventListener('abort', abort);
      resolve(outcome);
    },
    reject(reason) {
      signal.removeEventListener('abort', abort);
      reject(reason);
    },
  };
}

/** What a handler throws ends the call, as it would from a timer. */
export function onEvent(handler: (event: Event) => void): void {
  eventHandlers.push(handler);
}

/** Runs once the snippet has settled. What the handler throws fails a call that would have succeeded. */
export function onCallEnd(handler: () => void): void {
  endHandlers.push(handler);
}

/** Runs each handler once, even if the call ends again because one threw. */
export function endCall(): void {
  while (endHandlers.length > 0) endHandlers.shift()?.();
}

/** While held, an idle snippet waits for events instead of failing as stuck. Returns the release. */
export function holdOpen(): () => void {
  let held = true;
  holds++;
  return () => {
    if (held) holds--;
    held = false;
  };
}

/** Whether anything from the host could still wake the snippet. */
export function expectsCompletion(): boolean {
  return hasOperations() || holds > 0;
}

export const hasOperations = () => pending.size > 0;

export function abandonPending(): void {
  for (const waiter of pending.values()) waiter.isAbandoned = true;
}

/** Cancels abandoned operations, so that the host does not report them as unawaited. */
export function cancelAbandoned(): void {
  for (const [id, { isAbandoned }] of pending) {
    if (!isAbandoned) continue;
    pending.delete(id);
    cancel(id);
  }
}

/** For operations that the host has dropped. Their promises never settle. */
export function forgetOperations(): void {
  pending.clear();
  latest = undefined;
}

export function deliver(completion: Completion): void {
  followsAbandoned = false;
  if (completion.tag === 'idle' || completion.tag === 'time-up') return;
  if (completion.tag === 'event') {
    for (const handler of eventHandlers) handler(completion.val);
    return;
  }
  const waiter = pending.get(completion.val[0]);
  pending.delete(completion.val[0]);
  if (!waiter) return;
  followsAbandoned = Boolean(waiter.isAbandoned);
  if (completion.tag === 'failed') {
    latest = undefined;
    waiter.reject(failureAt(waiter.site, completion.val[1]));
    return;
  }
  if (waiter.site.api) latest = { site: waiter.site, outcome: completion.val[1] };
  waiter.resolve(completion.val[1]);
}

/** The operation that finished last, if it succeeded. */
export function latestOutcome(): typeof latest {
  return latest;
}

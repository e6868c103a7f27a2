// The listener methods and `waitForEvent` of pages, the context and WebSockets.

import type { EventKind } from 'wasmwright:snippet/completions';
import { notice } from 'wasmwright:snippet/session';
import { abortedAt } from '../../runtime/operations.ts';
import { instance, NOT_WHEN_PARKED } from '../../runtime/route-handlers.ts';
import { begin, MethodCall } from './call.ts';
import { type Callback, callback, oneOf, string, WAITING } from './checks.ts';
import { failCall, noticeErrorsOf, REMOVAL, RunningHandlers } from './handlers.ts';
import { sleep } from './host.ts';
import { noteAtEnd } from './leftovers.ts';
import { contextIdOf, type Owner } from './owners.ts';
import { preview } from './preview.ts';
import { subscribe } from './subscriptions.ts';
import { timeoutOf } from './timeouts.ts';

export const EVENTS = Symbol('events');

/** What one class emits. */
export interface EventTable {
  /** The name in messages, such as `page`. */
  kind: string;
  /** The host's event behind each name: for this tab alone or for its whole context. `null` when it needs no subscription. */
  sources: Record<string, readonly [EventKind, 'tab' | 'all'] | null>;
  /** Real events that never fire here, with what to use. */
  unsupported?: Record<string, string>;
  /** Events after which no other will come, with the reason that a wait gives. */
  endings: Record<string, string>;
}

interface Entry {
  /** The snippet's own function; waits have none. */
  listener?: Callback;
  deliver(value: unknown): void;
  remove(): void;
}

export interface Wait<T> {
  event: string;
  /** Completes "waiting for …". */
  subject(): string;
  timeout: number;
  accepts?(value: T): unknown;
  /** A further end to the wait. It starts to listen, and gives the function that stops that. */
  watch?(giveUp: (reason: string) => void): () => void;
}

const WAIT_FOR_EVENT = { predicate: callback, ...WAITING };

/** The host sends a parked instance no events, so a listener would wait in vain. */
function checkCanListen(call: MethodCall): void {
  if (instance.phase === 'parked') throw call.error(NOT_WHEN_PARKED, 'PolicyError');
}

export class Events {
  readonly table: EventTable;
  readonly owner: Owner;
  readonly running = new RunningHandlers();
  readonly #entries = new Map<string, Entry[]>();
  readonly #hasClosed: () => boolean;
  readonly #watch: Wait<unknown>['watch'];

  constructor(table: EventTable, owner: Owner, hasClosed: () => boolean, watch?: Wait<unknown>['watch']) {
    this.table = table;
    this.owner = owner;
    this.#hasClosed = hasClosed;
    this.#watch = watch;
  }

  /** The event's name, once it is known to be one that can fire. */
  name(call: MethodCall, event: unknown): string {
    const { sources, unsupported = {} } = this.table;
    if (typeof event === 'string' && Object.hasOwn(unsupported, event)) {
      throw call.error(`the '${event}' event is not supported; ${unsupported[event]}`);
    }
    return call.argument('event', event, oneOf(...Object.keys(sources)));
  }

  entries(event: string): Entry[] {
    return this.#entries.get(event) ?? [];
  }

  /** Says whether anything was listening. */
  emit(event: string, value: unknown): boolean {
    const entries = this.entries(event);
    for (const entry of entries) entry.deliver(value);
    return entries.length > 0;
  }

  add(event: string, deliver: Entry['deliver'], first = false): Entry {
    const source = this.table.sources[event];
    const unsubscribe = source
      ? subscribe(source[0], source[1] === 'tab' ? this.owner : contextIdOf(this.owner))
      : undefined;
    const remove = () => {
      const entries = this.entries(event);
      if (!entries.includes(entry)) return;
      this.#entries.set(event, entries.toSpliced(entries.indexOf(entry), 1));
      unsubscribe?.();
    };
    const entry = { deliver, remove };
    // The lists are replaced, never changed, so that a listener may add or remove others while it runs.
    this.#entries.set(event, first ? [entry, ...this.entries(event)] : [...this.entries(event), entry]);
    return entry;
  }

  addListener(method: string, event: unknown, given: unknown, { once = false, first = false } = {}): void {
    const call = new MethodCall(`${this.table.kind}.${method}`);
    checkCanListen(call);
    const { sources, unsupported } = this.table;
    if (typeof event === 'string' && !Object.hasOwn({ ...sources, ...unsupported }, event)) {
      // Playwright accepts any name, so this must not fail.
      notice(
        `${call.api}(${preview(event)}) is no event, so it was ignored. There are ${Object.keys(sources).join(', ')}.`,
      );
      return;
    }
    const name = this.name(call, event);
    const listener = call.argument('listener', given, callback);
    const withdrawNote = noteAtEnd(
      `${call.api}('${name}') never fired, and listeners end with their call. Add it in the call that causes the event.`,
    );
    const report = name === 'dialog' ? failCall : noticeErrorsOf(`The '${name}' listener of line ${call.site.line}`);
    const deliver = (value: unknown) => {
      withdrawNote();
      if (once) entry.remove();
      this.running.run(() => listener(value), report);
    };
    const entry = this.add(name, deliver, first);
    const { remove } = entry;
    entry.listener = listener;
    entry.remove = () => {
      withdrawNote();
      remove();
    };
  }

  /** Listens from this moment, so that an action started right after it cannot be missed. */
  wait<T>(call: MethodCall, { event, subject, timeout, accepts, watch = this.#watch }: Wait<T>): Promise<T> {
    checkCanListen(call);
    const timer = new AbortController();
    const entries: Pick<Entry, 'remove'>[] = [];
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    const settle = <V>(outcome: (value: V) => void, value: V) => {
      for (const entry of entries) entry.remove();
      call.signal?.removeEventListener('abort', onAbort);
      timer.abort();
      outcome(value);
    };
    const onAbort = () => call.signal && settle(reject, abortedAt(call.site, call.signal));
    const giveUp = (reason: string, name?: string) =>
      settle(reject, call.error(`${reason} while waiting for ${subject()}`, name));
    const consider = async (value: T) => {
      try {
        const verdict = accepts ? accepts(value) : true;
        // A plain verdict settles at once, ahead of whatever event comes next.
        if (verdict instanceof Promise ? await verdict : verdict) settle(resolve, value);
      } catch (error) {
        settle(reject, error);
      }
    };

    if (call.signal?.aborted) throw abortedAt(call.site, call.signal);
    call.signal?.addEventListener('abort', onAbort);
    entries.push(this.add(event, consider as Entry['deliver']));
    for (const [ending, reason] of Object.entries(this.table.endings)) {
      if (ending !== event) entries.push(this.add(ending, () => giveUp(reason)));
    }
    if (watch) entries.push({ remove: watch(giveUp) });
    sleep(call, timeout || undefined, timer.signal).then(
      () => giveUp(`Timeout ${timeout}ms exceeded`, 'TimeoutError'),
      (error) => timer.signal.aborted || settle(reject, error),
    );
    if (event !== 'close' && this.#hasClosed()) giveUp(this.table.endings.close ?? 'it closed');
    return promise;
  }
}

export abstract class Emitter {
  abstract readonly [EVENTS]: Events;

  on(event: unknown, listener: unknown): this {
    this[EVENTS].addListener('on', event, listener);
    return this;
  }

  addListener(event: unknown, listener: unknown): this {
    this[EVENTS].addListener('addListener', event, listener);
    return this;
  }

  prependListener(event: unknown, listener: unknown): this {
    this[EVENTS].addListener('prependListener', event, listener, { first: true });
    return this;
  }

  once(event: unknown, listener: unknown): this {
    this[EVENTS].addListener('once', event, listener, { once: true });
    return this;
  }

  off(event: unknown, listener: unknown): this {
    const events = this[EVENTS];
    const call = new MethodCall(`${events.table.kind}.off`);
    const entries = events.entries(call.argument('event', event, string));
    call.argument('listener', listener, callback);
    entries.findLast((entry) => entry.listener === listener)?.remove();
    return this;
  }

  removeListener(event: unknown, listener: unknown): this {
    return this.off(event, listener);
  }

  removeAllListeners(event?: unknown, options?: unknown): this | Promise<void> {
    const events = this[EVENTS];
    const call = new MethodCall(`${events.table.kind}.removeAllListeners`);
    const { behavior } = call.options(options, REMOVAL);
    const names = event === undefined ? Object.keys(events.table.sources) : [call.argument('event', event, string)];
    for (const entry of names.flatMap((name) => events.entries(name))) if (entry.listener) entry.remove();
    return options === undefined ? this : events.running.release(behavior);
  }

  listeners(event: string): Callback[] {
    return this[EVENTS].entries(event).flatMap((entry) => entry.listener ?? []);
  }

  listenerCount(event: string): number {
    return this.listeners(event).length;
  }

  async waitForEvent(event: unknown, options?: unknown): Promise<unknown> {
    const events = this[EVENTS];
    const call = begin(`${events.table.kind}.waitForEvent`);
    const name = events.name(call, event);
    const { predicate } = call.options(callback.accepts(options) ? { predicate: options } : options, WAIT_FOR_EVENT);
    return events.wait(call, {
      event: name,
      subject: () => `the '${name}' event. Start the wait before the action that causes it, in the same call`,
      timeout: timeoutOf(call, 'wait', events.owner),
      accepts: predicate,
    });
  }
}

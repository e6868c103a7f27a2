// What one evaluate has under way in the page, which ends if its call gives up on it.
//
// Only what it begins while it runs counts. The page may depend on a function that it has installed, so that works later.

import type { Guard, Role } from '../shared/guard.ts';

type Target = EventTarget & Record<string, unknown>;
type Callback = (...values: unknown[]) => unknown;
type Undo = { run(): void; earlier: Undo | undefined };

/** Not a promise, since a page may have replaced those. */
// biome-ignore lint/suspicious/noThenProperty: it is there to be awaited.
const NEVER: unknown = { then() {} };

const isTarget = (value: unknown): value is Target =>
  typeof (value as Target | undefined)?.addEventListener === 'function' &&
  typeof (value as Target).removeEventListener === 'function';

function hasHandler(owner: object, property: string): boolean {
  const handler = property in owner && (owner as Target)[property];
  return handler === null || typeof handler === 'function';
}

export class Activity {
  #state: 'running' | 'returned' | 'dropped' = 'running';
  #undo: Undo | undefined;

  readonly guard: Guard = (value, role, property = '') =>
    this.#state === 'running' ? this.#standIn(value, role, property) : value;

  /** All that it has left behind is the page's own from now on. */
  finish(): void {
    if (this.#state === 'running') this.#state = 'returned';
    this.#undo = undefined;
  }

  drop(): void {
    this.#state = 'dropped';
    for (; this.#undo; this.#undo = this.#undo.earlier) {
      try {
        this.#undo.run();
      } catch {
        // A frame's window may belong to another origin by now.
      }
    }
  }

  #ifDropped(run: () => void): void {
    this.#undo = { run, earlier: this.#undo };
  }

  #standIn(value: unknown, role: Role, property: string): unknown {
    if (value === null || (typeof value !== 'object' && typeof value !== 'function')) return value;
    switch (role) {
      case 'awaited':
        return this.#awaited(value);
      case 'iterated':
        return Symbol.asyncIterator in value || Symbol.iterator in value
          ? this.#iterated(value as AsyncIterable<unknown>)
          : value;
      case 'callback':
        return typeof value === 'function' ? this.#callback(value as Callback) : value;
      case 'holder':
        return typeof value === 'function' ? this.#holder(value as Callback) : value;
      case 'listened':
        return isTarget(value) ? this.#listened(value) : value;
      case 'listening':
        return value === globalThis.addEventListener ? this.#listened(globalThis).addEventListener : value;
      case 'handled':
        return hasHandler(value, property) && isTarget(value) ? this.#handled(value, property) : value;
      case 'handler':
        if (hasHandler(globalThis, property)) this.#restoreIfDropped(globalThis, property, value);
        return value;
      case 'worker':
        this.#ifDropped(() => (value as Worker).terminate());
        return value;
    }
  }

  /** An error would not do: the code could catch it and go on. */
  async #awaited(value: unknown): Promise<unknown> {
    try {
      return await value;
    } finally {
      if (this.#state === 'dropped') await NEVER;
    }
  }

  #iterated(items: AsyncIterable<unknown>): AsyncIterable<unknown> {
    const iterator = (async function* () {
      yield* items;
    })();
    const next = () => this.#awaited(iterator.next()) as ReturnType<typeof iterator.next>;
    return { [Symbol.asyncIterator]: () => ({ next, return: () => iterator.return() }) };
  }

  /** A proxy, since a library may take a class there, as in Bluebird's `catch`, or read the function's text. */
  #callback(callback: Callback): Callback {
    return new Proxy(callback, {
      apply: (_, receiver, values) => (this.#state === 'dropped' ? NEVER : callback.apply(receiver, values)),
      get: (_, name) => (name === 'toString' ? () => callback.toString() : callback[name as keyof Callback]),
    });
  }

  /** The lock is let go, which a callback that never resumes would hold for good. */
  #holder(callback: Callback): Callback {
    const apply = (_: Callback, receiver: unknown, values: unknown[]) => {
      if (this.#state === 'dropped') return undefined;
      const held = callback.apply(receiver, values);
      if (typeof Lock !== 'function' || !(values[0] instanceof Lock)) return held;
      return Promise.race([held, new Promise<void>((release) => this.#ifDropped(release))]);
    };
    return new Proxy(callback, { apply });
  }

  /** The listener itself is added, so that any code can remove it. */
  #listened(target: EventTarget): Pick<EventTarget, 'addEventListener'> {
    return {
      addEventListener: (...listening) => {
        this.#ifDropped(() => target.removeEventListener(...listening));
        return target.addEventListener(...listening);
      },
    };
  }

  #handled(target: Target, property: string): object {
    const set = (handler: unknown) => {
      if (typeof handler === 'function') this.#restoreIfDropped(target, property, handler);
      target[property] = handler;
    };
    return Object.defineProperty({}, property, { set });
  }

  #restoreIfDropped(target: Record<string, unknown>, property: string, handler: unknown): void {
    const earlier = target[property];
    this.#ifDropped(() => {
      if (target[property] === handler) target[property] = earlier;
    });
  }
}

// The `exposeFunctions` option: a function in a script's argument stays in the snippet, and the page calls it from there.

import type { MethodCall } from '../core/call.ts';
import type { Callback } from '../core/checks.ts';
import { onFrame } from '../core/host.ts';
import type { Owner } from '../core/owners.ts';
import { subscribe } from '../core/subscriptions.ts';
import type { Target } from './target.ts';

/** The one exposed function through which pages reach them all. */
export const CALLBACK_BINDING = '__wasmwright_callback__';

const ENDED = 'this function ended with the code_execute call that passed it';

const callbacks = new Map<unknown, Callback>();
const opened = new Map<Owner, Promise<unknown>>();

/** Lets `call` pass functions to the documents of a tab or a context. `apply` runs an operation there. */
export async function openCallbacks(
  call: MethodCall,
  owner: Owner,
  apply: (setting: { tag: 'expose'; val: string }) => Promise<unknown>,
): Promise<void> {
  call.exposesFunctions = true;
  if (!opened.has(owner)) {
    subscribe('binding-called', owner);
    opened.set(owner, apply({ tag: 'expose', val: CALLBACK_BINDING }));
  }
  try {
    await opened.get(owner);
  } catch (error) {
    opened.delete(owner);
    throw error;
  }
}

export function exposeFunctions(call: MethodCall, { page, frame }: Target): Promise<void> {
  return openCallbacks(call, page, (setting) => onFrame(call, frame, setting));
}

/** The source of the page's stand-in. Its key is random, so neither another frame nor an older stand-in can hit on it. */
export function standInFor(callback: Callback): string {
  const key = crypto.randomUUID();
  callbacks.set(key, callback);
  const binding = `globalThis.${CALLBACK_BINDING}`;
  return `async (...values) => { if (${binding}) return ${binding}('${key}', ...values); throw new Error('${ENDED}'); }`;
}

/** As `JSON.stringify`, with a stand-in for each function. */
export function sourceWithStandIns(value: unknown): string {
  const marker = crypto.randomUUID();
  const standIns: string[] = [];
  const mark = (_: string, item: unknown) =>
    typeof item === 'function' && standIns.push(standInFor(item as Callback)) ? marker : item;
  return String(JSON.stringify(value, mark)).replaceAll(`"${marker}"`, () => standIns.shift() ?? '');
}

export function runCallback(_source: unknown, key?: unknown, ...values: unknown[]): unknown {
  const callback = callbacks.get(key);
  if (!callback) throw new Error(ENDED);
  return callback(...values);
}

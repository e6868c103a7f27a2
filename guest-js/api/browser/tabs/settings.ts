// What can be set on one tab or on a whole context: init scripts, exposed functions, headers, routes and timeouts.

import type { BindingCall, Outcome } from 'wasmwright:snippet/completions';
import type { Operation as ContextOperation } from 'wasmwright:snippet/context';
import type { BindingResult, Operation as PageOperation, Source } from 'wasmwright:snippet/page';
import { decode, encode } from '../../../shared/codec.ts';
import { begin, HOUSEKEEPING, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { Disposable } from '../core/disposable.ts';
import { Emitter, EVENTS } from '../core/emitter.ts';
import { onFrame, take } from '../core/host.ts';
import { noteAtEnd } from '../core/leftovers.ts';
import { covers, type Owner } from '../core/owners.ts';
import { preview } from '../core/preview.ts';
import { subscribe } from '../core/subscriptions.ts';
import { setDefaultTimeout } from '../core/timeouts.ts';
import { CALLBACK_BINDING, openCallbacks, runCallback, sourceWithStandIns } from '../elements/callbacks.ts';
import { EVALUATION, handleIdOf, sourceOf } from '../elements/script.ts';
import { addHarRoute } from '../network/har.ts';
import { headerObject, toHeaderList } from '../network/headers.ts';
import { addRoute, register, removeAllRoutes, removeRoute } from '../network/router.ts';
import { type Clock, clockOf } from './clock.ts';

export const APPLY = Symbol('apply');

/** An operation that the host takes for a tab and for the context alike. */
export type Setting = Extract<ContextOperation, { tag: Exclude<PageOperation['tag'], 'close'> }>;

const initScript = is.either(is.either(is.callback, is.string), is.fields({}, { content: is.string, path: is.string }));

const exposed: { owner: Owner; name: string; binding: is.Callback }[] = [];

function initScriptOf(call: MethodCall, script: unknown, argument: unknown): Source {
  const given = call.argument('script', script, initScript);
  if (typeof given === 'function') {
    const passed = call.exposesFunctions ? sourceWithStandIns(argument) : JSON.stringify(argument);
    return { tag: 'text', val: `(${sourceOf(call, given)}\n)(${passed})` };
  }
  if (call.exposesFunctions) throw call.badArgument('exposeFunctions requires the init script to be a function');
  if (argument !== undefined) throw call.badArgument('arg can be given only with a function');
  if (typeof given === 'string') return { tag: 'text', val: given };
  if (given.content !== undefined) return { tag: 'text', val: given.content };
  if (given.path !== undefined) return { tag: 'path', val: given.path };
  throw call.badArgument('script must have content or path');
}

async function expose(call: MethodCall, scope: Settings, given: unknown, binding: is.Callback): Promise<Disposable> {
  const name = call.argument('name', given, is.string);
  const { owner } = scope[EVENTS];
  const overlaps = (other: Owner) => covers(other, owner) || covers(owner, other);
  if (exposed.some((entry) => entry.name === name && overlaps(entry.owner))) {
    throw call.error(`a function named ${preview(name)} has been registered already`);
  }
  const entry = { owner, name, binding };
  exposed.push(entry);
  const unsubscribe = subscribe('binding-called', owner);
  const withdrawNote = noteAtEnd(
    `${call.api}(${preview(name)}) ended with this call. Expose it again in each call that needs it.`,
  );
  const forget = () => {
    exposed.splice(exposed.indexOf(entry), 1);
    unsubscribe();
    withdrawNote();
  };

  try {
    await scope[APPLY](call, { tag: 'expose', val: name });
  } catch (error) {
    forget();
    throw error;
  }
  return new Disposable(() => scope[APPLY](call, { tag: 'unexpose', val: name }).finally(forget));
}

/** Runs an exposed function for the page. What it throws is the page's to catch. */
export async function answerBinding({ id, frame, name, arguments: args }: BindingCall, source: object): Promise<void> {
  const entry = exposed.find((known) => known.name === name && covers(known.owner, frame.page));
  const binding = name === CALLBACK_BINDING ? runCallback : entry?.binding;
  const handles: number[] = [];
  const indexOf = (value: unknown) => {
    const handle = handleIdOf(value);
    return handle === undefined ? undefined : handles.push(handle) - 1;
  };
  let outcome: BindingResult;
  try {
    if (!binding) throw new Error(`${name} is no longer exposed`);
    const value = await binding(source, ...(decode(args, []) as unknown[]));
    outcome = { tag: 'value', val: encode(value, indexOf) };
  } catch (error) {
    outcome = { tag: 'thrown', val: error instanceof Error ? error.message : String(error) };
  }
  const val = { call: id, outcome, handles: new Uint32Array(handles) };
  // The frame that asked may have gone by now, and then nobody waits for the answer.
  await onFrame(HOUSEKEEPING, frame.id, { tag: 'answer-binding', val }).catch(() => {});
}

export abstract class Settings extends Emitter {
  abstract [APPLY](call: MethodCall, setting: Setting): Promise<Outcome>;

  #begin(method: string): MethodCall {
    return begin(`${this[EVENTS].table.kind}.${method}`);
  }

  get clock(): Clock {
    return clockOf(this[EVENTS].owner);
  }

  async addInitScript(script: unknown, argument?: unknown, options?: unknown): Promise<Disposable> {
    const call = this.#begin('addInitScript');
    if (call.options(options, EVALUATION).exposeFunctions) {
      await openCallbacks(call, this[EVENTS].owner, (setting) => this[APPLY](call, setting));
    }
    const id = take(
      'number',
      await this[APPLY](call, { tag: 'add-init-script', val: initScriptOf(call, script, argument) }),
    );
    return new Disposable(() => this[APPLY](call, { tag: 'remove-init-script', val: id }));
  }

  async exposeBinding(name: unknown, callback: unknown, options?: unknown): Promise<Disposable> {
    const call = this.#begin('exposeBinding');
    call.options(options, { handle: is.unsupported('pass plain values') });
    return expose(call, this, name, call.argument('callback', callback, is.callback));
  }

  async exposeFunction(name: unknown, callback: unknown): Promise<Disposable> {
    const call = this.#begin('exposeFunction');
    const run = call.argument('callback', callback, is.callback);
    return expose(call, this, name, (_source, ...args) => run(...args));
  }

  async setExtraHTTPHeaders(headers: unknown): Promise<void> {
    const call = this.#begin('setExtraHTTPHeaders');
    await this[APPLY](call, {
      tag: 'set-extra-headers',
      val: toHeaderList(call.argument('headers', headers, headerObject)),
    });
  }

  route(url: unknown, handler: unknown, options?: unknown): Promise<Disposable> {
    return addRoute(this.#begin('route'), this[EVENTS].owner, url, handler, options);
  }

  routeFromHAR(har: unknown, options?: unknown): Promise<void> {
    return addHarRoute(this.#begin('routeFromHAR'), this[EVENTS].owner, har, options);
  }

  async routeWebSocket(url: unknown, handler: unknown): Promise<void> {
    await register(this.#begin('routeWebSocket'), this[EVENTS].owner, { url, handler, isForSockets: true });
  }

  unroute(url: unknown, handler?: unknown): Promise<void> {
    return removeRoute(this.#begin('unroute'), this[EVENTS].owner, url, handler);
  }

  unrouteAll(options?: unknown): Promise<void> {
    return removeAllRoutes(this.#begin('unrouteAll'), this[EVENTS].owner, options);
  }

  setDefaultTimeout(timeout: unknown): void {
    setDefaultTimeout(this.#begin('setDefaultTimeout'), 'general', this[EVENTS].owner, timeout);
  }

  setDefaultNavigationTimeout(timeout: unknown): void {
    setDefaultTimeout(this.#begin('setDefaultNavigationTimeout'), 'navigation', this[EVENTS].owner, timeout);
  }
}

// The life of an instance after its call. For each completion the engine calls `wake`, runs microtasks, and calls `rest`.

import { elapsedMs } from 'wasmwright:engine';
import { nextCompletion } from 'wasmwright:snippet/completions';
import { loadState, notice } from 'wasmwright:snippet/session';
import { clearTimers, fire, nextTimer } from '../globals/timers.ts';
import { noticeLooseEnds } from './advice.ts';
import { reopenLogs } from './console.ts';
import { deliver, errorAt, forgetOperations, hasOperations, here } from './operations.ts';
import { giveUpHandlers, instance, NOT_WHEN_PARKED, workingHandlers } from './route-handlers.ts';
import { stateFromJson } from './state-json.ts';
import { describeThrown } from './thrown.ts';

/** Read again for each completion, since calls change it meanwhile. */
let state: object | undefined;

function refuseWrite(): never {
  throw errorAt(here('state'), 'PolicyError', NOT_WHEN_PARKED);
}

const views = new WeakMap<object, object>();
// A frozen object would ignore a write in silence.
const READ_ONLY: ProxyHandler<object> = {
  get: (target, key) => readOnly(Reflect.get(target, key)),
  set: refuseWrite,
  defineProperty: refuseWrite,
  deleteProperty: refuseWrite,
};

function readOnly<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (!views.has(value)) views.set(value, new Proxy(value, READ_ONLY));
  return views.get(value) as T;
}

function readState(): object | undefined {
  state ??= stateFromJson(loadState());
  return readOnly(state);
}

function dropWork(): void {
  clearTimers();
  forgetOperations();
}

export function wake(limitMs: number): void {
  const completion = nextCompletion(undefined);
  if (instance.phase !== 'parked') {
    Object.assign(instance, { phase: 'parked', handlerLimitMs: limitMs });
    Object.defineProperty(globalThis, 'state', { get: readState, set: refuseWrite });
    dropWork();
  }
  state = undefined;
  reopenLogs();
  if (completion.tag === 'time-up') endWake();
  const timer = completion.tag === 'idle' ? nextTimer() : undefined;
  if (timer && timer.due <= elapsedMs()) fire(timer);
  deliver(completion);
}

function endWake(): void {
  giveUpHandlers(ranOutOfTime());
  const site = nextTimer()?.site;
  if (site?.line && instance.routedSockets > 0) {
    notice(`${site.api} at line ${site.line} of an earlier call was cancelled, as its route's time was up.`);
  }
  clearTimers();
}

export const ranOutOfTime = () => `did not answer within ${Math.round(instance.handlerLimitMs)} ms.`;

/** For what a timer or microtask throws. There is no telling which handler it belongs to. */
export function failWake(error: unknown): void {
  const { name, message } = describeThrown(error, '');
  notice(`A timer or microtask of a route handler threw ${name}: ${message}`);
  giveUpHandlers('was stopped by that error.');
}

/** The time until the next timer, or nothing once no handler is at work and no socket's timer is left. */
export function rest(): number | undefined {
  const servesSocket = instance.routedSockets > 0 && (nextTimer() !== undefined || hasOperations());
  if (workingHandlers.size > 0 || servesSocket) return (nextTimer()?.due ?? Number.POSITIVE_INFINITY) - elapsedMs();
  noticeLooseEnds('', false);
  dropWork();
  return undefined;
}

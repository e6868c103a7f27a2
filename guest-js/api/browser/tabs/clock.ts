// `clock`, which all tabs of a context share. The host keeps its state for new documents, and each step goes to those that are there.

import { tabs } from 'wasmwright:snippet/context';
import { type FrameInfo, frames } from 'wasmwright:snippet/page';
import { notice } from 'wasmwright:snippet/session';
import type { ContextId, Script } from 'wasmwright:snippet/types';
import { CLOCK_KEY, type ClockState, type ClockStep, stateAfter, stateAt } from '../../../shared/clock.ts';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { maybe, onContext, onFrame } from '../core/host.ts';
import { contextIdOf, type Owner } from '../core/owners.ts';
import { functionScript, takeValue } from '../elements/script.ts';

const moment = is.check<number | string | Date>(
  'a valid date, as a Date, a string or milliseconds',
  (value) =>
    (value instanceof Date || typeof value === 'string' || typeof value === 'number') &&
    !Number.isNaN(new Date(value).getTime()),
);
const span = is.check<number | string>("0 or more milliseconds, or 'ss', 'mm:ss' or 'hh:mm:ss'", (value) =>
  typeof value === 'string' ? /^(([0-5]\d:){0,2}[0-5]?\d)?$/.test(value) : is.number.accepts(value) && value >= 0,
);

const PAGE_CLOCK = `globalThis[Symbol.for('${CLOCK_KEY}')]`;
const START_STEP = `([step, version]) => ${PAGE_CLOCK}?.start(step, version)`;
const STEP_RESULT = `() => ${PAGE_CLOCK}?.lastStep`;
/** For a frame to begin a step. Its timers may then take as long as they need. */
const ANSWER_TIMEOUT_MS = 3_000;

function timeOf(call: MethodCall, time: unknown): number {
  return new Date(call.argument('time', time, moment)).getTime();
}

function ticksOf(call: MethodCall, ticks: unknown): number {
  const given = call.argument('ticks', ticks, span);
  if (typeof given === 'number') return given;
  return given.split(':').reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000;
}

/** Gives what a timer threw, if one did. A frame that is between documents needs no telling: the next has the new state. */
async function tell(call: MethodCall, { id, url }: FrameInfo, start: Script): Promise<unknown> {
  const evaluate = (script: Script, timeout?: number) =>
    onFrame(call, id, { tag: 'evaluate', val: { script } }, timeout);
  try {
    await evaluate(start, ANSWER_TIMEOUT_MS);
    return takeValue(await evaluate(functionScript(call, STEP_RESULT)));
  } catch (error) {
    if ((error as Error).name === 'TimeoutError')
      notice(`${call.api} may have missed a frame that did not answer: ${url}`);
    return undefined;
  }
}

async function perform(call: MethodCall, context: ContextId, step: ClockStep): Promise<void> {
  const stored = maybe('json', await onContext(call, context, { tag: 'clock' }));
  const at = Date.now();
  const origin = 'time' in step ? step.time : at;
  const before: ClockState = stored
    ? stateAt(JSON.parse(stored), at)
    : { version: 0, at, time: origin, ticks: 0, origin, isPaused: false, isFixed: false };
  if (step.kind === 'pauseAt' && step.time < before.time) {
    throw call.error(`Cannot fast-forward to the past; the clock is at ${new Date(before.time).toISOString()}`);
  }
  const state = stateAfter(before, step);
  const installer = maybe('text', await onContext(call, context, { tag: 'set-clock', val: JSON.stringify(state) }));
  const start = functionScript(call, installer ?? START_STEP, installer ? state : [step, state.version]);
  // An inner frame with no URL, such as a lazy one, has no document yet.
  const loaded = tabs()
    .filter((tab) => tab.context === context)
    .flatMap((tab) => frames(tab.id).filter(({ url, parent }) => url !== '' || parent === undefined));
  const results = await Promise.all(loaded.map((frame) => tell(call, frame, start)));
  const thrown = results.find(is.string.accepts);
  if (thrown !== undefined) throw call.error(`a timer threw ${thrown}`);
}

export class Clock {
  readonly #context: ContextId;
  /** Each step starts from the state that the one before it stored. */
  #lastStep: Promise<unknown> = Promise.resolve();

  constructor(context: ContextId) {
    this.#context = context;
  }

  #take(method: string, stepOf: (call: MethodCall) => ClockStep): Promise<void> {
    const call = begin(`clock.${method}`);
    const step = stepOf(call);
    const done = this.#lastStep.then(() => perform(call, this.#context, step));
    this.#lastStep = done.catch(() => {});
    return done;
  }

  async install(options?: unknown): Promise<void> {
    await this.#take('install', (call) => {
      const { time = Date.now() } = call.options(options, { time: moment });
      return { kind: 'setSystemTime', time: timeOf(call, time) };
    });
  }

  async setSystemTime(time: unknown): Promise<void> {
    await this.#take('setSystemTime', (call) => ({ kind: 'setSystemTime', time: timeOf(call, time) }));
  }

  async setFixedTime(time: unknown): Promise<void> {
    await this.#take('setFixedTime', (call) => ({ kind: 'setFixedTime', time: timeOf(call, time) }));
  }

  async pauseAt(time: unknown): Promise<void> {
    await this.#take('pauseAt', (call) => ({ kind: 'pauseAt', time: timeOf(call, time) }));
  }

  async resume(): Promise<void> {
    await this.#take('resume', () => ({ kind: 'resume' }));
  }

  async runFor(ticks: unknown): Promise<void> {
    await this.#take('runFor', (call) => ({ kind: 'runFor', ticks: Math.ceil(ticksOf(call, ticks)) }));
  }

  async fastForward(ticks: unknown): Promise<void> {
    await this.#take('fastForward', (call) => ({ kind: 'fastForward', ticks: Math.trunc(ticksOf(call, ticks)) }));
  }
}

const clocks = new Map<ContextId, Clock>();

export function clockOf(owner: Owner): Clock {
  const context = contextIdOf(owner);
  const clock = clocks.get(context) ?? new Clock(context);
  clocks.set(context, clock);
  return clock;
}

// Submits operations to the host, and unpacks their outcomes.

import type { Outcome } from 'wasmwright:snippet/completions';
import * as context from 'wasmwright:snippet/context';
import * as network from 'wasmwright:snippet/network';
import * as page from 'wasmwright:snippet/page';
import * as session from 'wasmwright:snippet/session';
import type { FrameId } from 'wasmwright:snippet/types';
import { perform } from '../../runtime/operations.ts';
import type { MethodCall } from './call.ts';
import { millis } from './checks.ts';
import { contextIdOf, type Owner } from './owners.ts';
import type { Countdown } from './timeouts.ts';

type Payloads = { [Case in Outcome as Case['tag']]: Case extends { val: infer Value } ? Value : undefined };

const POLL_INTERVALS = [10, 20, 50, 100];

export function onFrame(call: MethodCall, frame: FrameId, op: page.Operation, timeout = 0): Promise<Outcome> {
  return perform(call.site, (site) => page.submit(frame, op, timeout, site), call.signal);
}

/** In the context that `owner` is, or is a tab of. */
export function onContext(call: MethodCall, owner: Owner, op: context.Operation, timeout = 0): Promise<Outcome> {
  return perform(call.site, (site) => context.submit(contextIdOf(owner), op, timeout, site), call.signal);
}

export function onNetwork(call: MethodCall, op: network.Operation, timeout = 0): Promise<Outcome> {
  return perform(call.site, (site) => network.submit(op, timeout, site), call.signal);
}

/** Waits on the host, so that a deadline can name the wait. With no duration, until the signal aborts. */
export function sleep(call: MethodCall, duration: number | undefined, signal = call.signal): Promise<Outcome> {
  const val = duration === undefined ? undefined : millis(duration);
  return perform(call.site, (site) => session.submit({ tag: 'sleep', val }, site), signal);
}

/** Repeats `attempt` until it gives true, and says whether it did before time ran out. */
export async function poll(
  call: MethodCall,
  countdown: Countdown,
  attempt: () => Promise<boolean>,
  intervals = POLL_INTERVALS,
): Promise<boolean> {
  for (let round = 0; !(await attempt()); round++) {
    if (countdown.hasExpired) return false;
    const interval = intervals[Math.min(round, intervals.length - 1)] ?? 0;
    await sleep(call, Math.min(interval, countdown.remaining || interval));
  }
  return true;
}

/** The outcome's payload, or `undefined` if it is of another case. */
export function maybe<Tag extends keyof Payloads>(tag: Tag, outcome: Outcome): Payloads[Tag] | undefined {
  return outcome.tag === tag ? (outcome as { val?: Payloads[Tag] }).val : undefined;
}

export function take<Tag extends keyof Payloads>(tag: Tag, outcome: Outcome): Payloads[Tag] {
  if (outcome.tag !== tag) throw new Error(`the host answered with ${outcome.tag} instead of ${tag}`);
  return maybe(tag, outcome) as Payloads[Tag];
}

export function takeJson<T>(outcome: Outcome): T {
  return JSON.parse(take('json', outcome));
}

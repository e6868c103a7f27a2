// How long each kind of work may wait: the call's option, else the tab's default, else the context's.

import type { MethodCall } from './call.ts';
import { duration, millis } from './checks.ts';
import { noteAtEnd } from './leftovers.ts';
import { contextIdOf, type Owner } from './owners.ts';

export type TimeoutKind = keyof typeof BUILT_IN;

const BUILT_IN = { action: 5_000, wait: 30_000, navigation: 30_000 };

const defaults = { general: new Map<Owner, number | undefined>(), navigation: new Map<Owner, number | undefined>() };
let withdrawNote: (() => void) | undefined;

export function setDefaultTimeout(call: MethodCall, kind: keyof typeof defaults, owner: Owner, timeout: unknown): void {
  defaults[kind].set(owner, call.optional('timeout', timeout, duration));
  withdrawNote?.();
  if (defaults[kind].get(owner) === undefined) return;
  withdrawNote = noteAtEnd(`${call.api} ended with this call, unused. Set it in each call that needs it.`);
}

/** 0 means no limit. */
export function timeoutOf(call: MethodCall, kind: TimeoutKind, owner: Owner): number {
  withdrawNote?.();
  const setFor = (level: Owner) =>
    (kind === 'navigation' ? defaults.navigation.get(level) : undefined) ?? defaults.general.get(level);
  return millis(call.timeout ?? setFor(owner) ?? setFor(contextIdOf(owner)) ?? BUILT_IN[kind]);
}

/** One time limit, shared by the steps of a longer wait. */
export class Countdown {
  readonly timeout: number;
  readonly #started = performance.now();

  constructor(timeout: number) {
    this.timeout = timeout;
  }

  get hasExpired(): boolean {
    return this.timeout > 0 && performance.now() - this.#started >= this.timeout;
  }

  /** As a timeout for the next step, so never 0 unless there is no limit. */
  get remaining(): number {
    return this.timeout === 0 ? 0 : millis(Math.max(1, this.timeout - (performance.now() - this.#started)));
  }
}

// One use of a public method: its name and line, its checked arguments, and its errors.

import { notice } from 'wasmwright:snippet/session';
import type { Site } from 'wasmwright:snippet/types';
import { errorAt, here } from '../../runtime/operations.ts';
import { type Check, isObject, type Options, type Shape } from './checks.ts';
import { preview } from './preview.ts';

export class MethodCall {
  readonly api: string;
  /** From the options, once they have been read. */
  timeout: number | undefined;
  signal: AbortSignal | undefined;
  /** For a read that waits for no element, but may find its page busy. 0 means no limit. */
  readTimeout = 0;
  /** Whether the page may call the functions in its argument. */
  exposesFunctions = false;
  #site: Site | undefined;

  /** For a synchronous method, which needs its line only if it fails. Others use `begin`. */
  constructor(api: string, site?: Site) {
    this.api = api;
    this.#site = site;
  }

  get site(): Site {
    this.#site ??= here(this.api);
    return this.#site;
  }

  error(message: string, name = 'Error'): Error {
    return errorAt(this.site, name, message);
  }

  badArgument(message: string): Error {
    return this.error(message, 'TypeError');
  }

  argument<T>(name: string, value: unknown, check: Check<T>): T {
    if (check.accepts(value)) return value;
    if (check.advice) throw this.error(`${name} is not supported; ${check.advice}`);
    throw this.badArgument(`${name} must be ${check.expected}, got ${preview(value)}`);
  }

  optional<T>(name: string, value: unknown, check: Check<T>): T | undefined {
    return value === undefined || value === null ? undefined : this.argument(name, value, check);
  }

  /** The known options, checked. A `null` counts as absent unless the option gives it a meaning. */
  options<S extends Shape>(given: unknown, shape: S): Options<S> {
    const options: Record<string, unknown> = {};
    if (given === undefined || given === null) return options as Options<S>;
    if (!isObject(given)) throw this.badArgument(`options must be an object, got ${preview(given)}`);

    for (const [name, value] of Object.entries(given)) {
      const check = Object.hasOwn(shape, name) ? shape[name] : undefined;
      if (value === undefined || (value === null && !check?.accepts(null))) continue;
      if (check) options[name] = this.argument(`options.${name}`, value, check);
      else noteUnknownOption(this.api, name, Object.keys(shape));
    }
    this.timeout = (options.timeout as number | undefined) ?? this.timeout;
    this.signal = (options.signal as AbortSignal | undefined) ?? this.signal;
    return options as Options<S>;
  }
}

/** Starts an asynchronous method. Call it before any `await`, while the snippet's line is on the stack. */
export function begin(api: string): MethodCall {
  return new MethodCall(api, here(api));
}

/** For work that the snippet did not ask for, which is no loss if the call ends first. */
export const HOUSEKEEPING = new MethodCall('', { api: '', line: 0, column: 0 });

function noteUnknownOption(api: string, name: string, known: string[]): void {
  notice(`${api} has no option ${preview(name)}, so it was ignored. It takes ${known.join(', ') || 'none'}.`);
}

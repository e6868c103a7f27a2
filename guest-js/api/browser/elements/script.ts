// Turns a snippet's function and argument into a script for the page, and the answer back into a value.

import type { Outcome } from 'wasmwright:snippet/completions';
import type { HandleId, Script } from 'wasmwright:snippet/types';
import { decode, encode } from '../../../shared/codec.ts';
import type { MethodCall } from '../core/call.ts';
import {
  boolean,
  type Callback,
  callback,
  either,
  isObject,
  type Options,
  type Shape,
  string,
} from '../core/checks.ts';
import { take } from '../core/host.ts';
import { standInFor } from './callbacks.ts';
import { KIND, type Scoped } from './target.ts';

export const HANDLE_ID = Symbol('handle id');
export const EVALUATION = { exposeFunctions: boolean };

const code = either(callback, string);
const METHOD_SHORTHAND = /^(async\s+)?(?!function\b|async\b)(?=[\w$]+\s*\()/;

export function handleIdOf(value: unknown): HandleId | undefined {
  return (value as { [HANDLE_ID]?: HandleId } | undefined)?.[HANDLE_ID];
}

/** A function's source, as an expression. */
export function sourceOf(call: MethodCall, pageFunction: object): string {
  const source = Function.prototype.toString.call(pageFunction);
  if (source.includes('[native code]') && /\{\s*\[native code\]\s*\}$/.test(source)) {
    throw call.badArgument(
      'a built-in or bound function has no source to send to the page; wrap it in an arrow function',
    );
  }
  return source[0] === '(' ? source : source.replace(METHOD_SHORTHAND, '$1function ');
}

/** The source of a function that gives what `pageFunction` does, even if that is a string. */
export function functionSourceOf(call: MethodCall, pageFunction: unknown): string {
  const given = call.argument('pageFunction', pageFunction, code);
  return typeof given === 'string' ? `() => (0, eval)(${JSON.stringify(given)})` : sourceOf(call, given);
}

export function scriptOf(call: MethodCall, pageFunction: unknown, argument: unknown, asHandle = false): Script {
  const given = call.argument('pageFunction', pageFunction, code);
  if (typeof given !== 'string') return functionScript(call, sourceOf(call, given), argument, asHandle);
  return { ...functionScript(call, given, argument, asHandle), isFunction: false };
}

export function functionScript(call: MethodCall, source: string, argument?: unknown, asHandle = false): Script {
  const handles: HandleId[] = [];
  const indexOf = (value: unknown) => {
    const id = handleIdOf(value);
    if (id !== undefined) return handles.push(id) - 1;
    const kind = (value as Scoped | undefined)?.[KIND];
    if (kind)
      throw call.badArgument(`a ${kind} cannot be sent to the page; use locator.evaluate, or an element handle`);
    return undefined;
  };
  const writeFunction = (value: unknown) => {
    if (call.exposesFunctions) return standInFor(value as Callback);
    throw call.badArgument(
      'a function cannot be part of the argument, unless the evaluate of a page, frame or locator has { exposeFunctions: true }',
    );
  };
  const encoded = encode(argument, indexOf, undefined, writeFunction);
  return { source, isFunction: true, argument: encoded, handles: new Uint32Array(handles), asHandle };
}

/** Reads the options that follow the argument, which is where a second argument lands by mistake. */
export function evaluationOptions<S extends Shape>(call: MethodCall, options: unknown, shape: S): Options<S> {
  if (options !== undefined && options !== null && !isObject(options)) {
    throw call.badArgument('the page function takes one argument; pass several as an object or an array');
  }
  return call.options(options, shape);
}

export function takeValue(outcome: Outcome): unknown {
  return decode(take('value', outcome), []);
}

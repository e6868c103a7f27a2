// How an evaluate's code, as the API rewrites it, hands what it waits for to the page's runner.

/** As in `host/browser/evaluate.rs`. */
export const GUARD = '__wasmwright';

/** What a guarded value is to the code. */
export type Role =
  /** The operand of `await`. */
  | 'awaited'
  /** That of `for await`. */
  | 'iterated'
  /** An argument of a timer, an observer or a promise's method. */
  | 'callback'
  /** The callback that holds a Web Lock. */
  | 'holder'
  /** What `addEventListener` is called on. */
  | 'listened'
  /** `addEventListener` itself, when it is called by its bare name. */
  | 'listening'
  /** What a handler such as `onload` is set on. */
  | 'handled'
  /** A handler that is set by its bare name. */
  | 'handler'
  | 'worker';

/** Gives `value`, or a stand-in that serves that role. `property` is the name of a handler. */
export type Guard = (value: unknown, role: Role, property?: string) => unknown;

/** What guest-js/engine provides besides the WIT's imports. */
declare module 'wasmwright:engine' {
  /** Evaluates a script that stack traces call `snippet`. They count its lines from 0, so the first can hold a wrapper. */
  export function compileSnippet(source: string): unknown;
  /** The same for a function that `state` has kept, which they call `state`. */
  export function compileHelper(source: string): unknown;
  /** Monotonic, from the start of this call. */
  export function elapsedMs(): number;
  /** After the call's deadline or cancellation, this calls `saveState` and never returns. */
  export function stopIfTimeIsUp(): void;
  export function randomBytes(length: number): Uint8Array<ArrayBuffer>;
  /** A lone surrogate becomes U+FFFD. */
  export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  /** Invalid bytes become U+FFFD. */
  export function decodeUtf8(bytes: Uint8Array): string;
}

interface ErrorConstructor {
  stackTraceLimit: number;
}

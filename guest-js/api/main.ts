// The guest's entry point. Its top level runs once, before the snapshot; the engine calls its exports.

import './globals/install.ts';
import * as completions from 'wasmwright:snippet/completions';
import * as context from 'wasmwright:snippet/context';
import * as element from 'wasmwright:snippet/element';
import * as model from 'wasmwright:snippet/model';
import * as network from 'wasmwright:snippet/network';
import * as page from 'wasmwright:snippet/page';
import type { Program } from 'wasmwright:snippet/runner';
import * as session from 'wasmwright:snippet/session';
import * as web from 'wasmwright:snippet/web';
import { z } from 'zod';
import { bindPage } from './bindings.ts';
import { files } from './files.ts';
import { console } from './runtime/console.ts';
import { begin } from './runtime/loop.ts';
import { bindSecrets, secrets } from './runtime/secrets.ts';
import { bindEmbedderNames, display, stateProperty } from './runtime/session.ts';
import { warmUp } from './runtime/warm.ts';

export { trackRejection } from './runtime/advice.ts';
export { fail, turn } from './runtime/loop.ts';
export { failWake, rest, wake } from './runtime/parked.ts';
export { saveState } from './runtime/session.ts';

// The host trusts nothing in the guest, so the imports are no secret. Tests call them directly to show it.
const imports = { completions, context, element, model, network, page, session, web };

Object.assign(globalThis, {
  console,
  display,
  files,
  secrets,
  lastValue: undefined,
  z,
  [Symbol.for('wasmwright.imports')]: imports,
});
Object.defineProperty(globalThis, 'state', stateProperty);
// Deep enough to reach the snippet's frame from inside Zod or the API.
Error.stackTraceLimit = 40;
// Compiling a parser for each schema costs more in an interpreter than it saves.
z.config({ jitless: true });
warmUp();

export function start(program: Program): void {
  bindPage(program.page);
  bindSecrets(program.secrets);
  bindEmbedderNames(program);
  begin(program.code);
}

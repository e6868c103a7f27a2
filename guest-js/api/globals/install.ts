// Adds the web's and Node's globals that QuickJS lacks. `ambient.d.ts` declares them for the rest of the API.

import { elapsedMs } from 'wasmwright:engine';
import structuredClone from '@ungap/structured-clone';
import { AbortController, AbortSignal, Event, EventTarget } from './abort.ts';
import { Buffer } from './buffer.ts';
import { crypto } from './crypto.ts';
import { Blob, File, FormData } from './form-data.ts';
import { installLocaleMethods, intlNamespace } from './intl.ts';
import { URLSearchParams } from './search-params.ts';
import { TextDecoder, TextEncoder } from './text.ts';
import { clearTimeout, setImmediate, setInterval, setTimeout } from './timers.ts';
import { URL } from './url.ts';

let timeOrigin: number | undefined;

const performance = {
  now: () => elapsedMs(),
  get timeOrigin(): number {
    timeOrigin ??= Date.now() - elapsedMs();
    return timeOrigin;
  },
};

const classes = {
  AbortController,
  AbortSignal,
  Blob,
  Event,
  EventTarget,
  File,
  FormData,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
};
const timers = {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: clearTimeout,
};

// The bundler renames a class whose name is also used as a global.
for (const [name, type] of Object.entries(classes)) {
  Object.defineProperty(type, 'name', { value: name });
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
}
Object.assign(globalThis, classes, timers, {
  Buffer,
  Intl: intlNamespace,
  crypto,
  performance,
  structuredClone,
  global: globalThis,
});
// QuickJS's own setter takes only strings, and makes a property that shows among an error's keys and in its JSON.
Object.defineProperty(Error.prototype, 'stack', {
  set(this: object, value: unknown) {
    Reflect.defineProperty(this, 'stack', { value, writable: true, configurable: true });
  },
});
installLocaleMethods();

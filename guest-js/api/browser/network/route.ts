// A paused request, as one route handler sees it.

import type { Body, Fetched, Fulfilment, Overrides, Verdict } from 'wasmwright:snippet/network';
import * as network from 'wasmwright:snippet/network';
import type { Header } from 'wasmwright:snippet/types';
import { refusalAt } from '../../runtime/operations.ts';
import { begin, HOUSEKEEPING, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { textOrBytes, toBytes } from '../core/files.ts';
import { onNetwork } from '../core/host.ts';
import { APIResponse, FETCHED, fetch, TRANSFER } from './api-request.ts';
import { type Request, STATE } from './exchange.ts';
import { headerObject, toHeaderList, withDefaultHeader, withHeader, withoutHeaders } from './headers.ts';

export const REPLAY = Symbol('replay');

const errorCode = is.oneOf(
  'aborted',
  'accessdenied',
  'addressunreachable',
  'blockedbyclient',
  'blockedbyresponse',
  'connectionaborted',
  'connectionclosed',
  'connectionfailed',
  'connectionrefused',
  'connectionreset',
  'internetdisconnected',
  'namenotresolved',
  'timedout',
  'failed',
);
const OVERRIDES = { url: is.string, method: is.string, headers: headerObject, postData: is.anything };
const FULFILL = {
  status: is.wholeNumber(100, 999),
  headers: is.recordOf(is.anything),
  contentType: is.string,
  body: textOrBytes,
  json: is.anything,
  path: is.string,
  response: is.check<APIResponse>('an APIResponse', (value) => value instanceof APIResponse),
};

export function changeRoutes(call: MethodCall, change: network.RouteChange): void {
  try {
    network.changeRoutes(change);
  } catch (thrown) {
    throw refusalAt(call.site, thrown);
  }
}

export function fallBack(call: MethodCall, request: Request): void {
  const { info, overrides } = request[STATE];
  changeRoutes(call, { tag: 'fall-back', val: { request: info.id, overrides } });
}

function applyOverrides(call: MethodCall, request: Request, options: unknown): Overrides {
  const { postData, headers, ...plain } = call.options(options, OVERRIDES);
  const { overrides } = request[STATE];
  Object.assign(overrides, plain, plain.method === '' && { method: overrides.method });
  if (headers) overrides.headers = toHeaderList(headers);
  if (postData !== undefined && postData !== null) {
    overrides.postData = toBytes(textOrBytes.accepts(postData) ? postData : JSON.stringify(postData));
  }
  return overrides;
}

/** A made-up answer to another origin's request must pass the browser's CORS check, as in Playwright. */
function withCors(headers: Header[], request: Request): Header[] {
  const { origin } = request.headers();
  if (!origin || origin === new URL(request.url()).origin) return headers;
  const allowed = withDefaultHeader(headers, 'access-control-allow-origin', origin);
  if (allowed === headers) return headers;
  return [...withHeader(allowed, 'access-control-allow-credentials', 'true'), { name: 'vary', value: 'Origin' }];
}

function fulfilmentOf(call: MethodCall, request: Request, options: unknown): Fulfilment {
  const given = call.options(options, FULFILL);
  const { json, path } = given;
  if (json !== undefined && given.body !== undefined)
    throw call.badArgument('give options.body or options.json, not both');
  const fetched = given.response?.[FETCHED];
  const content = toBytes((json === undefined ? given.body : JSON.stringify(json)) ?? fetched?.body ?? '');
  const body: Body = path === undefined ? { tag: 'bytes', val: content } : { tag: 'path', val: path };

  // `headers()` joins cookies with newlines, so a copied object is split again here.
  const lines = ([name, value]: [string, unknown]) =>
    value === undefined
      ? []
      : String(value)
          .split('\n')
          .map((line) => ({ name, value: line }));
  let headers = given.headers ? Object.entries(given.headers).flatMap(lines) : (fetched?.headers ?? []);
  // The body goes to the browser decoded, and may have changed since it was fetched.
  headers = withoutHeaders(headers, 'content-length', 'content-encoding', 'transfer-encoding');
  if (path === undefined && content.length > 0) headers = withHeader(headers, 'content-length', String(content.length));
  // A type that came with a fetched response does not describe a new JSON body.
  const withType = given.headers ? withDefaultHeader : withHeader;
  if (given.contentType) headers = withHeader(headers, 'content-type', given.contentType);
  else if (json !== undefined) headers = withType(headers, 'content-type', 'application/json');

  return { status: given.status ?? fetched?.status ?? 200, headers: withCors(headers, request), body };
}

export class Route {
  readonly #request: Request;
  readonly #onDecided: () => void;
  #isHandled = false;

  /** `onDecided` is called once the host has taken an answer, or has passed the request on. */
  constructor(request: Request, onDecided: () => void) {
    this.#request = request;
    this.#onDecided = onDecided;
  }

  #checkUnhandled(call: MethodCall): void {
    if (this.#isHandled) throw call.error('the route is already handled');
  }

  async #answer(call: MethodCall, verdict: Verdict): Promise<void> {
    this.#checkUnhandled(call);
    this.#isHandled = true;
    try {
      await onNetwork(HOUSEKEEPING, { tag: 'answer-route', val: { request: this.#request[STATE].info.id, verdict } });
    } catch (error) {
      // A refused answer, such as a path outside the files folder, leaves room for another.
      this.#isHandled = false;
      throw call.error((error as Error).message, (error as Error).name);
    }
    this.#onDecided();
  }

  request(): Request {
    return this.#request;
  }

  async abort(code?: unknown): Promise<void> {
    const call = begin('route.abort');
    await this.#answer(call, { tag: 'abort', val: call.optional('errorCode', code, errorCode) ?? 'failed' });
  }

  async continue(options?: unknown): Promise<void> {
    const call = begin('route.continue');
    await this.#answer(call, { tag: 'proceed', val: applyOverrides(call, this.#request, options) });
  }

  async fallback(options?: unknown): Promise<void> {
    const call = begin('route.fallback');
    applyOverrides(call, this.#request, options);
    this.#checkUnhandled(call);
    fallBack(call, this.#request);
    this.#isHandled = true;
    this.#onDecided();
  }

  async fulfill(options?: unknown): Promise<void> {
    const call = begin('route.fulfill');
    await this.#answer(call, { tag: 'fulfil', val: fulfilmentOf(call, this.#request, options) });
  }

  /** A page must end up at the URL to which its navigation was redirected when it was recorded. */
  async [REPLAY](recorded: Fetched): Promise<void> {
    const { url } = recorded;
    const response = fulfilmentOf(HOUSEKEEPING, this.#request, { response: new APIResponse(recorded) });
    const hasMoved = this.#request.isNavigationRequest() && url !== this.#request.url();
    await this.#answer(
      HOUSEKEEPING,
      hasMoved ? { tag: 'redirect', val: { url, response } } : { tag: 'fulfil', val: response },
    );
  }

  async fetch(options?: unknown): Promise<APIResponse> {
    const call = begin('route.fetch');
    const { postData, ...given } = call.options(options, { ...OVERRIDES, ...TRANSFER });
    return fetch(call, this.#request[STATE].info.page, this.#request, { ...given, data: postData ?? undefined });
  }

  toJSON(): object {
    return { request: this.#request };
  }
}

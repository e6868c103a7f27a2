// The browser's requests and their responses. Each has one object for the whole call, so `===` works on them.

import {
  lookup,
  type Operation,
  type Overrides,
  type RequestInfo,
  type ResponseInfo,
} from 'wasmwright:snippet/network';
import { notice } from 'wasmwright:snippet/session';
import type { Header } from 'wasmwright:snippet/types';
import { withoutLogin } from '../../../shared/login.ts';
import { browserBytes } from '../../globals/buffer.ts';
import { begin, MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { maybe, onNetwork, take, takeJson } from '../core/host.ts';
import { type Frame, frameById } from '../tabs/frame.ts';
import { type Worker, workerOf } from '../tabs/worker.ts';
import { isOk, jsonOf, textOf } from './body.ts';
import { type HeaderObject, headerValue, headerValues, toHeaderObject } from './headers.ts';

export const STATE = Symbol('state');

interface RequestState {
  info: RequestInfo;
  /** What routes have changed so far. */
  overrides: Overrides;
  errorText?: string;
}

interface Connection {
  httpVersion: string;
  serverAddr?: unknown;
  securityDetails?: unknown;
}

type Question = Extract<Operation, { val: number }>['tag'];

const requests = new Map<number, Request>();
const responses = new Map<number, Response>();

export function requestOf(info: RequestInfo): Request {
  const request = requests.get(info.id) ?? new Request(info);
  requests.set(info.id, request);
  return request;
}

export function responseOf(info: ResponseInfo): Response {
  const response = responses.get(info.request.id) ?? new Response(info);
  responses.set(info.request.id, response);
  return response;
}

export function forgetExchanges(): void {
  requests.clear();
  responses.clear();
}

function requestById(id: number | undefined): Request | null {
  if (id === undefined) return null;
  const info = requests.get(id)?.[STATE].info ?? lookup(id)?.request;
  return info ? requestOf(info) : null;
}

/** Says so if some of the request's body is not known. */
export function gapInBody(request: Request): string | undefined {
  const state = request[STATE];
  // The host learns more of a body when the request is paused for a route.
  if (state.info.isPostDataPartial) state.info = lookup(state.info.id)?.request ?? state.info;
  if (state.overrides.postData || !state.info.isPostDataPartial) return undefined;
  return "A request's body is over 4 MiB, or has a file or Blob that the browser does not show";
}

function ask(call: MethodCall, tag: Question, request: RequestInfo) {
  return onNetwork(call, { tag, val: request.id });
}

export class Request {
  readonly [STATE]: RequestState;

  constructor(info: RequestInfo) {
    this[STATE] = { info, overrides: {} };
  }

  get #info(): RequestInfo {
    return this[STATE].info;
  }

  get #body(): Uint8Array | undefined {
    const gap = gapInBody(this);
    if (gap) notice(`${gap}, so postData() lacks it.`);
    const body = this[STATE].overrides.postData ?? this.#info.postData;
    return body?.length ? body : undefined;
  }

  async #sentHeaders(call: MethodCall): Promise<Header[]> {
    return this[STATE].overrides.headers ?? take('headers', await ask(call, 'sent-headers', this.#info));
  }

  url(): string {
    return this[STATE].overrides.url ?? this.#info.url;
  }

  method(): string {
    return this[STATE].overrides.method ?? this.#info.method;
  }

  resourceType(): string {
    return this.#info.resourceType;
  }

  isNavigationRequest(): boolean {
    return this.#info.isNavigation;
  }

  headers(): HeaderObject {
    return toHeaderObject(this[STATE].overrides.headers ?? this.#info.headers);
  }

  async allHeaders(): Promise<HeaderObject> {
    return toHeaderObject(await this.#sentHeaders(begin('request.allHeaders')));
  }

  headersArray(): Promise<Header[]> {
    return this.#sentHeaders(begin('request.headersArray'));
  }

  async headerValue(name: unknown): Promise<string | null> {
    const call = begin('request.headerValue');
    const wanted = call.argument('name', name, is.string);
    return headerValue(await this.#sentHeaders(call), wanted);
  }

  postData(): string | null {
    return this.#body ? textOf(this.#body) : null;
  }

  postDataBuffer(): Uint8Array | null {
    return this.#body ? browserBytes(this.#body) : null;
  }

  postDataJSON(): unknown {
    if (!this.#body) return null;
    const isForm = this.headers()['content-type']?.includes('application/x-www-form-urlencoded');
    if (isForm) return Object.fromEntries(new URLSearchParams(textOf(this.#body)));
    return jsonOf(new MethodCall('request.postDataJSON'), this.#body);
  }

  frame(): Frame {
    const { page, frame } = this.#info;
    if (frame === undefined)
      throw new MethodCall('request.frame').error('this request came from a service worker, not from a frame');
    return frameById(page, frame);
  }

  serviceWorker(): Worker | null {
    return this.#info.serviceWorker ? workerOf(this.#info.serviceWorker) : null;
  }

  redirectedFrom(): Request | null {
    return requestById(this.#info.redirectedFrom);
  }

  redirectedTo(): Request | null {
    return requestById(lookup(this.#info.id)?.redirectedTo);
  }

  failure(): { errorText: string } | null {
    const errorText = this[STATE].errorText ?? lookup(this.#info.id)?.errorText;
    return errorText === undefined ? null : { errorText };
  }

  async response(): Promise<Response | null> {
    const info = maybe('response', await ask(begin('request.response'), 'response', this.#info));
    return info ? responseOf(info) : null;
  }

  existingResponse(): Response | null {
    const info = lookup(this.#info.id)?.response;
    return info ? responseOf(info) : (responses.get(this.#info.id) ?? null);
  }

  timing(): unknown {
    const exchange = lookup(this.#info.id);
    if (!exchange)
      throw new MethodCall('request.timing').error('the request is too old to be remembered; read it sooner');
    return JSON.parse(exchange.timing);
  }

  async sizes(): Promise<unknown> {
    return takeJson(await ask(begin('request.sizes'), 'sizes', this.#info));
  }

  toJSON(): object {
    const status = this.existingResponse()?.status();
    // A response whose body the page does not read ends as aborted, which is no news.
    const failure = status === undefined ? this.failure()?.errorText : undefined;
    return { method: this.method(), url: withoutLogin(this.url()), status, failure };
  }
}

export class Response {
  readonly #info: ResponseInfo;

  constructor(info: ResponseInfo) {
    this.#info = info;
  }

  async #receivedHeaders(call: MethodCall): Promise<Header[]> {
    return take('headers', await ask(call, 'received-headers', this.#info.request));
  }

  async #body(call: MethodCall): Promise<Uint8Array> {
    return take('bytes', await ask(call, 'body', this.#info.request));
  }

  async #connection(call: MethodCall): Promise<Connection> {
    return takeJson(await ask(call, 'connection', this.#info.request));
  }

  url(): string {
    return this.request().url();
  }

  status(): number {
    return this.#info.status;
  }

  statusText(): string {
    return this.#info.statusText;
  }

  /** Status 0 is what `data:` and other local URLs answer with. */
  ok(): boolean {
    return this.#info.status === 0 || isOk(this.#info.status);
  }

  fromServiceWorker(): boolean {
    return this.#info.fromServiceWorker;
  }

  request(): Request {
    return requestOf(this.#info.request);
  }

  frame(): Frame {
    return this.request().frame();
  }

  headers(): HeaderObject {
    return toHeaderObject(this.#info.headers);
  }

  async allHeaders(): Promise<HeaderObject> {
    return toHeaderObject(await this.#receivedHeaders(begin('response.allHeaders')));
  }

  headersArray(): Promise<Header[]> {
    return this.#receivedHeaders(begin('response.headersArray'));
  }

  async headerValue(name: unknown): Promise<string | null> {
    const call = begin('response.headerValue');
    const wanted = call.argument('name', name, is.string);
    return headerValue(await this.#receivedHeaders(call), wanted);
  }

  async headerValues(name: unknown): Promise<string[]> {
    const call = begin('response.headerValues');
    const wanted = call.argument('name', name, is.string);
    return headerValues(await this.#receivedHeaders(call), wanted);
  }

  async body(): Promise<Uint8Array> {
    return browserBytes(await this.#body(begin('response.body')));
  }

  async text(): Promise<string> {
    return textOf(await this.#body(begin('response.text')));
  }

  async json(): Promise<unknown> {
    const call = begin('response.json');
    return jsonOf(call, await this.#body(call));
  }

  async finished(): Promise<Error | null> {
    const errorText = maybe('text', await ask(begin('response.finished'), 'finished', this.#info.request));
    return errorText === undefined ? null : new Error(errorText);
  }

  async httpVersion(): Promise<string> {
    return (await this.#connection(begin('response.httpVersion'))).httpVersion;
  }

  async serverAddr(): Promise<unknown> {
    return (await this.#connection(begin('response.serverAddr'))).serverAddr ?? null;
  }

  async securityDetails(): Promise<unknown> {
    return (await this.#connection(begin('response.securityDetails'))).securityDetails ?? null;
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()), status: this.status() };
  }
}

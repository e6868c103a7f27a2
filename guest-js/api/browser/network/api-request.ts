// `page.request`: HTTP requests that the host makes, with the context's cookies and under the same network policy.

import type { FetchBody, Fetched, FormValue } from 'wasmwright:snippet/network';
import type { Header } from 'wasmwright:snippet/types';
import { withoutLogin } from '../../../shared/login.ts';
import { browserBytes } from '../../globals/buffer.ts';
import { BYTES, File, FormData } from '../../globals/form-data.ts';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { filePayload, toBytes, toFileContent } from '../core/files.ts';
import { onNetwork, take } from '../core/host.ts';
import { contextIdOf, type Owner, withBaseUrl } from '../core/owners.ts';
import { preview } from '../core/preview.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { isOk, jsonOf, textOf } from './body.ts';
import { addCookies, clearCookies, cookies, storageState } from './cookies.ts';
import { gapInBody, Request, STATE } from './exchange.ts';
import {
  type HeaderObject,
  headerObject,
  headerValue,
  toHeaderList,
  toHeaderObject,
  withDefaultHeader,
  withoutHeaders,
} from './headers.ts';

export const FETCHED = Symbol('fetched');

const DEFAULT_MAX_REDIRECTS = 20;

const scalar = is.either(is.either(is.string, is.number), is.boolean);
const searchParams = is.check<URLSearchParams>('URLSearchParams', (value) => value instanceof URLSearchParams);
const formData = is.check<FormData>('FormData', (value) => value instanceof FormData);
const parameters = is.either(searchParams, is.object);
const urlOrRequest = is.check<string | URL | Request>(
  'a string',
  (value) => typeof value === 'string' || value instanceof URL || value instanceof Request,
);

export const TRANSFER = {
  method: is.string,
  headers: headerObject,
  maxRedirects: is.wholeNumber(0),
  maxRetries: is.wholeNumber(0),
  ...is.WAITING,
};
const FETCH = {
  ...TRANSFER,
  params: is.either(is.string, parameters),
  data: is.anything,
  form: is.either(formData, parameters),
  multipart: is.either(formData, is.recordOf(is.either(scalar, filePayload))),
  failOnStatusCode: is.boolean,
  ignoreHTTPSErrors: is.boolean,
};
type FetchOptions = is.Options<typeof FETCH>;

function encodeParameters(given: string | is.Checked<typeof parameters>): string {
  if (typeof given === 'string') return given.replace(/^\?/, '');
  if (given instanceof URLSearchParams) return given.toString();
  const present = Object.entries(given).filter(([, value]) => value !== undefined);
  return new URLSearchParams(present.map(([name, value]): [string, string] => [name, String(value)])).toString();
}

function withQuery(call: MethodCall, address: string, params: FetchOptions['params']): string {
  if (!URL.canParse(address)) {
    throw call.badArgument(`url must be absolute, got ${preview(address)}; use new URL(path, page.url()).href`);
  }
  if (params === undefined) return address;
  const url = new URL(address);
  url.search = [url.search.slice(1), encodeParameters(params)].filter(Boolean).join('&');
  return url.href;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function textFieldsOf(call: MethodCall, form: FormData): URLSearchParams {
  const fields = new URLSearchParams();
  for (const [name, value] of form) fields.append(name, call.argument(`options.form.${name}`, value, is.string));
  return fields;
}

function formValueOf(value: File | is.Checked<typeof scalar> | is.Checked<typeof filePayload>): FormValue {
  if (typeof value !== 'object') return { tag: 'text', val: String(value) };
  if (!(value instanceof File)) return { tag: 'file', val: toFileContent(value) };
  return { tag: 'file', val: { name: value.name, mimeType: value.type || undefined, content: value[BYTES] } };
}

/** The body, and the content type that it has unless a header says otherwise. */
function bodyOf(call: MethodCall, options: FetchOptions, headers: Header[]): [FetchBody, contentType?: string] {
  const { data, form, multipart } = options;
  if ([data, form, multipart].filter((given) => given !== undefined).length > 1) {
    throw call.badArgument('give only one of options.data, options.form and options.multipart');
  }
  const raw = (content: string | Uint8Array): FetchBody => ({ tag: 'bytes', val: toBytes(content) });

  if (form)
    return [
      raw(encodeParameters(form instanceof FormData ? textFieldsOf(call, form) : form)),
      'application/x-www-form-urlencoded',
    ];
  if (multipart) {
    const fields = multipart instanceof FormData ? [...multipart] : Object.entries(multipart);
    return [{ tag: 'multipart', val: fields.map(([name, value]): [string, FormValue] => [name, formValueOf(value)]) }];
  }
  if (data === undefined) return [{ tag: 'empty' }];
  const needsQuoting = (text: string) => headerValue(headers, 'content-type') === 'application/json' && !isJson(text);
  if (data instanceof Uint8Array || (typeof data === 'string' && !needsQuoting(data))) {
    return [raw(data), 'application/octet-stream'];
  }
  return [raw(JSON.stringify(data)), 'application/json'];
}

/** With a `Request`, whatever the options leave out comes from it. */
export async function fetch(
  call: MethodCall,
  owner: Owner,
  source: string | Request,
  options: FetchOptions & { url?: string },
): Promise<APIResponse> {
  const original = typeof source === 'string' ? undefined : source;
  const given = toHeaderList(options.headers ?? original?.headers() ?? {});
  const hasBody = [options.data, options.form, options.multipart].some((body) => body !== undefined);
  const gap = original && !hasBody && gapInBody(original);
  if (gap) throw call.error(`${gap}, so it cannot be copied; use route.continue(), or give the body yourself`);
  const data = hasBody ? options.data : (original?.postDataBuffer() ?? undefined);
  const [body, contentType] = bodyOf(call, { ...options, data }, given);
  // A copied length would be wrong for another body; the host sets the true one.
  const headers = withoutHeaders(given, 'content-length');
  const val = {
    context: contextIdOf(owner),
    url: withQuery(
      call,
      withBaseUrl(owner, typeof source === 'string' ? source : (options.url ?? source.url())),
      options.params,
    ),
    method: (options.method ?? original?.method() ?? 'GET').toUpperCase(),
    headers: contentType ? withDefaultHeader(headers, 'content-type', contentType) : headers,
    body,
    maxRedirects: options.maxRedirects ?? DEFAULT_MAX_REDIRECTS,
    maxRetries: options.maxRetries ?? 0,
    ignoreHttpsErrors: options.ignoreHTTPSErrors ?? false,
    original: original?.[STATE].info.id,
  };

  const fetched = take(
    'fetched',
    await onNetwork(call, { tag: 'fetch', val }, timeoutOf(call, 'wait', contextIdOf(owner))),
  );
  if (options.failOnStatusCode && (fetched.status < 200 || fetched.status >= 400)) {
    throw call.error(`${fetched.status} ${fetched.statusText}: ${preview(textOf(fetched.body), 500)}`);
  }
  return new APIResponse(fetched);
}

export class APIRequestContext {
  readonly #context: Owner;
  #disposedBecause: string | undefined;

  constructor(context: Owner) {
    this.#context = context;
  }

  async #send(name: string, method: string | undefined, url: unknown, options: unknown): Promise<APIResponse> {
    const call = begin(`apiRequestContext.${name}`);
    if (this.#disposedBecause !== undefined) throw call.error(this.#disposedBecause);
    const source = call.argument('url', url, urlOrRequest);
    const given = call.options(options, FETCH);
    return fetch(call, this.#context, source instanceof URL ? source.href : source, {
      ...given,
      method: method ?? given.method,
    });
  }

  fetch(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('fetch', undefined, url, options);
  }

  get(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('get', 'GET', url, options);
  }

  head(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('head', 'HEAD', url, options);
  }

  post(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('post', 'POST', url, options);
  }

  put(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('put', 'PUT', url, options);
  }

  patch(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('patch', 'PATCH', url, options);
  }

  delete(url: unknown, options?: unknown): Promise<APIResponse> {
    return this.#send('delete', 'DELETE', url, options);
  }

  cookies(urls?: unknown): Promise<object[]> {
    return cookies(begin('apiRequestContext.cookies'), this.#context, urls);
  }

  addCookies(list: unknown): Promise<void> {
    return addCookies(begin('apiRequestContext.addCookies'), this.#context, list);
  }

  clearCookies(options?: unknown): Promise<void> {
    return clearCookies(begin('apiRequestContext.clearCookies'), this.#context, options);
  }

  storageState(options?: unknown): Promise<unknown> {
    return storageState(begin('apiRequestContext.storageState'), this.#context, options);
  }

  async dispose(options?: unknown): Promise<void> {
    const { reason } = begin('apiRequestContext.dispose').options(options, { reason: is.string });
    this.#disposedBecause = reason ?? 'the request context has been disposed';
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.dispose();
  }
}

export class APIResponse {
  readonly [FETCHED]: Fetched;
  #isDisposed = false;

  constructor(fetched: Fetched) {
    this[FETCHED] = fetched;
  }

  #body(call: MethodCall): Uint8Array {
    if (this.#isDisposed) throw call.error('the response has been disposed');
    return this[FETCHED].body;
  }

  url(): string {
    return this[FETCHED].url;
  }

  status(): number {
    return this[FETCHED].status;
  }

  statusText(): string {
    return this[FETCHED].statusText;
  }

  ok(): boolean {
    return isOk(this.status());
  }

  headers(): HeaderObject {
    return toHeaderObject(this[FETCHED].headers);
  }

  headersArray(): Header[] {
    return this[FETCHED].headers.map((header) => ({ ...header }));
  }

  async body(): Promise<Uint8Array> {
    return browserBytes(this.#body(begin('apiResponse.body')));
  }

  async text(): Promise<string> {
    return textOf(this.#body(begin('apiResponse.text')));
  }

  async json(): Promise<unknown> {
    const call = begin('apiResponse.json');
    return jsonOf(call, this.#body(call));
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    this[FETCHED].body = new Uint8Array();
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.dispose();
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()), status: this.status() };
  }
}

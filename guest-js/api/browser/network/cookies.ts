// Cookies and storage state, which a context and `page.request` share.

import type { Cookie, SameSite } from 'wasmwright:snippet/context';
import type { MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onContext, take, takeJson } from '../core/host.ts';
import type { Owner } from '../core/owners.ts';

const SAME_SITE_NAMES = { strict: 'Strict', lax: 'Lax', none: 'None' };

const COOKIE = {
  url: is.string,
  domain: is.string,
  path: is.string,
  expires: is.number,
  httpOnly: is.boolean,
  secure: is.boolean,
  sameSite: is.oneOf('Strict', 'Lax', 'None'),
  partitionKey: is.string,
};
const FILTER = { name: is.textOrPattern, domain: is.textOrPattern, path: is.textOrPattern };
const STORAGE_STATE = {
  path: is.string,
  indexedDB: is.boolean,
  opfs: is.unsupported('read those files with page.evaluate'),
  credentials: is.unsupported('there is no virtual authenticator; log in with cookies'),
};

async function storedCookies(call: MethodCall, owner: Owner, urls: string[]): Promise<Cookie[]> {
  return take('cookies', await onContext(call, owner, { tag: 'cookies', val: urls }));
}

export async function cookies(call: MethodCall, owner: Owner, urls: unknown): Promise<object[]> {
  const stored = await storedCookies(
    call,
    owner,
    is.toList(call.optional('urls', urls, is.oneOrMany(is.string)) ?? []),
  );
  return stored.map(({ name, value, domain, path, expires, httpOnly, secure, sameSite = 'lax', partitionKey }) => {
    const cookie = { name, value, domain, path, expires, httpOnly, secure, sameSite: SAME_SITE_NAMES[sameSite] };
    return partitionKey === undefined ? cookie : { ...cookie, partitionKey };
  });
}

function cookieOf(call: MethodCall, given: Record<string, unknown>, index: number): Cookie {
  const label = `cookies[${index}]`;
  const optional = Object.entries(COOKIE).map(([name, check]) => [
    name,
    call.optional<unknown>(`${label}.${name}`, given[name], check),
  ]);
  const { sameSite, ...rest }: is.Options<typeof COOKIE> = Object.fromEntries(optional);
  return {
    ...rest,
    name: call.argument(`${label}.name`, given.name, is.string),
    value: call.argument(`${label}.value`, given.value, is.string),
    sameSite: sameSite?.toLowerCase() as SameSite | undefined,
  };
}

export async function addCookies(call: MethodCall, owner: Owner, list: unknown): Promise<void> {
  const val = call.argument('cookies', list, is.listOf(is.object)).map((given, index) => cookieOf(call, given, index));
  await onContext(call, owner, { tag: 'add-cookies', val });
}

export async function clearCookies(call: MethodCall, owner: Owner, options: unknown): Promise<void> {
  const filters = Object.entries(call.options(options, FILTER)) as [keyof typeof FILTER, string | RegExp][];
  const matches = (cookie: Cookie) =>
    filters.every(([field, wanted]) =>
      typeof wanted === 'string' ? cookie[field] === wanted : (cookie[field] ?? '').search(wanted) >= 0,
    );
  const val = filters.length > 0 ? (await storedCookies(call, owner, [])).filter(matches) : undefined;
  await onContext(call, owner, { tag: 'clear-cookies', val });
}

export async function storageState(call: MethodCall, owner: Owner, options: unknown): Promise<unknown> {
  const { path, indexedDB = false } = call.options(options, STORAGE_STATE);
  return takeJson(await onContext(call, owner, { tag: 'storage-state', val: { path, hasDatabases: indexedDB } }));
}

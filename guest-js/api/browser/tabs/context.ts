// A browser context: its tabs, and what applies to them all.

import type { Outcome } from 'wasmwright:snippet/completions';
import { tabs } from 'wasmwright:snippet/context';
import type { ContextId } from 'wasmwright:snippet/types';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { EVENTS, Events } from '../core/emitter.ts';
import { maybe, onContext, onFrame, take } from '../core/host.ts';
import { contextIdOf, FIRST_CONTEXT, type Owner } from '../core/owners.ts';
import { TARGET } from '../elements/target.ts';
import { APIRequestContext } from '../network/api-request.ts';
import { addCookies, clearCookies, cookies, storageState } from '../network/cookies.ts';
import { type Download, keptDownloads } from '../network/download.ts';
import { type Browser, browser } from './browser.ts';
import { Clipboard } from './clipboard.ts';
import { CONTEXT_EVENTS } from './event-tables.ts';
import { navigate } from './navigation.ts';
import { type Page, page, pageOf } from './page.ts';
import { APPLY, type Setting, Settings } from './settings.ts';
import { type Worker, workersOf } from './worker.ts';

const GEOLOCATION = {
  latitude: is.between(-90, 90),
  longitude: is.between(-180, 180),
  accuracy: is.between(0, Number.MAX_SAFE_INTEGER),
};
const credentials = is.oneOrMany(
  is.fields(
    { username: is.string, password: is.string },
    { origin: is.string, send: is.oneOf('always', 'unauthorized') },
  ),
);
const DOMAIN_POLICY = { allowedDomains: is.listOf(is.string), blockedDomains: is.listOf(is.string) };

const STORAGE_STATE = is.either({ ...is.string, expected: 'a path' }, is.object);

async function activePage(call: MethodCall, id: ContextId): Promise<Page | undefined> {
  const info = maybe('page', await onContext(call, id, { tag: 'active-page' }));
  return info && pageOf(info);
}

export async function requireActivePage(call: MethodCall, id = current): Promise<Page> {
  const active = await activePage(call, id);
  if (!active) throw call.error('no tab is open; open one with context.newPage()');
  return active;
}

async function activate(call: MethodCall, tab: Page): Promise<void> {
  await onFrame(call, tab[TARGET].frame, { tag: 'bring-to-front' });
}

export class BrowserContext extends Settings {
  readonly [EVENTS]: Events;
  readonly #id: ContextId;
  #request: APIRequestContext | undefined;
  #isClosed = false;

  constructor(id: ContextId) {
    super();
    this.#id = id;
    this[EVENTS] = new Events(CONTEXT_EVENTS, id, () => this.#isClosed);
  }

  [APPLY](call: MethodCall, setting: Setting): Promise<Outcome> {
    return onContext(call, this.#id, setting);
  }

  get request(): APIRequestContext {
    this.#request ??= new APIRequestContext(this.#id);
    return this.#request;
  }

  get clipboard(): Clipboard {
    return new Clipboard(this.#id);
  }

  browser(): Browser {
    return browser;
  }

  pages(): Page[] {
    return tabs()
      .filter((tab) => tab.context === this.#id)
      .map(pageOf);
  }

  serviceWorkers(): Worker[] {
    return workersOf(this.#id);
  }

  /** There are none, since the browser runs no extensions. */
  backgroundPages(): Page[] {
    return [];
  }

  /** Takes Playwright's options, or Stagehand's URL. */
  async newPage(urlOrOptions?: unknown): Promise<Page> {
    const call = begin('context.newPage');
    const url = typeof urlOrOptions === 'string' ? urlOrOptions : undefined;
    const { background } = call.options(url === undefined ? urlOrOptions : undefined, { background: is.boolean });
    const front = background ? await activePage(call, this.#id) : undefined;
    const opened = pageOf(take('page', await onContext(call, this.#id, { tag: 'new-page' })));
    if (front) await activate(call, front);
    if (url) await navigate(call, opened[TARGET], { tag: 'url', val: { url } });
    return opened;
  }

  activePage(): Promise<Page | undefined> {
    return activePage(begin('context.activePage'), this.#id);
  }

  async setActivePage(tab: unknown): Promise<void> {
    const call = begin('context.setActivePage');
    await activate(call, call.argument('page', tab, page));
  }

  downloads(): Promise<Download[]> {
    return keptDownloads(begin('context.downloads'), this.#id);
  }

  cookies(urls?: unknown): Promise<object[]> {
    return cookies(begin('context.cookies'), this.#id, urls);
  }

  addCookies(list: unknown): Promise<void> {
    return addCookies(begin('context.addCookies'), this.#id, list);
  }

  clearCookies(options?: unknown): Promise<void> {
    return clearCookies(begin('context.clearCookies'), this.#id, options);
  }

  storageState(options?: unknown): Promise<unknown> {
    return storageState(begin('context.storageState'), this.#id, options);
  }

  async setStorageState(state: unknown): Promise<void> {
    const call = begin('context.setStorageState');
    const given = call.argument('storageState', state, STORAGE_STATE);
    await onContext(call, this.#id, {
      tag: 'set-storage-state',
      val: typeof given === 'string' ? { tag: 'path', val: given } : { tag: 'json', val: JSON.stringify(given) },
    });
  }

  async grantPermissions(permissions: unknown, options?: unknown): Promise<void> {
    const call = begin('context.grantPermissions');
    const names = call.argument('permissions', permissions, is.listOf(is.string));
    const val = { permissions: names, origin: call.options(options, { origin: is.string }).origin };
    await onContext(call, this.#id, { tag: 'grant-permissions', val });
  }

  async clearPermissions(): Promise<void> {
    await onContext(begin('context.clearPermissions'), this.#id, { tag: 'clear-permissions' });
  }

  async setGeolocation(geolocation: unknown): Promise<void> {
    const call = begin('context.setGeolocation');
    const given = call.optional('geolocation', geolocation, is.object);
    const val = given && {
      latitude: call.argument('geolocation.latitude', given.latitude, GEOLOCATION.latitude),
      longitude: call.argument('geolocation.longitude', given.longitude, GEOLOCATION.longitude),
      accuracy: call.optional('geolocation.accuracy', given.accuracy, GEOLOCATION.accuracy) ?? 0,
    };
    await onContext(call, this.#id, { tag: 'set-geolocation', val });
  }

  async setHTTPCredentials(httpCredentials: unknown): Promise<void> {
    const call = begin('context.setHTTPCredentials');
    const [given, another] = is.toList(call.optional('httpCredentials', httpCredentials, credentials) ?? []);
    if (another)
      throw call.error('several httpCredentials at once are not supported; set each before its site is opened');
    const val = given && { ...given, isSentUnasked: given.send === 'always' };
    await onContext(call, this.#id, { tag: 'set-credentials', val });
  }

  async setOffline(offline: unknown): Promise<void> {
    const call = begin('context.setOffline');
    await onContext(call, this.#id, { tag: 'set-offline', val: call.argument('offline', offline, is.boolean) });
  }

  async getDomainPolicy(): Promise<object | null> {
    const policy = maybe(
      'domain-policy',
      await onContext(begin('context.getDomainPolicy'), this.#id, { tag: 'domain-policy' }),
    );
    if (!policy) return null;
    const lists = Object.entries({ allowedDomains: policy.allowed, blockedDomains: policy.blocked });
    return Object.fromEntries(lists.filter(([, domains]) => domains.length > 0));
  }

  async setDomainPolicy(policy: unknown): Promise<void> {
    const call = begin('context.setDomainPolicy');
    // Ignoring a misspelt list would leave open what the snippet meant to close.
    const unknownKey = Object.keys(call.optional('policy', policy, is.object) ?? {}).find(
      (key) => !(key in DOMAIN_POLICY),
    );
    if (unknownKey) throw call.badArgument(`policy takes allowedDomains and blockedDomains, not ${unknownKey}`);
    const { allowedDomains = [], blockedDomains = [] } = call.options(policy, DOMAIN_POLICY);
    await onContext(call, this.#id, {
      tag: 'set-domain-policy',
      val: { allowed: allowedDomains, blocked: blockedDomains },
    });
  }

  isClosed(): boolean {
    return this.#isClosed;
  }

  async close(options?: unknown): Promise<void> {
    const call = begin('context.close');
    call.options(options, { reason: is.string });
    if (this.#isClosed) return;
    const isFirst = this.#id === FIRST_CONTEXT;
    const closing = isFirst ? browser.contexts() : [this];
    for (const context of closing) {
      // So that the events of their closing still find their context.
      context.pages();
      context.#isClosed = true;
    }
    await onContext(call, this.#id, { tag: 'close' });
    for (const context of closing) context[EVENTS].emit('close', context);
    if (isFirst) browser[EVENTS].emit('disconnected', browser);
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.close();
  }

  toJSON(): object {
    return { pages: this.pages() };
  }
}

const known = new Map<ContextId, BrowserContext>();
let current: ContextId = FIRST_CONTEXT;

/** The context that `owner` is, or is a tab of. Each has one object for the whole call. */
export function contextOf(owner: Owner): BrowserContext {
  const id = contextIdOf(owner);
  const context = known.get(id) ?? new BrowserContext(id);
  known.set(id, context);
  return context;
}

/** That of the call's `page`. */
export function currentContext(): BrowserContext {
  return contextOf(current);
}

export function setCurrentContext(id: ContextId): void {
  current = id;
}

// Playwright's `Browser` and `stagehand.browser` in one, and the devices that a new context can be.

import { contexts, type NewContext, origin } from 'wasmwright:snippet/context';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { Emitter, EVENTS, Events } from '../core/emitter.ts';
import { onContext, take } from '../core/host.ts';
import { FIRST_CONTEXT } from '../core/owners.ts';
import { headerObject } from '../network/headers.ts';
import { type BrowserContext, contextOf, currentContext } from './context.ts';
import { BROWSER_EVENTS } from './event-tables.ts';
import { MEDIA_FEATURES, type Page } from './page.ts';

/** The build fills it in from playwright-core. */
declare const PLAYWRIGHT_DEVICES: Record<string, object>;
export const devices = PLAYWRIGHT_DEVICES;

const DEFAULT_VIEWPORT = { width: 1280, height: 720 };
const BLOCK_SERVICE_WORKERS = `if (globalThis.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = async () => {
  console.warn('Service Worker registration blocked by Playwright');
};`;

const size = is.fields({ width: is.wholeNumber(1), height: is.wholeNumber(1) });
const never = (advice: string) => ({ ...is.check<never>('left out', () => false), advice });
const OPTIONS = {
  ...MEDIA_FEATURES,
  viewport: is.either(size, is.oneOf(null)),
  screen: size,
  deviceScaleFactor: is.number,
  isMobile: is.boolean,
  hasTouch: is.boolean,
  defaultBrowserType: is.string,
  userAgent: is.string,
  locale: is.string,
  timezoneId: is.string,
  baseURL: is.string,
  javaScriptEnabled: is.boolean,
  bypassCSP: is.boolean,
  ignoreHTTPSErrors: is.boolean,
  acceptDownloads: is.boolean,
  strictSelectors: is.boolean,
  permissions: is.listOf(is.string),
  geolocation: is.object,
  extraHTTPHeaders: headerObject,
  httpCredentials: is.anything,
  offline: is.boolean,
  storageState: is.anything,
  serviceWorkers: is.oneOf('allow', 'block'),
  proxy: is.anything,
  locateOnlyVisible: is.unsupported('add .filter({ visible: true }) to a locator'),
  clientCertificates: never('log in with a password, or with storageState'),
  logger: never('start the server with --trace-dir'),
  recordHar: never('list what loaded with page.requests()'),
  recordVideo: never('use page.screenshot()'),
};
type Options = is.Options<typeof OPTIONS>;

function fixedOptions(call: MethodCall, given: Options, closesWithPage: boolean): NewContext {
  if (given.proxy !== undefined) {
    throw call.error("a context cannot have a proxy of its own; all use the server's --proxy", 'PolicyError');
  }
  const needsViewport = given.isMobile ? 'isMobile' : given.deviceScaleFactor !== undefined && 'deviceScaleFactor';
  if (given.viewport === null && needsViewport) {
    throw call.error(`"${needsViewport}" option is not supported with null "viewport"`);
  }
  return {
    viewport: given.viewport === null ? undefined : (given.viewport ?? DEFAULT_VIEWPORT),
    screen: given.screen,
    deviceScaleFactor: given.deviceScaleFactor,
    isMobile: given.isMobile ?? false,
    hasTouch: given.hasTouch ?? false,
    userAgent: given.userAgent || undefined,
    locale: given.locale || undefined,
    timezoneId: given.timezoneId || undefined,
    colorScheme: given.colorScheme ?? undefined,
    reducedMotion: given.reducedMotion ?? undefined,
    forcedColors: given.forcedColors ?? undefined,
    contrast: given.contrast ?? undefined,
    baseUrl: given.baseURL,
    disablesScripts: given.javaScriptEnabled === false,
    bypassesCsp: given.bypassCSP ?? false,
    ignoresHttpsErrors: given.ignoreHTTPSErrors ?? false,
    refusesDownloads: given.acceptDownloads === false,
    strictSelectors: given.strictSelectors ?? false,
    closesWithPage,
  };
}

/** The options that a context's own methods can also set. */
function applySettings(context: BrowserContext, given: Options): Promise<unknown> {
  return Promise.all([
    given.permissions && context.grantPermissions(given.permissions),
    given.geolocation && context.setGeolocation(given.geolocation),
    given.extraHTTPHeaders && context.setExtraHTTPHeaders(given.extraHTTPHeaders),
    given.httpCredentials && context.setHTTPCredentials(given.httpCredentials),
    given.offline && context.setOffline(true),
    given.storageState && context.setStorageState(given.storageState),
    given.serviceWorkers === 'block' && context.addInitScript(BLOCK_SERVICE_WORKERS),
  ]);
}

/** A context that is only half made is closed again. */
async function orClose<T>(context: BrowserContext, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    await context.close();
    throw error;
  }
}

async function addContext(call: MethodCall, options: unknown, closesWithPage: boolean): Promise<BrowserContext> {
  const given = call.options(options, OPTIONS);
  const val = fixedOptions(call, given, closesWithPage);
  const context = contextOf(take('number', await onContext(call, FIRST_CONTEXT, { tag: 'new-context', val })));
  await orClose(context, applySettings(context, given));
  browser[EVENTS].emit('context', context);
  return context;
}

export class Browser extends Emitter {
  readonly [EVENTS]: Events = new Events(BROWSER_EVENTS, FIRST_CONTEXT, () => this.closed);

  get context(): BrowserContext {
    return currentContext();
  }

  get provider(): string {
    return origin() === 'browserbase' ? 'browserbase' : 'local';
  }

  get origin(): string {
    return origin() === 'attached' ? 'connected' : 'launched';
  }

  get closed(): boolean {
    return contextOf(FIRST_CONTEXT).isClosed();
  }

  contexts(): BrowserContext[] {
    const all = contexts().map(({ id }) => contextOf(id));
    return all.filter((context) => !context.isClosed());
  }

  newContext(options?: unknown): Promise<BrowserContext> {
    return addContext(begin('browser.newContext'), options, false);
  }

  async newPage(options?: unknown): Promise<Page> {
    const context = await addContext(begin('browser.newPage'), options, true);
    return orClose(context, context.newPage());
  }

  isConnected(): boolean {
    return !this.closed;
  }

  /** A promise, unlike Playwright's, since only the browser knows. */
  async version(): Promise<string> {
    return take('text', await onContext(begin('browser.version'), FIRST_CONTEXT, { tag: 'browser-version' }));
  }

  close(options?: unknown): Promise<void> {
    return contextOf(FIRST_CONTEXT).close(options);
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.close();
  }

  toJSON(): object {
    return { provider: this.provider, origin: this.origin, closed: this.closed };
  }
}

export const browser = new Browser();

// A tab, in both dialects. Each has one object for the whole call, so `===` works on them.

import type { Event, Outcome } from 'wasmwright:snippet/completions';
import { type TabInfo, tabs } from 'wasmwright:snippet/context';
import { frame as frameInfo, frames, type HistoryKind, type Operation } from 'wasmwright:snippet/page';
import type { PageId, Size } from 'wasmwright:snippet/types';
import { withoutLogin } from '../../../shared/login.ts';
import { begin, MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { EVENTS, Events } from '../core/emitter.ts';
import { onFrame, take } from '../core/host.ts';
import { contextIdOf, contextInfoOf, noteHome, patternWithBaseUrl } from '../core/owners.ts';
import { preview } from '../core/preview.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { urlMatcher, urlPattern } from '../core/url-match.ts';
import { Locator } from '../elements/locator.ts';
import { addOverlayHandler, removeOverlayHandlers } from '../elements/overlays.ts';
import { onElement } from '../elements/run.ts';
import { documentOf, extend, KIND, locator, TARGET, type Target, written } from '../elements/target.ts';
import type { APIRequestContext } from '../network/api-request.ts';
import { type Download, keptDownloads } from '../network/download.ts';
import { type Request, type Response, requestOf } from '../network/exchange.ts';
import { type BrowserContext, contextOf } from './context.ts';
import { PAGE_EVENTS } from './event-tables.ts';
import { type Frame, frameById, frameOf, withFrameMethods } from './frame.ts';
import { clickAt, dragBetween, Keyboard, Mouse, moveTo, pressKey, scrollAt, Touchscreen, typeText } from './input.ts';
import { ConsoleMessage, pageErrorOf } from './messages.ts';
import { NAVIGATION, navigate } from './navigation.ts';
import { printToPdf } from './pdf.ts';
import { capturePage } from './screenshot.ts';
import { APPLY, type Setting, Settings } from './settings.ts';
import { WebStorage } from './web-storage.ts';
import { stagehandTools, WebMCP } from './webmcp.ts';
import { type Worker, workersOf } from './worker.ts';

export const MEDIA_FEATURES = {
  colorScheme: is.oneOf('light', 'dark', 'no-preference', null),
  reducedMotion: is.oneOf('reduce', 'no-preference', null),
  forcedColors: is.oneOf('active', 'none', null),
  contrast: is.oneOf('more', 'no-preference', null),
};
const MEDIA = { media: is.oneOf('screen', 'print', null), ...MEDIA_FEATURES };
const HISTORY = { filter: is.oneOf('all', 'since-navigation') };
const snapshotRef = is.check<string>("a snapshot's id, such as '0-12'", (value) => /^[\w-]+$/.test(String(value)));

const pages = new Map<PageId, Page>();

export const page = is.check<Page>('a Page', (value) => value instanceof Page);

export function pageOf(info: TabInfo): Page {
  const known = pages.get(info.id);
  const current = known?.pageId === info.targetId ? known : new Page(info);
  pages.set(info.id, current);
  noteHome(info.id, info.context);
  return current;
}

/**
 * A popup with no document yet, or a tab that closed before this call saw it, gets a stand-in that has only its id.
 * Whatever is asked of that fails, so the real page replaces it.
 */
export function pageById(id: PageId): Page {
  const known = pages.get(id);
  if (known?.pageId) return known;
  return pageOf(tabs().find((tab) => tab.id === id) ?? { id, context: contextIdOf(id), targetId: '', mainFrame: 0 });
}

abstract class Tab extends Settings {
  readonly [TARGET]: Target;
  readonly [KIND] = 'page';

  constructor({ id, mainFrame }: TabInfo) {
    super();
    this[TARGET] = documentOf(id, mainFrame);
  }
}

export class Page extends withFrameMethods(Tab) {
  /** Stagehand's name for the tab; it lasts between calls. */
  readonly pageId: string;
  readonly #opener: PageId | undefined;
  // Every call makes a page, and most need none of these.
  #events: Events | undefined;
  #keyboard: Keyboard | undefined;
  #mouse: Mouse | undefined;
  #touchscreen: Touchscreen | undefined;

  constructor(info: TabInfo) {
    super(info);
    this.pageId = info.targetId;
    this.#opener = info.opener;
  }

  get [EVENTS](): Events {
    this.#events ??= new Events(PAGE_EVENTS, this[TARGET].page, () => this.isClosed());
    return this.#events;
  }

  get keyboard(): Keyboard {
    this.#keyboard ??= new Keyboard(this[TARGET].frame);
    return this.#keyboard;
  }

  get mouse(): Mouse {
    this.#mouse ??= new Mouse(this[TARGET].frame);
    return this.#mouse;
  }

  get touchscreen(): Touchscreen {
    this.#touchscreen ??= new Touchscreen(this[TARGET].frame);
    return this.#touchscreen;
  }

  [APPLY](call: MethodCall, setting: Setting): Promise<Outcome> {
    return this.#run(call, setting);
  }

  #run(call: MethodCall, op: Operation): Promise<Outcome> {
    return onFrame(call, this[TARGET].frame, op);
  }

  // The tab itself.

  url(): string {
    return this.mainFrame().url();
  }

  context(): BrowserContext {
    return contextOf(this[TARGET].page);
  }

  mainFrame(): Frame {
    return frameById(this[TARGET].page, this[TARGET].frame);
  }

  frames(): Frame[] {
    return frames(this[TARGET].page).map(frameOf);
  }

  frame(selector: unknown): Frame | null {
    const call = new MethodCall('page.frame');
    const given = typeof selector === 'string' ? { name: selector } : selector;
    const { name, url } = call.options(given, { name: is.string, url: urlPattern });
    if (name === undefined && url === undefined) throw call.badArgument('frameSelector must give a name or a url');
    const matchesUrl = urlMatcher(call, 'frameSelector.url', patternWithBaseUrl(this[TARGET].page, url ?? ''));
    const info = frames(this[TARGET].page).find((frame) => (name ? frame.name === name : matchesUrl(frame.url)));
    return info ? frameOf(info) : null;
  }

  workers(): Worker[] {
    return workersOf(this[TARGET].page);
  }

  async opener(): Promise<Page | null> {
    const info = tabs().find((tab) => tab.id === this.#opener);
    return info ? pageOf(info) : null;
  }

  downloads(): Promise<Download[]> {
    return keptDownloads(begin('page.downloads'), this[TARGET].page);
  }

  isClosed(): boolean {
    return frameInfo(this[TARGET].frame) === undefined;
  }

  async close(options?: unknown): Promise<void> {
    const call = begin('page.close');
    const { runBeforeUnload = false } = call.options(options, { runBeforeUnload: is.boolean, reason: is.string });
    // Reading the URL keeps it for after the tab has gone.
    if (this.url() && !this.isClosed()) await this.#run(call, { tag: 'close', val: runBeforeUnload });
    const context = this.context();
    const isPopup = (other: Page) => other.#opener !== undefined;
    if (contextInfoOf(this[TARGET].page)?.closesWithPage && context.pages().every(isPopup)) await context.close();
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.close();
  }

  async bringToFront(): Promise<void> {
    await this.#run(begin('page.bringToFront'), { tag: 'bring-to-front' });
  }

  async requestGC(): Promise<void> {
    await this.#run(begin('page.requestGC'), { tag: 'collect-garbage' });
  }

  /** Nothing is ever recorded, and this is Playwright's answer for that. */
  video(): null {
    return null;
  }

  get request(): APIRequestContext {
    return this.context().request;
  }

  get localStorage(): WebStorage {
    return new WebStorage(this[TARGET], 'localStorage');
  }

  get sessionStorage(): WebStorage {
    return new WebStorage(this[TARGET], 'sessionStorage');
  }

  get webmcp(): WebMCP {
    return new WebMCP(this[TARGET]);
  }

  // History.

  async goBack(options?: unknown): Promise<Response | null> {
    const call = begin('page.goBack');
    return navigate(call, this[TARGET], { tag: 'back' }, call.options(options, NAVIGATION).waitUntil);
  }

  async goForward(options?: unknown): Promise<Response | null> {
    const call = begin('page.goForward');
    return navigate(call, this[TARGET], { tag: 'forward' }, call.options(options, NAVIGATION).waitUntil);
  }

  async reload(options?: unknown): Promise<Response | null> {
    const call = begin('page.reload');
    const { ignoreCache = false, waitUntil } = call.options(options, { ...NAVIGATION, ignoreCache: is.boolean });
    return navigate(call, this[TARGET], { tag: 'reload', val: ignoreCache }, waitUntil);
  }

  // How it looks.

  viewportSize(): Size | null {
    return tabs().find((tab) => tab.id === this[TARGET].page)?.viewport ?? null;
  }

  /** Takes `({ width, height })`, or Stagehand's `(width, height, options)`. */
  async setViewportSize(sizeOrWidth: unknown, givenHeight?: unknown, options?: unknown): Promise<void> {
    const call = begin('page.setViewportSize');
    const { width, height } = is.isObject(sizeOrWidth)
      ? call.options(sizeOrWidth, { width: is.anything, height: is.anything })
      : { width: sizeOrWidth, height: givenHeight };
    const pixels = is.wholeNumber(1);
    const size = { width: call.argument('width', width, pixels), height: call.argument('height', height, pixels) };
    const { deviceScaleFactor = contextInfoOf(this[TARGET].page)?.deviceScaleFactor ?? 1 } = call.options(
      is.isObject(sizeOrWidth) ? givenHeight : options,
      {
        deviceScaleFactor: is.number,
      },
    );
    await this.#run(call, { tag: 'set-viewport', val: { size, deviceScaleFactor } });
  }

  async emulateMedia(options?: unknown): Promise<void> {
    const call = begin('page.emulateMedia');
    const features = Object.entries(call.options(options, MEDIA)).map(([name, value]) => [name, value ?? '']);
    await this.#run(call, { tag: 'emulate-media', val: Object.fromEntries(features) });
  }

  screenshot(options?: unknown): Promise<Uint8Array> {
    return capturePage(begin('page.screenshot'), this[TARGET], options);
  }

  pdf(options?: unknown): Promise<Uint8Array> {
    return printToPdf(begin('page.pdf'), this[TARGET].frame, options);
  }

  // Elements.

  getByRef(ref: unknown): Locator {
    const id = new MethodCall('page.getByRef').argument('ref', ref, snapshotRef);
    return new Locator(extend(this[TARGET], written('getByRef', [id]), [{ tag: 'selector', val: `aria-ref=${id}` }]));
  }

  async addLocatorHandler(overlay: unknown, handler: unknown, options?: unknown): Promise<void> {
    const call = begin('page.addLocatorHandler');
    const target = call.argument('locator', overlay, locator)[TARGET];
    if (target.frame !== this[TARGET].frame) throw call.error('the locator must belong to the main frame of this page');
    const dismiss = call.argument('handler', handler, is.callback);
    const given = call.options(options, { times: is.wholeNumber(0), noWaitAfter: is.boolean });
    const timesLeft = given.times ?? Number.POSITIVE_INFINITY;
    addOverlayHandler({ target, dismiss: () => dismiss(overlay), timesLeft, waitUntilHidden: !given.noWaitAfter });
  }

  async removeLocatorHandler(overlay: unknown): Promise<void> {
    removeOverlayHandlers(begin('page.removeLocatorHandler').argument('locator', overlay, locator)[TARGET]);
  }

  async hideHighlight(): Promise<void> {
    await onElement(begin('page.hideHighlight'), this[TARGET], { tag: 'hide-highlight' });
  }

  // What has happened, and what will.

  async #history(call: MethodCall, kind: HistoryKind, options?: unknown): Promise<Event[]> {
    const { filter } = call.options(options, HISTORY);
    const events = take('events', await this.#run(call, { tag: 'history', val: kind }));
    return filter === 'all' ? events : events.slice(events.findLastIndex(({ tag }) => tag === 'frame-navigated') + 1);
  }

  async consoleMessages(options?: unknown): Promise<ConsoleMessage[]> {
    const events = await this.#history(begin('page.consoleMessages'), 'console', options);
    return events.flatMap((event) => (event.tag === 'console' ? new ConsoleMessage(event.val) : []));
  }

  async pageErrors(options?: unknown): Promise<Error[]> {
    const events = await this.#history(begin('page.pageErrors'), 'page-errors', options);
    return events.flatMap((event) => (event.tag === 'page-error' ? pageErrorOf(event.val) : []));
  }

  async requests(): Promise<Request[]> {
    const events = await this.#history(begin('page.requests'), 'requests', { filter: 'all' });
    return events.flatMap((event) => (event.tag === 'request' ? requestOf(event.val) : []));
  }

  async clearConsoleMessages(): Promise<void> {
    await this.#run(begin('page.clearConsoleMessages'), { tag: 'clear-history', val: 'console' });
  }

  async clearPageErrors(): Promise<void> {
    await this.#run(begin('page.clearPageErrors'), { tag: 'clear-history', val: 'page-errors' });
  }

  async #waitForTraffic<T extends Request | Response>(
    call: MethodCall,
    event: string,
    wanted: unknown,
    options: unknown,
  ) {
    call.options(options, is.WAITING);
    const matchesUrl = is.callback.accepts(wanted)
      ? undefined
      : urlMatcher(call, 'urlOrPredicate', patternWithBaseUrl(this[TARGET].page, wanted));
    let lastUrl: string | undefined;
    return this[EVENTS].wait<T>(call, {
      event,
      timeout: timeoutOf(call, 'wait', this[TARGET].page),
      subject: () =>
        `a ${event} that matches ${matchesUrl ? preview(wanted) : 'the predicate'}; ` +
        (lastUrl ? `the last one was for ${lastUrl}` : 'none came. Start the wait before the action that causes it'),
      accepts(traffic) {
        lastUrl = traffic.url();
        return matchesUrl ? matchesUrl(lastUrl) : (wanted as is.Callback)(traffic);
      },
    });
  }

  waitForRequest(urlOrPredicate: unknown, options?: unknown): Promise<Request> {
    return this.#waitForTraffic(begin('page.waitForRequest'), 'request', urlOrPredicate, options);
  }

  waitForResponse(urlOrPredicate: unknown, options?: unknown): Promise<Response> {
    return this.#waitForTraffic(begin('page.waitForResponse'), 'response', urlOrPredicate, options);
  }

  // Stagehand's forms. Where a name is Playwright's too, the arguments tell them apart.

  /** Playwright gives the page back, and Stagehand a subscription to the console. The result serves as both. */
  override on(event: unknown, listener: unknown): this {
    super.on(event, listener);
    if (event !== 'console') return this;
    const unsubscribe = async () => void this.off(event, listener);
    return new Proxy(this, {
      get(target, name) {
        const member = name === 'unsubscribe' ? unsubscribe : Reflect.get(target, name);
        return typeof member === 'function' ? member.bind(target) : member;
      },
    });
  }

  override click(selectorOrX: unknown, optionsOrY?: unknown, options?: unknown) {
    if (typeof selectorOrX !== 'number') return super.click(selectorOrX, optionsOrY);
    return clickAt(begin('page.click'), this[TARGET].frame, selectorOrX, optionsOrY, options);
  }

  override hover(selectorOrX: unknown, optionsOrY?: unknown) {
    if (typeof selectorOrX !== 'number') return super.hover(selectorOrX, optionsOrY);
    return moveTo(begin('page.hover'), this[TARGET].frame, selectorOrX, optionsOrY);
  }

  override dragAndDrop(...args: unknown[]): Promise<void> {
    if (typeof args[0] !== 'number') return super.dragAndDrop(args[0], args[1], args[2]);
    return dragBetween(begin('page.dragAndDrop'), this[TARGET].frame, args);
  }

  override type(selectorOrText: unknown, textOrOptions?: unknown, options?: unknown) {
    const isStagehands = textOrOptions === undefined || is.isObject(textOrOptions);
    if (!isStagehands) return super.type(selectorOrText, textOrOptions, options);
    return typeText(begin('page.type'), this[TARGET].frame, selectorOrText, textOrOptions);
  }

  scroll(...args: unknown[]): Promise<void> {
    return scrollAt(begin('page.scroll'), this[TARGET].frame, args);
  }

  keyPress(key: unknown, options?: unknown): Promise<void> {
    return pressKey(begin('page.keyPress'), this[TARGET].frame, key, options);
  }

  tools(options?: unknown): Promise<object[]> {
    return stagehandTools(begin('page.tools'), this[TARGET].frame, options);
  }

  get ref(): object {
    return { pageId: this.pageId, url: withoutLogin(this.url()) };
  }

  toJSON(): object {
    return this.ref;
  }
}

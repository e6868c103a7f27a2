// The variables of a Wasmwright snippet, for editors and type checkers.
//
// It builds on the types of the `playwright` and `zod` packages, and adds Stagehand's forms and Wasmwright's own.
// docs/playwright-members.md lists the few Playwright members that throw instead of working.

import type { expect as playwrightExpect } from 'playwright/test';
import type { Browser, BrowserContext, Locator, Page, Response } from 'playwright-core';
import type * as zod from 'zod';

type Point = { x: number; y: number };
type Colour = { r: number; g: number; b: number; a?: number };
type MouseButton = 'left' | 'right' | 'middle';
type InTab = { page?: Page };

export interface SnapshotOptions {
  /** Only what can be acted on. */
  interactive?: boolean;
  /** Only the lines that differ from the tab's last snapshot. */
  changed?: boolean;
  /** True by default. */
  includeIframes?: boolean;
  ignore?: Locator[];
  timeout?: number;
}

export interface Snapshot {
  /** A node a line, as `[id] role: name`. `page.getByRef(id)` finds the element. */
  formattedTree: string;
  xpathMap: Record<string, string>;
  urlMap: Record<string, string>;
}

export interface LookOptions {
  /** The most characters to give; 8,000 by default. */
  max?: number;
  /** Which part of a longer text, from 1. */
  part?: number;
  /** Only the lines that match, with their row or section. */
  find?: string | RegExp;
  /** Only the difference from the last look at the same page, frame or locator. */
  changed?: boolean;
  /** Add each control's position and size. */
  boxes?: boolean;
  timeout?: number;
}

interface Views {
  /** The text as it reads on screen, with an `[id]` on each control. `page.getByRef(id)` finds the element. */
  look(options?: LookOptions): Promise<string>;
  snapshot(options?: SnapshotOptions): Promise<Snapshot>;
  markdown(options?: { timeout?: number }): Promise<string>;
}

export interface Clipboard {
  readText(options?: InTab): Promise<string>;
  writeText(text: string, options?: InTab): Promise<void>;
  clear(options?: InTab): Promise<void>;
  copy(options?: InTab): Promise<void>;
  cut(options?: InTab): Promise<void>;
  paste(options?: InTab & { shortcut?: 'ControlOrMeta+V' | 'Meta+V' | 'Control+V' }): Promise<void>;
}

export interface DomainPolicy {
  allowedDomains?: string[];
  blockedDomains?: string[];
}

export interface ToolInvocation {
  invocationId: string;
  toolName: string;
  frameId: string;
  input: object;
  result(options?: { timeout?: number }): Promise<{
    invocationId: string;
    status: 'Completed' | 'Canceled' | 'Error';
    output?: unknown;
    errorText?: string;
    exception?: unknown;
  }>;
  cancel(): Promise<void>;
}

export interface Tool {
  name: string;
  description: string;
  inputSchema?: object;
  annotations?: object;
  frameId: string;
  backendNodeId?: number;
  invoke(options?: { input?: object }): Promise<ToolInvocation>;
}

declare module 'playwright-core' {
  interface PageScreenshotOptions {
    /** Draw the ids of `look()` on the picture. */
    ids?: boolean;
  }

  interface LocatorScreenshotOptions {
    ids?: boolean;
  }

  interface Page extends Views {
    /** The same for a tab in every call. */
    readonly pageId: string;
    readonly ref: { pageId: string; url: string };
    click(x: number, y: number, options?: { button?: MouseButton; clickCount?: number }): Promise<void>;
    hover(x: number, y: number): Promise<void>;
    scroll(x: number, y: number, deltaX: number, deltaY: number): Promise<void>;
    dragAndDrop(
      fromX: number,
      fromY: number,
      toX: number,
      toY: number,
      options?: { button?: MouseButton; steps?: number; delay?: number; route?: Point[] },
    ): Promise<void>;
    /** Types into whatever has focus. */
    type(text: string, options?: { delay?: number; withMistakes?: boolean }): Promise<void>;
    keyPress(key: string, options?: { delay?: number }): Promise<void>;
    reload(options: NonNullable<Parameters<Page['goBack']>[0]> & { ignoreCache: boolean }): Promise<Response | null>;
    setViewportSize(width: number, height: number, options?: { deviceScaleFactor?: number }): Promise<void>;
    waitForLoadState(state: 'load' | 'domcontentloaded' | 'networkidle', timeout: number): Promise<void>;
    on(event: 'console', listener: (message: ConsoleMessage) => unknown): this & { unsubscribe(): Promise<void> };
    /** This tab's downloads, from earlier calls too, oldest first. */
    downloads(): Promise<Download[]>;
    /** The WebMCP tools of every frame. */
    tools(options?: { timeout?: number }): Promise<Tool[]>;
  }

  interface Frame extends Views {
    ariaSnapshot: Page['ariaSnapshot'];
    ariaSnapshotJSON: Page['ariaSnapshotJSON'];
  }

  interface Locator extends Views {
    innerHtml(): Promise<string>;
    scrollTo(percent: number | string): Promise<void>;
    centroid(): Promise<Point>;
    highlight(options: { durationMs?: number; borderColor?: Colour; contentColor?: Colour }): Promise<unknown>;
    sendClickEvent(options?: {
      bubbles?: boolean;
      cancelable?: boolean;
      composed?: boolean;
      detail?: number;
    }): Promise<void>;
  }

  interface BrowserContext {
    readonly clipboard: Clipboard;
    newPage(url: string): Promise<Page>;
    activePage(): Promise<Page | undefined>;
    setActivePage(page: Page): Promise<void>;
    /** Every tab's downloads, from earlier calls too, oldest first. */
    downloads(): Promise<Download[]>;
    getDomainPolicy(): Promise<DomainPolicy | null>;
    setDomainPolicy(policy: DomainPolicy | null): Promise<void>;
  }

  interface Browser {
    readonly provider: 'local' | 'browserbase';
    readonly origin: 'launched' | 'connected';
    readonly context: BrowserContext;
    readonly closed: boolean;
    waitForEvent(event: 'context'): Promise<BrowserContext>;
  }

  interface Download {
    text(): Promise<string>;
    body(): Promise<Buffer>;
  }

  interface ConsoleMessage {
    readonly method: 'Runtime.consoleAPICalled';
    /** The browser's own event. */
    readonly params: { type: string; args: { type: string; value?: unknown }[] };
    readonly pageId: string;
    readonly targetId: string;
  }
}

export interface Action {
  selector: string;
  description: string;
  method?: string;
  arguments?: string[];
}

type Scalar = string | number | boolean;

export interface ModelOptions extends InTab {
  /** Show the model only this part of the page. */
  selector?: string;
  locator?: Locator;
  ignoreSelectors?: string[];
  ignoreLocators?: Locator[];
  timeout?: number;
  cache?: boolean | { threshold?: number };
  /** Needs the server's `--snippet-models`. */
  model?: { modelName: string; apiKey?: string; headers?: Record<string, string> };
}

export interface ActOptions extends ModelOptions {
  /** The model sees only `%name%`. */
  variables?: Record<string, Scalar | { value: Scalar; description?: string }>;
}

export interface ExtractOptions extends ModelOptions {
  screenshot?: boolean;
}

export interface ModelResult<Data> {
  data: Data;
  metadata: {
    cache: { status: 'HIT' | 'MISS' | 'DISABLED' };
    usage: Record<`${'input' | 'output' | 'reasoning' | 'cachedInput'}Tokens` | 'inferenceTimeMs', number>;
  };
}

interface ModelCalls {
  act(
    instruction: string | Action,
    options?: ActOptions,
  ): Promise<ModelResult<{ success: boolean; message: string; actionDescription: string; actions: Action[] }>>;
  observe(instruction?: string, options?: ActOptions): Promise<ModelResult<Action[]>>;
  extract<Schema extends zod.ZodType>(
    instruction: string,
    schema: Schema,
    options?: ExtractOptions,
  ): Promise<ModelResult<zod.output<Schema>>>;
  extract(instruction: string, options?: ExtractOptions): Promise<ModelResult<{ extraction: string }>>;
  metrics(): Promise<Record<string, number>>;
}

export interface Stagehand extends ModelCalls {
  readonly initialized: boolean;
  readonly browser: Browser;
  readonly context: BrowserContext;
  experimentalBatch<Input, Output>(
    callback: (batch: ModelCalls & { page: Page; context: BrowserContext }, input: Input) => Output,
    input?: Input,
    options?: InTab & { timeout?: number },
  ): Promise<Awaited<Output>>;
  close(): Promise<void>;
}

declare global {
  /** The tab that was active when the call began. */
  const page: Page;
  const context: BrowserContext;
  const browser: Browser;
  const devices: typeof import('playwright-core').devices;
  const stagehand: Stagehand;
  const expect: typeof playwrightExpect;
  const z: typeof zod;
  /** JSON that lasts between calls. */
  // biome-ignore lint/suspicious/noExplicitAny: it holds whatever earlier snippets left.
  const state: Record<string, any>;
  /** A placeholder for each of the operator's secrets, and `totp` for the current code of a seed. */
  const secrets: { totp(name: string): Promise<string> } & Readonly<Record<string, string>>;
  /** The whole of the latest value that was truncated. */
  // biome-ignore lint/suspicious/noExplicitAny: it holds whatever an earlier snippet returned.
  const lastValue: any;
  /** The server's `--files-dir`. */
  const files: {
    read(path: string, encoding?: string): Promise<string>;
    readBytes(path: string): Promise<Uint8Array>;
    write(path: string, data: string | Uint8Array): Promise<void>;
    /** Sorted names. A folder's ends in a slash. */
    list(folder?: string): Promise<string[]>;
  };
  /** Shows a PNG or JPEG to the model. */
  function display(image: Uint8Array): Promise<void>;
  /** A section of the API reference, or the list of topics. */
  function help(topic?: string): string;
}

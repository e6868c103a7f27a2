// Playwright's members that do not work here. Each fails by name, and says what to use.

import { MethodCall } from './core/call.ts';
import { APIRequestContext, APIResponse } from './network/api-request.ts';
import { Download } from './network/download.ts';
import { Browser } from './tabs/browser.ts';
import { BrowserContext } from './tabs/context.ts';
import { Page } from './tabs/page.ts';

type Advice = Record<string, string>;

const PICK = 'find elements with page.look()';
const TRACING = 'start the server with --trace-dir';
const CDP = "a snippet has no raw CDP; use the page's own methods or page.evaluate";
const CONNECTION = 'load the URL with page.goto, whose response has it';

function refusal(api: string, advice: string): () => never {
  return () => {
    throw new MethodCall(api).error(`not supported; ${advice}`);
  };
}

/** A property such as `page.coverage` can be read, and each of its methods fails. */
function refuse(owner: { prototype: object }, kind: string, methods: Advice, properties: Advice = {}): void {
  const define = (name: string, value: unknown) =>
    Object.defineProperty(owner.prototype, name, { value, writable: true, configurable: true });
  for (const [name, advice] of Object.entries(methods)) define(name, refusal(`${kind}.${name}`, advice));
  for (const [name, advice] of Object.entries(properties)) {
    const get = (_: object, method: string | symbol) =>
      typeof method === 'symbol' || method === 'then' || method === 'toJSON'
        ? undefined
        : refusal(`${kind}.${name}.${method}`, advice);
    define(name, new Proxy({}, { get }));
  }
}

refuse(
  Page,
  'page',
  {
    pause: 'nobody is there to resume; return from the snippet, and go on in the next call',
    pickLocator: PICK,
    cancelPickLocator: PICK,
  },
  { coverage: 'list what loaded with page.requests()', screencast: 'use page.screenshot()' },
);
refuse(
  BrowserContext,
  'context',
  {
    newCDPSession: CDP,
  },
  {
    credentials: 'log in with a password, or with context.addCookies',
    debugger: 'use console.log and page.look()',
    tracing: TRACING,
  },
);
refuse(Browser, 'browser', {
  newBrowserCDPSession: CDP,
  browserType: 'the browser is always Chromium',
  startTracing: TRACING,
  stopTracing: TRACING,
});
refuse(Download, 'download', { path: 'read it with download.text() or download.body(), or use download.saveAs(path)' });
refuse(APIRequestContext, 'apiRequestContext', {}, { tracing: TRACING });
refuse(APIResponse, 'apiResponse', {
  securityDetails: CONNECTION,
  serverAddr: CONNECTION,
  timing: 'time the request with performance.now()',
});

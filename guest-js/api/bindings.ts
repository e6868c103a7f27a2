// The browser-facing variables of a snippet.
//
// Everything here is built before the snapshot, so a call pays only for its `page`.

import type { TabInfo } from 'wasmwright:snippet/context';
import { MethodCall } from './browser/core/call.ts';
import { browser, devices } from './browser/tabs/browser.ts';
import { currentContext, setCurrentContext } from './browser/tabs/context.ts';
import { dispatch } from './browser/tabs/dispatch.ts';
import { pageOf } from './browser/tabs/page.ts';
import './browser/unsupported.ts';
import { expect } from './expect/expect.ts';
import { help } from './help.ts';
import { onEvent } from './runtime/operations.ts';
import { stagehand } from './stagehand/stagehand.ts';

onEvent(dispatch);

/** Stands in for a variable in a session that has no browser, to say so when it is used. */
function absent(variable: string): object {
  const get = (_: object, member: string | symbol) => {
    if (typeof member === 'symbol' || member === 'then' || member === 'toJSON') return undefined;
    throw new MethodCall(`${variable}.${member}`).error('this session has no browser');
  };
  return new Proxy({}, { get });
}

const WITHOUT_BROWSER = { page: absent('page'), context: absent('context'), browser: absent('browser') };

Object.assign(globalThis, { page: undefined, context: currentContext(), browser, devices, stagehand, expect, help });

export function bindPage(tab: TabInfo | undefined): void {
  if (tab) setCurrentContext(tab.context);
  Object.assign(globalThis, tab ? { page: pageOf(tab), context: currentContext() } : WITHOUT_BROWSER);
}

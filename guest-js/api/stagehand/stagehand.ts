// The `stagehand` object: the model calls, and the few members around them.

import { begin } from '../browser/core/call.ts';
import * as is from '../browser/core/checks.ts';
import { sleep } from '../browser/core/host.ts';
import { browser } from '../browser/tabs/browser.ts';
import { type BrowserContext, currentContext, requireActivePage } from '../browser/tabs/context.ts';
import { page } from '../browser/tabs/page.ts';
import { act, extract, metrics, observe } from './model.ts';

const BATCH_TIMEOUT_MS = 30_000;

function throughJson(value: unknown): unknown {
  const text = JSON.stringify(value);
  return text === undefined ? undefined : JSON.parse(text);
}

/** Stagehand moves the callback next to the browser to save round trips. Here a snippet runs there already. */
async function experimentalBatch(callback: unknown, input?: unknown, options?: unknown): Promise<unknown> {
  const call = begin('stagehand.experimentalBatch');
  const run = call.argument('callback', callback, is.callback);
  const { timeout = BATCH_TIMEOUT_MS, ...given } = call.options(options, { page, timeout: is.duration });
  const tab = given.page ?? (await requireActivePage(call));

  const timer = new AbortController();
  const expiry = sleep(call, timeout || undefined, timer.signal).then(() => {
    throw call.error(`Timeout ${timeout}ms exceeded`, 'TimeoutError');
  });
  const batch = async () =>
    run({ page: tab, context: tab.context(), act, observe, extract, metrics }, throughJson(input));
  try {
    return throughJson(await Promise.race([batch(), expiry]));
  } finally {
    timer.abort();
  }
}

export const stagehand = {
  act,
  observe,
  extract,
  metrics,
  experimentalBatch,
  browser,
  get context(): BrowserContext {
    return currentContext();
  },
  get initialized(): boolean {
    return browser.isConnected();
  },
  close: (): Promise<void> => browser.close(),
};

// Working with a frame's document: the methods that pages and frames share.

import type { Source, TagKind } from 'wasmwright:snippet/page';
import type { Script } from 'wasmwright:snippet/types';
import type { MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onFrame, sleep, take } from '../core/host.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { beginOn } from '../elements/actions.ts';
import { exposeFunctions } from '../elements/callbacks.ts';
import { ElementHandle, handleOf, type JSHandle } from '../elements/handle.ts';
import { EVALUATION, evaluationOptions, functionScript, scriptOf, takeValue } from '../elements/script.ts';
import { type ScopedClass, TARGET, type Target } from '../elements/target.ts';
import type { Response } from '../network/exchange.ts';
import { GOTO, loadState, NAVIGATION, navigate, reachLoadState, waitForNavigation } from './navigation.ts';

const TAG = { content: is.string, url: is.string, path: is.string };
const FUNCTION_WAIT = { polling: is.either(is.oneOf('raf'), is.duration), ...is.WAITING };

/** Any other type of script, such as an import map or JSON, has no loading to wait for. */
const RUNNING_TYPE = /^(?:|module|\w+\/(?:java|ecma)script)$/;
const ADD_DATA_SCRIPT =
  "(fields) => document.head.appendChild(Object.assign(document.createElement('script'), fields))";

const CONTENT_WITH_SHADOW_ROOTS = `() => {
  const shadowRoots = [];
  const collect = (root) => {
    for (const { shadowRoot } of root.querySelectorAll('*')) {
      if (shadowRoot && shadowRoots.push(shadowRoot)) collect(shadowRoot);
    }
  };
  collect(document);
  const { doctype, documentElement } = document;
  const shell = documentElement.cloneNode().outerHTML;
  const end = shell.lastIndexOf('</');
  const start = (doctype ? new XMLSerializer().serializeToString(doctype) : '') + shell.slice(0, end);
  return start + documentElement.getHTML({ shadowRoots }) + shell.slice(end);
}`;

export function evaluateIn(call: MethodCall, { frame }: Target, script: Script) {
  return onFrame(call, frame, { tag: 'evaluate', val: { script } });
}

async function addTag(call: MethodCall, target: Target, kind: TagKind, { content, url, path }: is.Options<typeof TAG>) {
  let source: Source;
  if (url !== undefined) source = { tag: 'url', val: url };
  else if (path !== undefined) source = { tag: 'path', val: path };
  else if (content !== undefined) source = { tag: 'text', val: content };
  else throw call.badArgument('options must have content, url or path');
  const outcome = await onFrame(call, target.frame, { tag: 'add-tag', val: { kind, source } });
  return new ElementHandle(target.page, take('handle', outcome));
}

export function withDocument<Base extends ScopedClass>(base: Base) {
  abstract class Document extends base {
    async goto(url: unknown, options?: unknown): Promise<Response | null> {
      const call = beginOn(this, 'goto');
      const address = url instanceof URL ? url.href : call.argument('url', url, is.string);
      const { referer, waitUntil } = call.options(options, GOTO);
      return navigate(call, this[TARGET], { tag: 'url', val: { url: address, referer } }, waitUntil);
    }

    async setContent(html: unknown, options?: unknown): Promise<void> {
      const call = beginOn(this, 'setContent');
      const val = call.argument('html', html, is.string);
      await navigate(call, this[TARGET], { tag: 'content', val }, call.options(options, NAVIGATION).waitUntil);
    }

    async content(options?: unknown): Promise<string> {
      const call = beginOn(this, 'content');
      if (call.options(options, { includeShadow: is.boolean }).includeShadow) {
        return String(takeValue(await evaluateIn(call, this[TARGET], functionScript(call, CONTENT_WITH_SHADOW_ROOTS))));
      }
      return take('text', await onFrame(call, this[TARGET].frame, { tag: 'content' }));
    }

    async title(): Promise<string> {
      return take('text', await onFrame(beginOn(this, 'title'), this[TARGET].frame, { tag: 'title' }));
    }

    async evaluate(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<unknown> {
      const call = beginOn(this, 'evaluate');
      if (evaluationOptions(call, options, EVALUATION).exposeFunctions) await exposeFunctions(call, this[TARGET]);
      return takeValue(await evaluateIn(call, this[TARGET], scriptOf(call, pageFunction, argument)));
    }

    async evaluateHandle(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<JSHandle> {
      const call = beginOn(this, 'evaluateHandle');
      if (evaluationOptions(call, options, EVALUATION).exposeFunctions) await exposeFunctions(call, this[TARGET]);
      const outcome = await evaluateIn(call, this[TARGET], scriptOf(call, pageFunction, argument, true));
      return handleOf(this[TARGET].page, take('handle', outcome));
    }

    async addScriptTag(options?: unknown): Promise<ElementHandle> {
      const call = beginOn(this, 'addScriptTag');
      const { type = '', ...given } = call.options(options, { ...TAG, type: is.string });
      if (RUNNING_TYPE.test(type)) return addTag(call, this[TARGET], type === 'module' ? 'module' : 'script', given);
      if (given.content === undefined) throw call.error(`url and path are not supported with this type; give content`);
      const script = functionScript(call, ADD_DATA_SCRIPT, { type, text: given.content }, true);
      return new ElementHandle(this[TARGET].page, take('handle', await evaluateIn(call, this[TARGET], script)));
    }

    async addStyleTag(options?: unknown): Promise<ElementHandle> {
      const call = beginOn(this, 'addStyleTag');
      return addTag(call, this[TARGET], 'style', call.options(options, TAG));
    }

    async waitForFunction(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<JSHandle> {
      const call = beginOn(this, 'waitForFunction');
      const { page, frame } = this[TARGET];
      const { polling = 'raf' } = evaluationOptions(call, options, FUNCTION_WAIT);
      if (polling === 0) throw call.badArgument("options.polling must be 'raf' or over 0 milliseconds");
      const script = scriptOf(call, pageFunction, argument, true);
      const val = { script, interval: polling === 'raf' ? undefined : is.millis(polling) };
      const outcome = await onFrame(call, frame, { tag: 'wait-for-function', val }, timeoutOf(call, 'wait', page));
      return handleOf(page, take('handle', outcome));
    }

    /** Stagehand gives the timeout as a bare number. */
    async waitForLoadState(state?: unknown, options?: unknown): Promise<void> {
      const call = beginOn(this, 'waitForLoadState');
      const wanted = call.optional('state', state, loadState) ?? 'load';
      call.options(typeof options === 'number' ? { timeout: options } : options, is.WAITING);
      await reachLoadState(call, this[TARGET], wanted, timeoutOf(call, 'navigation', this[TARGET].page));
    }

    waitForNavigation(options?: unknown): Promise<Response | null> {
      return waitForNavigation(beginOn(this, 'waitForNavigation'), this[TARGET], undefined, options, false);
    }

    async waitForURL(url: unknown, options?: unknown): Promise<void> {
      await waitForNavigation(beginOn(this, 'waitForURL'), this[TARGET], url, options, true);
    }

    async waitForTimeout(timeout: unknown): Promise<void> {
      const call = beginOn(this, 'waitForTimeout');
      await sleep(call, call.argument('timeout', timeout, is.duration));
    }
  }
  return Document;
}

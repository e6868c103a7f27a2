// References to values and elements in the page. They end with the call.

import type { HandleId, HandleInfo, PageId, Script } from 'wasmwright:snippet/types';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { maybe, onFrame, take } from '../core/host.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { type Frame, frameById, frameOf } from '../tabs/frame.ts';
import { beginOn, withActions } from './actions.ts';
import { exposeFunctions } from './callbacks.ts';
import { withHandleQueries } from './handle-queries.ts';
import { onElement } from './run.ts';
import { EVALUATION, evaluationOptions, functionScript, HANDLE_ID, scriptOf, takeValue } from './script.ts';
import { documentOf, extend, Scope, TARGET } from './target.ts';

const elementState = is.oneOf('visible', 'hidden', 'stable', 'enabled', 'disabled', 'editable');

export function handleOf(page: PageId, info: HandleInfo): JSHandle {
  return info.isElement ? new ElementHandle(page, info) : new JSHandle(page, info);
}

export class JSHandle extends Scope {
  readonly [HANDLE_ID]: HandleId;
  readonly #preview: string;

  constructor(page: PageId, { id, frame, isElement, preview }: HandleInfo) {
    const target = extend(documentOf(page, frame), preview, [{ tag: 'handle', val: id }]);
    super(isElement ? 'elementHandle' : 'jsHandle', target);
    this[HANDLE_ID] = id;
    this.#preview = preview;
  }

  #run(call: MethodCall, script: Script) {
    return onFrame(call, this[TARGET].frame, { tag: 'evaluate', val: { script, subject: this[HANDLE_ID] } });
  }

  async evaluate(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<unknown> {
    const call = beginOn(this, 'evaluate');
    if (evaluationOptions(call, options, EVALUATION).exposeFunctions) await exposeFunctions(call, this[TARGET]);
    return takeValue(await this.#run(call, scriptOf(call, pageFunction, argument)));
  }

  async evaluateHandle(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<JSHandle> {
    const call = beginOn(this, 'evaluateHandle');
    if (evaluationOptions(call, options, EVALUATION).exposeFunctions) await exposeFunctions(call, this[TARGET]);
    const outcome = await this.#run(call, scriptOf(call, pageFunction, argument, true));
    return handleOf(this[TARGET].page, take('handle', outcome));
  }

  async jsonValue(): Promise<unknown> {
    const call = beginOn(this, 'jsonValue');
    return takeValue(await this.#run(call, functionScript(call, '(value) => value')));
  }

  async getProperty(propertyName: unknown): Promise<JSHandle> {
    const call = beginOn(this, 'getProperty');
    const name = call.argument('propertyName', propertyName, is.string);
    const outcome = await this.#run(call, functionScript(call, '(value, name) => value[name]', name, true));
    return handleOf(this[TARGET].page, take('handle', outcome));
  }

  async getProperties(): Promise<Map<string, JSHandle>> {
    const { page, frame } = this[TARGET];
    const outcome = await onFrame(beginOn(this, 'getProperties'), frame, { tag: 'properties', val: this[HANDLE_ID] });
    return new Map(take('properties', outcome).map(([name, info]) => [name, handleOf(page, info)]));
  }

  asElement(): ElementHandle | null {
    return this instanceof ElementHandle ? this : null;
  }

  async dispose(): Promise<void> {
    await onFrame(beginOn(this, 'dispose'), this[TARGET].frame, { tag: 'dispose', val: this[HANDLE_ID] });
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.dispose();
  }

  override toString(): string {
    return this.#preview;
  }

  toJSON(): string | true {
    return this.#preview;
  }
}

export class ElementHandle extends withHandleQueries(withActions(JSHandle)) {
  readonly #standsForTrue: boolean;

  constructor(page: PageId, info: HandleInfo, standsForTrue = false) {
    super(page, info);
    this.#standsForTrue = standsForTrue;
  }

  async contentFrame(): Promise<Frame | null> {
    const info = maybe(
      'frame',
      await onElement(begin('elementHandle.contentFrame'), this[TARGET], { tag: 'content-frame' }),
    );
    return info ? frameOf(info) : null;
  }

  async ownerFrame(): Promise<Frame> {
    return frameById(this[TARGET].page, this[TARGET].frame);
  }

  async waitForElementState(state: unknown, options?: unknown): Promise<void> {
    const call = begin('elementHandle.waitForElementState');
    const val = { state: call.argument('state', state, elementState), asHandle: false };
    call.options(options, is.WAITING);
    await onElement(call, this[TARGET], { tag: 'wait-for', val }, timeoutOf(call, 'wait', this[TARGET].page));
  }

  override toJSON(): string | true {
    return this.#standsForTrue || super.toJSON();
  }
}

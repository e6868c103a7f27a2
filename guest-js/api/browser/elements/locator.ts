// Locators and frame locators. Both are plain data until something is asked of them.

import type { Property } from 'wasmwright:snippet/element';
import type { Point } from 'wasmwright:snippet/types';
import { begin, MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import type { Disposable } from '../core/disposable.ts';
import { files, toUploads } from '../core/files.ts';
import { maybe, poll, take, takeJson } from '../core/host.ts';
import { Countdown, timeoutOf } from '../core/timeouts.ts';
import { type Page, pageById } from '../tabs/page.ts';
import { drag, fill, read, typeText, withActions } from './actions.ts';
import { exposeFunctions } from './callbacks.ts';
import { ElementHandle, handleOf, type JSHandle } from './handle.ts';
import { findAll, WAIT_FOR, waitFor } from './handle-queries.ts';
import { highlight } from './highlight.ts';
import { act } from './overlays.ts';
import { FILTER, filtered, innerTarget, withQueries } from './queries.ts';
import { countOf, onElement } from './run.ts';
import { EVALUATION, evaluationOptions, functionScript, functionSourceOf, scriptOf, takeValue } from './script.ts';
import { documentOf, extend, locator, Scope, select, TARGET, type Target } from './target.ts';
import { withViews } from './views.ts';

const position = { ...is.wholeNumber(-(2 ** 31), 2 ** 31 - 1), expected: 'an integer' };
const dropPayload = is.fields({}, { files, data: is.recordOf(is.string) });
const CLICK_EVENT = { bubbles: is.boolean, cancelable: is.boolean, composed: is.boolean, detail: is.number };

function pick(target: Target, written: string, index: number): Target {
  return extend(target, written, [{ tag: 'nth', val: index }]);
}

async function readAll(call: MethodCall, target: Target, property: Property): Promise<string[]> {
  return takeJson(await onElement(call, target, { tag: 'read-all', val: property }));
}

export class Locator extends withViews(withQueries(withActions(Scope))) {
  readonly #label: string | null;

  constructor(target: Target, label: string | null = null) {
    super('locator', target);
    this.#label = label;
  }

  first(): Locator {
    return new Locator(pick(this[TARGET], 'first()', 0));
  }

  last(): Locator {
    return new Locator(pick(this[TARGET], 'last()', -1));
  }

  nth(index: unknown): Locator {
    const picked = new MethodCall('locator.nth').argument('index', is.digitsAsNumber(index), position);
    return new Locator(pick(this[TARGET], `nth(${picked})`, picked));
  }

  filter(options?: unknown): Locator {
    const call = new MethodCall('locator.filter');
    if (typeof options === 'function') {
      throw call.badArgument(
        'it takes { hasText, hasNotText, has, hasNot, visible }; for a function, use await locator.all()',
      );
    }
    return new Locator(filtered(call, this[TARGET], call.options(options, { ...FILTER, visible: is.boolean })));
  }

  visible(): Locator {
    return new Locator(extend(this[TARGET], 'visible()', [{ tag: 'visible', val: true }]));
  }

  and(other: unknown): Locator {
    const inner = innerTarget(new MethodCall('locator.and'), 'locator', other, this[TARGET]);
    return new Locator(extend(this[TARGET], `and(${inner.description})`, [{ tag: 'both', inner }]));
  }

  or(other: unknown): Locator {
    const inner = innerTarget(new MethodCall('locator.or'), 'locator', other, this[TARGET]);
    return new Locator(extend(this[TARGET], `or(${inner.description})`, [{ tag: 'either', inner }]));
  }

  within(parent: unknown): Locator {
    const inner = this[TARGET];
    const outer = innerTarget(new MethodCall('locator.within'), 'locator', parent, inner);
    const description = `${inner.description}.within(${outer.description})`;
    return new Locator({ ...extend(outer, '', [{ tag: 'inside', inner }]), description });
  }

  contentFrame(): FrameLocator {
    return FrameLocator.inside({ ...this[TARGET], strictness: 'strict' });
  }

  describe(description: unknown): Locator {
    const label = new MethodCall('locator.describe').argument('description', description, is.string);
    return new Locator(this[TARGET], label);
  }

  description(): string | null {
    return this.#label;
  }

  page(): Page {
    return pageById(this[TARGET].page);
  }

  async normalize(): Promise<Locator> {
    const { page, frame } = this[TARGET];
    type Found = string | { selector: string; description: string };
    const found = await read<Found>(begin('locator.normalize'), this[TARGET], { tag: 'unique-selector' });
    if (typeof found === 'string') return new Locator(select(documentOf(page, frame), found));
    return new Locator({ ...select(documentOf(page, frame), found.selector), description: found.description });
  }

  count(): Promise<number> {
    return countOf(begin('locator.count'), this[TARGET]);
  }

  async all(): Promise<Locator[]> {
    const length = await countOf(begin('locator.all'), this[TARGET]);
    return Array.from({ length }, (_, index) => this.nth(index));
  }

  allInnerTexts(): Promise<string[]> {
    return readAll(begin('locator.allInnerTexts'), this[TARGET], { tag: 'inner-text' });
  }

  allTextContents(): Promise<string[]> {
    return readAll(begin('locator.allTextContents'), this[TARGET], { tag: 'text-content' });
  }

  async elementHandle(options?: unknown): Promise<ElementHandle> {
    const call = begin('locator.elementHandle');
    call.options(options, is.WAITING);
    const outcome = await onElement(call, this[TARGET], {
      tag: 'wait-for',
      val: { state: 'attached', asHandle: true },
    });
    return new ElementHandle(this[TARGET].page, take('handle', outcome));
  }

  elementHandles(): Promise<ElementHandle[]> {
    return findAll(begin('locator.elementHandles'), this[TARGET]);
  }

  async evaluate(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<unknown> {
    const call = begin('locator.evaluate');
    const given = evaluationOptions(call, options, { ...EVALUATION, ...is.WAITING });
    if (given.exposeFunctions) await exposeFunctions(call, this[TARGET]);
    const val = scriptOf(call, pageFunction, argument);
    return takeValue(await onElement(call, this[TARGET], { tag: 'evaluate', val }));
  }

  async evaluateHandle(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<JSHandle> {
    const call = begin('locator.evaluateHandle');
    const given = evaluationOptions(call, options, { ...EVALUATION, ...is.WAITING });
    if (given.exposeFunctions) await exposeFunctions(call, this[TARGET]);
    const val = scriptOf(call, pageFunction, argument, true);
    return handleOf(this[TARGET].page, take('handle', await onElement(call, this[TARGET], { tag: 'evaluate', val })));
  }

  async evaluateAll(pageFunction: unknown, argument?: unknown): Promise<unknown> {
    const call = begin('locator.evaluateAll');
    const val = scriptOf(call, pageFunction, argument);
    return takeValue(await onElement(call, this[TARGET], { tag: 'evaluate-all', val }));
  }

  async waitFor(options?: unknown): Promise<void> {
    const call = begin('locator.waitFor');
    await waitFor(call, this[TARGET], call.options(options, WAIT_FOR).state, false);
  }

  async waitForFunction(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<void> {
    const call = begin('locator.waitForFunction');
    const target = this[TARGET];
    evaluationOptions(call, options, is.WAITING);
    const source = `((test) => async (...given) => !!(await test(...given)))(${functionSourceOf(call, pageFunction)}\n)`;
    const val = functionScript(call, source, argument);
    const countdown = new Countdown(timeoutOf(call, 'wait', target.page));
    const holds = async () =>
      takeValue(await onElement(call, target, { tag: 'evaluate', val }, countdown.remaining)) === true;
    if (!(await poll(call, countdown, holds))) {
      throw call.error(
        `Timeout ${countdown.timeout}ms exceeded; the function stayed falsy for ${this}`,
        'TimeoutError',
      );
    }
  }

  clear(options?: unknown): Promise<void> {
    return fill(begin('locator.clear'), this[TARGET], '', options);
  }

  pressSequentially(text: unknown, options?: unknown): Promise<void> {
    return typeText(begin('locator.pressSequentially'), this[TARGET], text, options);
  }

  async blur(options?: unknown): Promise<void> {
    const call = begin('locator.blur');
    call.options(options, is.WAITING);
    await onElement(call, this[TARGET], { tag: 'blur' });
  }

  async dragTo(target: unknown, options?: unknown): Promise<void> {
    const call = begin('locator.dragTo');
    await drag(call, this[TARGET], call.argument('target', target, locator)[TARGET], options);
  }

  async drop(payload: unknown, options?: unknown): Promise<void> {
    const call = begin('locator.drop');
    const given = call.argument('payload', payload, dropPayload);
    const { position } = call.options(options, { position: is.point, ...is.WAITING });
    const val = { position, files: toUploads(given.files ?? []), data: Object.entries(given.data ?? {}) };
    if (val.files.length + val.data.length === 0) throw call.badArgument('payload must have files or data');
    await act(call, this[TARGET], { tag: 'drop', val });
  }

  highlight(options?: unknown): Promise<Disposable> {
    return highlight(begin('locator.highlight'), this[TARGET], options);
  }

  async hideHighlight(): Promise<void> {
    await onElement(begin('locator.hideHighlight'), this[TARGET], { tag: 'hide-highlight' });
  }

  // Stagehand's own methods.

  innerHtml(options?: unknown): Promise<string> {
    return read(begin('locator.innerHtml'), this[TARGET], { tag: 'inner-html' }, options);
  }

  async scrollTo(percent: unknown): Promise<void> {
    const call = begin('locator.scrollTo');
    const parsed = typeof percent === 'string' ? Number.parseFloat(percent) : percent;
    const share = call.argument('percent', Number.isNaN(parsed) ? percent : parsed, {
      ...is.number,
      expected: "a number or a text such as '50%'",
    });
    await onElement(call, this[TARGET], { tag: 'scroll-to', val: Math.min(Math.max(share, 0), 100) });
  }

  async centroid(): Promise<Point> {
    const call = begin('locator.centroid');
    const box = maybe('rect', await onElement(call, this[TARGET], { tag: 'bounding-box' }));
    if (!box) throw call.error(`${this} is not rendered, so it has no centre`);
    return { x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) };
  }

  async sendClickEvent(options?: unknown): Promise<void> {
    const call = begin('locator.sendClickEvent');
    const given = { bubbles: true, cancelable: true, composed: true, detail: 1, ...call.options(options, CLICK_EVENT) };
    const val = { name: 'click', init: functionScript(call, '', given) };
    await onElement(call, this[TARGET], { tag: 'dispatch-event', val });
  }

  override toString(): string {
    return this.#label ?? this[TARGET].description;
  }

  toJSON(): string {
    return this.toString();
  }
}

export class FrameLocator extends withQueries(Scope) {
  /** The frame element; none for `frameLocator()`, which stands for every frame. */
  readonly #owner: Target | undefined;

  constructor(target: Target, owner?: Target) {
    super('frameLocator', target);
    this.#owner = owner;
  }

  static inside(owner: Target): FrameLocator {
    return new FrameLocator(extend(owner, 'contentFrame()', [{ tag: 'enter-frame' }]), owner);
  }

  owner(): Locator {
    if (this.#owner) return new Locator(this.#owner);
    throw new MethodCall('frameLocator.owner').error('frameLocator() stands for every frame; give it a selector');
  }

  first(): FrameLocator {
    return this.owner().first().contentFrame();
  }

  last(): FrameLocator {
    return this.owner().last().contentFrame();
  }

  nth(index: unknown): FrameLocator {
    return this.owner().nth(index).contentFrame();
  }

  override toString(): string {
    return this[TARGET].description;
  }

  toJSON(): string {
    return this.toString();
  }
}

// Acting on one element and reading it: the methods that locators, element handles and `page.click(selector)` share.

import type { ElementState, Operation, OptionQuery, PointerOptions, Property } from 'wasmwright:snippet/element';
import type { Rect } from 'wasmwright:snippet/types';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { files, toUploads } from '../core/files.ts';
import { maybe, takeJson } from '../core/host.ts';
import { captureElement } from '../tabs/screenshot.ts';
import { act } from './overlays.ts';
import { onElement } from './run.ts';
import { functionScript, handleIdOf } from './script.ts';
import { KIND, type Scoped, type ScopedClass, TARGET, type Target, toWire } from './target.ts';

// Playwright has deprecated `noWaitAfter`, and documents it as having no effect.
const ACTION = { ...is.WAITING, noWaitAfter: is.boolean };
const FORCEABLE = { ...ACTION, force: is.boolean };
const AIMED = { ...FORCEABLE, trial: is.boolean, scroll: is.oneOf('auto', 'none') };
const CHECK = { ...AIMED, position: is.point };
const HOVER = { ...CHECK, modifiers: is.listOf(is.oneOf('Alt', 'Control', 'ControlOrMeta', 'Meta', 'Shift')) };
const DOUBLE_CLICK = { ...HOVER, button: is.mouseButton, delay: is.duration, steps: is.wholeNumber(1) };
const CLICK = { ...DOUBLE_CLICK, clickCount: is.wholeNumber(1) };
const DRAG = { ...AIMED, sourcePosition: is.point, targetPosition: is.point, steps: is.wholeNumber(1) };
const KEYS = { ...ACTION, delay: is.duration };

const optionFields = is.fields({}, { value: is.string, label: is.string, index: is.wholeNumber(0) });
const optionChoice = is.oneOrMany(is.either(is.string, optionFields));

export function beginOn(scope: Scoped, method: string): MethodCall {
  return begin(`${scope[KIND]}.${method}`);
}

function pointerOf(options: is.Options<typeof CLICK>): PointerOptions {
  const { position, modifiers, force = false, trial = false, steps = 1, scroll } = options;
  return { position, modifiers, force, trial, steps, scroll: scroll !== 'none' };
}

function clickOf(options: is.Options<typeof CLICK>): Operation {
  const { button = 'left', clickCount = 1, delay } = options;
  return { tag: 'click', val: { pointer: pointerOf(options), button, clickCount, delay: is.millis(delay) } };
}

function optionQueryOf(call: MethodCall, choice: string | is.Checked<typeof optionFields>): OptionQuery {
  if (typeof choice === 'string') return { valueOrLabel: choice };
  const query = { value: choice.value, label: choice.label, index: choice.index, handle: handleIdOf(choice) };
  if (Object.values(query).some((field) => field !== undefined)) return query;
  throw call.badArgument('values must give a value, a label or an index');
}

async function setChecked(call: MethodCall, target: Target, checked: boolean, options: unknown): Promise<void> {
  await act(call, target, { tag: 'set-checked', val: { pointer: pointerOf(call.options(options, CHECK)), checked } });
}

export async function fill(call: MethodCall, target: Target, value: unknown, options: unknown): Promise<void> {
  const text = call.argument('value', value, is.string);
  const { force = false } = call.options(options, FORCEABLE);
  await act(call, target, { tag: 'fill', val: { value: text, force } });
}

export async function typeText(call: MethodCall, target: Target, text: unknown, options: unknown): Promise<void> {
  const val = { text: call.argument('text', text, is.string), delay: is.millis(call.options(options, KEYS).delay) };
  await act(call, target, { tag: 'type-text', val });
}

export async function setFiles(call: MethodCall, target: Target, given: unknown, options: unknown): Promise<void> {
  const val = toUploads(call.argument('files', given, files));
  call.options(options, ACTION);
  await onElement(call, target, { tag: 'set-files', val });
}

export async function drag(call: MethodCall, source: Target, destination: Target, options: unknown): Promise<void> {
  const { sourcePosition, targetPosition, ...rest } = call.options(options, DRAG);
  const pointer = pointerOf({ ...rest, position: sourcePosition });
  await act(call, source, { tag: 'drag-to', val: { pointer, target: toWire(destination), targetPosition } });
}

export async function read<T>(call: MethodCall, target: Target, property: Property, options?: unknown): Promise<T> {
  call.options(options, is.WAITING);
  return takeJson(await onElement(call, target, { tag: 'read', val: property }));
}

function readState(scope: Scoped, method: string, state: ElementState, options: unknown): Promise<boolean> {
  return read(beginOn(scope, method), scope[TARGET], { tag: 'state', val: state }, options);
}

/** Never waits: a missing element is not visible. */
async function isVisible(call: MethodCall, target: Target, options: unknown): Promise<boolean> {
  call.options(options, is.WAITING);
  return (
    maybe('json', await onElement(call, target, { tag: 'read-now', val: { tag: 'state', val: 'visible' } })) === 'true'
  );
}

export function withActions<Base extends ScopedClass>(base: Base) {
  abstract class Actions extends base {
    async click(options?: unknown): Promise<void> {
      const call = beginOn(this, 'click');
      await act(call, this[TARGET], clickOf(call.options(options, CLICK)));
    }

    async dblclick(options?: unknown): Promise<void> {
      const call = beginOn(this, 'dblclick');
      await act(call, this[TARGET], clickOf({ ...call.options(options, DOUBLE_CLICK), clickCount: 2 }));
    }

    async hover(options?: unknown): Promise<void> {
      const call = beginOn(this, 'hover');
      await act(call, this[TARGET], { tag: 'hover', val: pointerOf(call.options(options, HOVER)) });
    }

    async tap(options?: unknown): Promise<void> {
      const call = beginOn(this, 'tap');
      await act(call, this[TARGET], { tag: 'tap', val: pointerOf(call.options(options, HOVER)) });
    }

    check(options?: unknown): Promise<void> {
      return setChecked(beginOn(this, 'check'), this[TARGET], true, options);
    }

    uncheck(options?: unknown): Promise<void> {
      return setChecked(beginOn(this, 'uncheck'), this[TARGET], false, options);
    }

    async setChecked(checked: unknown, options?: unknown): Promise<void> {
      const call = beginOn(this, 'setChecked');
      await setChecked(call, this[TARGET], call.argument('checked', checked, is.boolean), options);
    }

    fill(value: unknown, options?: unknown): Promise<void> {
      return fill(beginOn(this, 'fill'), this[TARGET], value, options);
    }

    type(text: unknown, options?: unknown): Promise<void> {
      return typeText(beginOn(this, 'type'), this[TARGET], text, options);
    }

    async press(key: unknown, options?: unknown): Promise<void> {
      const call = beginOn(this, 'press');
      const val = { text: call.argument('key', key, is.string), delay: is.millis(call.options(options, KEYS).delay) };
      await act(call, this[TARGET], { tag: 'press', val });
    }

    async selectOption(values: unknown, options?: unknown): Promise<string[]> {
      const call = beginOn(this, 'selectOption');
      const choices = values === null ? [] : is.toList(call.argument('values', values, optionChoice));
      const { force = false } = call.options(options, FORCEABLE);
      const val = { options: choices.map((choice) => optionQueryOf(call, choice)), force };
      return takeJson(await act(call, this[TARGET], { tag: 'select-option', val }));
    }

    async selectText(options?: unknown): Promise<void> {
      const call = beginOn(this, 'selectText');
      call.options(options, FORCEABLE);
      await act(call, this[TARGET], { tag: 'select-text' });
    }

    setInputFiles(given: unknown, options?: unknown): Promise<void> {
      return setFiles(beginOn(this, 'setInputFiles'), this[TARGET], given, options);
    }

    async focus(options?: unknown): Promise<void> {
      const call = beginOn(this, 'focus');
      call.options(options, is.WAITING);
      await onElement(call, this[TARGET], { tag: 'focus' });
    }

    async scrollIntoViewIfNeeded(options?: unknown): Promise<void> {
      const call = beginOn(this, 'scrollIntoViewIfNeeded');
      call.options(options, is.WAITING);
      await act(call, this[TARGET], { tag: 'scroll-into-view' });
    }

    async dispatchEvent(type: unknown, eventInit?: unknown, options?: unknown): Promise<void> {
      const call = beginOn(this, 'dispatchEvent');
      const name = call.argument('type', type, is.string);
      const init = functionScript(call, '', call.optional('eventInit', eventInit, is.object) ?? {});
      call.options(options, is.WAITING);
      await onElement(call, this[TARGET], { tag: 'dispatch-event', val: { name, init } });
    }

    async boundingBox(options?: unknown): Promise<Rect | null> {
      const call = beginOn(this, 'boundingBox');
      call.options(options, is.WAITING);
      return maybe('rect', await onElement(call, this[TARGET], { tag: 'bounding-box' })) ?? null;
    }

    screenshot(options?: unknown): Promise<Uint8Array> {
      return captureElement(beginOn(this, 'screenshot'), this[TARGET], options);
    }

    async getAttribute(name: unknown, options?: unknown): Promise<string | null> {
      const call = beginOn(this, 'getAttribute');
      return read(call, this[TARGET], { tag: 'attribute', val: call.argument('name', name, is.string) }, options);
    }

    textContent(options?: unknown): Promise<string | null> {
      return read(beginOn(this, 'textContent'), this[TARGET], { tag: 'text-content' }, options);
    }

    innerText(options?: unknown): Promise<string> {
      return read(beginOn(this, 'innerText'), this[TARGET], { tag: 'inner-text' }, options);
    }

    innerHTML(options?: unknown): Promise<string> {
      return read(beginOn(this, 'innerHTML'), this[TARGET], { tag: 'inner-html' }, options);
    }

    inputValue(options?: unknown): Promise<string> {
      return read(beginOn(this, 'inputValue'), this[TARGET], { tag: 'input-value' }, options);
    }

    isChecked(options?: unknown): Promise<boolean> {
      return readState(this, 'isChecked', 'checked', options);
    }

    isDisabled(options?: unknown): Promise<boolean> {
      return readState(this, 'isDisabled', 'disabled', options);
    }

    isEditable(options?: unknown): Promise<boolean> {
      return readState(this, 'isEditable', 'editable', options);
    }

    isEnabled(options?: unknown): Promise<boolean> {
      return readState(this, 'isEnabled', 'enabled', options);
    }

    isVisible(options?: unknown): Promise<boolean> {
      return isVisible(beginOn(this, 'isVisible'), this[TARGET], options);
    }

    async isHidden(options?: unknown): Promise<boolean> {
      return !(await isVisible(beginOn(this, 'isHidden'), this[TARGET], options));
    }
  }
  return Actions;
}

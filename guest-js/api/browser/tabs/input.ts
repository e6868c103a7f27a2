// Raw input to a tab: the keyboard, the mouse and the touchscreen, and Stagehand's methods that take coordinates.

import type { Gesture } from 'wasmwright:snippet/input';
import type { FrameId, Point } from 'wasmwright:snippet/types';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onFrame } from '../core/host.ts';

const MISTAKE_RATE = 0.1;

const DELAY = { delay: is.duration };
const BUTTON = { button: is.mouseButton, clickCount: is.wholeNumber(0) };
const DRAG = { button: is.mouseButton, steps: is.wholeNumber(1), delay: is.duration, route: is.listOf(is.point) };

export async function send(call: MethodCall, frame: FrameId, gesture: Gesture): Promise<void> {
  await onFrame(call, frame, { tag: 'input', val: gesture });
}

function pointOf(call: MethodCall, x: unknown, y: unknown, [xName, yName] = ['x', 'y']): Point {
  return { x: call.argument(xName, x, is.number), y: call.argument(yName, y, is.number) };
}

function deltaOf(call: MethodCall, x: unknown, y: unknown): Point {
  return pointOf(call, x, y, ['deltaX', 'deltaY']);
}

export async function pressKey(call: MethodCall, frame: FrameId, key: unknown, options?: unknown): Promise<void> {
  const val = { text: call.argument('key', key, is.string), delay: is.millis(call.options(options, DELAY).delay) };
  await send(call, frame, { tag: 'key-press', val });
}

/** `withMistakes` is Stagehand's: now and then a wrong letter is typed and deleted. */
export async function typeText(call: MethodCall, frame: FrameId, given: unknown, options: unknown): Promise<void> {
  const text = call.argument('text', given, is.string);
  const { delay, withMistakes } = call.options(options, { ...DELAY, withMistakes: is.boolean });
  const keys = (tag: 'type-text' | 'key-press', typed: string) =>
    send(call, frame, { tag, val: { text: typed, delay: is.millis(delay) } });
  if (!withMistakes) return keys('type-text', text);

  for (const character of text) {
    if (Math.random() < MISTAKE_RATE) {
      await keys('type-text', Math.floor(10 + Math.random() * 26).toString(36));
      await keys('key-press', 'Backspace');
    }
    await keys('type-text', character);
  }
}

export async function clickAt(call: MethodCall, frame: FrameId, x: unknown, y: unknown, options: unknown, clicks = 1) {
  const at = pointOf(call, x, y);
  const { button = 'left', clickCount = clicks, delay } = call.options(options, { ...BUTTON, ...DELAY });
  await send(call, frame, { tag: 'mouse-click', val: { at, button, clickCount, delay: is.millis(delay) } });
}

export async function moveTo(
  call: MethodCall,
  frame: FrameId,
  x: unknown,
  y: unknown,
  options?: unknown,
): Promise<void> {
  const to = pointOf(call, x, y);
  const { steps = 1 } = call.options(options, { steps: is.wholeNumber(1) });
  await send(call, frame, { tag: 'mouse-move', val: { to, steps } });
}

export async function scrollAt(call: MethodCall, frame: FrameId, [x, y, deltaX, deltaY]: unknown[]): Promise<void> {
  await send(call, frame, {
    tag: 'mouse-wheel',
    val: { at: pointOf(call, x, y), delta: deltaOf(call, deltaX, deltaY) },
  });
}

export async function dragBetween(
  call: MethodCall,
  frame: FrameId,
  [x1, y1, x2, y2, options]: unknown[],
): Promise<void> {
  const from = pointOf(call, x1, y1, ['fromX', 'fromY']);
  const to = pointOf(call, x2, y2, ['toX', 'toY']);
  const { button = 'left', steps = 1, delay, route = [] } = call.options(options, DRAG);
  await send(call, frame, {
    tag: 'mouse-drag',
    val: { route: [from, ...route, to], button, steps, delay: is.millis(delay) },
  });
}

export class Keyboard {
  readonly #frame: FrameId;

  constructor(frame: FrameId) {
    this.#frame = frame;
  }

  async down(key: unknown): Promise<void> {
    const call = begin('keyboard.down');
    await send(call, this.#frame, { tag: 'key-down', val: call.argument('key', key, is.string) });
  }

  async up(key: unknown): Promise<void> {
    const call = begin('keyboard.up');
    await send(call, this.#frame, { tag: 'key-up', val: call.argument('key', key, is.string) });
  }

  press(key: unknown, options?: unknown): Promise<void> {
    return pressKey(begin('keyboard.press'), this.#frame, key, options);
  }

  type(text: unknown, options?: unknown): Promise<void> {
    return typeText(begin('keyboard.type'), this.#frame, text, options);
  }

  async insertText(text: unknown): Promise<void> {
    const call = begin('keyboard.insertText');
    await send(call, this.#frame, { tag: 'insert-text', val: call.argument('text', text, is.string) });
  }
}

export class Mouse {
  readonly #frame: FrameId;

  constructor(frame: FrameId) {
    this.#frame = frame;
  }

  async #changeButton(call: MethodCall, tag: 'mouse-down' | 'mouse-up', options: unknown): Promise<void> {
    const { button = 'left', clickCount = 1 } = call.options(options, BUTTON);
    await send(call, this.#frame, { tag, val: { button, clickCount } });
  }

  move(x: unknown, y: unknown, options?: unknown): Promise<void> {
    return moveTo(begin('mouse.move'), this.#frame, x, y, options);
  }

  down(options?: unknown): Promise<void> {
    return this.#changeButton(begin('mouse.down'), 'mouse-down', options);
  }

  up(options?: unknown): Promise<void> {
    return this.#changeButton(begin('mouse.up'), 'mouse-up', options);
  }

  click(x: unknown, y: unknown, options?: unknown): Promise<void> {
    return clickAt(begin('mouse.click'), this.#frame, x, y, options);
  }

  dblclick(x: unknown, y: unknown, options?: unknown): Promise<void> {
    return clickAt(begin('mouse.dblclick'), this.#frame, x, y, options, 2);
  }

  async wheel(deltaX: unknown, deltaY: unknown): Promise<void> {
    const call = begin('mouse.wheel');
    await send(call, this.#frame, { tag: 'mouse-wheel', val: { delta: deltaOf(call, deltaX, deltaY) } });
  }
}

export class Touchscreen {
  readonly #frame: FrameId;

  constructor(frame: FrameId) {
    this.#frame = frame;
  }

  async tap(x: unknown, y: unknown): Promise<void> {
    const call = begin('touchscreen.tap');
    await send(call, this.#frame, { tag: 'tap', val: pointOf(call, x, y) });
  }
}

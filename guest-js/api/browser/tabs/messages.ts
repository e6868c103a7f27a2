// What a page's events carry: dialogs, file choosers, console messages and errors.

import type * as host from 'wasmwright:snippet/completions';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onFrame } from '../core/host.ts';
import { setFiles } from '../elements/actions.ts';
import { ElementHandle, handleOf, type JSHandle } from '../elements/handle.ts';
import { TARGET } from '../elements/target.ts';
import { type Page, pageById } from './page.ts';
import { type Worker, workerOf } from './worker.ts';

const dialogs = new Map<number, Dialog>();

export function dialogOf(info: host.DialogInfo): Dialog {
  const dialog = dialogs.get(info.id) ?? new Dialog(info);
  dialogs.set(info.id, dialog);
  return dialog;
}

export class Dialog {
  readonly #info: host.DialogInfo;
  #isHandled = false;

  constructor(info: host.DialogInfo) {
    this.#info = info;
  }

  async #answer(call: MethodCall, accept: boolean, text?: string): Promise<void> {
    if (this.#isHandled) throw call.error('the dialog is already handled');
    this.#isHandled = true;
    await onFrame(call, this.page()[TARGET].frame, {
      tag: 'answer-dialog',
      val: { dialog: this.#info.id, accept, text },
    });
  }

  type(): string {
    return this.#info.kind;
  }

  message(): string {
    return this.#info.message;
  }

  defaultValue(): string {
    return this.#info.defaultValue;
  }

  page(): Page {
    return pageById(this.#info.page);
  }

  async accept(promptText?: unknown): Promise<void> {
    const call = begin('dialog.accept');
    await this.#answer(call, true, call.optional('promptText', promptText, is.string));
  }

  dismiss(): Promise<void> {
    return this.#answer(begin('dialog.dismiss'), false);
  }

  toJSON(): object {
    return { type: this.type(), message: this.message() };
  }
}

export class FileChooser {
  readonly #info: host.FileChooser;
  readonly #element: ElementHandle;

  constructor(info: host.FileChooser) {
    this.#info = info;
    this.#element = new ElementHandle(info.page, info.element);
  }

  element(): ElementHandle {
    return this.#element;
  }

  isMultiple(): boolean {
    return this.#info.multiple;
  }

  page(): Page {
    return pageById(this.#info.page);
  }

  setFiles(files: unknown, options?: unknown): Promise<void> {
    return setFiles(begin('fileChooser.setFiles'), this.#element[TARGET], files, options);
  }

  toJSON(): object {
    return { isMultiple: this.isMultiple() };
  }
}

/** Playwright's message and Stagehand's raw event in one object; no names collide. */
export class ConsoleMessage {
  readonly #info: host.ConsoleMessage;
  #params: unknown;

  constructor(info: host.ConsoleMessage) {
    this.#info = info;
  }

  type(): string {
    return this.#info.level;
  }

  text(): string {
    return this.#info.text;
  }

  args(): JSHandle[] {
    return this.#info.arguments.map((info) => handleOf(this.#info.worker?.id ?? this.#info.page, info));
  }

  location(): object {
    const { url, line, column } = this.#info;
    return { url, line, column, lineNumber: line, columnNumber: column };
  }

  timestamp(): number {
    return this.#info.timestamp;
  }

  /** A service worker's has none. */
  page(): Page | null {
    return this.#info.worker?.id === this.#info.page ? null : pageById(this.#info.page);
  }

  worker(): Worker | null {
    return this.#info.worker ? workerOf(this.#info.worker) : null;
  }

  get method(): string {
    return 'Runtime.consoleAPICalled';
  }

  get params(): unknown {
    this.#params ??= JSON.parse(this.#info.raw);
    return this.#params;
  }

  get pageId(): string {
    return this.page()?.pageId ?? '';
  }

  get targetId(): string {
    return this.pageId;
  }

  toString(): string {
    return this.text();
  }

  /** Stagehand's event, except for a message from the tab's history, which has none. */
  toJSON(): object {
    if (this.#info.raw === '{}') return { type: this.type(), text: this.text() };
    const { pageId, method, params, targetId } = this;
    return { pageId, method, params, targetId };
  }
}

export function pageErrorOf({ name, message, stack }: host.PageError): Error {
  return Object.defineProperties(new Error(message), {
    name: { value: name, writable: true, configurable: true },
    stack: { value: stack, writable: true, configurable: true },
    // A plain Error would be `{}` in a result, which tells the model nothing.
    toJSON: { value: () => ({ name, message }) },
  });
}

/** What `context.on('weberror')` gives. */
export function webErrorOf(page: Page, error: Error): object {
  const [, url = '', line = 1, column = 1] = /([^\s(]+):(\d+):(\d+)\)?$/m.exec(error.stack ?? '') ?? [];
  const location = { url, line: Number(line) - 1, column: Number(column) - 1 };
  return { page: () => page, error: () => error, location: () => location, toJSON: () => ({ error, location }) };
}

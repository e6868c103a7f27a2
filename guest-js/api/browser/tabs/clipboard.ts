// Stagehand's `context.clipboard`. Each method works in the given tab, or else in the active one.

import type { ContextId } from 'wasmwright:snippet/types';
import { begin, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onContext, take } from '../core/host.ts';
import { TARGET, type Target } from '../elements/target.ts';
import { requireActivePage } from './context.ts';
import { pressKey } from './input.ts';
import { page } from './page.ts';

const shortcut = is.oneOf('ControlOrMeta+V', 'Meta+V', 'Control+V');

export class Clipboard {
  readonly #context: ContextId;

  constructor(context: ContextId) {
    this.#context = context;
  }

  async #tab(call: MethodCall, options: unknown): Promise<Target> {
    return (call.options(options, { page }).page ?? (await requireActivePage(call, this.#context)))[TARGET];
  }

  async #write(call: MethodCall, text: string, options: unknown): Promise<void> {
    const tab = await this.#tab(call, options);
    await onContext(call, tab.page, { tag: 'write-clipboard', val: { page: tab.page, text } });
  }

  async #press(call: MethodCall, keys: string, options: unknown): Promise<void> {
    await pressKey(call, (await this.#tab(call, options)).frame, keys);
  }

  async readText(options?: unknown): Promise<string> {
    const call = begin('clipboard.readText');
    const tab = await this.#tab(call, options);
    return take('text', await onContext(call, tab.page, { tag: 'read-clipboard', val: tab.page }));
  }

  async writeText(text: unknown, options?: unknown): Promise<void> {
    const call = begin('clipboard.writeText');
    await this.#write(call, call.argument('text', text, is.string), options);
  }

  clear(options?: unknown): Promise<void> {
    return this.#write(begin('clipboard.clear'), '', options);
  }

  copy(options?: unknown): Promise<void> {
    return this.#press(begin('clipboard.copy'), 'ControlOrMeta+c', options);
  }

  cut(options?: unknown): Promise<void> {
    return this.#press(begin('clipboard.cut'), 'ControlOrMeta+x', options);
  }

  async paste(options?: unknown): Promise<void> {
    const call = begin('clipboard.paste');
    const given = call.options(options, { page, shortcut });
    await this.#press(call, given.shortcut?.replace('+V', '+v') ?? 'ControlOrMeta+v', { page: given.page });
  }
}

// `files`: the operator's files folder. The host checks every path and size.

import type { Outcome } from 'wasmwright:snippet/completions';
import { type FileOperation, submit } from 'wasmwright:snippet/session';
import { begin, type MethodCall } from './browser/core/call.ts';
import * as is from './browser/core/checks.ts';
import { textOrBytes, toBytes } from './browser/core/files.ts';
import { take, takeJson } from './browser/core/host.ts';
import { preview } from './browser/core/preview.ts';
import { browserBytes } from './globals/buffer.ts';
import { perform } from './runtime/operations.ts';

const UTF_16_BY_MARK: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

function onFiles(call: MethodCall, val: FileOperation): Promise<Outcome> {
  return perform(call.site, (site) => submit({ tag: 'file', val }, site));
}

async function contentOf(call: MethodCall, path: unknown): Promise<Uint8Array> {
  return take('bytes', await onFiles(call, { tag: 'read', val: call.argument('path', path, is.string) }));
}

export const files = {
  async read(path: unknown, encoding?: unknown): Promise<string> {
    const call = begin('files.read');
    const label = call.optional('encoding', encoding, is.string) ?? 'utf-8';
    const bytes = await contentOf(call, path);
    const decoder = new TextDecoder(UTF_16_BY_MARK[bytes.subarray(0, 2).toHex()] ?? label, { fatal: true });
    try {
      return decoder.decode(bytes);
    } catch {
      throw call.error(
        `${preview(path)} is not ${decoder.encoding} text; use files.readBytes(path), or name the encoding, ` +
          "as in files.read(path, 'windows-1252')",
      );
    }
  },

  async readBytes(path: unknown): Promise<Uint8Array> {
    return browserBytes(await contentOf(begin('files.readBytes'), path));
  },

  async write(path: unknown, data: unknown, options?: unknown): Promise<void> {
    const call = begin('files.write');
    // To ignore Node's `{ flag: 'a' }` or `'base64'` would cost the file its content.
    if (options !== undefined && !/^utf-?8$/i.test(String(options))) {
      throw call.badArgument('it takes no options: it replaces the file, with bytes or with text as UTF-8');
    }
    const val = {
      path: call.argument('path', path, is.string),
      content: toBytes(call.argument('data', data, textOrBytes)),
    };
    await onFiles(call, { tag: 'write', val });
  },

  async list(folder?: unknown): Promise<string[]> {
    const call = begin('files.list');
    return takeJson(await onFiles(call, { tag: 'list-folder', val: call.optional('folder', folder, is.string) ?? '' }));
  },
};

// A file that a tab downloaded. It lies in the host's private folder, and is read from there in pieces.

import type { DownloadInfo } from 'wasmwright:snippet/network';
import { withoutLogin } from '../../../shared/login.ts';
import { Buffer, browserBytes } from '../../globals/buffer.ts';
import { begin, MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { maybe, onContext, onNetwork, take } from '../core/host.ts';
import { contextIdOf, type Owner } from '../core/owners.ts';
import { type Page, pageById } from '../tabs/page.ts';
import { textOf } from './body.ts';

const CHUNK_BYTES = 1 << 20;
/** A PDF says that it is one within this many. */
const HEAD_BYTES = 1024;

async function* chunksOf(call: MethodCall, download: number): AsyncGenerator<Uint8Array> {
  for (let offset = 0; ; ) {
    const val = { download, offset, length: CHUNK_BYTES };
    const chunk = take('bytes', await onNetwork(call, { tag: 'read-download', val }));
    if (chunk.length === 0) return;
    offset += chunk.length;
    yield browserBytes(chunk);
  }
}

async function contentOf(call: MethodCall, download: number): Promise<Uint8Array> {
  return Buffer.concat(await Array.fromAsync(chunksOf(call, download)));
}

type Chunk = Uint8Array | string;

/** The part of Node's `Readable` that snippets use to collect a download. */
class DownloadStream {
  readonly #call: MethodCall;
  readonly #download: number;
  readonly #listeners: [event: string, listener: is.Callback][] = [];
  #encoding: string | undefined;

  constructor(call: MethodCall, download: number) {
    this.#call = call;
    this.#download = download;
  }

  setEncoding(encoding: unknown): this {
    this.#encoding = new MethodCall('stream.setEncoding').argument('encoding', encoding, is.string);
    return this;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Chunk> {
    if (this.#encoding === undefined) return yield* chunksOf(this.#call, this.#download);
    // In one piece, so that no character is split.
    yield Buffer.from(await contentOf(this.#call, this.#download)).toString(this.#encoding);
  }

  toArray(): Promise<Chunk[]> {
    return Array.fromAsync(this);
  }

  on(event: unknown, listener: unknown): this {
    const call = new MethodCall('stream.on');
    const name = call.argument('event', event, is.oneOf('data', 'end', 'close', 'error'));
    if (name === 'data' && !this.#listeners.some(([known]) => known === 'data'))
      queueMicrotask(() => void this.#flow());
    this.#listeners.push([name, call.argument('listener', listener, is.callback)]);
    return this;
  }

  once(event: unknown, listener: unknown): this {
    return this.on(event, listener);
  }

  #emit(event: string, value?: unknown): boolean {
    const listeners = this.#listeners.filter(([name]) => name === event);
    for (const [, listener] of listeners) listener(value);
    return listeners.length > 0;
  }

  async #flow(): Promise<void> {
    try {
      for await (const chunk of this) this.#emit('data', chunk);
      this.#emit('end');
    } catch (error) {
      if (!this.#emit('error', error)) throw error;
    }
    this.#emit('close');
  }
}

export class Download {
  readonly #info: DownloadInfo;

  constructor(info: DownloadInfo) {
    this.#info = info;
  }

  url(): string {
    return this.#info.url;
  }

  suggestedFilename(): string {
    return this.#info.suggestedFilename;
  }

  page(): Page {
    return pageById(this.#info.page);
  }

  async failure(): Promise<string | null> {
    const outcome = await onNetwork(begin('download.failure'), { tag: 'await-download', val: this.#info.id });
    return maybe('text', outcome) ?? null;
  }

  async body(): Promise<Uint8Array> {
    return browserBytes(await contentOf(begin('download.body'), this.#info.id));
  }

  async text(): Promise<string> {
    const [call, download] = [begin('download.text'), this.#info.id];
    const val = { download, offset: 0, length: HEAD_BYTES };
    const head = textOf(take('bytes', await onNetwork(call, { tag: 'read-download', val })));
    if (/^\s*%PDF-\d/.test(head)) return take('text', await onNetwork(call, { tag: 'read-pdf', val: download }));
    return textOf(await contentOf(call, download));
  }

  async createReadStream(): Promise<DownloadStream> {
    return new DownloadStream(begin('download.createReadStream'), this.#info.id);
  }

  async saveAs(path: unknown): Promise<void> {
    const call = begin('download.saveAs');
    const val = { download: this.#info.id, path: call.argument('path', path, is.string) };
    await onNetwork(call, { tag: 'save-download', val });
  }

  async cancel(): Promise<void> {
    await onNetwork(begin('download.cancel'), { tag: 'cancel-download', val: this.#info.id });
  }

  async delete(): Promise<void> {
    await onNetwork(begin('download.delete'), { tag: 'delete-download', val: this.#info.id });
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()), suggestedFilename: this.suggestedFilename() };
  }
}

/** Those of one tab or context, oldest first. */
export async function keptDownloads(call: MethodCall, owner: Owner): Promise<Download[]> {
  return take('events', await onContext(call, owner, { tag: 'downloads' })).flatMap(({ tag, val }) =>
    tag === 'download' && (val.page === owner || owner === contextIdOf(owner)) ? new Download(val) : [],
  );
}

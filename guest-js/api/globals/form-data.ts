// `FormData`, `Blob` and `File`, as far as building the body of a `page.request` needs them. They have no streams.

import { Buffer } from './buffer.ts';

export const BYTES = Symbol('bytes');

function bytesOf(part: unknown): Uint8Array {
  if (part instanceof Blob) return part[BYTES];
  if (ArrayBuffer.isView(part)) return new Uint8Array(part.buffer, part.byteOffset, part.byteLength);
  return part instanceof ArrayBuffer ? new Uint8Array(part) : Buffer.from(String(part));
}

export class Blob {
  readonly [BYTES]: Uint8Array;
  readonly type: string;

  constructor(parts: Iterable<unknown> = [], { type = '' } = {}) {
    this[BYTES] = Buffer.concat(Array.from(parts, bytesOf));
    this.type = String(type).toLowerCase();
  }

  get size(): number {
    return this[BYTES].length;
  }

  slice(start?: number, end?: number, type = ''): Blob {
    return new Blob([this[BYTES].subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(this[BYTES]);
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this[BYTES]);
  }
}

export class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, { type = '', lastModified = Date.now() } = {}) {
    super(parts, { type });
    this.name = String(name);
    this.lastModified = lastModified;
  }
}

type Entry = [name: string, value: string | File];

function entryOf(name: unknown, value: unknown, filename: string | undefined): Entry {
  if (!(value instanceof Blob)) return [String(name), String(value)];
  if (value instanceof File && filename === undefined) return [String(name), value];
  return [String(name), new File([value], filename ?? 'blob', { type: value.type })];
}

export class FormData {
  #entries: Entry[] = [];

  append(name: string, value: unknown, filename?: string): void {
    this.#entries.push(entryOf(name, value, filename));
  }

  set(name: string, value: unknown, filename?: string): void {
    const first = this.#entries.findIndex(([own]) => own === String(name));
    this.delete(name);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entryOf(name, value, filename));
  }

  delete(name: string): void {
    this.#entries = this.#entries.filter(([own]) => own !== String(name));
  }

  getAll(name: string): Entry[1][] {
    return this.#entries.filter(([own]) => own === String(name)).map(([, value]) => value);
  }

  get(name: string): Entry[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  entries(): IteratorObject<Entry> {
    return this.#entries.values().map(([name, value]): Entry => [name, value]);
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<Entry[1]> {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: Entry[1], name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): IteratorObject<Entry> {
    return this.entries();
  }
}

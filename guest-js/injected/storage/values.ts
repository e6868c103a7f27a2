// The keys and values of IndexedDB in the form that Playwright's `keyEncoded` and `valueEncoded` have.

import { fromBase64, toBase64 } from '../base64.ts';

const VIEWS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

/** One field is set. Containers are lists instead, which start with a letter for their kind. */
interface Tagged {
  /** A container that came earlier, counted from 1. */
  ref?: number;
  v?: string;
  bi?: string;
  d?: string;
  e?: { n: string; m: string; s: string };
  r?: { p: string; f: string };
  ab?: { b: string };
  ta?: { b: string; k: keyof typeof VIEWS };
  /** An array and an object, as earlier versions of Playwright wrote them. */
  a?: unknown[];
  o?: { k: string; v: unknown }[];
}

function tag(value: unknown): Tagged | undefined {
  if (Object.is(value, -0)) return { v: '-0' };
  if (value === undefined || typeof value === 'number') return { v: `${value}` };
  if (typeof value === 'bigint') return { bi: `${value}` };
  if (value instanceof Date) return { d: value.toJSON() ?? 'Invalid Date' };
  if (value instanceof Error) return { e: { n: value.name, m: value.message, s: value.stack ?? '' } };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
  for (const [kind, View] of Object.entries(VIEWS)) {
    if (!(value instanceof View)) continue;
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return { ta: { b: toBase64(bytes), k: kind as keyof typeof VIEWS } };
  }
  return undefined;
}

function partsOf(value: unknown): [kind: string, parts: unknown[]] | undefined {
  if (Array.isArray(value)) return ['a', Array.from(value)];
  if (value instanceof Set) return ['s', [...value]];
  if (value instanceof Map) return ['m', [...value].flat()];
  if (value && Object.getPrototypeOf(value) === Object.prototype) return ['o', Object.entries(value).flat()];
  return undefined;
}

/**
 * `isJson` says that plain JSON would do as well.
 * A `Blob`, a `CryptoKey` and their like become empty objects, as in Playwright, unless `onLoss` throws.
 */
export function encode(root: unknown, onLoss: () => void): { encoded: unknown; isJson: boolean } {
  const seen = new Map<unknown, number>();
  let isJson = true;

  function write(value: unknown): unknown {
    if (value === null) return { v: 'null' };
    if (typeof value === 'string' || typeof value === 'boolean') return value;
    if (Number.isFinite(value) && !Object.is(value, -0)) return value;
    const ref = seen.get(value);
    const container = ref ? undefined : partsOf(value);
    if (!container) {
      isJson = false;
      const tagged = ref ? { ref } : tag(value);
      if (!tagged) onLoss();
      return tagged ?? write({});
    }
    const [kind, parts] = container;
    isJson &&= kind === 'a' || kind === 'o';
    seen.set(value, seen.size + 1);
    return [kind, ...parts.map(write)];
  }

  const encoded = write(root);
  return { encoded, isJson };
}

function untag({ v, bi, d, e, r, ab, ta }: Tagged): unknown {
  if (bi) return BigInt(bi);
  if (d) return new Date(d);
  if (e) return Object.assign(new Error(e.m), { name: e.n, stack: e.s });
  if (r) return new RegExp(r.p, r.f);
  if (ab) return fromBase64(ab.b);
  if (ta) return new VIEWS[ta.k](fromBase64(ta.b));
  if (v === 'null') return null;
  return v === 'undefined' ? undefined : Number(v);
}

export function decode(root: unknown): unknown {
  const containers: object[] = [];

  function read(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (!Array.isArray(value)) {
      const tagged: Tagged = value;
      if (tagged.a) return read(['a', ...tagged.a]);
      if (tagged.o) return read(['o', ...tagged.o.flatMap(({ k, v }) => [k, v])]);
      return tagged.ref ? containers[tagged.ref - 1] : untag(tagged);
    }
    const [kind, ...encoded] = value;
    const container: object = kind === 'a' ? [] : kind === 's' ? new Set() : kind === 'm' ? new Map() : {};
    containers.push(container);
    const parts = encoded.map(read);
    for (let at = 0; at < parts.length; ) {
      if (Array.isArray(container)) container.push(parts[at++]);
      else if (container instanceof Set) container.add(parts[at++]);
      else if (container instanceof Map) container.set(parts[at++], parts[at++]);
      else Reflect.set(container, parts[at++] as string, parts[at++]);
    }
    return container;
  }

  return read(root);
}

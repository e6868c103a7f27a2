// How values travel between a snippet and a page: as JSON, with tagged objects for what JSON loses.
// This also runs among a page's own scripts, so it avoids the built-ins that libraries like to replace.

/** `[1, value]` when the value holds tagged objects, so that plain data needs no second walk. */
export type Envelope = [tagged: 0 | 1, value: unknown];

export const MAX_DEPTH = 500;
export const MAX_LENGTH = 24 * 1024 * 1024;

const TAG = '$';

type Loose = Record<string, unknown>;
type Constructor = new (...parts: unknown[]) => Loose;

const globals = globalThis as unknown as Record<string, Constructor>;
const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

function jsonFormOf(value: Loose): unknown {
  try {
    return typeof value.toJSON === 'function' ? value.toJSON() : value;
  } catch {
    return value;
  }
}

/** `writeFunction` gives source text, so its result is for the page to evaluate. Without it a function is `undefined`. */
export function encode(
  root: unknown,
  handleIndex: (value: unknown) => number | undefined,
  quote: (text: string) => string = JSON.stringify,
  writeFunction?: (value: unknown) => string,
): string {
  // The commonest arguments and results need none of the closures below, which an interpreter makes slowly.
  if (root === undefined) return `[1,{"${TAG}":"undefined","v":0}]`;
  if (typeof root === 'number' && root !== 0 && root - root === 0) return `[0,${root}]`;
  return encodeAny(root, handleIndex, quote, writeFunction);
}

function encodeAny(
  root: unknown,
  handleIndex: (value: unknown) => number | undefined,
  quote: (text: string) => string,
  writeFunction?: (value: unknown) => string,
): string {
  const seen = new WeakMap<object, number>();
  let containers = 0;
  let length = 0;
  let tagged = 0;

  const spend = (text: string): string => {
    length += text.length + 1;
    if (length > MAX_LENGTH) throw new RangeError(`the value is larger than ${MAX_LENGTH >> 20} MiB; pass less of it`);
    return text;
  };
  const tag = (kind: string, payload = '0'): string => {
    tagged = 1;
    length += 16;
    return `{"${TAG}":"${kind}","v":${payload}}`;
  };
  const string = (text: unknown): string => {
    const whole = `${text}`;
    return spend(whole.length > MAX_LENGTH ? whole : quote(whole));
  };

  function write(value: unknown, depth: number): string {
    switch (typeof value) {
      case 'string':
        return string(value);
      case 'boolean':
        return spend(`${value}`);
      case 'number':
        if (value === 0 && 1 / value < 0) return tag('number', spend('"-0"'));
        return value - value === 0 ? spend(`${value}`) : tag('number', string(value));
      case 'bigint':
        return tag('bigint', string(value));
      case 'object':
        return value === null ? spend('null') : writeObject(value as Loose, depth);
      default:
        if (typeof value === 'function' && writeFunction) return spend(writeFunction(value));
        return tag('undefined', spend('0'));
    }
  }

  function writeObject(value: Loose, depth: number): string {
    const handle = handleIndex(value);
    if (handle !== undefined) return tag('handle', spend(`${handle}`));
    const earlier = seen.get(value);
    if (earlier !== undefined) return tag('seen', spend(`${earlier}`));
    if (depth > MAX_DEPTH) throw new RangeError(`the value is nested more than ${MAX_DEPTH} levels deep`);
    if (Array.isArray(value)) {
      seen.set(value, containers++);
      return writeItems(value, depth);
    }
    return writeBuiltIn(value) ?? writeFields(value, depth);
  }

  function writeItems(items: ArrayLike<unknown>, depth: number): string {
    let text = '';
    for (let i = 0; i < items.length; i++) text += (i ? ',' : '') + write(items[i], depth + 1);
    length += 2;
    return `[${text}]`;
  }

  function writeBuiltIn(value: Loose): string | undefined {
    const kind = kindOf(value);
    if (kind === 'Date') return tag(kind, string((value as unknown as Date).getTime()));
    if (kind === 'URL') return tag(kind, string(value.href));
    if (kind === 'RegExp') return tag(kind, `[${string(value.source)},${string(value.flags)}]`);
    if (kind === 'Error' || kind === 'DOMException') {
      return tag('Error', `[${string(value.name)},${string(value.message)},${string(value.stack ?? '')}]`);
    }
    if (kind === 'ArrayBuffer') return tag(kind, writeItems(new Uint8Array(value as unknown as ArrayBuffer), 0));
    if (kind.endsWith('Array') && ArrayBuffer.isView(value)) {
      return tag('view', `["${kind}",${writeItems(value as unknown as ArrayLike<unknown>, 0)}]`);
    }
    if (kind === 'Window') return string('ref: <Window>');
    if (kind !== 'Object' && typeof value.nodeType === 'number') {
      return string(value.nodeType === 9 ? 'ref: <Document>' : 'ref: <Node>');
    }
    return undefined;
  }

  function writeFields(value: Loose, depth: number): string {
    const keys = Object.keys(value);
    // DOMRect and its like keep their fields on the prototype.
    const standIn = keys.length === 0 ? jsonFormOf(value) : value;
    if (standIn !== value) return write(standIn, depth + 1);
    seen.set(value, containers++);
    let text = '';
    let looksTagged = false;
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i] as string;
      if (key === '__proto__') continue;
      let field: unknown;
      try {
        field = value[key];
      } catch {
        continue;
      }
      looksTagged ||= key === TAG;
      text += `${text ? ',' : ''}${string(key)}:${write(field, depth + 1)}`;
    }
    length += 2;
    return looksTagged ? tag('object', `{${text}}`) : `{${text}}`;
  }

  const text = write(root, 0);
  return `[${tagged},${text}]`;
}

export function decode(text: string, handles: ArrayLike<unknown>): unknown {
  return revive(JSON.parse(text) as Envelope, handles);
}

/** Turns the tagged objects of a parsed envelope back into what they stand for, in place. */
export function revive(envelope: Envelope, handles: ArrayLike<unknown>): unknown {
  const containers: object[] = [];

  function read(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    const { [TAG]: kind, v: payload } = value as Loose;
    if (kind === undefined) return readContainer(value as Loose);
    const parts = payload as unknown[];
    switch (kind) {
      case 'object':
        return readContainer(payload as Loose);
      case 'seen':
        return containers[payload as number];
      case 'handle':
        return handles[payload as number];
      case 'number':
        return Number(payload);
      case 'bigint':
        return BigInt(payload as string);
      case 'Date':
        return new Date(Number(payload));
      case 'URL':
        return new (globals.URL as Constructor)(payload);
      case 'RegExp':
        return new RegExp(parts[0] as string, parts[1] as string);
      case 'Error':
        return Object.assign(new Error(parts[1] as string), { name: parts[0], stack: parts[2] });
      case 'ArrayBuffer':
        return new Uint8Array(payload as number[]).buffer;
      case 'view':
        return readView(parts[0] as string, parts[1] as unknown[]);
      default:
        return undefined;
    }
  }

  function readContainer(container: Loose): Loose {
    containers[containers.length] = container;
    for (const key of Object.keys(container)) container[key] = read(container[key]);
    return container;
  }

  function readView(kind: string, items: unknown[]): unknown {
    if (!/^(Big|Float|Int|Uint)\w+Array$/.test(kind)) return undefined;
    return new (globals[kind] as Constructor)(/^(Big|Float)/.test(kind) ? items.map(read) : items);
  }

  return envelope[0] ? read(envelope[1]) : envelope[1];
}

// What the bundles know about one document. It hangs on the isolated world's global, which the page cannot reach.

import type { Engine } from '../engine.entry.ts';
import type { ToMarkdown } from '../markdown.entry.ts';
import { stop } from './stop.ts';

interface Memory {
  engine?: Engine;
  markdown?: ToMarkdown;
  /** By host. Only the browser's protocol can find these, so the host hands them in. */
  closedRoots: Map<Element, ShadowRoot>;
  /** The nodes that listen for clicks, by the browser's id. The host hands these in too. */
  listening: Map<number, Node | undefined>;
  /** The tokens of the requests that have asked for those. */
  awaitingListeners: Set<number>;
  /** The first half of this document's snapshot ids. */
  ordinal?: number;
  nodesByNumber: Map<number, Node>;
  numbers: WeakMap<Node, number>;
  lastNumber: number;
}

const KEY = Symbol.for('wasmwright.memory');
const holder = globalThis as { [KEY]?: Memory };
holder[KEY] ??= {
  closedRoots: new Map(),
  listening: new Map(),
  awaitingListeners: new Set(),
  nodesByNumber: new Map(),
  numbers: new WeakMap(),
  lastNumber: 0,
};

export const memory: Memory = holder[KEY];

/** The host loads what is missing and asks again, so call this before changing anything. */
export function engine(): Engine {
  return memory.engine ?? stop({ need: 'engine' });
}

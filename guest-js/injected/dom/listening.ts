// The elements that listen for clicks, which only the host can find.

import { memory } from '../agent/memory.ts';
import { stop } from '../agent/stop.ts';
import { shadowOf } from './tree.ts';

/** The host has to ask about each. */
const MAX_SHADOW_ROOTS = 1000;

function shownRoots(): Node[] {
  const roots: Node[] = [document];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    while (walker.nextNode() && roots.length <= MAX_SHADOW_ROOTS) {
      const shadow = shadowOf(walker.currentNode as Element);
      if (shadow?.querySelectorAll('*').values().some(isDrawn)) roots.push(shadow);
    }
  }
  return roots;
}

function isDrawn(element: Element): boolean {
  return element.checkVisibility();
}

/** Adding a listener is not a mutation, so each view, known by its `token`, has the host look again. */
export function listeningElements(token: number): Set<unknown> {
  if (memory.awaitingListeners.delete(token)) return new Set(memory.listening.values());
  memory.awaitingListeners.add(token);
  stop({ need: 'listeners' }, shownRoots());
}

/** Forgets all but these, and gives those that the host has yet to hand in. */
export function keepListening(ids: number[]): number[] {
  const known = memory.listening;
  memory.listening = new Map(ids.filter((id) => known.has(id)).map((id) => [id, known.get(id)]));
  return ids.filter((id) => !known.has(id));
}

export function addListening(ids: number[], nodes: Node[]): void {
  for (const [index, node] of nodes.entries()) memory.listening.set(ids[index] as number, node);
}

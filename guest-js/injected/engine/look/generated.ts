// The text that `::before` and `::after` put around an element's own.
//
// Asking for the style of a pseudo-element is slow, and nearly always in vain, so not every element is asked.

import { generatedText } from '../../dom/exposure.ts';
import { realStyle } from '../ivya-text.ts';

/** After this many of one tag and class have had none, as the cells of a long table do, the rest are taken to have none. */
const MAX_MISSES = 30;

export class GeneratedTexts {
  readonly #misses = new Map<string, number>();

  around(element: Element): [before: string, after: string] | undefined {
    // On containers they are decoration.
    if (element.firstElementChild && element.localName !== 'label') return undefined;
    const kind = `${element.localName} ${element.id} ${element.className}`;
    const misses = this.#misses.get(kind) ?? 0;
    if (misses >= MAX_MISSES) return undefined;
    const [before, after] = [textOf(element, '::before'), textOf(element, '::after')];
    this.#misses.set(kind, before || after ? Number.NEGATIVE_INFINITY : misses + 1);
    return [before, after];
  }
}

function textOf(element: Element, pseudo: string): string {
  return generatedText(realStyle(element, pseudo)).replace(/\s+/g, ' ');
}

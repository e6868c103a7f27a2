// CSS that the browser can run by itself, which spares loading the selector engine into most documents.

import { engine } from '../agent/memory.ts';
import { hasOpenShadow, type Root } from '../dom/tree.ts';
import type { Find, Search } from './steps.ts';

/** The browser drops these silently inside `:is()`, so its accepting a selector proves nothing. */
const ENGINE_ONLY = /::|:(visible|scope|light|text|has-text|nth-match|left-of|right-of|above|below|near)\b/;
/** An empty item in a list, which it also drops there. */
const EMPTY_ITEM = /[(,]\s*[,)]/;
const STRINGS_AND_ESCAPES = /\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/gs;

const nowhere = document.createDocumentFragment();

/** The browser closes brackets and quotes that were left open; a typo should be an error. */
function isBalanced(bare: string): boolean {
  const count = (character: string) => bare.split(character).length;
  return !/["']/.test(bare) && count('(') === count(')') && count('[') === count(']');
}

function isPlain(css: string, bare: string): boolean {
  if (ENGINE_ONLY.test(bare) || EMPTY_ITEM.test(bare) || !isBalanced(bare)) return false;
  try {
    nowhere.querySelector(css);
    return true;
  } catch {
    return false;
  }
}

export function byCss(css: string): Search {
  const bare = css.replace(STRINGS_AND_ESCAPES, '_');
  let engineFind: Find | undefined;
  const loadEngineFind = () => {
    engineFind ??= engine().bySelector(`css=${css}`).find;
    return engineFind;
  };
  const findPlainly = (root: Root) => {
    if (hasOpenShadow(root)) return loadEngineFind()(root);
    if (root instanceof Document) return [...root.querySelectorAll(css)];
    // Below an element all of the selector must match inside it, which one `:scope` cannot say for a list.
    const canScope = root instanceof Element && !bare.includes(',');
    return canScope ? [...root.querySelectorAll(`:scope ${css}`)] : loadEngineFind()(root);
  };
  return {
    kind: 'search',
    find: isPlain(css, bare) ? findPlainly : loadEngineFind(),
    entersClosedRoots: true,
    sought: { words: namesIn(css) },
  };
}

/** The ids, classes and quoted values of a selector, which say more of its target than tags do. */
function namesIn(css: string): string {
  const names = [...css.matchAll(/[#.]([\w-]+)|["']([^"']+)["']|=([\w-]+)/g)].map((match) => match.slice(1).join(''));
  return names.slice(-2).join(' ');
}

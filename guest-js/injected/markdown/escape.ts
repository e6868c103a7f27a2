// Escapes a page's text only where it would be read as Markdown, so `snake_case`, `2 * 3` and `[1]` stay as they are.

const BLOCK_MARK = /^(\s*)(?=[-+*](?:\s|$)|#{1,6}(?:\s|$)|>|~~~|[-=*_]{2,}\s*$)/;
const ITEM_NUMBER = /^(\s*\d{1,9})(?=[.)]\s)/;
/** Backticks, and backslashes that would escape what follows. */
const ALWAYS = /`|\\(?=[!-/:-@[-`{-~]|$)/g;
/** Each needs an opening run and a closing one. An underscore within a word is neither. */
const EMPHASES = [
  { pair: [/\*[^\s*]/, /[^\s*]\*/], mark: /\*/g },
  { pair: [/(?<![\p{L}\p{N}_])_+[^\s_]/u, /[^\s_]_+(?![\p{L}\p{N}_])/u], mark: /_/g },
] as const;

function hasPair(text: string, [opening, closing]: readonly [RegExp, RegExp]): boolean {
  const start = text.search(opening);
  return start >= 0 && closing.test(text.slice(start));
}

/** A stray bracket could also end the link around it, or begin one. */
function mayLink(text: string): boolean {
  return /\]\(|^\s*\[[^\]]*\]:/.test(text) || /[[\]]/.test(text.replace(/\[[^[\]]*\]/g, ''));
}

function startsLine(node: Text): boolean {
  const before = node.previousSibling as Element | null;
  const isFirst = !before || before.matches('br, div, p, ul, ol, pre, table, blockquote, hr, h1, h2, h3, h4, h5, h6');
  return isFirst && !node.parentElement?.closest('a, b, strong, i, em, del, s, td, th, h1, h2, h3, h4, h5, h6');
}

function escaped(node: Text): string {
  let text = node.data.replace(ALWAYS, '\\$&');
  for (const { pair, mark } of EMPHASES) {
    if (hasPair(text, pair)) text = text.replace(mark, '\\$&');
  }
  if (mayLink(text)) text = text.replace(/[[\]]/g, '\\$&');
  const asInline = text.replace(BLOCK_MARK, '$1\\').replace(ITEM_NUMBER, '$1\\');
  return asInline !== text && startsLine(node) ? asInline : text;
}

export function escapeText(copied: Element): void {
  copied.normalize();
  const texts = document.createTreeWalker(copied, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode as Text;
    const text = escaped(node);
    if (text !== node.data && !node.parentElement?.closest('code')) node.data = text;
  }
}

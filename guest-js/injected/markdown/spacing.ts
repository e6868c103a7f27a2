// Carries the white space that a page keeps past the Markdown converter, which collapses all that is not in a <pre>.

import { create } from './inert.ts';

// Noncharacters, which Unicode sets aside for a program's own use.
const SPACE = '\ufdd0';
const TAB = '\ufdd1';
const TRAILING = /(?<![\ufdd0\ufdd1])[\ufdd0\ufdd1]+$/gm;

/** A `<br>` with this attribute stands for the line feeds in it. */
export const LINE_FEEDS = 'data-feeds';

export function keepsSpaces(style: CSSStyleDeclaration): boolean {
  return /^(preserve|break-spaces)$/.test(style.whiteSpaceCollapse);
}

const protect = (spaces: string) => spaces.replaceAll(' ', SPACE).replaceAll('\t', TAB);
const restore = (text: string) => text.replaceAll(SPACE, ' ').replaceAll(TAB, '\t');

export function appendText(into: Element, text: string, style: CSSStyleDeclaration): void {
  if (style.whiteSpaceCollapse === 'collapse') {
    into.append(text);
    return;
  }
  const kept = keepsSpaces(style) ? text.replace(/[ \t]{2,}|\t|(?<=\n) /g, protect) : text;
  for (const part of kept.split(/(\n+)/)) {
    if (part) into.append(part.startsWith('\n') ? create('br', { [LINE_FEEDS]: part }) : part);
  }
}

export function withSpacesRestored(markdown: string): string {
  return restore(markdown.replace(TRAILING, ''));
}

/** The text of a copy, with a line for each block in it. */
export function linesOf(copied: Element): string {
  const parts: string[] = [];
  let isAtEdge = false;
  const add = (text: string, endsLine: boolean) => {
    if (isAtEdge && !endsLine && parts.at(-1)?.endsWith('\n') === false) parts.push('\n');
    parts.push(text);
    isAtEdge = false;
  };
  const visit = (node: Node) => {
    if (node instanceof Text && node.data) add(node.data, false);
    if (!(node instanceof Element)) return;
    // Highlighters put a line feed between lines that are blocks already.
    if (node.localName === 'br') add(node.getAttribute(LINE_FEEDS) ?? '\n', node.hasAttribute(LINE_FEEDS));
    const isBlock = node.matches('div, p, li, pre');
    isAtEdge ||= isBlock;
    node.childNodes.forEach(visit);
    isAtEdge ||= isBlock;
  };
  visit(copied);
  return restore(parts.join(''));
}

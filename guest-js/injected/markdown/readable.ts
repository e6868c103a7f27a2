// A plain copy of what a reader sees, for the Markdown converter: it knows nothing of CSS, shadow roots or fields.

import { withoutLogin } from '../../shared/login.ts';
import { enteredValue, shownChildren, styleIfRendered } from '../dom/exposure.ts';
import { paddingOf } from '../dom/spans.ts';
import { checkDepth, isFrameElement } from '../dom/tree.ts';
import { gridMarks, isGrid, tabulate } from './grid.ts';
import { type Attributes, create } from './inert.ts';
import { appendText, keepsSpaces, linesOf } from './spacing.ts';

const MEANINGFUL_TAGS = /^(a|b|strong|i|em|del|s|code|pre|p|br|hr|blockquote|h[1-6]|ul|ol|li|img)$/;
const TABLE_TAGS = /^(table|caption|thead|tbody|tfoot|tr|td|th)$/;
/** A cell of a Markdown table cannot hold these. */
const BLOCKS = 'ul, ol, li, h1, h2, h3, h4, h5, h6, hr, blockquote, pre, table';
/** A place in this page. With a slash or a `!` it is the route to another view of an application. */
const IN_PAGE = /^\s*#(?!!.)[^/]*$/;
const PERMALINK = /^\s*[#¶§🔗]\s*$/u;

/** Where an element stands among tables: in none, in one that holds data, in an ARIA grid, or in mere layout. */
type Setting = 'flow' | 'data' | 'grid' | 'layout';

interface Place {
  setting: Setting;
  isInCell: boolean;
  /** Inside a block that keeps its white space. */
  isInVerbatim: boolean;
  /** Beside its siblings in a line of code, as a line number is. */
  isInCodeLine: boolean;
  depth: number;
}

/** Addresses that hold their own content are long, and lead nowhere. */
function address(url: string): string | null {
  return /^(data|javascript):|^$/.test(url) ? null : withoutLogin(url);
}

function isInPageLink(element: Element): boolean {
  return element instanceof HTMLAnchorElement && IN_PAGE.test(element.getAttribute('href') ?? '');
}

function fenced(text: string, language: string | null = null): HTMLElement {
  return create('pre', {}, create('code', { class: language }, text));
}

function copyLeaf(element: Element, { isInCell }: Place): Node | string | undefined {
  if (element instanceof HTMLImageElement) {
    const src = address(element.currentSrc || element.src);
    return src ? create('img', { src, alt: element.alt }) : element.alt;
  }
  if (isFrameElement(element)) {
    const { src, title, name } = element as HTMLIFrameElement;
    return create('p', {}, create('a', { href: address(src) }, `Frame ${title || name}`.trim()));
  }
  if (element instanceof HTMLSelectElement) {
    return ` ${[...element.selectedOptions].map((option) => option.label).join(', ')} `;
  }
  if (element instanceof HTMLInputElement && ['checkbox', 'radio'].includes(element.type)) {
    return element.checked ? ' ☑ ' : ' ☐ ';
  }
  if (isInPageLink(element) && element.closest('h1, h2, h3, h4, h5, h6') && PERMALINK.test(element.textContent)) {
    return '';
  }
  const value = element.matches('input:is([type=submit], [type=button], [type=reset])')
    ? (element as HTMLInputElement).value
    : enteredValue(element);
  if (value === undefined) return undefined;
  if (!(element instanceof HTMLTextAreaElement) || !/\n|^[ \t]+\S/.test(value.trimEnd())) return ` ${value} `;
  if (!isInCell) return fenced(value);
  const lines = create('div', {});
  appendText(lines, value, getComputedStyle(element));
  return lines;
}

function settingIn(element: Element, { setting, isInCell }: Place): Setting {
  const isTable = element instanceof HTMLTableElement;
  if (setting === 'grid' && !isInCell) return setting;
  if (!isTable && !isGrid(element)) return setting;
  if (isInCell) return 'layout';
  if (!isTable) return 'grid';
  const isData = isGrid(element) || element.querySelector(':scope > * > tr > th') || !element.querySelector(BLOCKS);
  return isData ? 'data' : 'layout';
}

/** Undefined for an element that adds nothing to its content. */
function tagFor(
  element: Element,
  { display, textDecorationLine }: CSSStyleDeclaration,
  setting: Setting,
  place: Place,
): string | undefined {
  const tag = element.localName;
  if (TABLE_TAGS.test(tag)) return setting === 'data' ? tag : 'div';
  if (place.isInCell && element.matches(BLOCKS)) return 'div';
  if (MEANINGFUL_TAGS.test(tag) && !isInPageLink(element)) return tag;
  if (display.startsWith('inline') && textDecorationLine.includes('line-through')) return 'del';
  return place.isInCodeLine || /^(inline|contents)/.test(display) ? undefined : 'div';
}

function attributesOf(element: Element): Attributes {
  if (element instanceof HTMLAnchorElement) return { href: address(element.href) };
  if (element instanceof HTMLTableCellElement) return { colspan: String(1 + (paddingOf(element)?.after ?? 0)) };
  if (element instanceof HTMLLIElement) return { value: element.getAttribute('value') };
  return element.localName === 'code' ? { class: element.getAttribute('class') } : {};
}

function number(list: HTMLOListElement, copied: Element): void {
  let next = list.reversed && !list.hasAttribute('start') ? copied.childElementCount : list.start;
  for (const item of copied.children) {
    const value = Number(item.getAttribute('value')) || next;
    item.setAttribute('value', String(value));
    next = value + (list.reversed ? -1 : 1);
  }
}

/** Messages and editors keep their white space too, and a fence would lose their links and structure. */
function fencedIfCode(copied: Element): Element {
  const isPre = copied.localName === 'pre';
  if (!isPre && copied.querySelector(`a, img, ${BLOCKS}`)) return copied;
  const text = linesOf(copied);
  if (!isPre && !/\n[ \t]+\S/.test(text.trimStart())) return copied;
  return fenced(text, (copied.querySelector('code') ?? copied).getAttribute('class'));
}

function copy(element: Element, into: Element, place: Place): void {
  checkDepth(place.depth);
  const style = element instanceof SVGElement ? undefined : styleIfRendered(element);
  if (!style) return;
  const isShown = style.visibility === 'visible';
  const leaf = copyLeaf(element, place);
  if (leaf !== undefined) {
    if (isShown) into.append(leaf);
    return;
  }
  const setting = settingIn(element, place);
  const opensGrid = setting === 'grid' && place.setting !== 'grid';
  const marks = setting === 'grid' && !place.isInCell ? gridMarks(element) : undefined;
  const tag = marks || opensGrid ? 'div' : tagFor(element, style, setting, place);
  const copied = tag ? create(tag, marks ?? attributesOf(element)) : into;
  const isVerbatim = keepsSpaces(style);
  const isFenceable = isVerbatim && !place.isInVerbatim && /^(div|p|code)$/.test(tag ?? '');
  const inside = {
    setting,
    isInCell: place.isInCell || setting === 'data' || (marks !== undefined && marks.tag !== 'tr'),
    isInVerbatim: place.isInVerbatim || isFenceable || tag === 'pre',
    isInCodeLine: isVerbatim && style.whiteSpace === 'pre' && isRow(style),
    depth: place.depth + 1,
  };
  if (place.isInCodeLine && into.lastChild?.textContent) into.append(' ');
  for (const child of shownChildren(element, style)) {
    if (child instanceof Element) copy(child, copied, inside);
    else if (child instanceof Text && isShown) appendText(copied, child.data, style);
  }
  if (!tag) return;
  if (element instanceof HTMLOListElement) number(element, copied);
  if (opensGrid) tabulate(copied);
  if (tag === 'td' || tag === 'th')
    for (let left = paddingOf(element)?.before ?? 0; left > 0; left--) into.append(create(tag, {}));
  const isInTable = inside.isInCell || setting === 'grid';
  into.append(tag === 'pre' || (isFenceable && !isInTable) ? fencedIfCode(copied) : copied);
}

function isRow({ display, flexDirection }: CSSStyleDeclaration): boolean {
  return display === 'table-row' || (display === 'flex' && flexDirection === 'row');
}

export function readableCopy(element: Element): HTMLElement {
  const holder = create('div', {});
  copy(element, holder, { setting: 'flow', isInCell: false, isInVerbatim: false, isInCodeLine: false, depth: 0 });
  return holder;
}

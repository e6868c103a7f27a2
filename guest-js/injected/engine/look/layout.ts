// Puts on one line what stands in one row on the screen, and marks where items begin.

import type { Rect } from '../../agent/protocol.ts';
import { boxesOf } from '../../dom/geometry.ts';
import { paddingOf } from '../../dom/spans.ts';
import type { Drawn } from '../walk.ts';
import { hasControl, indented, type Line, type Piece } from './flow.ts';

/** A cell with more is a column of the page. */
const MAX_LINES_IN_CELL = 8;
const MIN_GAP = 3;
const PHRASING = /^(span|a|i|b|em|strong|small|sup|sub|img|svg)$/;

type Child = Drawn | Text;

function isCell(child: Child): boolean {
  if (child instanceof Text) return false;
  return /(cell|header)$/.test(child.role ?? '') || child.display === 'table-cell';
}

/** Grids wrap groups of cells in containers. */
function cellsOf(row: Drawn): Child[] {
  return row.children.flatMap((child) =>
    child instanceof Text || isCell(child) || child.control || !child.children.some(isCell) ? child : cellsOf(child),
  );
}

function runTogether(lines: Line[], into: Piece[]): void {
  for (const [index, line] of lines.entries()) {
    if (index > 0) into.push(' ');
    for (const piece of line.pieces) into.push(piece);
    const last = into.at(-1);
    if (typeof last === 'string') into[into.length - 1] = last.trimEnd();
  }
}

/** A table that only lays out the page keeps the lines of its cells. */
export function rowLines(row: Drawn, linesOf: (child: Child) => Line[]): Line[] {
  const children = cellsOf(row);
  const cells: Line[][] = [];
  let padded = 0;
  for (const child of children) {
    const lines = linesOf(child);
    const { before = 0, after = 0 } = (child instanceof Text ? undefined : paddingOf(child.element)) ?? {};
    padded += before + after;
    if (lines.length > 0 || isCell(child)) cells.push(...Array(before).fill([]), lines, ...Array(after).fill([]));
  }
  const isColumn = (lines: Line[]) =>
    lines.length > MAX_LINES_IN_CELL ||
    lines.some((line) => line.frame || (lines.length > 1 && (line.standsAlone || line.marker.startsWith('#'))));
  if (cells.some(isColumn)) return cells.flat();
  while (cells.at(-1)?.length === 0) cells.pop();
  if (cells.length === 0) return [];

  const pieces: Piece[] = [];
  for (const [index, lines] of cells.entries()) {
    if (index > 0) pieces.push(cells[index - 1]?.length ? ' | ' : '| ');
    runTogether(lines, pieces);
  }
  const isHead = (child: Child) => !(child instanceof Text) && child.role === 'columnheader';
  // The corner of a table is often an empty cell.
  const isHeader = children.filter(isHead).length >= Math.max(2, cells.length - padded - 1);
  return [{ depth: 0, marker: isHeader ? 'columns: ' : '', pieces, isWhole: true, standsAlone: true }];
}

function boxOf(child: Child): Rect | undefined {
  return child instanceof Text ? boxesOf(child)[0] : child.element.getBoundingClientRect();
}

function areLevel(one: Rect | undefined, other: Rect | undefined): boolean {
  if (!one || !other) return false;
  const overlap = Math.min(one.y + one.height, other.y + other.height) - Math.max(one.y, other.y);
  return overlap > Math.min(one.height, other.height) / 2;
}

function itemsOf(container: Drawn): Child[] {
  return container.children.flatMap((child) =>
    child instanceof Text || child.display !== 'contents' || child.control || child.role ? child : itemsOf(child),
  );
}

/** The children of a flex or grid container. Those of one line each that stand side by side share a line. */
export function sideBySide(container: Drawn, linesOf: (child: Child) => Line[]): Line[] {
  const rows: { child: Child; lines: Line[] }[][] = [];
  const canShare = (lines: Line[]) => lines.length === 1 && !lines[0]?.standsAlone && !lines[0]?.isWhole;
  for (const child of itemsOf(container)) {
    const lines = linesOf(child);
    if (lines.length === 0) continue;
    const last = rows.at(-1)?.at(-1);
    const joins = last && canShare(last.lines) && canShare(lines) && areLevel(boxOf(last.child), boxOf(child));
    if (joins) rows.at(-1)?.push({ child, lines });
    else rows.push([{ child, lines }]);
  }
  return rows.flatMap((row) => {
    const lines = row.flatMap((item) => item.lines);
    if (row.length === 1) return lines;
    // Bare text among the items makes it a sentence.
    const isTabular = row.length > 2 && !row.some(({ child }) => child instanceof Text);
    const pieces: Piece[] = [];
    for (const line of lines) {
      const isBetweenTexts = typeof pieces.at(-1) === 'string' && typeof line.pieces[0] === 'string';
      if (pieces.length > 0) pieces.push(isTabular && isBetweenTexts ? ' | ' : ' ');
      runTogether([line], pieces);
    }
    return { depth: 0, marker: lines[0]?.marker ?? '', pieces };
  });
}

/** An item that is just one control needs no bullet. */
export function itemLines(lines: Line[], marker: string): Line[] {
  const [first, ...rest] = lines;
  if (!first) return lines;
  const isOneControl = hasControl(first) && first.pieces.filter((piece) => piece !== ' ').length === 1;
  if (isOneControl && marker === '- ' && rest.length === 0) return lines;
  return [{ ...first, marker: marker + first.marker, isWhole: true }, ...indented(rest)];
}

/** The browser makes a block of an icon or a hidden word that is positioned within a sentence. */
export function isOutOfFlow({ element, style }: Drawn): boolean {
  return PHRASING.test(element.localName) && (style.position === 'absolute' || style.cssFloat !== 'none');
}

export function hasGap({ style }: Drawn, side: 'Left' | 'Right'): boolean {
  return Number.parseFloat(style[`margin${side}`]) + Number.parseFloat(style[`padding${side}`]) > MIN_GAP;
}

/** Folded to nothing, as a closed accordion is. What is positioned within may still escape it. */
export function isFolded({ element, overflow, style }: Drawn): boolean {
  if (overflow === 'visible' || (element.clientHeight > 0 && element.clientWidth > 0)) return false;
  if (!(element instanceof HTMLElement) || element === document.body || element === document.documentElement)
    return false;
  // The browser has only put off laying it out.
  if (style.contentVisibility === 'auto' || !element.checkVisibility({ contentVisibilityAuto: true })) return false;
  // Code editors take their keys through a field that they fold away.
  if (element.firstElementChild?.localName === 'textarea') return false;
  return !element
    .querySelectorAll('*')
    .values()
    .some((inner) => escapes(inner, element));
}

function escapes(inner: Element, container: Element): boolean {
  if (!/absolute|fixed/.test(getComputedStyle(inner).position) || !inner.checkVisibility()) return false;
  return inner instanceof HTMLElement && !container.contains(inner.offsetParent);
}

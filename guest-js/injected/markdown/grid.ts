// Makes a table of the copy of an ARIA grid, whose rows and cells may lie in any wrappers and in any order.

import { MAX_SPANNED_COLUMNS } from '../dom/spans.ts';
import { type Attributes, create } from './inert.ts';

export function isGrid(element: Element): boolean {
  return element.matches('[role~=grid i], [role~=treegrid i], [role~=table i]');
}

/** What marks the copy of a row or a cell: the tag that it will get, and its place. */
export function gridMarks(element: Element): Attributes | undefined {
  if (element.matches('[role~=row i], tr')) return { tag: 'tr', index: element.ariaRowIndex };
  if (!element.matches('[role~=gridcell i], [role~=cell i], [role~=rowheader i], [role~=columnheader i], td, th')) {
    return undefined;
  }
  const span = element instanceof HTMLTableCellElement ? element.colSpan : Number(element.ariaColSpan) || 1;
  return {
    tag: element.matches('[role~=columnheader i], th') ? 'th' : 'td',
    index: element.ariaColIndex,
    colspan: String(Math.min(span, MAX_SPANNED_COLUMNS)),
  };
}

const indexOf = (part: Element) => Number(part.getAttribute('index'));
const hasContent = (part: Element) => part.textContent.trim() !== '' || part.querySelector('img') !== null;

/** Grids that scroll virtually reuse their elements, and give each pinned side its own part of a row. */
function groupedByIndex(parts: Element[]): Element[][] {
  if (!parts.every(indexOf)) return parts.map((part) => [part]);
  return [...Map.groupBy(parts, indexOf)].sort(([a], [b]) => a - b).map(([, group]) => group);
}

function takeOut(holder: Element, selector: string): Element[] {
  const parts = [...holder.querySelectorAll(selector)];
  for (const part of parts) part.remove();
  return parts;
}

function rowOf(parts: Element[]): Element {
  const cells = groupedByIndex(parts.flatMap((part) => takeOut(part, '[tag=td], [tag=th]'))).flat();
  const row = create('tr', {});
  for (const cell of [...cells, ...parts.filter(hasContent)]) {
    const tag = cell.getAttribute('tag') === 'th' ? 'th' : 'td';
    row.append(create(tag, { colspan: cell.getAttribute('colspan') }, cell));
  }
  return row;
}

/** What is in no row, such as a toolbar, stays before the table. */
export function tabulate(copied: Element): void {
  const parts = takeOut(copied, '[tag=tr]:has([tag=td], [tag=th])');
  const table = create('table', {});
  for (const row of groupedByIndex(parts)) table.append(rowOf(row));
  if (parts.length > 0) copied.append(table);
}

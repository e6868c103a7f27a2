// The empty cells that keep a table's values under their own columns, where cells span rows or columns.

/** Spans are not followed past this column, so that a small page cannot make a huge view. */
export const MAX_SPANNED_COLUMNS = 100;

/** Of the sections that the running walk has met. */
const measured = new Map<Element, Map<Element, Padding>>();

interface Padding {
  before: number;
  after: number;
}

function measure(section: HTMLTableSectionElement | HTMLTableElement): Map<Element, Padding> {
  const paddings = new Map<Element, Padding>();
  if (!section.querySelector(':scope > tr > :is([rowspan], [colspan])')) return paddings;
  const freeFromRow: number[] = [];
  for (const [index, row] of [...section.rows].entries()) {
    let column = 0;
    for (const cell of row.cells) {
      const from = column;
      while ((freeFromRow[column] ?? 0) > index) column++;
      const [start, end] = [column, Math.min(column + cell.colSpan, MAX_SPANNED_COLUMNS)];
      for (; column < end; column++) freeFromRow[column] = index + (cell.rowSpan || Number.POSITIVE_INFINITY);
      paddings.set(cell, { before: start - from, after: Math.max(0, end - start - 1) });
    }
  }
  return paddings;
}

export function paddingOf(cell: Element): Padding | undefined {
  const section = cell.parentElement?.parentElement;
  if (!(section instanceof HTMLTableSectionElement || section instanceof HTMLTableElement)) return undefined;
  if (measured.size === 0) queueMicrotask(() => measured.clear());
  const paddings = measured.get(section) ?? measure(section);
  measured.set(section, paddings);
  return paddings.get(cell);
}

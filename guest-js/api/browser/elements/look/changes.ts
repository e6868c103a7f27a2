// The difference between two looks: `+` for a line that is new, changed or moved, and `-` for one that has gone.
//
// Libraries find the shortest difference, which takes quadratic time when a long table is sorted. This is patience diff.

const ID = /\[\d+-\d+\]/g;
/** How much longer than the new text a difference may be when most lines are new, as after a navigation. */
const MAX_EXCESS = 500;

/** Focus moves with every click, and a line that is only indented anew is the same line. */
function contentOf(line: string): string {
  const content = line.trimStart();
  return content.includes('focused') ? content.replace(/ \(focused\)|, focused(?=[,)])|(?<=\()focused, /, '') : content;
}

/** The index of each line, or -1 for one that occurs twice. */
function positions(lines: string[]): Map<string, number> {
  const found = new Map<string, number>();
  for (const [index, line] of lines.entries()) found.set(line, found.has(line) ? -1 : index);
  return found;
}

interface Anchor {
  before: number;
  after: number;
  earlier?: Anchor;
}

/** The most lines that occur once in each look and have kept their order. */
function anchors(before: string[], after: string[]): Anchor[] {
  const inBefore = positions(before);
  const piles: Anchor[] = [];
  for (const [line, index] of positions(after)) {
    const origin = inBefore.get(line) ?? -1;
    if (index < 0 || origin < 0) continue;
    let [low, high] = [0, piles.length];
    if (origin > (piles.at(-1)?.before ?? -1)) low = high;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((piles[middle] as Anchor).before < origin) low = middle + 1;
      else high = middle;
    }
    piles[low] = { before: origin, after: index, earlier: piles[low - 1] };
  }
  const chain: Anchor[] = [];
  for (let anchor = piles.at(-1); anchor; anchor = anchor.earlier) chain.push(anchor);
  return chain.reverse();
}

/** Empty if nothing has changed. Undefined if so little has stayed that `after` is the better answer. */
export function changes(before: string, after: string): string | undefined {
  if (before === after) return '';
  const [oldLines, newLines] = [before, after].map((text) => (text ? text.split('\n') : [])) as [string[], string[]];
  const [old, now] = [oldLines.map(contentOf), newLines.map(contentOf)];
  const edits: { isNew: boolean; line: string }[] = [];
  let [from, to] = [0, 0];
  for (const anchor of [...anchors(old, now), { before: old.length, after: now.length }]) {
    let [oldEnd, newEnd] = [anchor.before, anchor.after];
    for (; from < oldEnd && to < newEnd && old[from] === now[to]; to++) from++;
    for (; from < oldEnd && to < newEnd && old[oldEnd - 1] === now[newEnd - 1]; newEnd--) oldEnd--;
    for (const line of oldLines.slice(from, oldEnd)) edits.push({ isNew: false, line });
    for (const line of newLines.slice(to, newEnd)) edits.push({ isNew: true, line });
    [from, to] = [anchor.before + 1, anchor.after + 1];
  }

  // The new line of a control says all that its old one would.
  const renewed = new Set(edits.flatMap(({ isNew, line }) => (isNew ? (line.match(ID) ?? []) : [])));
  const told = edits.filter(({ isNew, line }) => isNew || !line.match(ID)?.every((id) => renewed.has(id)));
  const difference = told.map(({ isNew, line }) => `${isNew ? '+' : '-'} ${line}`).join('\n');
  const isAllNew = old.length > 1 && told.length === old.length + now.length;
  const isMostlyNew = edits.filter(({ isNew }) => isNew).length > now.length / 2;
  // After a form is sent, the same controls come back with new ids, and their old lines tell nothing.
  const ids = new Set(after.match(ID));
  const excess = before.match(ID)?.some((id) => ids.has(id)) === false && ids.size > 1 ? 0 : MAX_EXCESS;
  return isAllNew || (isMostlyNew && difference.length > after.length + excess) ? undefined : difference;
}

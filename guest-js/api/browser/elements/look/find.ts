// The lines of a look that match, each with the lines that say where it is and what belongs to it.

const MAX_LINES_AROUND = 12;
const MAX_CONTROLS_AFTER = 3;
const ITEM = /^ *(-|\d+\.) /;
const HEADING = /^ *(#{1,6}) /;
const COLUMNS = /^ *columns: /;
const ID = /\[\d+-\d+\] /g;
const NAMED_CONTROL = /\[\d+-\d+\] [\w-]+ "((?:[^"\\]|\\.)*)"/g;

/** A line matches as it is printed but for its ids, or as it reads on screen. */
function matcherOf(sought: string | RegExp): (line: string) => boolean {
  const escaped = () =>
    (sought as string)
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      .replace(/\s+/g, '\\s+');
  const pattern =
    typeof sought === 'string'
      ? new RegExp(escaped(), 'i')
      : new RegExp(sought.source, sought.flags.replace(/[gy]/g, ''));
  const id = typeof sought === 'string' && /^\[\d+-\d+\]$/.test(sought) ? sought : undefined;
  return (line) => {
    if (id) return line.includes(id);
    const printed = line.trimStart();
    if (!printed.includes('[')) return pattern.test(printed);
    const onScreen = () => printed.replace(NAMED_CONTROL, '$1').replace(ID, '').replace(/\\(.)/g, '$1');
    return pattern.test(printed.replace(ID, '')) || pattern.test(onScreen());
  };
}

/** Where a line stands: under a line that is indented less, a heading or the head of a table. */
interface Place {
  index: number;
  indent: number;
  /** Of a heading; a table's head ranks below every heading, and another line below that. */
  level: number;
}

const [TABLE_LEVEL, LINE_LEVEL] = [7, 8];

function placeOf(line: string, index: number): Place {
  const level = HEADING.exec(line)?.[1]?.length ?? (COLUMNS.test(line) ? TABLE_LEVEL : LINE_LEVEL);
  return { index, indent: line.length - line.trimStart().length, level };
}

function holds(outer: Place, inner: Place, line: string): boolean {
  if (outer.indent !== inner.indent) return outer.indent < inner.indent;
  return outer.level < inner.level && (outer.level !== TABLE_LEVEL || line.includes('|'));
}

/** Empty if no line matches. */
export function found(text: string, sought: string | RegExp): string {
  const lines = text.split('\n');
  const matches = matcherOf(sought);
  const kept = new Set<number>();
  const keepBelow = (place: Place) => {
    for (let at = place.index + 1; at < lines.length && at <= place.index + MAX_LINES_AROUND; at++) {
      const line = lines[at] as string;
      if (!holds(place, placeOf(line, at), line)) break;
      kept.add(at);
    }
  };

  const around: Place[] = [];
  for (const [index, line] of lines.entries()) {
    const place = placeOf(line, index);
    while (around.length > 0 && !holds(around.at(-1) as Place, place, line)) around.pop();
    around.push(place);
    if (!matches(line)) continue;
    for (const outer of around) kept.add(outer.index);
    const item = around.findLast((outer) => ITEM.test(lines[outer.index] as string));
    if (item) keepBelow(item);
    keepBelow(place);
    // Bare text is often the caption of the controls after it.
    for (let at = index + 1; at <= index + MAX_CONTROLS_AFTER && !item && !/[[|]/.test(line); at++) {
      if (!/^ *\[[^|]*$/.test(lines[at] ?? '')) break;
      kept.add(at);
    }
  }
  return lines.filter((_, index) => kept.has(index)).join('\n');
}

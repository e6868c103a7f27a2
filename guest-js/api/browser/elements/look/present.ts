// Makes the answer to `look()` from the whole text of a page: what changed or was sought, and one part of that.

import type { Rect } from 'wasmwright:snippet/types';
import { changes } from './changes.ts';
import { found } from './find.ts';

export const DEFAULT_MAX = 8000;
/** Leaves room for some text beside the last line. */
export const MIN_MAX = 100;

/** As the host gives it. */
export interface Sight {
  text: string;
  previous: string | null;
  boxes: [string, Rect][];
}

interface Wanted {
  max: number;
  part: number;
  find: string | RegExp | undefined;
  changed: boolean;
  boxes: boolean;
}

function withBoxes(text: string, boxes: Sight['boxes']): string {
  const byId = new Map(boxes);
  return text.replace(/\[(\d+-\d+)\] [\w-]+(?: "(?:[^"\\]|\\.)*")?/g, (control, id) => {
    const box = byId.get(id);
    if (!box) return control;
    const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(Math.round);
    return `${control} @${x},${y} ${width}x${height}`;
  });
}

/** Where a part that may reach `limit` ends: after a line, or else after a word. */
function endOfPart(text: string, start: number, limit: number): number {
  if (limit >= text.length) return text.length;
  const reach = text.slice(start, limit + 1);
  const lineEnd = reach.lastIndexOf('\n');
  // A line that no part could hold may as well begin in this one.
  const next = text.slice(start + lineEnd + 1, limit + lineEnd + 2);
  if (lineEnd >= 0 && (next.length < reach.length || next.includes('\n'))) return start + lineEnd + 1;
  const wordEnd = Math.max(reach.lastIndexOf(' '), lineEnd);
  if (wordEnd > reach.length / 2) return start + wordEnd + 1;
  return /[\ud800-\udbff]/.test(text.charAt(limit - 1)) ? limit - 1 : limit;
}

function partOf(text: string, { max, part, find, changed, boxes }: Wanted): string {
  if (text.length <= max && part === 1) return text;
  const hasOthers = max !== DEFAULT_MAX || find !== undefined || changed || boxes;
  const footer = (at: number, count: number) => {
    if (at >= count) return `(part ${at} of ${count})`;
    return `(part ${at} of ${count}; next: look({ ${hasOthers ? '...same, ' : ''}part: ${at + 1} }))`;
  };
  const room = text.length <= max ? max : max - footer(text.length - 1, text.length).length - 1;
  const starts = [0];
  for (let at = 0; at < text.length; starts.push(at)) at = endOfPart(text, at, at + room);
  const count = starts.length - 1;
  if (part > count) return `(there is no part ${part}; the last is ${count})`;
  return `${text.slice(starts[part - 1], starts[part]).trimEnd()}\n${footer(part, count)}`;
}

export function present(sight: Sight, wanted: Wanted): string {
  let { text } = sight;
  if (wanted.changed) {
    const difference = sight.previous === null ? undefined : changes(sight.previous, text);
    text = difference === undefined ? `(all is new)\n${text}` : difference || '(no change)';
  }
  if (wanted.find !== undefined) text = found(text, wanted.find) || '(no line matches)';
  if (wanted.boxes) text = withBoxes(text, sight.boxes);
  return partOf(text || '(nothing is shown)', wanted);
}

// One document's share of a `look()`.

import type { LookOptions, Rect, Reply } from '../../agent/protocol.ts';
import { beginNumbering } from '../../agent/refs.ts';
import { area, boundingBox, boxesOf, contains, elementAt, intersection, viewport } from '../../dom/geometry.ts';
import { listeningElements } from '../../dom/listening.ts';
import { isRenderedInside, renderedAncestry } from '../../dom/tree.ts';
import { Sheet } from '../sheet.ts';
import { walk } from '../walk.ts';
import { print } from './flow.ts';
import { Reader } from './reader.ts';

/** Whether a screenshot of the whole page would show it. */
function isUncovered(element: Element): boolean {
  const box = boxesOf(element).find((box) => area(box) > 0);
  if (!box) return false;
  const middle = ({ x, y, width, height }: Rect) => ({ x: x + width / 2, y: y + height / 2 });
  const inView = intersection(box, viewport());
  if (area(inView) > 0) {
    const hit = elementAt(middle(inView), element);
    // A disabled or styled control may let the pointer through to what holds it, or to its label.
    const isAround =
      hit !== null && isRenderedInside(element, hit) && getComputedStyle(element).pointerEvents === 'none';
    return hit !== null && (isAround || isRenderedInside(hit, element) || hit.closest('label')?.control === element);
  }
  const clips = (at: Element) =>
    !at.matches('html, body') &&
    getComputedStyle(at).overflow !== 'visible' &&
    !contains(at.getBoundingClientRect(), middle(box));
  return window === top && !renderedAncestry(element).some(clips);
}

export function look(root: Element, { placement, boxes, token }: LookOptions): Reply {
  const ordinal = beginNumbering();
  const drawn = walk(root, { listening: listeningElements(token) });
  const sheet = new Sheet();
  if (!drawn) return sheet.reply();

  const reader = new Reader(drawn, ordinal);
  for (const line of reader.read()) {
    const depth = placement.depth + line.depth;
    for (const text of print(line)) sheet.write(`${'  '.repeat(depth)}${text}\n`);
    if (line.frame) sheet.leaveGap(line.frame, { depth: depth + 1, xpath: '' });
  }
  for (const [id, element] of boxes === 'none' ? [] : reader.identified) {
    const box = boxes === 'all' || isUncovered(element) ? boundingBox(element) : null;
    if (box) sheet.boxes.push([id, box]);
  }
  return sheet.reply();
}

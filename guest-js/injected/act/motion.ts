// Whether an element is holding still, and scrolling it to where it can be reached.

import type { Attempt, Point, Rect } from '../agent/protocol.ts';
import { settle } from '../agent/stop.ts';
import { area, boundingBox, contains, intersection, isSameRect, viewport } from '../dom/geometry.ts';
import { renderedAncestry } from '../dom/tree.ts';

/** What a keyframe may hold without moving anything, such as the colour of a hovered button. */
const MOVES_NOTHING =
  /color|shadow|opacity|background|outline|fill|stroke|filter|^(computed)?offset$|easing|composite/i;
/** Tried in turn, so that one of them gets the element out from under a sticky header or footer. */
const ALIGNMENTS: ScrollLogicalPosition[] = ['center', 'end', 'start'];

const lastBoxes = new WeakMap<Element, Rect | null>();
/** For an element that is rendered anew between attempts, and so has no last box of its own. */
let lastBoxOfAny: Rect | null = null;

function mayMove(animation: Animation): boolean {
  if (animation.playState !== 'running' || !(animation.effect instanceof KeyframeEffect)) return false;
  return animation.effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => !MOVES_NOTHING.test(name)));
}

/**
 * Passes at once unless an animation could be moving the element, or `isSuspect`.
 * Then the element must be where it was at the last attempt, some frames ago.
 */
export function requireStill(element: Element, attempt: Attempt, isSuspect: boolean): void {
  const animations = [...renderedAncestry(element).flatMap((at) => at.getAnimations())].filter(mayMove);
  if (animations.length === 0 && !isSuspect) return;
  // An animation that has yet to start leaves the element where its first frame will, so that box proves nothing.
  const box = animations.some((animation) => animation.pending) ? null : element.getBoundingClientRect();
  const before = lastBoxes.has(element) ? lastBoxes.get(element) : lastBoxOfAny;
  lastBoxes.set(element, box);
  lastBoxOfAny = box;
  if (!(attempt.settled && before && box && isSameRect(before, box))) settle('keeps moving');
}

/** As far as it can be: an element larger than the viewport has only to fill it. */
export function isInView(element: Element): boolean {
  const box = boundingBox(element);
  if (!box) return false;
  const shown = intersection(box, viewport());
  const fits = (length: number, whole: number, room: number) => length >= Math.min(whole, room) - 1;
  return area(shown) > 0 && fits(shown.width, box.width, innerWidth) && fits(shown.height, box.height, innerHeight);
}

function scrollToPoint(element: Element, pointNow: () => Point): void {
  for (const pane of renderedAncestry(element).drop(1)) {
    const isPage = pane === document.documentElement;
    const box = isPage ? viewport() : pane.getBoundingClientRect();
    const point = pointNow();
    if (contains(box, point)) continue;
    const by = { left: point.x - box.x - box.width / 2, top: point.y - box.y - box.height / 2 };
    (isPage ? window : pane).scrollBy({ ...by, behavior: 'instant' });
  }
}

/** If anything moved, the host lets frames be drawn first: until then input would go where the element was. */
export function scrollIntoView(element: Element, attempt: Attempt, pointNow?: () => Point): void {
  const hasBox = (candidate: Element) => candidate.getClientRects().length > 0;
  const subject = hasBox(element) ? element : ([...element.children].find(hasBox) ?? element.parentElement ?? element);
  const before = subject.getBoundingClientRect();
  const alignment = ALIGNMENTS[attempt.failures % ALIGNMENTS.length];
  const fitsAcross = before.left >= 0 && before.right <= innerWidth && attempt.failures === 0;
  subject.scrollIntoView({ block: alignment, inline: fitsAcross ? 'nearest' : alignment, behavior: 'instant' });
  if (pointNow) scrollToPoint(subject, pointNow);
  if (attempt.mustScroll || !isSameRect(before, subject.getBoundingClientRect()))
    settle('keeps moving as it is scrolled to');
}

export function scrollToPercent(element: Element, percent: number): void {
  const isPage = element === document.documentElement || element === document.body;
  const pane = isPage ? (document.scrollingElement ?? element) : element;
  const share = Math.min(Math.max(percent, 0), 100) / 100;
  pane.scrollTo({ top: (pane.scrollHeight - pane.clientHeight) * share, behavior: 'instant' });
}

/** After the second, the first has been drawn. */
export function twoFrames(): Promise<unknown> {
  return new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
}

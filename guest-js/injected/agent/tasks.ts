// What each task does with the elements that its locator found.

import { aim } from '../act/aim.ts';
import { drop, setFiles } from '../act/files.ts';
import { fill, focusFor, selectText } from '../act/fill.ts';
import { listenersRun } from '../act/guard.ts';
import { highlight } from '../act/highlight.ts';
import { isInView, requireStill, scrollIntoView, scrollToPercent } from '../act/motion.ts';
import { selectOption } from '../act/select.ts';
import { boundingBox, viewportRatio } from '../dom/geometry.ts';
import { briefPreview, preview } from '../dom/preview.ts';
import { isInState, requireVisible } from '../dom/state.ts';
import { carrierOf } from './carrier.ts';
import { engine, memory } from './memory.ts';
import type { Attempt, ElementState, GroupTask, Reply, SingleTask } from './protocol.ts';
import { read } from './read.ts';
import { fail, notReady, refuse, stop } from './stop.ts';

/** Up to this many, moving elements one by one is as quick as a carrier. */
const FEW_NODES = 8;
const MAX_SEPARATE_NODES = 50_000;

export interface Circumstances {
  attempt: Attempt;
  nodeOf: (handle: number) => Node;
  /** To be left out of a snapshot. */
  ignored: Node[];
}

export function done(value?: unknown, nodes?: Node[]): Reply {
  return { answer: { done: value ?? null }, nodes };
}

function requireState(element: Element, state: ElementState, attempt: Attempt): void {
  if (state === 'Visible') requireVisible(element);
  else if (state === 'Stable') requireStill(element, attempt, true);
  else if (isInState(element, state)) return;
  else if (state === 'Hidden') notReady('is still visible');
  else notReady(state === 'Detached' ? 'is still in the page' : `is not ${state.toLowerCase()}`);
}

function reveal(element: Element, attempt: Attempt): void {
  if (!boundingBox(element)) requireVisible(element);
  requireStill(element, attempt, false);
  const isClipped = viewportRatio(element) < 0.99;
  if (attempt.mustScroll || isClipped || !isInView(element)) scrollIntoView(element, { ...attempt, failures: 0 });
}

export function performOnOne(element: Element, task: SingleTask, { attempt, nodeOf, ignored }: Circumstances): Reply {
  switch (task.kind) {
    case 'node':
      return done(null, [element]);
    case 'read':
      if (task.property === 'InnerText' && !(element instanceof HTMLElement)) {
        fail(`${preview(element)} is not an HTMLElement, so it has no innerText; use textContent()`);
      }
      return done(read(element, task.property));
    case 'inState':
      requireState(element, task.state, attempt);
      return task.withNode ? done(briefPreview(element), [element]) : done();
    case 'aim':
      return done(aim(element, task, attempt));
    case 'fill':
      return done(fill(element, task.value, task.force));
    case 'focus':
      return done(focusFor(element, task.purpose));
    case 'blur':
      return done((element as HTMLElement).blur?.());
    case 'selectText':
      requireVisible(element);
      return done(selectText(element));
    case 'selectOption':
      return done(selectOption(element, task, nodeOf));
    case 'setFiles':
      return done(setFiles(element, task.files));
    case 'drop': {
      const point = aim(element, task.aim, attempt);
      return done(point && drop(element, point, task.files, task.data));
    }
    case 'reveal':
      reveal(element, attempt);
      return done(boundingBox(element));
    case 'scrollTo':
      return done(scrollToPercent(element, task.percent));
    case 'box':
      return done(boundingBox(element));
    case 'snapshot':
      return engine().snapshot(element, task, new Set(ignored));
    case 'look':
      return engine().look(element, task);
    case 'aria':
      return engine().ariaSnapshot(element, task);
    case 'markdown':
      return done((memory.markdown ?? stop({ need: 'markdown' }))(element));
  }
}

function separately(nodes: Element[]): Element[] {
  if (nodes.length <= MAX_SEPARATE_NODES) return nodes;
  refuse(`${nodes.length} elements match, and ${MAX_SEPARATE_NODES} is the most to hold; narrow the locator`);
}

export function performOnAll(elements: Element[], task: GroupTask): Reply {
  switch (task.kind) {
    case 'count':
      return done(elements.length);
    case 'readAll':
      return done(elements.map((element) => read(element, task.property)));
    case 'nodes': {
      const nodes = elements.slice(0, task.limit);
      const isPacked = task.mayPack && nodes.length > FEW_NODES && listenersRun();
      return done(isPacked, isPacked ? [carrierOf(nodes)] : separately(nodes));
    }
    case 'handles': {
      const nodes = separately(elements.slice(0, task.limit));
      return done(nodes.map(briefPreview), nodes);
    }
    case 'boxes':
      return done(elements.flatMap((element) => boundingBox(element) ?? []));
    case 'highlight':
      return done(highlight(task.id, elements, task.style));
  }
}

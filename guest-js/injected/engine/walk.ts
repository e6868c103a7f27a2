// The walk behind `snapshot()` and `look()`: what a document draws, with each element's role, and which are controls.

import { isAriaHidden, shownChildren, styleIfRendered } from '../dom/exposure.ts';
import { isVisible } from '../dom/state.ts';
import { checkDepth, isFrameElement, isRenderedInside, renderedAncestry } from '../dom/tree.ts';
import { drawingLabel, hasGrabCursor, isControlRole, markIfScripted } from './controls.ts';
import { roleOf } from './ivya.ts';

const ROLES_BY_TAG: Record<string, string> = {
  label: 'LabelText',
  legend: 'Legend',
  summary: 'DisclosureTriangle',
  canvas: 'Canvas',
  video: 'Video',
  audio: 'Audio',
  form: 'form',
};
const ROLES_BY_INPUT_TYPE: Record<string, string> = {
  file: 'input, file',
  date: 'Date',
  time: 'InputTime',
  'datetime-local': 'DateTime',
  month: 'DateTime',
  week: 'DateTime',
  color: 'ColorWell',
};
/** Their roles, unless a table or list around them has been given another. The engine would ask each ancestor. */
const USUAL_ROLES = new Map([
  ['td', 'cell'],
  ['tr', 'row'],
  ['li', 'listitem'],
]);
const RECAST = ':is(table, thead, tbody, tfoot, tr, ul, ol)[role]';
const ROLELESS = new Set(['div', 'span', 'tbody', 'html']);
const SVG_METADATA = /^(title|desc|metadata|defs|symbol|mask|clipPath|pattern|marker)$/;

export interface Drawn {
  element: Element;
  /** The element itself, or the hidden input that it draws. */
  subject: Element;
  style: CSSStyleDeclaration;
  /** Read once, since each read of a style is a call into the browser. */
  display: string;
  overflow: string;
  /** Chrome's, or null for a mere container. */
  role: string | null;
  /** By `visibility`, which a child may turn back on. */
  isVisible: boolean;
  isAriaHidden: boolean;
  isInert: boolean;
  /** It has a pointer cursor that it did not inherit. */
  hasPointer: boolean;
  /** A `declared` control has a control's tag or role. A `scripted` one shows only by its listeners, cursor or the like. */
  control?: 'declared' | 'scripted';
  innerControls: number;
  /** It shows text or a picture outside its inner controls. */
  hasOwnContent: boolean;
  children: (Drawn | Text)[];
}

export interface WalkOptions {
  ignored?: Set<Node>;
  listening: Set<unknown>;
}

/** What an element takes over from those around it. */
interface Surroundings {
  depth: number;
  cursor: string;
  isAriaHidden: boolean;
  isInert: boolean;
  isRecast: boolean;
  /** The tag of the nearest declared control, or of a label that passes clicks on to one. */
  owner?: string;
}

export function isEditor(element: Element): boolean {
  const isHost = element.hasAttribute('contenteditable') || element.localName === 'body';
  return isHost && (element as HTMLElement).isContentEditable;
}

function chromeRole(element: Element, isRecast: boolean): string | null {
  const tag = element.localName;
  if (!isRecast && USUAL_ROLES.has(tag) && !element.matches('[role], [contenteditable]'))
    return USUAL_ROLES.get(tag) ?? null;
  if (isFrameElement(element)) return 'Iframe';
  if (!element.hasAttribute('role')) {
    if (tag === 'a' && element.hasAttribute('href')) return 'link';
    if (tag === 'select') return 'select';
    if (ROLELESS.has(tag)) return isEditor(element) ? 'textbox' : null;
    const special = element instanceof HTMLInputElement ? ROLES_BY_INPUT_TYPE[element.type] : ROLES_BY_TAG[tag];
    if (typeof special === 'string') return special;
  }
  const role = roleOf(element);
  if (!isControlRole(role) && isEditor(element)) return 'textbox';
  return role === 'img' ? 'image' : role;
}

/** Undefined if nothing of `root` is drawn. */
export function walk(root: Element, { ignored, listening }: WalkOptions): Drawn | undefined {
  function isLeftOut(element: Element): boolean {
    if (element instanceof SVGElement) return SVG_METADATA.test(element.localName) || Boolean(ignored?.has(element));
    const label = drawingLabel(element);
    return Boolean(ignored?.has(element) || (label && isRenderedInside(label, root)));
  }

  function visit(element: Element, around: Surroundings): Drawn | undefined {
    checkDepth(around.depth);
    const style = isLeftOut(element) ? undefined : styleIfRendered(element);
    if (!style) return undefined;
    const labelled = element instanceof HTMLLabelElement ? element.control : null;
    const subject = labelled && drawingLabel(labelled) === element ? labelled : element;
    const { cursor, display } = style;
    const hasAttributes = element.hasAttributes();
    const node: Drawn = {
      element,
      subject,
      style,
      display,
      overflow: display === 'inline' ? 'visible' : style.overflowY,
      role: chromeRole(subject, around.isRecast),
      isVisible: style.visibility === 'visible',
      isAriaHidden: around.isAriaHidden || (hasAttributes && isAriaHidden(element)),
      isInert: around.isInert || (hasAttributes && element.hasAttribute('inert')),
      hasPointer: cursor !== around.cursor && (cursor === 'pointer' || hasGrabCursor(cursor)),
      control: undefined,
      innerControls: 0,
      hasOwnContent: element instanceof HTMLImageElement,
      children: [],
    };
    const isLive = node.isVisible && !node.isInert;
    const isDeclared =
      isControlRole(node.role) ||
      subject instanceof HTMLInputElement ||
      (subject instanceof HTMLMediaElement && subject.controls);
    if (isLive && isDeclared) node.control = 'declared';
    const isMereLabel = !isDeclared && labelled !== null && (isVisible(labelled) || Boolean(drawingLabel(labelled)));

    const owner = isDeclared || isMereLabel ? element.localName : around.owner;
    const isRecast = around.isRecast || (hasAttributes && element.matches(RECAST));
    const inside = {
      depth: around.depth + 1,
      cursor,
      isAriaHidden: node.isAriaHidden,
      isInert: node.isInert,
      isRecast,
      owner,
    };
    for (const child of shownChildren(element, style)) {
      const drawn = child instanceof Element ? visit(child, inside) : undefined;
      if (drawn) {
        node.children.push(drawn);
        node.innerControls += drawn.innerControls + (drawn.control ? 1 : 0);
        node.hasOwnContent ||= drawn.hasOwnContent && !drawn.control;
      } else if (child instanceof Text && node.isVisible) {
        node.children.push(child);
        node.hasOwnContent ||= /\S/.test(child.data);
      }
    }
    if (isMereLabel) node.hasOwnContent = false;
    else if (isLive && !isDeclared) markIfScripted(node, listening.has(element), around.owner);
    return node;
  }

  const isRecast = renderedAncestry(root).some((element) => element.matches(RECAST));
  return visit(root, { depth: 0, cursor: '', isAriaHidden: false, isInert: false, isRecast });
}

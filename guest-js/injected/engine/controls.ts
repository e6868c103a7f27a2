// Which elements can be acted on, where no tag or role says so.

import { isVisible } from '../dom/state.ts';
import type { Drawn } from './walk.ts';

const CONTROL_ROLES =
  /^(button|link|textbox|searchbox|checkbox|radio|switch|select|combobox|listbox|option|slider|spinbutton|tab|treeitem|menuitem.*|DisclosureTriangle)$/;
const WIDGET_ATTRIBUTES =
  '[aria-expanded], [aria-selected], [aria-checked], [aria-pressed], [aria-haspopup], [aria-sort], [draggable=true]';
/** Others, such as a panel or a block of code, take focus only so that keys can scroll them. */
const ACTIVE_WHEN_FOCUSABLE = /^(|row|listitem|(grid)?cell|(column|row)header|image|separator|heading)$/;
const ITEM_ROLES = /^(row|listitem|article)$/;
/** An element that listens for the clicks of more controls than this is taken to pass them on. */
const MAX_INNER_CONTROLS = 3;

export function isControlRole(role: string | null): boolean {
  return role !== null && CONTROL_ROLES.test(role);
}

export function hasGrabCursor(cursor: string): boolean {
  return /^(move|grab|(col|row|ew|ns|se|nwse)-resize)$/.test(cursor);
}

function takesPointer(input: Element): boolean {
  const { width, height, right, bottom } = input.getBoundingClientRect();
  if (width <= 2 || height <= 2 || right + scrollX <= 0 || bottom + scrollY <= 0) return false;
  const { visibility, pointerEvents, clip, clipPath } = getComputedStyle(input);
  return visibility === 'visible' && pointerEvents !== 'none' && clip === 'auto' && clipPath === 'none';
}

/** The label that is drawn and clicked in place of a hidden checkbox, radio button or file input. */
export function drawingLabel(element: Element): Element | undefined {
  if (!(element instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(element.type)) return undefined;
  return takesPointer(element) ? undefined : [...(element.labels ?? [])].find(isVisible);
}

export function isScroller({ element, overflow }: Drawn): boolean {
  if (overflow !== 'auto' && overflow !== 'scroll') return false;
  return element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth;
}

export function takesFocus(element: Element): boolean {
  return /^\d/.test(element.getAttribute('tabindex') ?? '');
}

/** Two elements that one template made. Later classes tend to be states. */
export function areAlike(one: Element, other: Element | null): boolean {
  const kind = one.classList[0];
  return kind !== undefined && other?.localName === one.localName && other.classList[0] === kind;
}

export function hasLikeSibling(element: Element): boolean {
  return areAlike(element, element.previousElementSibling) || areAlike(element, element.nextElementSibling);
}

/** The rows or items of a table or list, which a listener or a cursor on the whole is meant for. */
function itemsOf(node: Drawn): Drawn[] {
  const inner = node.children.filter((child): child is Drawn => !(child instanceof Text));
  if (node.element.matches('table, thead, tbody, ul, ol, [role=list], [role=grid], [role=rowgroup]')) {
    return inner.flatMap((child) => (ITEM_ROLES.test(child.role ?? '') ? child : itemsOf(child)));
  }
  const isOneOfMany = ITEM_ROLES.test(node.role ?? '') || hasLikeSibling(node.element);
  const isUniform = inner.length > 2 && inner.every(({ element }) => areAlike(element, inner[0]?.element ?? null));
  return isUniform && !isOneOfMany ? inner : [];
}

function mark(node: Drawn): void {
  const isWrapper = node.innerControls > 0 && !node.hasOwnContent;
  if (node.control || !node.isVisible || (isWrapper && !node.element.matches('[aria-selected], [aria-sort$=scending]')))
    return;
  if (node.hasOwnContent || isVisible(node.element) || isStroke(node.element)) node.control = 'scripted';
}

/** A straight line has no area, yet can be clicked. */
function isStroke(element: Element): boolean {
  return element instanceof SVGGeometryElement && element.getTotalLength() > 0;
}

function isWidget(node: Drawn): boolean {
  const { element, role } = node;
  if (!element.hasAttributes()) return false;
  if (element.matches(WIDGET_ATTRIBUTES)) return true;
  return (
    takesFocus(element) && ACTIVE_WHEN_FOCUSABLE.test(role ?? '') && element.localName !== 'pre' && !isScroller(node)
  );
}

/** `owner` is the tag of the control or label that the node is a part of. */
export function markIfScripted(node: Drawn, hasListener: boolean, owner: string | undefined): void {
  const { element, role, hasPointer, innerControls } = node;
  const listens = hasListener || element.hasAttribute('onclick');
  // A close icon in a tab is a control of its own; an icon in a button is not.
  if (owner !== undefined && (!listens || owner === 'button' || owner === 'label')) return;
  if (!(listens || hasPointer || isWidget(node)) || element.matches('html, body')) return;

  const items = hasPointer || (listens && innerControls === 0) ? itemsOf(node) : [];
  if (items.length > 0) {
    items.forEach(mark);
    node.innerControls += items.length;
    node.hasOwnContent = false;
    return;
  }
  const isItem = ITEM_ROLES.test(role ?? '') || hasLikeSibling(element);
  // Frameworks listen on the element that holds the whole application.
  const isSmall = innerControls <= (element.parentNode === document.body ? 0 : MAX_INNER_CONTROLS);
  if (hasPointer || isItem || isSmall) mark(node);
}

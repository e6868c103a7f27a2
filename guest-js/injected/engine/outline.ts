// The tree behind a Stagehand snapshot: Chrome's roles, with containers that say nothing left out.
//
// It asks the engine for a name only where the element's own text will not do, since that is most of the cost.

import { enteredValue } from '../dom/exposure.ts';
import { normalizeSpace } from '../dom/text.ts';
import { cluesTo, tooltipIn, withoutGlyphs } from './clues.ts';
import { isScroller, takesFocus } from './controls.ts';
import { nameOf } from './searches.ts';
import { statesOf } from './states.ts';
import { type Drawn, isEditor } from './walk.ts';

export const TEXT = 'StaticText';

const CELL_ROLES = new Set(['cell', 'gridcell', 'columnheader', 'rowheader']);
/** Named by their text when they hold nothing else, and no attribute or label says otherwise. */
const NAMED_BY_TEXT = new Set(['link', 'heading', 'option', 'tab', 'menuitem', ...CELL_ROLES]);
/** A name from their content would repeat every line below them. */
const NAMED_ONLY_BY_AUTHOR = new Set(['row', 'listitem', 'list', 'paragraph', 'rowgroup', 'LabelText', ...CELL_ROLES]);

export interface OutlineNode {
  node: Node;
  role: string;
  name: string;
  flags: string;
  isInteractive: boolean;
  children: OutlineNode[];
}

function textNode(node: Node, text: string): OutlineNode {
  return { node, role: TEXT, name: text, flags: '', isInteractive: false, children: [] };
}

function computeName({ element, subject, role }: Drawn, children: OutlineNode[]): string {
  if (subject.hasAttribute('aria-label') || subject.hasAttribute('aria-labelledby')) {
    return nameOf(subject, subject !== element);
  }
  if (subject !== element) return textIn(children);
  if (role === null) return '';
  if (NAMED_BY_TEXT.has(role) && children.every((child) => child.role === TEXT)) {
    const isOneText = children.length === 1 && element.childElementCount === 0;
    if (isOneText) return children[0]?.name ?? '';
    if (CELL_ROLES.has(role)) return children.length === 0 ? '' : nameOf(element);
  }
  return NAMED_ONLY_BY_AUTHOR.has(role) ? '' : nameOf(element);
}

/** What these nodes say. A node with no lines below it may have taken its text for a name. */
export function textIn(nodes: OutlineNode[], skipsControls = false): string {
  const textOf = (node: OutlineNode) => {
    if (skipsControls && node.isInteractive) return '';
    return node.children.length > 0 ? textIn(node.children, skipsControls) : node.name;
  };
  return nodes.map(textOf).filter(Boolean).join(' ');
}

function withoutRepeats(children: OutlineNode[], name: string): OutlineNode[] {
  if (name === '') return children;
  const squeeze = (text: string) => text.replaceAll(' ', '');
  const text = children.map((child) => (child.role === TEXT ? child.name : '')).join('');
  return text === name || squeeze(text) === squeeze(name) ? children.filter((child) => child.role !== TEXT) : children;
}

function childrenOf(drawn: Drawn, focused: Element | null): OutlineNode[] {
  const value = normalizeSpace(enteredValue(drawn.element) ?? '');
  const children = value && drawn.isVisible ? [textNode(drawn.element, value)] : [];
  // Frameworks split one run of text over several nodes.
  let run: Text[] = [];
  const endRun = () => {
    const text = run.length > 0 && normalizeSpace(run.map(({ data }) => data).join(''));
    if (text) children.push(textNode(run[0] as Text, text));
    run = [];
  };
  for (const child of drawn.children) {
    if (child instanceof Text) {
      if (child.previousSibling instanceof Element) endRun();
      run.push(child);
    } else {
      endRun();
      for (const node of outline(child, focused)) children.push(node);
    }
  }
  endRun();
  return children;
}

/** A name that `act` cannot compute would keep it from finding the field again. */
function isField({ element }: Drawn): boolean {
  return enteredValue(element) !== undefined || isEditor(element);
}

/** These group nothing that a reader would see as a group. */
function isTransparent({ element, display }: Drawn): boolean {
  return element.localName === 'tbody' || /^(contents|inline)$/.test(display);
}

/** The element's own node, or its children in its place. */
export function outline(drawn: Drawn, focused: Element | null): OutlineNode[] {
  const { element, subject, role: known, control } = drawn;
  // Icons are hidden from screen readers as a matter of course, even those that take clicks.
  const isIcon = control === 'scripted' && !drawn.hasOwnContent;
  if (drawn.isInert || (drawn.isAriaHidden && !isIcon && subject === element)) return [];
  const children = childrenOf(drawn, focused);
  if (!drawn.isVisible) return children;

  let name = normalizeSpace(computeName(drawn, children));
  if (control && !withoutGlyphs(name) && !withoutGlyphs(textIn(children)) && !isField(drawn)) {
    name = tooltipIn(element) || cluesTo(subject) || name;
  }
  const isInteractive = Boolean(control) || drawn.hasPointer || element.hasAttribute('onclick') || takesFocus(element);
  const scrolls = control !== 'declared' && (element === document.documentElement || isScroller(drawn));
  const isMere = known === null || (element instanceof SVGElement && known === 'image');
  const hasOwnLine = name !== '' || isInteractive || scrolls || (children.length > 1 && !isTransparent(drawn));
  if (isMere && !hasOwnLine) return children;

  const role = scrolls && known === null ? `scrollable, ${element.localName}` : (known ?? element.localName);
  const states = isInteractive || element.hasAttributes() ? statesOf(subject, focused) : [];
  const flags = states.map((state) => ` [${state}]`).join('');
  return [{ node: element, role, name, flags, isInteractive, children: withoutRepeats(children, name) }];
}

// Reads a walked document into lines, as a person would read the screen.

import { numberOf } from '../../agent/refs.ts';
import { area, intersection, viewport } from '../../dom/geometry.ts';
import { normalizeSpace } from '../../dom/text.ts';
import { focusedElement } from '../../dom/tree.ts';
import { withoutGlyphs } from '../clues.ts';
import { hasLikeSibling, isScroller } from '../controls.ts';
import type { Drawn } from '../walk.ts';
import { controlLines, fieldValue, givenName, headed, quote } from './control.ts';
import { type Control, Flow, hasControl, indented, type Line, lineOf, textOf } from './flow.ts';
import { GeneratedTexts } from './generated.ts';
import { hasGap, isFolded, isOutOfFlow, itemLines, rowLines, sideBySide } from './layout.ts';
import { standingOf, veilingModal } from './modals.ts';

const ALWAYS_HEADED = /^(dialog|alertdialog|alert|menu)$/;
const HEADED_IF_NAMED =
  /^(navigation|region|form|search|group|radiogroup|toolbar|tablist|menubar|tree|table|grid|treegrid|list|complementary)$/;
const GRAPHICS = /^(image|progressbar|meter|Canvas|Video)$/;
/** A repeated block with more lines is a section of the page, not a card. */
const MAX_CARD_LINES = 12;

interface Overlay {
  lines: Line[];
  rank: number;
}

export class Reader {
  /** Every element that was given an id. */
  readonly identified = new Map<string, Element>();
  readonly #root: Drawn;
  readonly #ordinal: number;
  readonly #focused = focusedElement();
  readonly #veilingModal = veilingModal();
  readonly #generated = new GeneratedTexts();
  readonly #overlays: Overlay[] = [];
  /** The name that each label gives to a field, whose line so has the label's text already. */
  readonly #labels = new Map<Element, string>();
  readonly #itemNumbers = new Map<Element | null, number>();
  #said = '';
  #isInControl = false;

  constructor(root: Drawn, ordinal: number) {
    this.#root = root;
    this.#ordinal = ordinal;
    this.#noteLabels(root);
  }

  read(): Line[] {
    const page = this.#linesOf(this.#root);
    return [...this.#overlays.toSorted((a, b) => b.rank - a.rank).flatMap(({ lines }) => lines), ...page];
  }

  #noteLabels(node: Drawn): void {
    const { element, control, innerControls, children } = node;
    if (control === 'declared' && node.subject === element && node.role !== 'link') {
      const isNear = (label: Element) => label.localName === 'label' || label.parentNode === element.parentNode;
      const labels = [...((element as HTMLInputElement).labels ?? []), ...(element.ariaLabelledByElements ?? [])];
      for (const label of labels.filter(isNear)) {
        if (label.closest('td, th') === element.closest('td, th')) this.#labels.set(label, givenName(node));
      }
    }
    if (innerControls > 0) for (const child of children) if (!(child instanceof Text)) this.#noteLabels(child);
  }

  #identify(element: Element): string {
    const id = `${this.#ordinal}-${numberOf(element)}`;
    this.identified.set(id, element);
    return id;
  }

  #linesOf(child: Drawn | Text, parent?: Drawn): Line[] {
    const flow = new Flow();
    if (child instanceof Text) this.#addText(child.data, parent as Drawn, flow);
    else this.#add(child, flow);
    return flow.finish();
  }

  #addText(data: string, parent: Drawn, flow: Flow): void {
    const text = /[^\0-\x7f]/.test(data) ? withoutGlyphs(data).replace(/[\u200b\u00ad\ufeff]/g, '') : data;
    if (this.#said && /\S/.test(text) && this.#said.includes(normalizeSpace(text.replace('*', '')))) return;
    const keeps = /^\s|\s\s|[^\S ]/.test(text) ? parent.style.whiteSpaceCollapse : 'collapse';
    if (keeps === 'collapse') flow.add(text.replace(/\s+/g, ' '));
    else flow.addVerbatim(keeps === 'preserve-breaks' ? text.replace(/[^\S\n]+/g, ' ').replace(/\n /g, '\n') : text);
  }

  #addChildren(node: Drawn, flow: Flow): void {
    const generated = node.isVisible ? this.#generated.around(node.element) : undefined;
    if (generated) this.#addText(generated[0], node, flow);
    for (const child of node.children) {
      if (child instanceof Text) this.#addText(child.data, node, flow);
      else this.#add(child, flow);
    }
    if (generated) this.#addText(generated[1], node, flow);
  }

  #add(node: Drawn, flow: Flow): void {
    const { element, display } = node;
    const isInline = display === 'inline' || display === 'contents' || display.startsWith('ruby');
    if (isOutOfSight(node) || (!isInline && isFolded(node))) return;

    // A label that a script makes work is no control apart from its field.
    if (node.control === 'scripted' && this.#labels.has(element)) node.control = undefined;
    const said = this.#said;
    this.#said = node.control ? '' : (this.#labels.get(element) ?? said);
    if (element.localName === 'br') flow.endLine();
    else if (isInline || display.startsWith('inline') || isOutOfFlow(node)) this.#addInline(node, flow);
    else flow.addBlock(this.#shaped(node));
    this.#said = said;
  }

  #addInline(node: Drawn, flow: Flow): void {
    const { element, role, display } = node;
    // Some headlines are set a letter at a time.
    const isBox = !/^(inline$|contents|ruby)/.test(display) && element.textContent.length !== 1;
    const isRun = !isBox && !node.control && (role === null || !isShaped(role)) && element !== this.#veilingModal;
    const isApart = !isRun || element.localName === 'rt';
    const isStruck = element.localName === 'del' || node.style.textDecorationLine.includes('line-through');
    if (flow.endsInText && (isApart || hasGap(node, 'Left'))) flow.leaveGap();
    if (flow.endsInText && element.localName === 'sup' && /^[-\d]+$/.test(element.textContent)) flow.add('^');
    if (isStruck) flow.add('~~');
    if (isRun) this.#addChildren(node, flow);
    else flow.addInline(this.#shaped(node));
    if (isStruck) flow.add('~~');
    if (flow.endsInText && (isApart || hasGap(node, 'Right'))) flow.leaveGap();
  }

  #contentOf(node: Drawn): Line[] {
    const { element, display } = node;
    if (element instanceof HTMLSelectElement) return [];
    const linesOf = (child: Drawn | Text) => this.#linesOf(child, node);
    if (node.role === 'row' || display === 'table-row') return rowLines(node, linesOf);
    const flow = new Flow();
    if (/flex|grid/.test(display) && node.children.some((child) => !(child instanceof Text))) {
      flow.addBlock(sideBySide(node, linesOf));
    } else {
      this.#addChildren(node, flow);
    }
    return flow.finish();
  }

  /** The lines of an element that is more than a run of text. */
  #shaped(node: Drawn): Line[] {
    const { element, role } = node;
    if (!node.isVisible) return this.#contentOf(node);
    if (role === 'Iframe') return frameLines(element);
    if (role === 'dialog' || role === 'alertdialog' || element === this.#veilingModal) return this.#dialog(node);
    let lines = node.control ? this.#control(node) : this.#contentOf(node);
    if (!node.control) lines = GRAPHICS.test(role ?? '') ? this.#graphic(node, lines) : this.#group(node, lines);

    const [first] = lines;
    if (role === 'heading' && first) {
      first.marker = `${'#'.repeat(Math.min(6, Number(element.ariaLevel ?? element.localName[1]) || 2))} `;
    }
    if (first && element.localName === 'details' && hasControl(first)) return [first, ...indented(lines.slice(1))];
    if (role === 'listitem' || (element.localName === 'li' && role === null))
      return itemLines(lines, this.#bulletOf(node));
    return isCard(node, lines) ? itemLines(lines, '- ') : lines;
  }

  #bulletOf({ element, style }: Drawn): string {
    const list = element.parentElement;
    if (!(list instanceof HTMLOListElement) || style.listStyleType === 'none') return '- ';
    const first = list.reversed && !list.hasAttribute('start') ? list.childElementCount : list.start;
    const number = (element as HTMLLIElement).value || (this.#itemNumbers.get(list) ?? first);
    this.#itemNumbers.set(list, number + (list.reversed ? -1 : 1));
    return `${number}. `;
  }

  #control(node: Drawn): Line[] {
    const id = this.#identify(node.element);
    const wasInControl = this.#isInControl;
    this.#isInControl = true;
    const content = this.#contentOf(node);
    this.#isInControl = wasInControl;
    return controlLines(node, content, {
      id,
      name: givenName(node),
      focused: this.#focused,
      isRoot: node === this.#root,
    });
  }

  #graphic(node: Drawn, content: Line[]): Line[] {
    const [name, value] = [givenName(node), fieldValue(node.element)];
    const word = node.role?.toLowerCase();
    if (word === 'image' && (!name || this.#said.includes(name))) return content;
    if (word === 'image' && this.#isInControl && content.length === 0) return [lineOf(name)];
    return headed(`${word}${name && ` ${quote(name)}`}${value ? ` = ${quote(value)}` : ''}`, content);
  }

  /** A head for the lines of a named part of the page, or of a pane that scrolls. */
  #group(node: Drawn, content: Line[], note = ''): Line[] {
    const { element } = node;
    const [first] = content;
    if (!first) return content;
    const role = note && !ALWAYS_HEADED.test(node.role ?? '') ? 'dialog' : (node.role ?? '');
    const isHeaded = ALWAYS_HEADED.test(role);
    let name = isHeaded || HEADED_IF_NAMED.test(role) ? givenName(node) : '';
    if (name && !hasControl(first) && textOf(first) === name) {
      if (first.marker || content.length === 1) name = '';
      else content.shift();
    }
    const scrolls = isPane(node);
    if (!isHeaded && !name && !scrolls) return content;

    const notes = [note, scrolls && (isHeaded || name) ? 'scrollable' : ''].filter(Boolean).join(', ');
    const text = `${isHeaded || name ? role : 'scrollable'}${name && ` ${quote(name)}`}${notes && ` (${notes})`}`;
    const control: Control | false = scrolls && { text: `[${this.#identify(element)}] ${text}`, kind: 'button' };
    return headed(control || text, content).map((line) => ({ ...line, standsAlone: true }));
  }

  /** One that lies over the page goes first: modals before the rest, and the latest before the earlier. */
  #dialog(node: Drawn): Line[] {
    const { element } = node;
    const standing = element === this.#veilingModal ? 'modal' : standingOf(element);
    const overlay: Overlay = { lines: [], rank: 0 };
    if (standing) this.#overlays.unshift(overlay);
    const lines = this.#group(node, this.#contentOf(node), standing === 'modal' ? 'modal' : '');
    if (!standing) return lines;
    Object.assign(overlay, { lines, rank: (standing === 'modal' ? 2 : 0) + Number(element.matches(':focus-within')) });
    return [];
  }
}

function isShaped(role: string): boolean {
  return GRAPHICS.test(role) || ALWAYS_HEADED.test(role) || /^(Iframe|heading|row|listitem)$/.test(role);
}

/** What is hidden from screen readers is shown only if the eye can see it, as it can an icon or the page behind a modal. */
function isOutOfSight({ element, isAriaHidden, isInert, style }: Drawn): boolean {
  if (!(isAriaHidden || isInert) || !element.matches('[aria-hidden=true i], [inert]')) return false;
  if (style.opacity === '0') return true;
  const box = element.getBoundingClientRect();
  if (area(box) === 0) return element.childElementCount === 0;
  return area(intersection(box, { ...viewport(), y: box.y, height: box.height })) <= 1;
}

function isPane(node: Drawn): boolean {
  const { element } = node;
  if (!isScroller(node) || node.isInert || element.matches('html, body')) return false;
  return element.scrollHeight > element.clientHeight + 1;
}

/** One of several like blocks, whose controls would otherwise not show which block they belong to. */
function isCard({ element, role, innerControls, control }: Drawn, lines: Line[]): boolean {
  if (lines.length < 2 || lines.length > MAX_CARD_LINES || innerControls === 0 || control) return false;
  if (lines.some((line) => line.depth > 0 || line.standsAlone) || lines.every(hasControl)) return false;
  return role === 'article' || hasLikeSibling(element);
}

function frameLines(frame: Element): Line[] {
  if (area(frame.getBoundingClientRect()) <= 1) return [];
  const name = ['title', 'aria-label', 'name', 'id'].map((key) => frame.getAttribute(key)).find(Boolean);
  return [{ ...lineOf(`iframe${name ? ` ${quote(normalizeSpace(name))}` : ''}:`), standsAlone: true, frame }];
}

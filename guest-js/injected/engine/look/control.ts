// How a control reads: `[0-4] textbox "City" = "Oslo" (invalid, focused)`.

import { enteredValue } from '../../dom/exposure.ts';
import { normalizeSpace } from '../../dom/text.ts';
import { cluesTo, stateClassesOf, tooltipIn, withoutGlyphs } from '../clues.ts';
import { hasGrabCursor } from '../controls.ts';
import { nameOf } from '../searches.ts';
import { isExpanded, statesOf } from '../states.ts';
import { type Drawn, isEditor } from '../walk.ts';
import { type Control, escapeIds, hasControl, indented, type Line, lineOf, textOf } from './flow.ts';

const WORDS_FOR_ROLES: Record<string, string> = {
  DisclosureTriangle: 'summary',
  Video: 'video',
  Audio: 'audio',
  Canvas: 'canvas',
};
const TYPES_SHOWN = /^(password|file|date|time|datetime-local|month|week|color)$/;
const KEPT_WHEN_SCRIPTED = /^(row|gridcell|columnheader|separator|Canvas)$/;
/** What they show is their value, not their name. */
const VALUE_ROLES = /^(textbox|searchbox|combobox|spinbutton|slider)$/;
const MAX_OPTIONS = 25;
/** The lines of a card that is one link run together, up to these limits. */
const MAX_JOINED_LINES = 3;
const MAX_JOINED_LENGTH = 200;

export function quote(text: string): string {
  return escapeIds(JSON.stringify(text));
}

function roleWord({ subject, role, control, style }: Drawn): string {
  if (subject instanceof HTMLInputElement && TYPES_SHOWN.test(subject.type)) return subject.type;
  if (control === 'scripted' && !KEPT_WHEN_SCRIPTED.test(role ?? '')) {
    return subject.matches('[draggable=true], [class*=draggable], [class*=sortable-handle]') ||
      hasGrabCursor(style.cursor)
      ? 'draggable'
      : 'clickable';
  }
  return WORDS_FOR_ROLES[role ?? ''] ?? role ?? 'textbox';
}

/** The name that an element has apart from its content. */
export function givenName({ element, subject, isAriaHidden }: Drawn): string {
  const isNamed =
    subject.hasAttribute('aria-label') ||
    subject.hasAttribute('aria-labelledby') ||
    (subject === element && (element.matches('input, img, fieldset') || ('labels' in element && hasLabel(element))));
  if (!isNamed || isUnlabelledFileInput(subject)) return '';
  return normalizeSpace(withoutGlyphs(nameOf(subject, isAriaHidden || subject !== element)));
}

function hasLabel(element: Element): boolean {
  return Boolean((element as HTMLInputElement).labels?.length);
}

/** Its name would be the caption of the browser's button, which tells no two apart. */
function isUnlabelledFileInput(element: Element): boolean {
  return element.matches('input[type=file i]:not([aria-label], [aria-labelledby])') && !hasLabel(element);
}

export function fieldValue(element: Element): string | undefined {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(', ');
  if (element instanceof HTMLInputElement && element.files)
    return [...element.files].map(({ name }) => name).join(', ');
  if (element.matches('progress[value], meter')) return String((element as HTMLMeterElement).value);
  return (
    enteredValue(element) ??
    element.getAttribute('aria-valuetext') ??
    element.getAttribute('aria-valuenow') ??
    undefined
  );
}

function optionsOf(select: HTMLSelectElement, listsAll: boolean): string {
  const options = [...select.options].filter((option) => !option.hidden);
  const listed = listsAll || select.multiple || select.size > 1 ? options : options.slice(0, MAX_OPTIONS);
  const names = listed.map((option) => quote(option.label) + (option.disabled ? ' (unavailable)' : ''));
  if (listed.length < options.length) names.push(`and ${options.length - listed.length} more; look() at it for all`);
  return names.length > 0 ? ` of ${names.join(', ')}` : '';
}

/** Code editors take their keys through a field that they fold away, so `fill` adds to their text. */
function feedsEditor(field: Element): boolean {
  const holder = field.localName === 'textarea' ? field.parentElement : null;
  return holder?.clientHeight === 0 && getComputedStyle(holder).overflowY === 'hidden';
}

function notesOn({ subject, role }: Drawn, focused: Element | null): string[] {
  const notes = statesOf(subject, focused);
  // Most controls are links, which have none of these.
  if (role === 'link' && !subject.getAttributeNames().some((name) => name.startsWith('aria-'))) return notes;
  const aria = (name: string) => subject.getAttribute(`aria-${name}`);
  if (isExpanded(subject) === false) notes.push('collapsed');
  if (aria('expanded') === null && /^(true|menu)$/.test(aria('haspopup') ?? '')) notes.push('has menu');
  if (!/^(false|)$/.test(aria('current') ?? '')) notes.push('current');
  if (/^(a|de)scending$/.test(aria('sort') ?? '')) notes.push(`sorted ${aria('sort')}`);
  if (subject.matches(':required, [aria-required=true]')) notes.push('required');
  if (subject.matches(':is(input, textarea)[readonly], [aria-readonly=true]')) notes.push('readonly');
  if (subject.matches('select[multiple], input[multiple]')) notes.push('multiple');
  if (feedsEditor(subject)) notes.push("types at the editor's cursor");
  if (role === 'slider') {
    const bound = (name: string, usual: number) => Number(subject.getAttribute(name) ?? aria(`value${name}`) ?? usual);
    notes.push(`${bound('min', 0)} to ${bound('max', 100)}`);
  }
  return notes;
}

/** Takes from `content` the text that can go on the control's own line. */
function takeText(content: Line[], keepsLines: boolean): string {
  const isPlain = (line: Line) => !hasControl(line) && !line.frame;
  const mayJoin = !keepsLines && content.length <= MAX_JOINED_LINES && !content.some((line) => line.standsAlone);
  if (content.every(isPlain) && (content.length <= 1 || mayJoin)) {
    const text = content.map(textOf).join(' ');
    if (content.length === 1 || text.length <= MAX_JOINED_LENGTH) {
      content.length = 0;
      return text;
    }
  }
  const [first] = content;
  return first && !keepsLines && isPlain(first) && !first.standsAlone ? textOf(content.shift() as Line) : '';
}

export interface Setting {
  id: string;
  name: string;
  focused: Element | null;
  /** The look is at this very control. */
  isRoot: boolean;
}

/** The control, followed by what it holds if that has lines or controls of its own. */
export function controlLines(node: Drawn, content: Line[], { id, name, focused, isRoot }: Setting): Line[] {
  const { element, subject, role } = node;
  const holdsValue = VALUE_ROLES.test(role ?? '');
  const isBlock = content.length > 1;
  let shown = takeText(content, isEditor(element));
  let value = fieldValue(subject);
  if (holdsValue && !value) [value, shown] = [shown, ''];
  else if (!holdsValue && shown.includes(name)) name = shown;

  const placeholder = normalizeSpace(
    subject.getAttribute('placeholder') ?? subject.getAttribute('data-placeholder') ?? '',
  );
  const isTold = /[\p{L}\p{N}]/u.test(name) || (content.length > 0 && !holdsValue);
  if (!isTold) [name, shown] = [tooltipIn(element) || name || placeholder, name || shown];

  let text = `[${id}] ${roleWord(node)}`;
  if (name) text += ` ${quote(name)}`;
  const notes = notesOn(node, focused);
  const isStated = notes.some((note) => note !== 'focused');
  const clues = name || isTold ? (isStated ? '' : stateClassesOf(element)) : cluesTo(subject) || cluesTo(element);
  if (clues) text += ` <${escapeIds(clues)}>`;
  if (!name.includes(shown)) text += ` showing ${quote(shown)}`;
  if (value) text += ` = ${quote(value)}`;
  else if (!name.includes(placeholder)) text += ` placeholder ${quote(placeholder)}`;
  if (notes.length > 0) text += ` (${notes.join(', ')})`;
  if (subject instanceof HTMLSelectElement) text += optionsOf(subject, isRoot);

  const isButton = role === 'button' || node.control === 'scripted';
  return headed({ text, kind: role === 'link' ? 'link' : isButton ? 'button' : 'field' }, content, isBlock);
}

/** One line of content follows its head, and more go below it. */
export function headed(head: Control | string, content: Line[], isBlock = content.length > 1): Line[] {
  const [first] = content;
  if (!first) return [lineOf(head)];
  if (isBlock || first.frame || hasSeveralControlsOnly(first)) {
    return [{ ...lineOf(head, ':'), standsAlone: true }, ...indented(content)];
  }
  return [{ ...first, marker: '', pieces: [head, ': ', ...first.pieces] }];
}

function hasSeveralControlsOnly({ pieces, isWhole }: Line): boolean {
  const filled = pieces.filter((piece) => typeof piece !== 'string' || /\S/.test(piece));
  return !isWhole && filled.length > 1 && filled.every((piece) => typeof piece !== 'string');
}

// Readies a field for the keys or text that the host sends next.

import { fail, notReady } from '../agent/stop.ts';
import { isPassword } from '../dom/passwords.ts';
import { preview } from '../dom/preview.ts';
import { unmarkSecretField } from '../dom/secret-fields.ts';
import { controlOf, isContentEditable, receivesKeys, requireEditable, requireVisible } from '../dom/state.ts';
import { focusedElement } from '../dom/tree.ts';

const TYPED = ['text', 'email', 'number', 'password', 'search', 'tel', 'url'];
/** Their pickers take no text, so the value is set. Each has an example of its format. */
const PICKED: Record<string, string> = {
  color: '#ff8800',
  date: '2030-02-28',
  'datetime-local': '2030-02-28T13:45',
  month: '2030-02',
  range: '7',
  time: '13:45',
  week: '2030-W09',
};
const OTHER_WAYS: Record<string, string> = { checkbox: 'check()', radio: 'check()', file: 'setInputFiles()' };

export interface Entry {
  /** What the host is to insert; with none, the field already has its value. */
  text?: string;
  isPassword: boolean;
  notice?: string;
}

function isTextField(element: Element): element is HTMLInputElement | HTMLTextAreaElement {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
}

export function announceChange(element: Element): void {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

function focus(element: Element): void {
  let focusable = element;
  // Inside an editor, only its outermost element takes focus.
  while (focusable.parentElement?.isContentEditable && isContentEditable(focusable) && !isTextField(focusable)) {
    focusable = focusable.parentElement;
  }
  (focusable as HTMLElement).focus?.();
}

/** Text sent now would land in whatever has focus, so that must be the field. */
function requireKeys(element: Element): void {
  if (receivesKeys(element)) return;
  const holder = focusedElement();
  notReady(holder && holder !== document.body ? `cannot take focus from ${preview(holder)}` : 'cannot take focus');
}

export function selectText(element: Element): void {
  const control = controlOf(element);
  focus(control);
  if (isTextField(control)) control.select();
  else getSelection()?.selectAllChildren(control);
}

/** The browser drops a malformed value and clamps one that is out of range, and says nothing of either. */
function pick(input: HTMLInputElement, value: string): Entry {
  input.focus();
  input.value = value;
  const isKept = input.type === 'range' ? Number(input.value) === Number(value) : input.value !== '' || value === '';
  const notice = `${preview(input)} now holds "${input.value}": it takes a value like "${PICKED[input.type]}", within its range`;
  announceChange(input);
  return { isPassword: false, notice: isKept ? undefined : notice };
}

export function fill(element: Element, value: string, force: boolean): Entry {
  const control = controlOf(element);
  if (!force) {
    requireVisible(element);
    requireEditable(control);
  }
  let text = value;
  if (control instanceof HTMLInputElement) {
    if (control.type in PICKED) return pick(control, value.trim());
    if (!TYPED.includes(control.type)) {
      fail(`an input of type "${control.type}" cannot be filled; use ${OTHER_WAYS[control.type] ?? 'click()'}`);
    }
    if (control.type === 'number') text = value.trim();
    if (control.type === 'number' && Number.isNaN(Number(text))) fail(`${preview(control)} takes only a number`);
  } else if (control instanceof HTMLSelectElement) {
    fail('a <select> cannot be filled; use selectOption()');
  } else if (!isTextField(control) && !isContentEditable(control)) {
    fail(`${preview(control)} is not an <input>, <textarea> or [contenteditable] element`);
  }
  selectText(control);
  if (force && !receivesKeys(control)) fail(`${preview(control)} cannot take focus, so it cannot be filled`);
  requireKeys(control);
  unmarkSecretField(control);
  const isCut =
    isTextField(control) && control.type !== 'number' && control.maxLength >= 0 && control.maxLength < text.length;
  const notice = isCut
    ? `${preview(control)} kept only the first ${control.maxLength} characters, its maxlength`
    : undefined;
  return { text, isPassword: isPassword(control), notice };
}

export function focusFor(element: Element, purpose: 'focus' | 'press' | 'type'): Entry {
  const wasFocused = receivesKeys(element);
  focus(element);
  if (purpose !== 'focus' && !wasFocused && element instanceof HTMLInputElement && element.selectionStart !== null) {
    element.setSelectionRange(0, 0);
  }
  if (purpose !== 'focus' && isTextField(element) && !receivesKeys(element)) {
    requireVisible(element);
    if (element.matches(':disabled')) notReady('is disabled');
    requireKeys(element);
  }
  return { isPassword: isPassword(focusedElement()) };
}

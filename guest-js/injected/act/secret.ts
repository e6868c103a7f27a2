// Enters a typed secret into this document's focused field. Unlike real keys, it cannot land in another frame.

import { fail } from '../agent/stop.ts';
import { markSecretField } from '../dom/secret-fields.ts';
import { isContentEditable } from '../dom/state.ts';
import { focusedElement } from '../dom/tree.ts';

export interface SecretEntry {
  text: string;
  /** Too short to be redacted, so only the field's mask hides it. */
  isShort: boolean;
  asKey: boolean;
}

function focusedField(): HTMLElement | undefined {
  const element = focusedElement();
  if (!(element instanceof HTMLElement)) return undefined;
  return element.matches('input, textarea') || isContentEditable(element) ? element : undefined;
}

export const hasFieldInFocus = (): boolean => document.hasFocus() && focusedField() !== undefined;

/** False if the page has cancelled it. */
function sendKey(field: HTMLElement, type: string, key: string): boolean {
  const keyCode = (type === 'keypress' ? key : key.toUpperCase().replace(/[^A-Z\d ]/, '\0')).charCodeAt(0);
  const charCode = type === 'keypress' ? keyCode : 0;
  const event = new KeyboardEvent(type, { key, keyCode, charCode, bubbles: true, cancelable: true, composed: true });
  return field.dispatchEvent(event);
}

export function enterSecret({ text, isShort, asKey }: SecretEntry): void {
  const field = focusedField() ?? fail('no text field has focus, so the secret was not typed');
  if (isShort && !(field instanceof HTMLInputElement)) {
    fail('a secret of under 8 characters can be typed only into an <input>, where it can be masked');
  }
  // What `maxlength` leaves of a value would not be recognized either.
  markSecretField(field, isShort || (field instanceof HTMLInputElement && field.maxLength >= 0));
  if (!asKey || (sendKey(field, 'keydown', text) && sendKey(field, 'keypress', text))) {
    if (!document.execCommand('insertText', false, text)) fail('the field that has focus takes no text');
  }
  if (asKey) sendKey(focusedField() ?? field, 'keyup', text);
}

// The states that `snapshot()` and `look()` put on a control's line.

import { getAriaChecked, getAriaDisabled } from 'ivya/utils';

function isTrue(element: Element, name: string): boolean {
  return element.getAttribute(name)?.toLowerCase() === 'true';
}

/** Undefined for what does not fold. */
export function isExpanded(element: Element): boolean | undefined {
  if (element.localName === 'summary') return element.parentElement?.hasAttribute('open');
  return element.hasAttribute('aria-expanded') ? isTrue(element, 'aria-expanded') : undefined;
}

/** A required field that nobody has touched yet is not at fault. */
function isInvalid(element: Element): boolean {
  if (!/^(false|)$/i.test(element.getAttribute('aria-invalid') ?? '')) return true;
  if (!element.matches(':is(input, textarea, select):invalid')) return false;
  return element.matches(':user-invalid') || !(element as HTMLInputElement).validity.valueMissing;
}

/** `host/ai/outline.rs` relies on this order. */
export function statesOf(element: Element, focused: Element | null): string[] {
  const states: string[] = [];
  const isPlain = !element.hasAttributes() && !element.matches('option, summary, :disabled');
  if (!isPlain) {
    const checked = getAriaChecked(element);
    if (element instanceof HTMLOptionElement ? element.selected : isTrue(element, 'aria-selected'))
      states.push('selected');
    if (checked === true) states.push('checked');
    if (checked === 'mixed' || element.getAttribute('aria-pressed') === 'mixed') states.push('mixed');
    if (isExpanded(element)) states.push('expanded');
    if (isTrue(element, 'aria-pressed')) states.push('pressed');
    if (element.matches(':disabled') || isTrue(element, 'aria-disabled') || inheritsDisabled(element))
      states.push('disabled');
    if (isInvalid(element)) states.push('invalid');
  }
  if (element === focused && element !== document.body && !element.matches('iframe, frame')) states.push('focused');
  return states;
}

/** ivya asks for the role of every ancestor, so it is asked only where the answer may be yes. */
function inheritsDisabled(element: Element): boolean {
  return element.closest('[aria-disabled=true i]') !== null && getAriaDisabled(element);
}

// Keeps what was typed into a password field out of snapshots and messages.

import { holdsSecret } from './secret-fields.ts';

/** The same for every password, so that it gives away no length. */
export const MASK = '••••••••';

/** Some pages draw the dots by a style, to keep password managers away. */
export function isDotted(element: Element): boolean {
  return /disc|circle|square/.test(getComputedStyle(element).getPropertyValue('-webkit-text-security'));
}

/** A "show password" button turns the type to `text`, but leaves the autocomplete hint. */
export function isPassword(element: Element | null): boolean {
  if (!(element instanceof HTMLInputElement)) return false;
  if (isDotted(element) || holdsSecret(element)) return true;
  return element.type === 'password' || /\b(current|new)-password\b/i.test(element.getAttribute('autocomplete') ?? '');
}

/**
 * Runs `work` while password fields read as a mask in our world. Masking at the source also covers the name of
 * a row or label, which takes in the values of the fields inside it.
 */
export function withPasswordsMasked<T>(work: () => T): T {
  const real = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value') as PropertyDescriptor;
  Object.defineProperty(HTMLInputElement.prototype, 'value', {
    ...real,
    get(this: HTMLInputElement) {
      const value: string = real.get?.call(this);
      return value && isPassword(this) ? MASK : value;
    },
  });
  try {
    return work();
  } finally {
    Object.defineProperty(HTMLInputElement.prototype, 'value', real);
  }
}

// Marks the fields that hold a typed secret, so that snapshots and screenshots mask them.

const CONCEALING_STYLE = '-webkit-text-security';

/** A property that our world gives an element is seen by all our bundles, and not by the page. */
type Field = Element & { typedSecret?: 'short' | 'long' };

export function markSecretField(field: HTMLElement, isShort: boolean): void {
  (field as Field).typedSecret = isShort || holdsShortSecret(field) ? 'short' : 'long';
  field.style.setProperty(CONCEALING_STYLE, 'disc', 'important');
}

/** For a field whose text is about to be replaced. */
export function unmarkSecretField(field: Field): void {
  if (!holdsSecret(field)) return;
  field.typedSecret = undefined;
  (field as HTMLElement).style.removeProperty(CONCEALING_STYLE);
}

export const holdsSecret = (field: Field): boolean => field.typedSecret !== undefined;

export const holdsShortSecret = (field: Field): boolean => field.typedSecret === 'short';

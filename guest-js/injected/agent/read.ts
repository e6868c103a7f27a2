// The properties that a snippet can read from an element.

import { viewportRatio } from '../dom/geometry.ts';
import { MASK } from '../dom/passwords.ts';
import { preview } from '../dom/preview.ts';
import { holdsShortSecret } from '../dom/secret-fields.ts';
import { controlOf, isInState } from '../dom/state.ts';
import { fullText, renderedText } from '../dom/text.ts';
import { engine } from './memory.ts';
import type { Property } from './protocol.ts';
import { fail } from './stop.ts';

function inputValue(element: Element): string {
  const control = controlOf(element);
  if (holdsShortSecret(control)) return (control as HTMLInputElement).value && MASK;
  if (control.matches('input, textarea, select')) return (control as HTMLInputElement).value;
  fail(`${preview(element)} is not an <input>, <textarea> or <select> element; use innerText()`);
}

function selectedValues(element: Element): string[] {
  const select = controlOf(element);
  if (!(select instanceof HTMLSelectElement)) fail(`${preview(element)} is not a <select> element`);
  return [...select.selectedOptions].map((option) => option.value);
}

export function read(element: Element, property: Property): unknown {
  switch (property) {
    case 'TextContent':
      return element.textContent;
    case 'InnerText':
      return renderedText(element);
    case 'InnerHtml':
      return element.innerHTML;
    case 'InputValue':
      return inputValue(element);
    case 'FullText':
      return fullText(element);
    case 'SelectedValues':
      return selectedValues(element);
    case 'ViewportRatio':
      return viewportRatio(element);
    case 'Role':
    case 'AccessibleName':
    case 'AccessibleDescription':
    case 'AccessibleErrorMessage':
      return engine().accessible[property](element);
    case 'UniqueSelector':
      return engine().identify(element);
  }
  // Not `getAttribute`, which the engine overrides for table headers.
  if ('Attribute' in property) return element.getAttributeNode(property.Attribute)?.value ?? null;
  if ('Css' in property) return getComputedStyle(element).getPropertyValue(property.Css);
  if (property.State === 'Stable') fail('being stable can be waited for, but not read');
  return isInState(element, property.State);
}

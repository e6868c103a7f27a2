// Which parts of the DOM a reader is shown. Snapshots and Markdown walk it by these rules.

import { isDotted, MASK } from './passwords.ts';
import { renderedChildren } from './tree.ts';

const NEVER_SHOWN = new Set(['script', 'style', 'noscript', 'template', 'head']);
/** Their children are fallback content, or their initial value. */
const CHILDLESS = new Set(['iframe', 'frame', 'textarea', 'video', 'audio', 'progress', 'meter']);

/** Undefined when the element and everything in it is hidden. */
export function styleIfRendered(element: Element): CSSStyleDeclaration | undefined {
  if (NEVER_SHOWN.has(element.localName)) return undefined;
  const style = getComputedStyle(element);
  return style.display === 'none' ? undefined : style;
}

export function isAriaHidden(element: Element): boolean {
  return element.getAttribute('aria-hidden')?.toLowerCase() === 'true';
}

export function shownChildren(element: Element, style: CSSStyleDeclaration): Node[] {
  if (CHILDLESS.has(element.localName) || style.contentVisibility === 'hidden') return [];
  const children = renderedChildren(element);
  if (!(element instanceof HTMLDetailsElement) || element.open) return children;
  return children.filter((child) => child instanceof Element && child.localName === 'summary').slice(0, 1);
}

/** Undefined for an element that holds no text which a user enters. */
export function enteredValue(element: Element): string | undefined {
  if (element instanceof HTMLTextAreaElement) return element.value && isDotted(element) ? MASK : element.value;
  const isButton = (input: HTMLInputElement) => /^(checkbox|radio|file|submit|reset|button|image)$/.test(input.type);
  return element instanceof HTMLInputElement && !isButton(element) ? element.value : undefined;
}

const CSS_STRING = /"((?:\\.|[^"\\])*)"/g;
/** Strings only, which may be the alternative text after a slash. */
const TEXT_CONTENT = /^(?:(?:"(?:\\.|[^"\\])*"|[^"/])*\/ )?((?:"(?:\\.|[^"\\])*" ?)+)$/;

function unescaped(css: string): string {
  return css.replace(/\\(?:([\da-f]{1,2}) |(.))/g, (_, code, itself) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : itself,
  );
}

/** What a `::before` or `::after` with this style says. */
export function generatedText(style: CSSStyleDeclaration): string {
  const strings = TEXT_CONTENT.exec(style.content)?.[1];
  if (!strings || style.display === 'none' || style.visibility === 'hidden') return '';
  const text = [...strings.matchAll(CSS_STRING)].map(([, inner = '']) => unescaped(inner)).join('');
  return style.display === 'inline' ? text : ` ${text} `;
}

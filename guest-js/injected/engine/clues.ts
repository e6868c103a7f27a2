// What the markup tells of a control that has no name.

import { normalizeSpace, shorten } from '../dom/text.ts';

const MAX_CLUE_LENGTH = 40;
const MAX_CLASSES = 3;
const MAX_CLASSES_READ = 30;
const MAX_PARTS_READ = 8;
const TOOLTIPS = [
  'title',
  'aria-label',
  'alt',
  'data-tooltip',
  'data-title',
  'data-original-title',
  'data-bs-original-title',
];
const ICON_CLASS = /^(fa|bi|mdi|ti|ri|la|pi|ph|codicon|octicon|lucide|feather|glyphicon)-|icon[-_]|[-_]icon$/i;
const STATE_CLASS = /(^|[-_ ])(active|selected|checked|current|disabled|done|completed)( |$)/;
/** Classes for layout and looks, and names that a tool made up. */
const SAYS_NOTHING =
  /[:[/]|^(css|sc|jsx|ng|svelte)-|^ui-(widget|corner|state-default)|-only$|^-?([mp][trblxyse]?|[whdz]|min|max|gap|text|bg|border|rounded|shadow|flex|grid|items|justify|align|font|inline|cursor|opacity|transition|size|float|pull)(-|$)|^(block|relative|absolute|fixed|btn|icon|fa[srlb]?|fa-(solid|regular|fw|lg)|bi|form-control)$|\d[a-z]+\d|\d{4}|^_/i;

function fileName(url: string | null | undefined): string {
  if (!url || /^(data|blob|javascript):/.test(url)) return '';
  return url.replace(/\?.*/s, '').split(/[/#]/).findLast(Boolean) ?? '';
}

function tooltipOf(element: Element): string {
  const drawn = element instanceof SVGElement ? element.querySelector(':scope > title')?.textContent : '';
  return normalizeSpace(TOOLTIPS.map((name) => element.getAttribute(name)).find(Boolean) ?? drawn ?? '');
}

function pictureOf(element: Element): string {
  if (element.matches('img, input[type=image i]') && element.hasAttribute('src'))
    return fileName(element.getAttribute('src'));
  if (element instanceof SVGUseElement) return fileName(element.href.baseVal);
  const { content, backgroundImage, maskImage } = getComputedStyle(element);
  const url = /url\("(.*?)"\)/.exec(content + backgroundImage + maskImage)?.[1];
  return element.getAttribute('data-icon') ?? fileName(url);
}

function classesOf(element: Element): string[] {
  return [...element.classList].slice(0, MAX_CLASSES_READ).filter((name) => !SAYS_NOTHING.test(name));
}

/** Of `ui-icon ui-icon-trash`, the second says it all. */
function asSelector(classes: string[]): string {
  const telling = classes.filter((name) => !classes.some((other) => other.startsWith(`${name}-`)));
  return telling
    .slice(0, MAX_CLASSES)
    .map((name) => `.${shorten(name, MAX_CLUE_LENGTH)}`)
    .join('');
}

function identityOf(element: Element): string {
  if (element.id && !SAYS_NOTHING.test(element.id)) return `#${element.id}`;
  const named = ['data-testid', 'name', 'data-action'].find((name) => element.getAttribute(name));
  return named ? `${named}=${element.getAttribute(named)}` : '';
}

/** The last resort, for a swatch or a shape. */
function looksOf(element: Element): string {
  if (element instanceof SVGGeometryElement) return `${element.localName} ${element.getAttribute('fill') ?? ''}`;
  return (element as HTMLElement).style?.backgroundColor ?? '';
}

function partsOf(control: Element): Element[] {
  const inner = Iterator.from((control.shadowRoot ?? control).querySelectorAll('*'));
  return [control, ...inner.take(MAX_PARTS_READ)];
}

/** A tooltip of the control or of a part of it, which is as good as a name. */
export function tooltipIn(control: Element): string {
  return partsOf(control).map(tooltipOf).find(Boolean) ?? '';
}

/** Where a link leads, or what a box stands for. */
function purposeOf(control: Element): string {
  if (control.localName === 'a') return fileName(control.getAttribute('href'));
  const isChoice = control.matches('input:is([type=radio i], [type=checkbox i])[value]');
  return isChoice ? `value=${control.getAttribute('value')}` : '';
}

/** Such as `#save`, `.fa-trash` or `star.png`. */
export function cluesTo(control: Element): string {
  const identity = identityOf(control);
  const isField = control.matches('input:not([type=image i]), select, textarea');
  const parts = isField ? [control] : partsOf(control);
  const classes = parts.map(classesOf);
  const icons = classes.toReversed().flatMap((names) => names.filter((name) => ICON_CLASS.test(name)));
  const others = identity ? [] : (classes.find((names) => names.length > 0) ?? []);
  const selector = asSelector([...new Set([...icons, ...others])]);
  const picture = (!isField && icons.length === 0 && parts.values().map(pictureOf).find(Boolean)) || '';
  const isNew = (clue: string) => !`${identity}${selector}`.includes(clue.replace(/\.\w+$/, ''));
  const rest = [picture, purposeOf(control), isField ? '' : looksOf(control)].filter(isNew);
  const short = (clue: string) => shorten(clue, MAX_CLUE_LENGTH);
  return normalizeSpace([short(identity), selector, ...rest.map(short)].join(' '));
}

/** Many a page shows which tab or choice is on by a class alone, often on the list item that the control begins. */
export function stateClassesOf(control: Element): string {
  const item = control.previousElementSibling ? null : control.parentElement;
  const marked = [control, ...(item?.localName === 'li' ? [item] : [])].find((element) =>
    STATE_CLASS.test(element.getAttribute('class') ?? ''),
  );
  return marked ? asSelector(classesOf(marked).filter((name) => STATE_CLASS.test(name))) : '';
}

/** Icon fonts draw with characters that mean nothing in any other font. */
export function withoutGlyphs(text: string): string {
  return text.replace(/\p{Co}/gu, '');
}

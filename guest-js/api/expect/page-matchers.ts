// The matchers that look at a locator or a page. Each checks its arguments once, and gives a probe to be repeated.

import type { ElementState, Property } from 'wasmwright:snippet/element';
import type { MethodCall } from '../browser/core/call.ts';
import * as is from '../browser/core/checks.ts';
import { maybe, onFrame, take, takeJson } from '../browser/core/host.ts';
import { withBaseUrl } from '../browser/core/owners.ts';
import { urlPattern } from '../browser/core/url-match.ts';
import { countOf, onElement } from '../browser/elements/run.ts';
import { functionScript, takeValue } from '../browser/elements/script.ts';
import type { Target } from '../browser/elements/target.ts';
import { pageById } from '../browser/tabs/page.ts';
import { matchesTemplate, type SnapshotNode } from './aria-match.ts';
import { parseTemplate } from './aria-template.ts';
import { equals } from './equality.ts';
import { hidingPassword, hidingPasswordsInTemplate } from './passwords.ts';
import { containsInOrder, type Expected, matchesText, normalizeSpace, type TextRules } from './text.ts';
import { comparing, type Probe, show, type Verdict } from './verdict.ts';

export type PageMatcher = (call: MethodCall, target: Target, ...args: unknown[]) => Probe;

const TEXT = { ignoreCase: is.boolean, ...is.WAITING };
const texts = is.oneOrMany(is.textOrPattern);
const NO_ELEMENT = 'no element matches';
const VALUE_PROPERTIES = ['value', 'defaultValue', 'innerHTML', 'outerHTML'];

function missing(expected: unknown): Verdict {
  return { ...comparing(undefined, expected, undefined), received: () => NO_ELEMENT };
}

/** Judges one property of the one matching element. */
function judge<T>(
  call: MethodCall,
  target: Target,
  property: Property,
  wanted: unknown,
  test: (value: T) => boolean,
  expected = () => show(wanted),
): Probe {
  return async () => {
    const json = maybe('json', await onElement(call, target, { tag: 'read-now', val: property }));
    if (json === undefined) return { ...missing(wanted), expected };
    const value: T = JSON.parse(json);
    return { ...comparing(test(value), wanted, value), expected };
  };
}

/** Judges one property of every match. */
function judgeAll(
  call: MethodCall,
  target: Target,
  property: Property,
  expected: unknown,
  test: (values: string[]) => boolean,
): Probe {
  return async () => {
    const found = takeJson<(string | null)[]>(await onElement(call, target, { tag: 'read-all', val: property }));
    const values = found.map((value) => value ?? '');
    return comparing(test(values), expected, values);
  };
}

function pairwise<E>(values: string[], expected: E[], matches: (value: string, wanted: E) => boolean): boolean {
  return values.length === expected.length && containsInOrder(values, expected, matches);
}

/** What is true of an element that is not there. Other states need an element, with or without `.not`. */
const STATES_WHEN_MISSING: Partial<Record<ElementState, boolean>> = { attached: false, visible: false, hidden: true };

/** Playwright's words for a state that is off. */
const OPPOSITES: Partial<Record<ElementState, string>> = {
  attached: 'detached',
  visible: 'hidden',
  hidden: 'visible',
  enabled: 'disabled',
  disabled: 'enabled',
  editable: 'readOnly',
  checked: 'unchecked',
  focused: 'inactive',
  empty: 'notEmpty',
};

function stateName(state: ElementState, isOn: boolean): string {
  return isOn ? state : (OPPOSITES[state] ?? `not ${state}`);
}

function stateProbe(call: MethodCall, target: Target, state: ElementState, wanted = true): Probe {
  const words = (value: boolean) => (value ? state : `not ${state}`);
  const expected = () => words(wanted);
  return async () => {
    const json = maybe('json', await onElement(call, target, { tag: 'read-now', val: { tag: 'state', val: state } }));
    const value = json === undefined ? STATES_WHEN_MISSING[state] : json === 'true';
    const received = () => (json === undefined ? NO_ELEMENT : words(json === 'true'));
    const actual = json === undefined ? undefined : stateName(state, json === 'true');
    const values = { expected: stateName(state, wanted), actual };
    return { pass: value === undefined ? undefined : value === wanted, expected, received, values };
  };
}

function state(name: ElementState): PageMatcher {
  return (call, target, options) => {
    call.options(options, is.WAITING);
    return stateProbe(call, target, name);
  };
}

/** A state with an option of the same name that turns it round, as in `toBeVisible({ visible: false })`. */
function reversibleState(name: ElementState): PageMatcher {
  return (call, target, options) => {
    const given: Record<string, unknown> = call.options(options, { [name]: is.boolean, ...is.WAITING });
    return stateProbe(call, target, name, given[name] !== false);
  };
}

function textProbe(call: MethodCall, target: Target, property: Property, given: unknown, rules: TextRules): Probe {
  const expected = call.argument('expected', given, is.textOrPattern);
  const test = (text: string | null) => text !== null && matchesText(text, expected, rules);
  return judge(call, target, property, expected, test);
}

function textOf(property: Property, rules: TextRules = {}): PageMatcher {
  return (call, target, expected, options) =>
    textProbe(call, target, property, expected, { ...rules, ...call.options(options, TEXT) });
}

function elementText(substring: boolean): PageMatcher {
  return (call, target, given, options) => {
    const expected = call.argument('expected', given, texts);
    const { ignoreCase, useInnerText } = call.options(options, { ...TEXT, useInnerText: is.boolean });
    const property: Property = { tag: useInnerText ? 'inner-text' : 'full-text' };
    const rules = { ignoreCase, substring, normalize: true };
    // A field has no text, but it is a common slip to expect its value there.
    if (!Array.isArray(expected))
      return hidingPassword(call, target, textProbe(call, target, property, expected, rules));
    const compare = substring ? containsInOrder : pairwise;
    const matches = (text: string, wanted: Expected) => matchesText(text, wanted, rules);
    const probe = judgeAll(call, target, property, expected, (values) => compare(values, expected, matches));
    return hidingPassword(call, target, probe);
  };
}

function classes<E>(check: is.Check<E>, matches: (className: string, wanted: E) => boolean): PageMatcher {
  return (call, target, given, options) => {
    const expected = call.argument('expected', given, is.oneOrMany(check));
    call.options(options, is.WAITING);
    const property: Property = { tag: 'attribute', val: 'class' };
    if (Array.isArray(expected))
      return judgeAll(call, target, property, expected, (all) => pairwise(all, expected, matches));
    return judge<string | null>(call, target, property, expected, (name) => matches(name ?? '', expected));
  };
}

function hasClasses(className: string, wanted: string): boolean {
  const present = normalizeSpace(className).split(' ');
  return normalizeSpace(wanted)
    .split(' ')
    .every((name) => name === '' || present.includes(name));
}

/** For what `read-now` cannot read: judges the result of a function that gets the element. */
function judgeScript(
  call: MethodCall,
  target: Target,
  read: string,
  argument: unknown,
  expected: unknown,
  test: (value: unknown) => boolean,
): Probe {
  const val = functionScript(
    call,
    `(elements, argument) => elements.map((element) => (${read})(element, argument))`,
    argument,
  );
  return async () => {
    const values = takeValue(await onElement(call, target, { tag: 'evaluate-all', val })) as unknown[];
    if (values.length > 1 && target.strictness === 'strict') {
      throw call.error(`strict mode violation: ${target.description} matches ${values.length} elements`);
    }
    if (values.length === 0) return missing(expected);
    return comparing(test(values[0]), expected, values[0]);
  };
}

const toMatchAriaSnapshot: PageMatcher = (call, target, given, options) => {
  const expected = call.argument('expected', given, is.string);
  call.options(options, is.WAITING);
  const template = parseTemplate(call, expected);
  const look = (asJson: boolean) =>
    onElement(call, target, { tag: 'aria-snapshot', val: { withRefs: false, boxes: false, asJson } }, call.readTimeout);
  const isMissing = async () => target.steps.length > 0 && (await countOf(call, target)) === 0;
  const verdictOf = (pass: boolean | undefined, received: string): Verdict => ({
    pass,
    expected: () => `\n${expected.replace(/^\s*\n/, '').trimEnd()}`,
    received: () => received,
  });
  return hidingPasswordsInTemplate(call, target, async () => {
    if (await isMissing()) return verdictOf(undefined, NO_ELEMENT);
    const pass = matchesTemplate(takeJson<SnapshotNode[]>(await look(true)), template);
    const reported = async () =>
      verdictOf(pass, (await isMissing()) ? NO_ELEMENT : `\n${take('text', await look(false))}`);
    return { ...verdictOf(pass, ''), reported };
  });
};

export const LOCATOR_MATCHERS: Record<string, PageMatcher> = {
  toBeAttached: reversibleState('attached'),
  toBeVisible: reversibleState('visible'),
  toBeEnabled: reversibleState('enabled'),
  toBeEditable: reversibleState('editable'),
  toBeHidden: state('hidden'),
  toBeDisabled: state('disabled'),
  toBeFocused: state('focused'),
  toBeEmpty: state('empty'),
  toBeChecked(call, target, options) {
    const { checked, indeterminate } = call.options(options, {
      checked: is.boolean,
      indeterminate: is.boolean,
      ...is.WAITING,
    });
    return indeterminate ? stateProbe(call, target, 'indeterminate') : stateProbe(call, target, 'checked', checked);
  },
  toBeInViewport(call, target, options) {
    const { ratio = 0 } = call.options(options, { ratio: is.between(0, 1), ...is.WAITING });
    const expected = () => `a share of ${ratio > 0 ? `at least ${ratio}` : 'more than 0'} in the viewport`;
    const test = (share: number) => share > 0 && share > ratio - 1e-9;
    const probe = judge(call, target, { tag: 'viewport-ratio' }, ratio, test, expected);
    return () => probe().then((verdict) => ({ ...verdict, pass: verdict.pass ?? false }));
  },
  toHaveText: elementText(false),
  toContainText: elementText(true),
  toHaveValue: (call, target, ...args) =>
    hidingPassword(call, target, textOf({ tag: 'input-value' })(call, target, ...args)),
  toHaveId: textOf({ tag: 'attribute', val: 'id' }),
  toHaveRole: textOf({ tag: 'role' }),
  toHaveAccessibleName: textOf({ tag: 'accessible-name' }, { normalize: true }),
  toHaveAccessibleDescription: textOf({ tag: 'accessible-description' }, { normalize: true }),
  toHaveAccessibleErrorMessage: textOf({ tag: 'accessible-error-message' }, { normalize: true }),
  toHaveClass: classes(is.textOrPattern, (className, wanted) => matchesText(className, wanted, {})),
  toContainClass: classes(is.string, hasClasses),
  toHaveValues(call, target, given, options) {
    const expected = call.argument('expected', given, is.listOf(is.textOrPattern));
    call.options(options, is.WAITING);
    const test = (values: string[]) => pairwise(values, expected, (value, wanted) => matchesText(value, wanted, {}));
    return judge(call, target, { tag: 'selected-values' }, expected, test);
  },
  toHaveAttribute(call, target, name, valueOrOptions, options) {
    const property = { tag: 'attribute', val: call.argument('name', name, is.string) } as const;
    const hasValue = valueOrOptions instanceof RegExp || (valueOrOptions !== undefined && !is.isObject(valueOrOptions));
    // React copies a field's value into the attribute.
    const guard = (probe: Probe) => (/^value$/i.test(property.val) ? hidingPassword(call, target, probe) : probe);
    if (hasValue) return guard(textProbe(call, target, property, valueOrOptions, call.options(options, TEXT)));
    call.options(valueOrOptions ?? options, is.WAITING);
    return guard(
      judge(
        call,
        target,
        property,
        name,
        (value) => value !== null,
        () => `the attribute ${show(name)}`,
      ),
    );
  },
  toHaveCSS(call, target, givenName, given, options) {
    const name = call.argument('name', givenName, is.string);
    const expected = call.argument('expected', given, is.textOrPattern);
    const { pseudo } = call.options(options, { pseudo: is.oneOf('before', 'after'), ...is.WAITING });
    if (!pseudo) return textProbe(call, target, { tag: 'css', val: name }, expected, {});
    const read = '(element, [name, pseudo]) => getComputedStyle(element, pseudo).getPropertyValue(name)';
    return judgeScript(call, target, read, [name, `::${pseudo}`], expected, (value) =>
      matchesText(String(value), expected, {}),
    );
  },
  toHaveJSProperty(call, target, name, expected, options) {
    const path = call.argument('name', name, is.string).split('.');
    call.options(options, is.WAITING);
    const read = '(element, path) => path.reduce((value, key) => value?.[key], element)';
    const probe = judgeScript(call, target, read, path, expected, (value) => equals(value, expected));
    return VALUE_PROPERTIES.includes(path.at(-1) ?? '') ? hidingPassword(call, target, probe, 'within') : probe;
  },
  toHaveCount(call, target, given, options) {
    const expected = call.argument('count', given, is.wholeNumber(0));
    call.options(options, is.WAITING);
    return async () => {
      const count = await countOf(call, target);
      return comparing(count === expected, expected, count);
    };
  },
  toMatchAriaSnapshot,
};

export const PAGE_MATCHERS: Record<string, PageMatcher> = {
  toHaveTitle(call, target, given, options) {
    const expected = call.argument('expected', given, is.textOrPattern);
    const rules = { ...call.options(options, TEXT), normalize: true };
    return async () => {
      const title = take('text', await onFrame(call, target.frame, { tag: 'title' }, call.readTimeout));
      return comparing(matchesText(title, expected, rules), expected, title);
    };
  },
  toHaveURL(call, target, given, options) {
    const wanted = call.argument('expected', given, { ...urlPattern, expected: 'a URL, a RegExp or a function' });
    const expected = typeof wanted === 'string' ? withBaseUrl(target.page, wanted) : wanted;
    const rules = call.options(options, TEXT);
    const test = (url: string) => {
      if (typeof expected === 'function') return Boolean(expected(new URL(rules.ignoreCase ? url.toLowerCase() : url)));
      const isAbsolute = typeof expected === 'string' && URL.canParse(expected);
      return matchesText(url, isAbsolute ? new URL(expected).href : expected, rules);
    };
    return async () => {
      const url = pageById(target.page).url();
      return comparing(test(url), expected, url);
    };
  },
  toMatchAriaSnapshot,
};

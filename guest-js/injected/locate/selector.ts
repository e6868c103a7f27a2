// Selector text. Only the `>>` between parts and the choice of engine are read here, since Stagehand's forms differ
// from Playwright's in just those. The browser runs plain CSS and XPath, and ivya everything else.

import { engine } from '../agent/memory.ts';
import { parseRef } from '../agent/refs.ts';
import { fail, isStop } from '../agent/stop.ts';
import { isVisible } from '../dom/state.ts';
import { byCss } from './css.ts';
import type { Step } from './steps.ts';
import { byXPath, staysOutsideFrame } from './xpath.ts';

/** Up to the next `>>` outside quotes. In unquoted text, as in `text=it's`, a quote is only a character. */
const PART = /\s*text\s*=(?!\s*["'])(?:\\.|(?!>>).)*|(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?!>>).)*/sy;
const QUOTED = /^(["']).*\1$/s;
/** Parts that work on the elements before them, and so never make `>>` enter a frame. */
const NARROWING = /^(nth|visible|internal:(control|describe|has|has-not|has-text|has-not-text|and|or))$/;

const NEVER_FIRST = /^internal:(control|has|has-not|and|or|chain)$/;
const MAY_BE_EMPTY = /^(text|id|data-test(-?id)?)$/;

const ADVICE: [RegExp, string][] = [
  [/:contains\(/, ' Use :has-text("…") in place of :contains().'],
  [/^(ref=|#?\[?\d+-\d+\]?$)/, ' A snapshot id is used as aria-ref=0-12.'],
];

interface Part {
  name: string;
  body: string;
  /** `*css=a >> b` names the `a` that holds a `b`. */
  isCaptured: boolean;
}

function partOf(text: string): Part {
  const [, star, name, body] = /^(\*?)([\w+:-]+)\s*=(.*)$/s.exec(text) ?? [];
  if (name !== undefined && body !== undefined) return { name, body: body.trim(), isCaptured: star === '*' };
  if (QUOTED.test(text)) return { name: 'quoted', body: text, isCaptured: false };
  return { name: /^(\/|\(|\.\.|\.\/)/.test(text) ? 'xpath' : 'css', body: text, isCaptured: false };
}

function split(selector: string): Part[] {
  if (!selector.includes('>>')) return [partOf(selector.trim())];
  const parts: Part[] = [];
  for (let at = 0; at <= selector.length; at = PART.lastIndex + '>>'.length) {
    PART.lastIndex = at;
    parts.push(partOf(PART.exec(selector)?.[0].trim() ?? ''));
  }
  return parts;
}

function compilePart({ name, body }: Part): Step | Step[] {
  if (body === '' && !MAY_BE_EMPTY.test(name)) throw new Error('a part of it is empty');
  switch (name) {
    case 'css':
      return byCss(body);
    case 'xpath':
      return byXPath(body);
    case 'aria-ref':
      return { kind: 'ref', ref: parseRef(body) };
    case 'nth':
      if (!/^-?\d+$/.test(body)) throw new Error('nth= takes a whole number');
      return { kind: 'nth', index: Number(body) };
    case 'visible':
      return { kind: 'filter', keep: (element) => isVisible(element) === (body === 'true') };
    case 'quoted':
      return { ...engine().bySelector(`text=${body}`), entersClosedRoots: true };
    case 'text': {
      const findLoosely = QUOTED.test(body) ? engine().byText({ Substring: body.slice(1, -1) }).find : undefined;
      return { ...engine().bySelector(`text=${body}`), findLoosely, entersClosedRoots: true };
    }
    case 'internal:describe':
      return [];
    case 'internal:control':
      if (body !== 'enter-frame') throw new Error('internal:control= takes only enter-frame');
      return { kind: 'enter', ifFrame: false };
    case 'internal:and':
      return { kind: 'both', chain: compileSelector(JSON.parse(body)) };
    case 'internal:or':
      return { kind: 'either', chain: compileSelector(JSON.parse(body)) };
    case 'internal:chain':
      return { kind: 'inside', chain: compileSelector(JSON.parse(body)) };
    case 'internal:has':
    case 'internal:has-not':
      return { kind: 'has', chain: compileSelector(JSON.parse(body)), expected: name === 'internal:has' };
    default:
      return engine().bySelector(`${name}=${body}`);
  }
}

function checkOrder(parts: Part[]): void {
  const names = parts.map((part) => part.name);
  const captured = parts.findIndex((part) => part.isCaptured);
  const afterCapture = captured < 0 ? [] : names.slice(captured);
  if (parts.filter((part) => part.isCaptured).length > 1) throw new Error('only one part can capture with *');
  if (afterCapture.includes('nth')) throw new Error("can't query the n-th element after a capture with *");
  if (afterCapture.includes('internal:control')) throw new Error('* can capture only after the last frame is entered');
  if (NEVER_FIRST.test(names[0] ?? '')) throw new Error(`"${names[0]}" selector cannot be first`);
  if (names.at(-1) === 'internal:control') throw new Error('it cannot end with entering a frame');
}

function compileParts(parts: Part[]): Step[] {
  const captured = parts.findIndex((part) => part.isCaptured);
  if (captured >= 0 && captured < parts.length - 1) {
    const chain = compileParts(parts.slice(captured + 1));
    return [...compileParts(parts.slice(0, captured + 1)), { kind: 'has', chain, expected: true }];
  }
  return parts.flatMap((part, at) => {
    const staysOut = NARROWING.test(part.name) || (part.name === 'xpath' && staysOutsideFrame(part.body));
    const hop: Step[] = at > 0 && !staysOut ? [{ kind: 'enter', ifFrame: true }] : [];
    return hop.concat(compilePart(part));
  });
}

export function compileSelector(selector: string): Step[] {
  try {
    const parts = split(selector);
    checkOrder(parts);
    return compileParts(parts);
  } catch (thrown) {
    if (isStop(thrown)) throw thrown;
    const cause = (thrown as Error).message.replace(/^Failed to execute '\w+' on '\w+': /, '');
    const advice = ADVICE.find(([mistake]) => mistake.test(selector))?.[1] ?? '';
    fail(`malformed selector ${JSON.stringify(selector)}: ${cause}${advice}`);
  }
}

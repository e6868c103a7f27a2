// Matches URLs against what Playwright takes for one: a glob, a RegExp or a predicate.
//
// In a glob, `*` stays within a path segment, `**` crosses them, `{a,b}` is a choice, `\` escapes, and `?` is itself.

import type { MethodCall } from './call.ts';
import { callback, either, textOrPattern } from './checks.ts';

export const urlPattern = { ...either(textOrPattern, callback), expected: 'a glob, a RegExp or a function' };

const GLOB_TOKEN = /\\(.)|(?<=\/)\*{2,}\/|\*+|[^\w/]/gsu;
const PLAIN_ORIGIN = /^([a-z][a-z\d+.-]*:\/\/[^/*{}\\?#]+)(?=$|[/?#])(.*)$/is;
/** Escapes and character classes that Rust's regular expressions read in another way. */
const DIFFERS_IN_RUST = /\\[AazpPU<>]|\\[bBux]\{|&&|--|~~|\[[^\]]*\[|\[\^?\]|\{[^}]*\s/;

export function urlMatcher(call: MethodCall, name: string, given: unknown): (url: string) => boolean {
  const pattern = call.argument(name, given, urlPattern);
  if (typeof pattern === 'function') return (url) => URL.canParse(url) && Boolean(pattern(new URL(url)));
  if (pattern === '') return () => true;
  const expression = typeof pattern === 'string' ? compileGlob(call, normalizeGlob(pattern)) : pattern;
  // Unlike `test`, `search` ignores the `lastIndex` of a global expression.
  return (url) => url.search(expression) >= 0;
}

/** An expression by which the host can tell, without asking, that a URL does not match. */
export function hostFilter(call: MethodCall, pattern: unknown): string | undefined {
  if (typeof pattern === 'string') return pattern ? compileGlob(call, normalizeGlob(pattern)).source : undefined;
  if (!(pattern instanceof RegExp) || DIFFERS_IN_RUST.test(pattern.source)) return undefined;
  return pattern.ignoreCase ? `(?i)${pattern.source}` : pattern.source;
}

/** Spells an absolute glob as the browser spells URLs: lower-case host, no default port, a path, and escapes. */
function normalizeGlob(glob: string): string {
  const [, origin, rest] = PLAIN_ORIGIN.exec(glob) ?? [];
  if (origin === undefined || rest === undefined || !URL.canParse(origin)) {
    return glob.replace(/^[a-z][^/]*:\/\/[^/\\?]*/i, (start) => start.toLowerCase());
  }
  if (!/[*{}\\]/.test(rest)) return new URL(glob).href;
  const folder = /^[^*{}\\?#]*\//.exec(rest)?.[0] ?? '';
  return new URL(origin + folder).href + rest.slice(folder.length);
}

function compileGlob(call: MethodCall, glob: string): RegExp {
  let inChoice = false;
  const unbalanced = () => call.badArgument(`the glob ${JSON.stringify(glob)} has nested or unmatched braces`);
  const literal = (character: string) =>
    /[!-~]/.test(character)
      ? character.replace(/[$()*+.?[\\\]^{|}]/, '\\$&')
      : `(?:${character}|${encodeURI(character.toWellFormed())})`;

  const source = glob.replace(GLOB_TOKEN, (token, escaped: string | undefined) => {
    if (escaped !== undefined) return literal(escaped);
    if (token === '*') return '[^/]*';
    if (token.startsWith('**')) return token.endsWith('/') ? '(?:.+/)?' : '.*';
    if (token === ',' && inChoice) return '|';
    if (token !== '{' && token !== '}') return literal(token);
    if (inChoice === (token === '{')) throw unbalanced();
    inChoice = !inChoice;
    return inChoice ? '(?:' : ')';
  });
  if (inChoice) throw unbalanced();
  return new RegExp(`^${source}$`);
}

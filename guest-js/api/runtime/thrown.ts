// Describes what a snippet threw: its name, its place in the snippet, and what to try instead.

import type { Thrown } from 'wasmwright:snippet/runner';
import { missingMethodIn } from './missing-method.ts';
import { positionIn, sharpened } from './position.ts';

const NO_MODULES =
  'Snippets load no modules. page, context, expect and z are already defined; ' +
  'for files, use files.read(path), files.write(path, data), download.text() or setInputFiles({ name, mimeType, buffer }).';
const IN_THE_PAGE = 'The snippet runs outside the page; use it inside page.evaluate(() => ...).';
const LOST_VARIABLE =
  'A function in state is kept as its source, without the variables of the call that stored it. ' +
  'Pass the value as an argument, or keep it in state too.';
/** A stack whose innermost frame is in a function that `state` has kept. */
const IN_HELPER = /^ +at (?:.* \()?state:\d/;

const HINTS_BY_NAME: [RegExp, string][] = [
  [
    /^(?:fetch|XMLHttpRequest|axios|Headers|Request|Response)$/,
    'Use page.request.get(url) or page.request.fetch(url, options).',
  ],
  [/^(?:require|module|exports|fs|path|__dirname|__filename)$/, NO_MODULES],
  [/^(?:process|Deno|Bun)$/, 'A snippet has no process or environment; keep values between calls in state.'],
  [
    /^(?:chromium|firefox|webkit|playwright|puppeteer|test)$/,
    'The browser is already running; use page, or context.newPage().',
  ],
  [/^(?:document|window|self|location|navigator|history|screen|localStorage|sessionStorage|indexedDB)$/, IN_THE_PAGE],
  [
    /^(?:getComputedStyle|requestAnimationFrame|scrollTo|scrollBy|innerWidth|innerHeight|alert|confirm|prompt)$/,
    IN_THE_PAGE,
  ],
  [/^(?:DOMParser|Node|Element|HTML\w*Element|\w+Observer|\w+Event|WebSocket|Image|\$\$?)$/, IN_THE_PAGE],
];

function hint(error: Error, sourceLine: string, isInHelper: boolean): string | undefined {
  if (error instanceof ReferenceError) {
    if (error.message.startsWith('could not load module')) return NO_MODULES;
    const name = /^'?([\w$]+)'? is not defined$/.exec(error.message)?.[1];
    if (!name) return undefined;
    const byName = HINTS_BY_NAME.find(([names]) => names.test(name))?.[1];
    // A lost variable may well have been called `path` or `location`.
    return isInHelper ? [LOST_VARIABLE, byName ?? []].flat().join(' ') : byName;
  }
  if (error instanceof SyntaxError) {
    if (/^\s*(?:import\s*[\w{*'"]|export\s)/.test(sourceLine)) return NO_MODULES;
    if (/\b(?:const|let|var)\s+[\w$]+\s*:|[\w)\]]\s+as\s+[\w{]|^\s*(?:interface|type)\s+\w/.test(sourceLine)) {
      return 'Snippets are JavaScript; leave out the TypeScript types.';
    }
  }
  if (error instanceof TypeError && error.message === 'not a function') {
    return missingMethodIn(sourceLine) ?? 'Check the name with help(), and that an earlier call was awaited.';
  }
  return undefined;
}

export function describeThrown(thrown: unknown, code: string): Thrown {
  if (!(thrown instanceof Error)) {
    const message = 'The snippet threw a value that is not an Error; use throw new Error(message).';
    return { name: 'Error', message, line: 0, column: 0 };
  }
  try {
    const message = String(thrown.message);
    const stack = String(thrown.stack);
    // A message in the stack may hold anything, even text that looks like a frame.
    const reported = positionIn(stack.slice(Math.max(stack.lastIndexOf('\n    at snippet:'), 0)));
    const lines = code.split('\n');
    const isInHelper = IN_HELPER.test(stack);
    let { line, column } = isInHelper ? reported : sharpened(reported, message, lines);
    // An unclosed bracket is only noticed after the snippet's end.
    if (line > lines.length) [line, column] = [lines.length, (lines.at(-1)?.length ?? 0) + 1];
    const advice = hint(thrown, lines[line - 1] ?? '', isInHelper);
    return { name: String(thrown.name), message: advice ? `${message}. ${advice}` : message, line, column };
  } catch {
    return {
      name: 'Error',
      message: 'The snippet threw an Error whose name or message cannot be read.',
      line: 0,
      column: 0,
    };
  }
}

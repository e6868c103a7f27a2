// Turns the text of a snippet into a function, in whichever of the usual forms a model wrote it.
//
// Whatever is stripped is blanked, so that lines and columns stay those of the snippet's own text.

import { compileSnippet } from 'wasmwright:engine';

export type Snippet = () => Promise<unknown>;

const OPENING_FENCE = /^\s*(`{3,}|~{3,})(?:[\w+-]*[ \t]*(?=\r?\n))?/;
const COMMENTS = String.raw`(?:\s|//.*|/\*[^]*?\*/)*`;
/** Captures what comes before a function, and then any `export` of it. */
const FUNCTION_START = new RegExp(
  String.raw`^(?=(${COMMENTS}))\1(export\s+(?:default\s+)?|module\.exports\s*=\s*)?(?=async\b|function\b|\(|[\w$]+\s*=>)`,
);
const TRAILING_SEMICOLON = /;(?=\s*(?:\/\/.*\s*)*$)/;
const PARAMETERS = /^(?:async\b\s*)?(?:function\b[^(]*)?(?:\(([^)]*)\)|([\w$]+))/;
/** A last statement such as `main();` or `main().catch(report);`. */
const LAST_CALL = /^([\w$]+)\(.*\);?$/;
const BINDINGS_IN_ORDER = ['page', 'context', 'stagehand', 'z'];

const blank = (text: string) => text.replace(/[^\r\n]/g, ' ');

/** Removes a Markdown fence around the whole text, and a `#!` line. */
export function unwrap(text: string): string {
  const code = text.trimEnd();
  const first = code.trimStart()[0];
  if (first === '#') return code.replace(/^\s*#!.*/, blank);
  const [opening, fence] = ((first === '`' || first === '~') && OPENING_FENCE.exec(code)) || [];
  if (!opening || !fence || !code.endsWith(fence)) return code;
  return blank(opening) + code.slice(opening.length, -fence.length).trimEnd();
}

export function compile(code: string): Snippet {
  return compileFunction(code) ?? (compileSnippet(`(async function(){\n${returningLastCall(code)}\n})`) as Snippet);
}

/** A script that ends by calling its own async function counts on Node to wait for it. */
function returningLastCall(code: string): string {
  const lastLine = code.lastIndexOf('\n');
  const name = lastLine > 0 && LAST_CALL.exec(code.slice(lastLine + 1))?.[1]?.replaceAll('$', '\\$');
  if (!name) return code;
  const before = code.slice(0, lastLine);
  const isOwn = new RegExp(`^(?:async function ${name}\\s*\\(|(?:const|let) ${name} = async\\b)`, 'm').test(before);
  return isOwn && /[;}]$/.test(before.trimEnd()) ? `${before}\nreturn ${code.slice(lastLine + 1)}` : code;
}

/** For a snippet that is one function, or one call of one: as a body, it would do nothing or not be awaited. */
function compileFunction(code: string): Snippet | undefined {
  const [start, comments = '', exported = ''] = FUNCTION_START.exec(code) ?? [];
  if (start === undefined) return undefined;
  const expression = comments + blank(exported) + code.slice(start.length).replace(TRAILING_SEMICOLON, ' ');
  if (!/^[(\s]*(?:async\b|function\b|[^()]*\)?\s*=>)/.test(expression.slice(start.length))) return undefined;
  let evaluate: Snippet;
  try {
    evaluate = compileSnippet(`(async()=>(\n${expression}\n))`) as Snippet;
  } catch {
    return undefined;
  }
  return async () => {
    const value = await evaluate();
    return typeof value === 'function' ? value(...argumentsFor(String(value))) : value;
  };
}

/** `({ page })` gets all the bindings, a parameter named for one gets it, and any other goes by its place. */
function argumentsFor(source: string): unknown[] {
  const bindings = globalThis as Record<string, unknown>;
  const [, list, single] = PARAMETERS.exec(source) ?? [];
  const parameters = (list ?? single ?? '').trim();
  if (parameters.startsWith('{')) return [bindings];
  return parameters.split(',').map((parameter, index) => {
    const name = parameter.trim();
    if (Object.hasOwn(bindings, name)) return bindings[name];
    return name.includes('=') ? undefined : bindings[BINDINGS_IN_ORDER[index] ?? ''];
  });
}

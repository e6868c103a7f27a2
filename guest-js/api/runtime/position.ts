// Finds the snippet's own line and column in a stack trace.

export interface Position {
  line: number;
  column: number;
}

const FRAME = 'snippet:';

/** The innermost place in the snippet; zeros if the stack has none. */
export function positionIn(stack: unknown): Position {
  const frame = typeof stack === 'string' ? stack.indexOf(FRAME) : -1;
  if (frame < 0) return { line: 0, column: 0 };
  const numbers = (stack as string).substr(frame + FRAME.length, 16);
  const line = Number.parseInt(numbers, 10) || 0;
  const column = Number.parseInt(numbers.slice(numbers.indexOf(':') + 1), 10) || 0;
  // Before its first recorded position, a snippet is at the line of its wrapper.
  return line > 0 ? { line, column } : { line: 1, column: 1 };
}

/** The line of a stack trace from which `positionIn` reads this position. */
export function frameAt({ line, column }: Position): string {
  return line ? `\n    at ${FRAME}${line}:${column}` : '';
}

/** What the source looks like where the engine fails with this message. */
function failedUse(message: string): RegExp | undefined {
  if (message === 'Cannot convert undefined or null to object') return /\}\s*=(?!=|>)|Object\.\w+\(/;
  const [, variable, property] =
    /^(?:([\w$]+) is not defined|cannot read property '([\w$]+)' of \w+)$/.exec(message) ?? [];
  const name = (variable ?? property)?.replaceAll('$', '\\$');
  if (!name) return undefined;
  const before = variable ? String.raw`(?<![\w$.'"])` : String.raw`(?<=(?<!\?)\.|[\w$)\]]\[['"]?)`;
  return new RegExp(String.raw`${before}${name}(?![\w$])`);
}

/**
 * QuickJS records a position for calls and for some statements only, so a failed read of a variable or property
 * reports the last one recorded before it. The read is the first such use from there on.
 */
export function sharpened(reported: Position, message: string, lines: string[]): Position {
  const use = failedUse(message);
  if (!use || !reported.line) return reported;
  for (let line = reported.line; line <= lines.length; line++) {
    const text = lines[line - 1] ?? '';
    const from = line === reported.line ? reported.column - 1 : 0;
    const found = text.slice(from).search(use);
    if (found >= 0 && !text.trimStart().startsWith('//')) return { line, column: from + found + 1 };
  }
  return reported;
}

// Lines of text with controls in them, built up as a browser lays out inline content.

export interface Control {
  /** Such as `[0-4] button "Save"`. */
  text: string;
  kind: 'link' | 'button' | 'field';
}

export type Piece = string | Control;

export interface Line {
  depth: number;
  /** Such as `- ` or `## `. */
  marker: string;
  pieces: Piece[];
  /** A row or an item, whose controls stay on its line. */
  isWhole?: boolean;
  /** A row, a line of code or the head of a group, which cannot run on into other lines. */
  standsAlone?: boolean;
  /** The element whose document goes below this line. */
  frame?: Element;
}

const WORD = /[\p{L}\p{N}]/u;
const CLOSING = /^[\s.,;:!?)\]”’]/;
const OPENING = /[\s([“‘]$/;

export function lineOf(...pieces: Piece[]): Line {
  return { depth: 0, marker: '', pieces };
}

function isBlank(piece: Piece): boolean {
  return typeof piece === 'string' && !/\S/.test(piece);
}

export function hasControl(line: Line): boolean {
  return line.pieces.some((piece) => typeof piece !== 'string');
}

/** Of a line that has no control. */
export function textOf(line: Line): string {
  return line.pieces.join('').trim();
}

export function indented(lines: Line[]): Line[] {
  for (const line of lines) line.depth++;
  return lines;
}

/** A page's own text must not pass for an id. */
export function escapeIds(text: string): string {
  return text.includes('[') ? text.replace(/\[(\d+-\d+)\]/g, '\\[$1\\]') : text;
}

export class Flow {
  readonly #lines: Line[] = [];
  #pieces: Piece[] = [];
  #isCode = false;
  #wantsGap = false;

  /** Text whose white space has been collapsed, or a control. */
  add(piece: Piece): void {
    if (piece === '') return;
    const last = this.#pieces.at(-1);
    if (typeof piece !== 'string') this.#pieces.push(piece);
    else if (last === undefined) this.#append(piece.trimStart());
    else if (typeof last !== 'string') this.#append(piece);
    else if (last.endsWith(' ')) this.#append(piece.trimStart());
    else this.#append(this.#wantsGap && !CLOSING.test(piece) && !OPENING.test(last) ? ` ${piece}` : piece);
    this.#wantsGap = false;
  }

  /** Text whose white space counts. */
  addVerbatim(text: string): void {
    for (const [index, part] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) this.endLine();
      if (this.#pieces.length === 0 && /^\s/.test(part)) this.#isCode = true;
      this.#append(part);
    }
  }

  /** Runs of text stay apart until the line is printed, since reading the end of a joined string would copy it. */
  #append(text: string): void {
    if (text) this.#pieces.push(text);
  }

  /** Whether the next text would touch the text before it. */
  get endsInText(): boolean {
    const last = this.#pieces.at(-1);
    return typeof last === 'string' && !last.endsWith(' ');
  }

  /** Parts the text before from the text after, as a margin does. */
  leaveGap(): void {
    this.#wantsGap = true;
  }

  endLine(): void {
    if (this.#pieces.length === 0) return;
    if (!this.#pieces.every(isBlank)) {
      this.#lines.push({ depth: 0, marker: '', pieces: this.#pieces, standsAlone: this.#isCode });
    }
    this.#pieces = [];
    this.#isCode = false;
  }

  addBlock(lines: Line[]): void {
    this.endLine();
    for (const line of lines) this.#lines.push(line);
  }

  /** One plain line runs on with the text around it. */
  addInline(lines: Line[]): void {
    const [line] = lines;
    if (lines.length > 1 || line?.standsAlone || line?.marker) this.addBlock(lines);
    else for (const piece of line?.pieces ?? []) this.add(piece);
  }

  finish(): Line[] {
    this.endLine();
    return this.#lines;
  }
}

/** Controls that stand side by side get a line each, unless they belong to a row or a sentence. */
export function print({ marker, pieces, isWhole }: Line): string[] {
  const hasWords = pieces.some((piece) => typeof piece === 'string' && WORD.test(piece));
  const printed: string[] = [];
  let [line, text] = [marker, ''];
  let previous: Control | undefined;
  const endText = () => {
    line += (previous && text && !CLOSING.test(text) ? ' ' : '') + escapeIds(text);
    text = '';
  };
  for (const piece of pieces) {
    if (typeof piece === 'string') {
      text += piece;
      continue;
    }
    const isAdjacent = previous !== undefined && isBlank(text);
    if (isAdjacent && !isWhole && (!hasWords || piece.kind === 'field' || previous?.kind === 'field')) {
      printed.push(line);
      [line, text] = ['', ''];
    } else {
      if (text ? !OPENING.test(text) : previous) text += ' ';
      endText();
    }
    line += piece.text;
    previous = piece;
  }
  endText();
  printed.push(line.trimEnd());
  return printed;
}

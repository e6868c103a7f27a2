// The text of a snapshot, with a gap for each frame. The host fills the gaps, since frames are other documents.

import type { Placement, Rect, Reply } from '../agent/protocol.ts';

export class Sheet {
  readonly xpaths: Record<string, string> = {};
  readonly urls: Record<string, string> = {};
  readonly boxes: [string, Rect][] = [];
  readonly #parts: string[] = [];
  readonly #gaps: Placement[] = [];
  readonly #frames: Node[] = [];
  #text = '';

  write(text: string): void {
    this.#text += text;
  }

  leaveGap(frame: Node, placement: Placement): void {
    this.#parts.push(this.#text);
    this.#text = '';
    this.#gaps.push(placement);
    this.#frames.push(frame);
  }

  reply(): Reply {
    const { xpaths, urls, boxes } = this;
    const done = { parts: [...this.#parts, this.#text], gaps: this.#gaps, xpaths, urls, boxes };
    return { answer: { done }, nodes: this.#frames };
  }
}

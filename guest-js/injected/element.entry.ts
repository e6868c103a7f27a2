// The element agent: the small bundle that every element operation loads into a document's isolated world.

import { aimThrough, type Passage } from './act/aim.ts';
import { disarm, listenersRun } from './act/guard.ts';
import { hideHighlight } from './act/highlight.ts';
import { twoFrames } from './act/motion.ts';
import { enterSecret, hasFieldInFocus, type SecretEntry } from './act/secret.ts';
import { ask } from './agent/ask.ts';
import { engine, memory } from './agent/memory.ts';
import type { Rect, Reply, Request } from './agent/protocol.ts';
import { isStop } from './agent/stop.ts';
import { done } from './agent/tasks.ts';
import { noteProbe } from './dom/closed-roots.ts';
import { boundsOf, cornersOf, frameMapping } from './dom/geometry.ts';
import { addListening, keepListening } from './dom/listening.ts';
import { isPassword } from './dom/passwords.ts';
import { focusedElement } from './dom/tree.ts';

const MAX_REPLY_LENGTH = 16 << 20;
const SHORT_REPLY_LENGTH = 4096;

const methods = {
  ask: (request: Request, nodes: Node[]) => ask(request, nodes),
  aimThrough: (passage: Passage, [frame]: Node[]) => done(aimThrough(frame as HTMLElement, passage)),
  mapBoxes(boxes: Rect[], [frame]: Node[]) {
    const map = frameMapping(frame as HTMLElement);
    return done(boxes.map((box) => boundsOf(cornersOf(box).map(map))));
  },
  identify: (_: null, [element]: Node[]) => done(engine().identify(element as Element)),
  disarm: () => done(disarm()),
  twoFrames: () => (listenersRun() ? twoFrames().then(() => done()) : done()),
  noteProbe: (wasWholeDocument: boolean, roots: Node[]) => done(noteProbe(roots, wasWholeDocument)),
  keepListening: (ids: number[]) => done(keepListening(ids)),
  addListening: (ids: number[], nodes: Node[]) => done(addListening(ids, nodes)),
  hideHighlight: (id: number) => done(hideHighlight(id)),
  isPasswordFocused: () => done(isPassword(focusedElement())),
  origin: () => done(self.origin),
  hasFieldInFocus: () => done(hasFieldInFocus()),
  enterSecret: (entry: SecretEntry) => done(enterSecret(entry)),
  setOrdinal(ordinal: number) {
    memory.ordinal ??= ordinal;
    return done();
  },
};

function replyTo(thrown: unknown): Reply {
  if (isStop(thrown)) return thrown;
  if (thrown instanceof RangeError)
    return { answer: { refuse: 'the page is too deeply nested or too large for this' } };
  return { answer: { fail: (thrown as Error).message } };
}

/** JSON text, or an array of that and the nodes that go with it. The subject of a probe comes last. */
function encode({ answer, nodes = [], matches, probe }: Reply): string | [string, ...Node[]] {
  let json = JSON.stringify({ answer, matches, knownClosedRoots: probe?.known });
  if (json.length > MAX_REPLY_LENGTH) {
    return encode({
      answer: { refuse: `the result is over ${MAX_REPLY_LENGTH >> 20} MiB; ask for a part of the page` },
    });
  }
  // Half of a surrogate pair is the only thing that gets such an escape, and the host's strings cannot hold one.
  if (json.includes('\\ud')) json = json.replace(/\\\\|\\ud\w{3}/g, (found) => (found.length > 2 ? '\ufffd' : found));
  const all = probe ? [...nodes, probe.subject] : nodes;
  // The browser sends a bare string twice over, and one in an array only once.
  return all.length > 0 || json.length > SHORT_REPLY_LENGTH ? [json, ...all] : json;
}

export default {
  serve(method: keyof typeof methods, argument: never, ...nodes: Node[]) {
    try {
      const reply = methods[method](argument, nodes);
      return reply instanceof Promise ? reply.then(encode) : encode(reply);
    } catch (thrown) {
      return encode(replyTo(thrown));
    }
  },
};

// Runs a snippet's function or script in the page's own world.
import { type Envelope, revive } from '../shared/codec.ts';
import { encodeInPage } from './page-codec.ts';
import { type Waits, waitsOf } from './waits.ts';

/** A function, in a scope that takes the waits it names; or a script, with those names. */
type Code = ((waits: Waits) => (...values: unknown[]) => unknown) | { script: string; names: string };

// biome-ignore lint/security/noGlobalEval: running the snippet's script in the page is the whole job.
const globalEval = globalThis.eval;
const HAND_OVER = '__wasmwrightScript';
/** The evaluates since the last drop. No collection holds them, since a page may have broken those. */
let batch = { isDropped: false, unfinished: 0 };

/** A script's `var`s must become globals, so it cannot run in a function that takes the waits as parameters. */
function runScript(script: string, names: string, waits: Waits): unknown {
  if (!names) return globalEval(script);
  (globalThis as Record<string, unknown>)[HAND_OVER] = { ...waits, eval: globalEval, [HAND_OVER]: script };
  const scope = `const { eval, ${HAND_OVER}, ${names} } = this.${HAND_OVER}; delete this.${HAND_OVER}`;
  return globalEval(`{ ${scope}; eval(${HAND_OVER}) }`);
}

/** `references` holds this function, the subject if there is one, and then the argument's handles. */
async function evaluate(
  code: Code,
  argument: Envelope,
  references: IArguments,
  hasSubject: boolean,
  asHandle: boolean,
): Promise<unknown> {
  const value = revive(argument, Array.prototype.slice.call(references, hasSubject ? 2 : 1));
  const own = batch;
  let hasReturnedInTime = false;
  const waits = waitsOf(() => own.isDropped && !hasReturnedInTime);
  own.unfinished++;
  try {
    const result = await (typeof code !== 'function'
      ? runScript(code.script, code.names, waits)
      : hasSubject
        ? code(waits)(references[1], value)
        : code(waits)(value));
    return asHandle ? result : encodeInPage(result);
  } finally {
    own.unfinished--;
    hasReturnedInTime = !own.isDropped;
  }
}

/** Tells how many there were. */
evaluate.dropUnfinished = (): number => {
  const { unfinished } = batch;
  batch.isDropped = true;
  batch = { isDropped: false, unfinished: 0 };
  return unfinished;
};

export default evaluate;

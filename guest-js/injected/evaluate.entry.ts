// Runs a snippet's function or script in the page's own world.
import { type Envelope, revive } from '../shared/codec.ts';
import { GUARD, type Guard } from '../shared/guard.ts';
import { Activity } from './activity.ts';
import { encodeInPage } from './page-codec.ts';

/** A function, in a scope that takes the guard; or a script. */
type Code = ((guard: Guard) => (...values: unknown[]) => unknown) | Script;
type Script = { script: string; isGuarded: boolean };

// biome-ignore lint/security/noGlobalEval: running the snippet's script in the page is the whole job.
const globalEval = globalThis.eval;
const HAND_OVER = '__wasmwrightScript';
/** No `Set`, since a page may have broken those. */
const unfinished = { __proto__: null } as unknown as Record<string, Activity>;
let lastId = 0;

/** A script's `var`s must become globals, so it cannot run in a function that takes the guard as a parameter. */
function runScript({ script, isGuarded }: Script, guard: Guard): unknown {
  if (!isGuarded) return globalEval(script);
  (globalThis as Record<string, unknown>)[HAND_OVER] = { [GUARD]: guard, eval: globalEval, [HAND_OVER]: script };
  const scope = `const { eval, ${HAND_OVER}, ${GUARD} } = this.${HAND_OVER}; delete this.${HAND_OVER}`;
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
  const id = ++lastId;
  const activity = new Activity();
  unfinished[id] = activity;
  try {
    const result = await (typeof code !== 'function'
      ? runScript(code, activity.guard)
      : hasSubject
        ? code(activity.guard)(references[1], value)
        : code(activity.guard)(value));
    return asHandle ? result : encodeInPage(result);
  } finally {
    delete unfinished[id];
    activity.finish();
  }
}

/** Tells how many there were. The latest goes first, since it may have set a handler over an earlier one's. */
evaluate.dropUnfinished = (): number => {
  const ids = Object.keys(unfinished);
  for (let index = ids.length - 1; index >= 0; index--) {
    const id = ids[index] as string;
    unfinished[id]?.drop();
    delete unfinished[id];
  }
  return ids.length;
};

export default evaluate;

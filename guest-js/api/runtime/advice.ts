// Notices for the slips that end a call quietly: a lost rejection, a timer left behind, a forgotten `return`.

import { notice } from 'wasmwright:snippet/session';
import { encode } from '../../shared/codec.ts';
import { nextTimer } from '../globals/timers.ts';
import { hasLogged } from './console.ts';
import { abandonPending, cancelAbandoned, latestOutcome } from './operations.ts';
import { describeThrown } from './thrown.ts';

const REJECTIONS_NAMED = 3;
const NOTHING = encode(undefined, () => undefined);
/** Methods that are called for their result alone. */
const READS =
  /\.(?:title|content|textContent|inner\w+|inputValue|getAttribute|all\w*|count|is[A-Z]\w*|boundingBox|cookies|\w*[sS]napshot|\w*[mM]arkdown|extract|observe|\$\$eval|evaluateAll)$/;
const EVALUATIONS = /\.(?:evaluate|\$eval)$/;
/** A last line such as `rows;`, `page.url()` or `({ title })`, which a console would print. */
const BARE_VALUE = /^(?:(?!(?:return|break|continue)\b)[\w$][\w$.]*(?:\.url\(\))?|\(\{.*\}\)|\[.*\]|help\(.*\));?$/;

const unhandled = new Map<unknown, unknown>();

export function trackRejection(promise: unknown, reason: unknown, isHandled: boolean): void {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

/** Takes the oldest rejection that nothing has handled. */
export function takeRejection(): { reason: unknown } | undefined {
  const [promise, reason] = unhandled.entries().next().value ?? [];
  return unhandled.delete(promise) ? { reason } : undefined;
}

function passValue(value: unknown): unknown {
  abandonPending();
  return value;
}

function passReason(reason: unknown): never {
  abandonPending();
  throw reason;
}

// These may settle before all that they were given has. The work that is left then lacks no `await`.
for (const [name, onValue, onReason] of [
  ['all', undefined, passReason],
  ['any', passValue, undefined],
  ['race', passValue, passReason],
] as const) {
  const combine = Promise[name] as (promises: unknown) => Promise<unknown>;
  const { [name]: value } = {
    [name](promises: unknown) {
      return combine.call(this, promises).then(onValue, onReason);
    },
  };
  Object.defineProperty(Promise, name, { value });
}

export function noticeLooseEnds(code: string, succeeded: boolean): void {
  cancelAbandoned();
  for (let named = 0; named < REJECTIONS_NAMED && unhandled.size > 0; named++) {
    const { name, message, line } = describeThrown(takeRejection()?.reason, code);
    notice(`Unhandled rejection${line ? ` at line ${line}` : ''}; is an await missing? ${name}: ${message}`);
  }
  if (unhandled.size > 0) notice(`${unhandled.size} more rejections were unhandled.`);
  const site = succeeded ? nextTimer()?.site : undefined;
  if (site?.line)
    notice(`The snippet ended, so ${site.api} at line ${site.line} was cancelled; timers end with their call.`);
}

/** For a snippet that gave no value. */
export function noticeForgottenReturn(code: string): void {
  if (hasLogged()) return;
  const { site, outcome } = latestOutcome() ?? {};
  const api = site?.api ?? '';
  const hasRead = READS.test(api) || (EVALUATIONS.test(api) && outcome?.tag === 'value' && outcome.val !== NOTHING);
  if (hasRead || BARE_VALUE.test(code.slice(code.lastIndexOf('\n') + 1).trim())) {
    notice('The snippet returned nothing. Only what follows `return`, or is logged, comes back.');
  }
}

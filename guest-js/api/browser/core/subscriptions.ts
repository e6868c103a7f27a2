// Asks the host for a kind of event only while something wants it, since listening changes what the browser does:
// dialogs stay open and requests pause.

import { type EventKind, listen } from 'wasmwright:snippet/completions';
import { holdOpen } from '../../runtime/operations.ts';
import type { Owner } from './owners.ts';

const counts = new Map<string, number>();

/** Returns the function that ends the subscription. Call it once. */
export function subscribe(kind: EventKind, owner: Owner): () => void {
  const key = `${kind} ${owner}`;
  const before = counts.get(key) ?? 0;
  if (before === 0) listen(kind, owner, true);
  counts.set(key, before + 1);
  const release = holdOpen();

  return () => {
    const after = (counts.get(key) ?? 1) - 1;
    counts.set(key, after);
    if (after === 0) listen(kind, owner, false);
    release();
  };
}

// Everything that needs ivya. It takes some milliseconds to load, so a document gets it only on first need.

import { getElementAccessibleDescription } from 'ivya/utils';
import { memory } from './agent/memory.ts';
import { withClosedRootsOpen } from './dom/closed-roots.ts';
import { withPasswordsMasked } from './dom/passwords.ts';
import { ariaSnapshot } from './engine/aria-snapshot.ts';
import { canBeDisabled } from './engine/aria-tree.ts';
import { explain, listChoices } from './engine/hints.ts';
import { identify } from './engine/identity.ts';
import { roleOf } from './engine/ivya.ts';
import { errorMessageOf } from './engine/ivya-text.ts';
import { look } from './engine/look/look.ts';
import { byLabel, byRole, bySelector, byText, nameOf, withAriaCaches } from './engine/searches.ts';
import { snapshot } from './engine/snapshot.ts';

function forReaders<Arguments extends unknown[], Result>(walk: (...args: Arguments) => Result) {
  return (...args: Arguments) => withPasswordsMasked(() => withAriaCaches(() => walk(...args)));
}

const engine = {
  bySelector,
  byRole,
  byText,
  byLabel,
  canBeDisabled,
  identify,
  listChoices,
  explain,
  snapshot: forReaders((...args: Parameters<typeof snapshot>) => withClosedRootsOpen(() => snapshot(...args))),
  look: forReaders((...args: Parameters<typeof look>) => withClosedRootsOpen(() => look(...args))),
  ariaSnapshot: forReaders(ariaSnapshot),
  accessible: {
    Role: (element: Element) => roleOf(element) ?? '',
    AccessibleName: forReaders((element: Element) => nameOf(element)),
    AccessibleDescription: forReaders((element: Element) => getElementAccessibleDescription(element, false)),
    AccessibleErrorMessage: forReaders(errorMessageOf),
  },
};

export type Engine = typeof engine;

memory.engine = engine;

export default engine;

// Ways to look at a page or at one element as text.

import type { PageSnapshot } from 'wasmwright:snippet/completions';
import type { Operation } from 'wasmwright:snippet/element';
import type { MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { take, takeJson } from '../core/host.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { beginOn } from './actions.ts';
import { DEFAULT_MAX, MIN_MAX, present, type Sight } from './look/present.ts';
import { onElement } from './run.ts';
import { locator, type ScopedClass, TARGET, type Target, toWire } from './target.ts';

const SNAPSHOT = {
  includeIframes: is.boolean,
  interactive: is.boolean,
  changed: is.boolean,
  ignore: is.listOf(locator),
  ...is.WAITING,
};
const LOOK = {
  max: is.either(
    is.wholeNumber(MIN_MAX),
    is.check<number>('Infinity', (value) => value === Infinity),
  ),
  part: is.wholeNumber(1),
  find: is.textOrPattern,
  changed: is.boolean,
  boxes: is.boolean,
  ...is.WAITING,
};
const ARIA = { mode: is.oneOf('ai', 'default'), depth: is.wholeNumber(0), boxes: is.boolean, ...is.WAITING };

interface Snapshot {
  formattedTree: string;
  readonly xpathMap: Record<string, string>;
  readonly urlMap: Record<string, string>;
}

/** The maps are often larger than the tree and seldom read, so they stay text until they are. */
function snapshotOf({ tree, xpaths, urls }: PageSnapshot): Snapshot {
  let xpathMap: Snapshot['xpathMap'] | undefined;
  let urlMap: Snapshot['urlMap'] | undefined;
  return {
    formattedTree: tree,
    get xpathMap() {
      xpathMap ??= JSON.parse(xpaths) as Snapshot['xpathMap'];
      return xpathMap;
    },
    get urlMap() {
      urlMap ??= JSON.parse(urls) as Snapshot['urlMap'];
      return urlMap;
    },
  };
}

/** A whole document needs no finding but can be slow to walk, so it gets the longer limit. */
function view(call: MethodCall, target: Target, op: Operation) {
  return onElement(call, target, op, timeoutOf(call, target.steps.length > 0 ? 'action' : 'wait', target.page));
}

function ariaSnapshot(call: MethodCall, target: Target, options: unknown, asJson: boolean) {
  const { mode, depth, boxes = false } = call.options(options, ARIA);
  return view(call, target, { tag: 'aria-snapshot', val: { withRefs: mode === 'ai', depth, boxes, asJson } });
}

export function withViews<Base extends ScopedClass>(base: Base) {
  abstract class Views extends base {
    async look(options?: unknown): Promise<string> {
      const call = beginOn(this, 'look');
      const { max = DEFAULT_MAX, part = 1, find, changed = false, boxes = false } = call.options(options, LOOK);
      const val = { boxes, withPrevious: changed, isLaterPart: part > 1 };
      const sight = takeJson(await view(call, this[TARGET], { tag: 'look', val })) as Sight;
      return present(sight, { max, part, find, changed, boxes });
    }

    async snapshot(options?: unknown): Promise<Snapshot> {
      const call = beginOn(this, 'snapshot');
      const {
        includeIframes = true,
        interactive = false,
        changed = false,
        ignore = [],
      } = call.options(options, SNAPSHOT);
      const val = {
        includeFrames: includeIframes,
        interactiveOnly: interactive,
        changedOnly: changed,
        ignore: ignore.map((ignored) => toWire(ignored[TARGET])),
      };
      return snapshotOf(take('snapshot', await view(call, this[TARGET], { tag: 'snapshot', val })));
    }

    async ariaSnapshot(options?: unknown): Promise<string> {
      return take('text', await ariaSnapshot(beginOn(this, 'ariaSnapshot'), this[TARGET], options, false));
    }

    async ariaSnapshotJSON(options?: unknown): Promise<unknown> {
      return takeJson(await ariaSnapshot(beginOn(this, 'ariaSnapshotJSON'), this[TARGET], options, true));
    }

    async markdown(options?: unknown): Promise<string> {
      const call = beginOn(this, 'markdown');
      call.options(options, is.WAITING);
      return take('text', await view(call, this[TARGET], { tag: 'markdown' }));
    }
  }
  return Views;
}

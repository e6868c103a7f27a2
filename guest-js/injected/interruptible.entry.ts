// Lets the host stop a loop around a slow built-in. Runs in the page's own world, before its scripts.
//
// V8 heeds a termination when a function is entered, or after thousands of turns of a loop, which with a dialog in
// each would take minutes. So each call of such a built-in passes through a function.

import { precede, preceded } from './precede.ts';

/** A termination that arrives during `window.open` stops the popup's scripts and not the caller's. */
const MAX_POPUPS_AT_ONCE = 32;
/** Longer than a busy machine takes to open one. */
const POPUP_GAP_MS = 5000;
/** Each takes the browser some 10 ms, which a stopped page has to wait for. */
const MAX_NAVIGATIONS_AT_ONCE = 32;
/** Each costs the browser process time for every other that is pending, and a loop's would take it minutes. */
const MAX_LOCKS_AT_ONCE = 5000;
/** So many changes go by freely, and as many again after a pause of this length. Most URL changes count twice. */
const UNPACED_CHANGES = 10;
const BURST_GAP_MS = 250;
/** A timer for every call would let a loop pile them up. */
const REARM_MS = 10;

/** Counts what a script does before the page's timers get a turn. Those may be cleared, so a pause counts as one. */
function burstCounter(pauseMs: number): { next(): number; forget(): void } {
  const later = setTimeout.bind(window);
  const now = performance.now.bind(performance);
  let count = 0;
  let latest = 0;
  let armedAt = 0;
  const forget = () => {
    count = 0;
  };
  const next = () => {
    if (now() - latest > pauseMs) forget();
    latest = now();
    if (count === 0 || latest - armedAt > REARM_MS) {
      armedAt = latest;
      later(forget);
    }
    return ++count;
  };
  return { next, forget };
}

/** Gives a function that throws once a burst has called it more than `max` times. */
function burstLimit(max: number, pauseMs: number, refusal: string): () => void {
  const calls = burstCounter(pauseMs);
  return () => {
    if (calls.next() > max) throw new Error(`a script may ${refusal} at once`);
  };
}

/** Each replaces the one before, yet the browser works through them all, for seconds after their script was stopped. */
function limitNavigations(): void {
  const navigations = burstCounter(BURST_GAP_MS);
  // One that the page's router takes over loads no document.
  navigation.addEventListener('currententrychange', navigations.forget);
  navigation.addEventListener('navigate', (event) => {
    if (event.destination.sameDocument || event.downloadRequest !== null) return;
    if (navigations.next() > MAX_NAVIGATIONS_AT_ONCE) event.preventDefault();
  });
}

/**
 * A new URL, title or name costs the browser process far more than the page, and a termination waits in the same queue.
 * Chromium's own guard is off, since it drops navigations at a rate that a snippet's clicks can reach.
 */
function paceUrlAndTitle(): void {
  const now = performance.now.bind(performance);
  const { createObjectURL, revokeObjectURL } = URL;
  const { Blob } = window;
  let blob: Blob | undefined;
  let changes = 0;
  let latest = 0;
  const pace = () => {
    changes = now() - latest > BURST_GAP_MS ? 1 : changes + 1;
    if (changes > UNPACED_CHANGES) {
      blob ??= new Blob();
      // This returns only when the browser has handled all that the frame sent before.
      revokeObjectURL(createObjectURL(blob));
    }
    latest = now();
  };

  precede(History.prototype, 'pushState', pace);
  precede(History.prototype, 'replaceState', pace);
  // `location` cannot be wrapped. A document with no origin gets only the second of these events.
  navigation.addEventListener('navigate', pace);
  addEventListener('popstate', pace, true);
  const paceSetter = (owner: object, name: string, inheritedFrom = owner) => {
    const property = Object.getOwnPropertyDescriptor(inheritedFrom, name);
    if (property?.set) Object.defineProperty(owner, name, { ...property, set: preceded(property.set, pace) });
  };
  paceSetter(window, 'name');
  paceSetter(Document.prototype, 'title');
  paceSetter(HTMLTitleElement.prototype, 'text');
  paceSetter(HTMLTitleElement.prototype, 'textContent', Node.prototype);
  paceSetter(HTMLTitleElement.prototype, 'innerHTML', Element.prototype);
  paceSetter(HTMLTitleElement.prototype, 'innerText', HTMLElement.prototype);
}

export default function makeInterruptible(): void {
  for (const name of ['alert', 'confirm', 'prompt', 'print'] as const) precede(window, name, () => {});
  // Its continuation goes ahead of the host's commands, so a loop has to be stopped before it asks for the next.
  if ('yield' in scheduler) precede(Scheduler.prototype, 'yield', () => {});
  precede(window, 'open', burstLimit(MAX_POPUPS_AT_ONCE, POPUP_GAP_MS, `open ${MAX_POPUPS_AT_ONCE} popups`));
  if ('locks' in navigator) {
    precede(
      LockManager.prototype,
      'request',
      burstLimit(MAX_LOCKS_AT_ONCE, BURST_GAP_MS, `request ${MAX_LOCKS_AT_ONCE} locks`),
    );
  }
  limitNavigations();
  paceUrlAndTitle();
}

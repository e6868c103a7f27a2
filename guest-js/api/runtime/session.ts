// The bindings that the session serves: `state`, `display`, and the embedder's values and functions.

import type { Outcome } from 'wasmwright:snippet/completions';
import type { Program } from 'wasmwright:snippet/runner';
import { loadState, storeState, submit } from 'wasmwright:snippet/session';
import type { Site } from 'wasmwright:snippet/types';
import { toJson } from './json.ts';
import { errorAt, here, perform, refusalAt } from './operations.ts';
import { stateFromJson, stateToJson } from './state-json.ts';
import { setLazyVariable, setVariable } from './variables.ts';

let state: object | undefined;
let imagesOnTheirWay = 0;

/** Read from the host on first use, since most snippets have none. */
export const stateProperty: PropertyDescriptor = {
  get: () => (state ??= stateFromJson(loadState())),
  set(value: unknown) {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) {
      throw errorAt(here('state'), 'TypeError', 'it must stay an object; set a property, as in state.name = value');
    }
    // Loading is what tells the host that there is something to save.
    if (!state) loadState();
    state = value;
  },
  configurable: true,
};

export function saveState(): void {
  if (!state) return;
  try {
    storeState(stateToJson(state));
  } catch (thrown) {
    throw refusalAt({ api: 'state', line: 0, column: 0 }, thrown);
  }
}

export async function display(image: unknown): Promise<void> {
  const site = here('display');
  imagesOnTheirWay++;
  try {
    const given = image instanceof Promise ? await image : image;
    const bytes = given instanceof ArrayBuffer ? new Uint8Array(given) : given;
    if (!(bytes instanceof Uint8Array)) {
      const advice =
        'expected the bytes of a PNG or JPEG, as in display(await page.screenshot()); for text, use console.log';
      throw errorAt(site, 'TypeError', advice);
    }
    await perform(site, () => submit({ tag: 'display', val: bytes }, site));
  } finally {
    imagesOnTheirWay--;
  }
}

/** A call stays open for its images, so `display` needs no `await`. */
export const isDisplaying = () => imagesOnTheirWay > 0;

const resultOf = (outcome: Outcome): unknown => (outcome.tag === 'json' ? JSON.parse(outcome.val) : undefined);

function embedderFunction(name: string) {
  return (...values: unknown[]) => {
    const call = (site: Site) =>
      submit({ tag: 'call-function', val: { name, arguments: toJson(values) ?? '[]' } }, site);
    return perform(here(name), call).then(resultOf);
  };
}

export function bindEmbedderNames({ bindings, functions }: Program): void {
  if (bindings.length + functions.length === 0) return;
  for (const [name, json] of bindings) setLazyVariable(name, () => JSON.parse(json));
  for (const name of functions) setVariable(name, embedderFunction(name));
}

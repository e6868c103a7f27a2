// Runs cases one after another in one browser, each from a clean state.
import { startServer } from '../support/server.mjs';
import { serveFixtures } from './fixtures.mjs';

const CASE_TIMEOUT_MS = 30_000;

const RESET = `
  const used = context.pages();
  await context.newPage();
  await Promise.all([
    ...used.map((tab) => tab.close()),
    context.clearCookies(),
    context.unrouteAll(),
    context.setExtraHTTPHeaders({}),
  ]);
  return context.pages().length;`;

export async function startWasmwright(env) {
  return startServer({ args: ['--timeout-ms', String(CASE_TIMEOUT_MS)], env });
}

export class Runner {
  #start;
  #backend;

  /** `start` gives `{ execute(code), close() }`. It is called again if a case leaves the browser beyond cleaning. */
  constructor(start = startWasmwright) {
    this.#start = start;
  }

  async #clean() {
    const reset = await this.#backend?.execute(RESET).catch(() => undefined);
    if (reset?.value === 1) return this.#backend;
    await this.close();
    this.#backend = await this.#start();
    return this.#backend;
  }

  /** The tool's result, with the fixtures' addresses as placeholders again. */
  async run(code) {
    const backend = await this.#clean();
    const site = await serveFixtures();
    try {
      return JSON.parse(site.fold(JSON.stringify(await backend.execute(site.fill(code)))));
    } finally {
      site.close();
    }
  }

  async close() {
    await this.#backend?.close();
    this.#backend = undefined;
  }
}

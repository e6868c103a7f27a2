// What a second user costs: a new context with a page, beside Playwright in process on the same Chromium.
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';
import { chromePath } from '../tests/support/chromium.mjs';
import { startServer } from '../tests/support/server.mjs';
import { percentile, report, timed } from './report.mjs';

const RUNS = 30;
const open = async (browser) => (await (await browser.newContext()).newPage()).evaluate(() => 6 * 7);
const close = (browser) => browser.contexts().at(-1).close();

const server = await startServer();
const playwright = await chromium.launch({ executablePath: chromePath() });
await playwright.newPage();
const contenders = [(work) => server.value(`return (${work})(browser)`), (work) => work(playwright)];
const samples = contenders.map(() => []);
// The first round starts our browser, and is left out.
for (let round = 0; round <= RUNS; round++) {
  for (const [index, run] of contenders.entries()) {
    const { result, ms } = await timed(() => run(open));
    assert.equal(result, 42);
    if (round > 0) samples[index].push(ms);
    await run(close);
    // Chromium goes on working for a moment after a close.
    await new Promise((wake) => setTimeout(wake, 200));
  }
}
await Promise.all([server.close(), playwright.close()]);

const [ours, theirs] = samples.map((times) => percentile(times, 0.5));
report([
  { metric: 'new context with a page, p50 (ms)', value: ours },
  { metric: 'the same in Playwright, p50 (ms)', value: theirs },
  { metric: 'ratio', value: ours / theirs, atMost: 1.2 },
]);

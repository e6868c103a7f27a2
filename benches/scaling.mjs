// Whether ten times the rows, operations or bytes cost at most about twelve times as much.
import assert from 'node:assert/strict';
import { startServer } from '../tests/support/server.mjs';
import { serve } from '../tests/support/site.mjs';
import { percentile, report, timed } from './report.mjs';

const RUNS = 7;

const site = await serve((request, response) => {
  const rows = Number(new URL(request.url, site.origin).searchParams.get('rows'));
  const row = (_, n) => `<tr><td>${n}<td class="name">Item ${n}<td>${(n * 37) % 1000}<td><a href="/${n}">Open ${n}</a>`;
  response.setHeader('content-type', 'text/html');
  response.end(`<!doctype html><table>${Array.from({ length: rows }, row).join('')}</table>`);
});
const server = await startServer({ args: ['--max-value-bytes', '50000000'] });

// Each snippet must return its size, which checks that it did the work.
const ON_ROWS = {
  'count by CSS': () => "return page.locator('tr td.name').count();",
  'find by text': (n) =>
    `return 1 + Number((await page.getByText('Item ${n - 1}', { exact: true }).textContent()).slice(5));`,
  'find by role': (n) =>
    `return 1 + Number((await page.getByRole('link', { name: 'Open ${n - 1}' }).innerText()).slice(5));`,
  'filter rows': (n) =>
    `return 1 + Number(await page.locator('tr').filter({ hasText: 'Open ${n - 1}' }).locator('td').first().innerText());`,
  'read every text': () => "return (await page.locator('.name').allTextContents()).length;",
  evaluateAll: () => "return (await page.locator('a').evaluateAll((links) => links.map((link) => link.href))).length;",
  look: () => 'return (await page.look({ max: Infinity })).match(/Item \\d+/g).length;',
  'look for a row': (n) => `return 1 + Number(/Item (\\d+)/.exec(await page.look({ find: 'Item ${n - 1}' }))[1]);`,
  snapshot: () => 'return (await page.snapshot()).formattedTree.match(/Item \\d+/g).length;',
};
const CASES = [
  ...Object.entries(ON_ROWS).map(([name, code]) => ({ name, unit: 'rows', size: 1000, code })),
  {
    name: 'evaluate',
    unit: 'operations',
    size: 100,
    code: (n) => `let sum = 0; for (let i = 0; i < ${n}; i++) sum += await page.evaluate(() => 1); return sum;`,
  },
  {
    name: 'value from the page',
    unit: 'bytes',
    size: 1_000_000,
    code: (n) => `return (await page.evaluate((n) => 'x'.repeat(n), ${n})).length;`,
  },
];

async function median({ unit, code }, size) {
  const samples = [];
  for (let run = 0; run < RUNS; run++) {
    await server.value(`await page.goto('${site.origin}/?rows=${unit === 'rows' ? size : 0}');
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));`);
    const { result, ms } = await timed(() => server.value(code(size)));
    assert.equal(result, size);
    samples.push(ms);
  }
  return percentile(samples, 0.5);
}

const rows = [];
for (const test of CASES) {
  const [small, large] = [await median(test, test.size), await median(test, test.size * 10)];
  rows.push(
    { metric: `${test.name}, ${test.size} ${test.unit} (ms)`, value: small },
    { metric: `${test.name}, ten times as many (ratio)`, value: large / small, atMost: 12 },
  );
}
await server.close();
site.close();
report(rows);

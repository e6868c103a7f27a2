// What `look()` costs beside Playwright's AI snapshot and our own `snapshot()`, and whether it misses anything.
import { readdirSync } from 'node:fs';
import { serveFixtures } from '../tests/conformance/fixtures.mjs';
import { startOracle } from '../tests/conformance/oracle.mjs';
import { serveLibraries } from '../tests/elements/library-site.mjs';
import { startServer } from '../tests/support/server.mjs';
import { serve } from '../tests/support/site.mjs';
import { percentile, report, timed } from './report.mjs';

const RUNS = 9;
/** These never come to rest. */
const RESTLESS = /^(bounce|loading|stalled)\./;
const CONTROL =
  /- '?(?:button|link|textbox|searchbox|checkbox|radio|switch|combobox|listbox|slider|spinbutton|tab|treeitem|menuitem\w*)\b.*?\[ref=(?:f(\d+))?e(\d+)\]/g;

const filesIn = (folder) => readdirSync(new URL(`../tests/${folder}`, import.meta.url));
const row = (_, n) => `<tr><td>${n}<td class="name">Item ${n}<td>${(n * 37) % 1000}<td><a href="/${n}">Open ${n}</a>`;
const card = (_, n) => `<div class="card"><h3 class="title">Item ${n}</h3><p class="text">Forged <b>by hand</b></p>
  <div style="display: flex"><span class="price">$${n}</span><a href="/${n}">Details</a><button>Add</button></div></div>`;
const [conformance, libraries, large, server, playwright] = await Promise.all([
  serveFixtures(),
  serveLibraries(),
  serve({
    '/rows': `<!doctype html><table>${Array.from({ length: 1000 }, row).join('')}</table>`,
    '/cards': `<!doctype html>${Array.from({ length: 1000 }, card).join('')}`,
  }),
  startServer({ args: ['--max-value-bytes', '50000000'] }),
  startOracle(),
]);

const GROUPS = {
  'conformance site': filesIn('conformance/site')
    .filter((file) => file.endsWith('.html') && !RESTLESS.test(file))
    .map((file) => `${conformance.origin}/${file}`),
  'library pages': filesIn('elements/libraries').map((file) => `${libraries.origin}/${file.replace(/\..*/, '')}`),
};

/** Runs in each frame. */
function visibleTexts() {
  const texts = [];
  const visit = (parent) => {
    for (const node of parent.childNodes) {
      if (node instanceof Element) [node, node.shadowRoot ?? []].flat().forEach(visit);
      if (!(node instanceof Text)) continue;
      const range = document.createRange();
      range.selectNode(node);
      const holder = node.parentElement ?? parent.host;
      const isShown = holder.checkVisibility({ visibilityProperty: true, opacityProperty: true });
      if (isShown && range.getBoundingClientRect().width > 0) texts.push(node.data);
    }
  };
  visit(document.body);
  return texts;
}

/** Our ARIA snapshot is Playwright's tree, but with the ids of `look()`. */
function missing({ look, aria, texts }) {
  const squeezed = (text) => text.replace(/[\s\\]/g, '');
  const ids = [...aria.matchAll(CONTROL)].map(([, frame = 0, number]) => `[${frame}-${number}]`);
  return [...ids, ...texts].filter((wanted) => !squeezed(look).includes(squeezed(wanted)));
}

const rows = [];
for (const [group, urls] of Object.entries(GROUPS)) {
  let [ours, theirs, missed] = [0, 0, 0];
  for (const url of urls) {
    const open = `await page.goto('${url}', { waitUntil: 'load' }); await page.waitForTimeout(100);`;
    const seen = await server.value(`${open}
      const texts = await Promise.all(page.frames().map((frame) => frame.evaluate(${visibleTexts})));
      return { look: await page.look({ max: Infinity }), aria: await page.ariaSnapshot({ mode: 'ai' }), texts: texts.flat() };`);
    const { value } = await playwright.execute(`${open} return page.ariaSnapshot({ mode: 'ai' });`);
    const absent = missing(seen);
    if (absent.length > 0) console.error(`${url} lacks`, absent);
    ours += Buffer.byteLength(seen.look);
    theirs += Buffer.byteLength(value);
    missed += absent.length;
  }
  rows.push(
    { metric: `${group}, look (bytes)`, value: ours },
    { metric: `${group}, as a share of Playwright's AI snapshot`, value: ours / theirs, atMost: 0.5 },
    { metric: `${group}, controls and texts missed`, value: missed, atMost: 0 },
  );
}
await playwright.close();

for (const name of ['rows', 'cards']) {
  const samples = { look: [], snapshot: [] };
  for (let run = 0; run < RUNS; run++) {
    for (const [method, times] of Object.entries(samples)) {
      await server.value(`await page.goto('${large.origin}/${name}');
        await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));`);
      times.push((await timed(() => server.value(`await page.${method}();`))).ms);
    }
  }
  const [look, snapshot] = Object.values(samples).map((times) => percentile(times, 0.5));
  rows.push(
    { metric: `1000 ${name}, look (ms)`, value: look },
    { metric: `1000 ${name}, as a share of snapshot's time`, value: look / snapshot, atMost: 1 },
  );
}
await server.close();
for (const site of [conformance, libraries, large]) site.close();
report(rows);

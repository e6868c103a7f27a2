// What `look()` and `markdown()` must both keep true: columns, numbers, struck-out text, and what is not laid out yet.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { open, value } = await startOnPages();

async function views(html) {
  await open(html);
  return value('return [await page.look(), await page.markdown()];');
}
const cellsOf = (view, text) =>
  view
    .split('\n')
    .find((line) => line.includes(text))
    .split('|')
    .map((cell) => cell.trim());

test('values stay under their columns where cells span', async () => {
  const [look, markdown] = await views(`<table><tr><th>Region<th>City<th>Sales<tr><td rowspan=2>EU<td>Oslo<td>1
    <tr><td>Rome<td>2<tr><td colspan=2>Total<td>3</table>`);
  assert.deepEqual(
    [cellsOf(look, 'Rome'), cellsOf(look, 'Total')],
    [
      ['', 'Rome', '2'],
      ['Total', '', '3'],
    ],
  );
  assert.deepEqual(
    [cellsOf(markdown, 'Rome'), cellsOf(markdown, 'Total')].map((cells) => cells.slice(1, -1)),
    [
      ['', 'Rome', '2'],
      ['Total', '', '3'],
    ],
  );
});

test('huge spans do not make a huge view', async () => {
  for (const view of await views(`<table><tr>${'<th colspan=1000>x'.repeat(300)}<tr><td>y</table>`)) {
    assert.ok(view.length < 10_000, `${view.length} characters`);
  }
});

test('lists keep their numbers, and a style strikes text out', async () => {
  for (const view of await views(`<ol reversed><li>b<li>a</ol><ol><li value=5>e<li>f</ol>
    <p><span style="text-decoration: line-through">$50</span> $30</p>`)) {
    assert.match(view, /2\.\s+b\s+1\.\s+a\s+5\.\s+e\s+6\.\s+f\s+~~?\$50~~? \$30/);
  }
});

test('what the browser has put off laying out is there, and a dotted textarea is masked', async () => {
  for (const view of await views(`<textarea style="-webkit-text-security: disc">hunter22</textarea><p style="height: 9000px"></p>
    <div style="content-visibility: auto"><div style="overflow: hidden">Far below</div></div>`)) {
    assert.match(view, /••••••••.*Far below/s);
  }
});

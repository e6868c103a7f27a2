import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { open, value, site } = await startOnPages();

async function check(cases) {
  await open('');
  const given = await value(`const texts = [];
    for (const html of ${JSON.stringify(cases.map(([html]) => html))}) {
      await page.setContent(html);
      texts.push(await page.markdown());
    }
    return texts;`);
  assert.deepEqual(
    given,
    cases.map(([, markdown]) => markdown),
  );
}

const CODE = '```\nif x:\n    a_b(*c)\n\n\td()\n```';
const LINES = ['if x:', '    a_b(*c)', '', '\td()'];
const each = (wrap) => LINES.map(wrap).join('');

test('code keeps its lines and indentation, however it is laid out', () =>
  check([
    [`<div style="white-space: pre">${each((line) => `<div>${line || '<br>'}</div>`)}</div>`, CODE],
    [`<div style="white-space: pre-wrap">${LINES.join('\n')}</div>`, CODE],
    [`<pre>${each((line) => `<span>${line}<br></span>`)}</pre>`, CODE],
    [`<pre><code style="display: grid">${each((line) => `<span>${line}</span>\n`)}</code></pre>`, CODE],
    [`<textarea>${LINES.join('\n')}</textarea>`, CODE],
    ['<pre><code class="language-py">a\n  b</code></pre>', '```py\na\n  b\n```'],
    ['<p style="white-space: pre">a:</p><p style="white-space: pre"><span>  b</span></p>', 'a:\n\n  b'],
    ['<p>Note <textarea>brief</textarea>', 'Note brief'],
    ['<table><tr><th>Note<tr><td><textarea>a\n  b</textarea></table>', '| Note |\n| --- |\n| a<br>  b |'],
  ]));

test('prose that keeps its white space keeps its links too', () =>
  check([
    [
      '<div style="white-space: pre-wrap">Dear <b>Ada</b>,\n\n  see <a href="/a">this</a></div>',
      `Dear **Ada**,\n\n  see [this](${site.origin}/a)`,
    ],
    ['<p style="white-space: pre-line">one   two\nthree</p>', 'one two\nthree'],
  ]));

const cell = (text, more = '') => `<div role="gridcell" ${more}>${text}</div>`;
const row = (cells, more = '') => `<div role="row" ${more}>${cells}</div>`;
const HEAD = '<span role="columnheader">Tool</span><span role="columnheader">Price</span>';
const TABLE = '| Tool | Price |\n| --- | --- |\n| Anvil | 120 |\n| Tongs | 300 |';

test('an ARIA grid is a table', () => {
  const rows = row(cell('<h3>Anvil</h3>') + cell(120)) + row(`<div>${cell('Tongs')}${cell(300)}</div>`);
  const pinned = (at, text, column) => row(cell(text, `aria-colindex=${column}`), `aria-rowindex=${at}`);
  const scattered = pinned(3, 300, 2) + pinned(2, 120, 2) + pinned(3, 'Tongs', 1) + pinned(2, 'Anvil', 1);
  return check([
    [`<div role="grid"><p>Stock</p>${row(HEAD)}<div role="rowgroup">${rows}</div></div>`, `Stock\n\n${TABLE}`],
    [`<div role="treegrid">${row(HEAD, 'aria-rowindex=1')}${scattered}</div>`, TABLE],
    [
      '<div role="grid"><table><tr><th>Tool<th>Price</table><table><tr><td>Anvil<td>120<tr><td>Tongs<td>300</table></div>',
      TABLE,
    ],
    ['<div role="table"><h2>No rows</h2></div>', '## No rows'],
  ]);
});

test('a link within the page is only its text, and a route stays a link', async () => {
  await check([
    ['<a href="#">Menu</a> <a href="#top"><b>Top</b></a> <a href="#!">More</a>', 'Menu **Top** More'],
    ['<h2>Usage<a href="#usage">¶</a></h2>', '## Usage'],
  ]);
  await open('<a href="#/users">Users</a> <a href="/help#top">Help</a>');
  const [url, text] = await value('return [page.url(), await page.markdown()]');
  assert.equal(text, `[Users](${url}#/users) [Help](${site.origin}/help#top)`);
});

test('text is escaped only where it would be read as Markdown', () => {
  const plain = ['snake_case_name', '2 * 3 * 4', 'Name*', 'see [1] and a[0]', 'C:\\Users\\ada', '-5', '_id', '#1'];
  return check([
    ...plain.map((text) => [`<p>${text}`, text]),
    ['<h2>1. Start</h2>', '## 1. Start'],
    [
      '<p>1. no list<p>- nor this<p># no heading<p>> no quote',
      '1\\. no list\n\n\\- nor this\n\n\\# no heading\n\n\\> no quote',
    ],
    ['<p>*a* _b_ `c`', '\\*a\\* \\_b\\_ \\`c\\`'],
    ['<p><span>[a]</span><span>(b)</span>', '\\[a\\](b)'],
    ['<a href="/a">x] y</a>', `[x\\] y](${site.origin}/a)`],
    ['<code>*a*</code>', '`*a*`'],
  ]);
});

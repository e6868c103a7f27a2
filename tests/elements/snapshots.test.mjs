import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { value, failure, open, publish, site } = await startOnPages();

const tree = (options = '', of = 'page') => value(`return (await ${of}.snapshot(${options})).formattedTree;`);
const withoutIds = (text) => text.replace(/\[\d+-\d+\] /g, '').split('\n');
const idOf = (text, line) => text.match(new RegExp(`\\[(\\d+-\\d+)\\] ${line}`))[1];

const SHOP = `<title>Shop</title><h1>Tools</h1>
  <div><div><p>Hand <b>made</b></p></div></div>
  <form><label>Name <input value="Ada"></label><input type="file" aria-label="Plan"><button>Send</button></form>
  <div style="cursor: pointer"><span>Open</span> <span>menu</span></div>
  <div style="height: 20px; overflow: auto"><p style="height: 90px">Long</p></div>
  <p hidden>Gone</p><p aria-hidden="true">Mute</p><details><summary>More</summary>Folded</details>`;

test('a snapshot shows what a reader sees, without bare containers', async () => {
  await open(SHOP);
  assert.deepEqual(withoutIds(await tree()), [
    'RootWebArea: Shop',
    '  scrollable, html',
    '    body',
    '      heading: Tools',
    '      paragraph',
    '        StaticText: Hand',
    '        StaticText: made',
    '      form',
    '        LabelText',
    '          StaticText: Name',
    '          textbox: Name',
    '            StaticText: Ada',
    '        input, file: Plan',
    '        button: Send',
    '      div',
    '        StaticText: Open',
    '        StaticText: menu',
    '      scrollable, div',
    '        paragraph',
    '          StaticText: Long',
    '      group',
    '        DisclosureTriangle: More',
  ]);
});

test('a snapshot can be scoped, limited to controls, or told what to ignore', async () => {
  await open(SHOP);
  assert.deepEqual(withoutIds(await tree('{ interactive: true }')), [
    'RootWebArea: Shop',
    '  textbox: Name',
    '    StaticText: Ada',
    '  input, file: Plan',
    '  button: Send',
    '  div: Open menu',
    '  DisclosureTriangle: More',
  ]);
  const scoped = await tree("{ ignore: [page.locator('label')] }", "page.locator('form')");
  assert.deepEqual(withoutIds(scoped), ['form', '  input, file: Plan', '  button: Send']);
});

test('a snapshot of changes lists new, changed and removed lines only', async () => {
  await open(`<h1>Cart</h1><input type="checkbox" aria-label="Rush"><p>Empty</p>
    <button onclick="this.previousElementSibling.outerHTML = '<h2>One item</h2>'">Add</button>`);
  await tree();
  await value("await page.getByRole('checkbox').check(); await page.getByRole('button').click();");
  assert.deepEqual(
    withoutIds(await tree('{ changed: true }')).map((line) => line.trim()),
    ['checkbox: Rush [checked]', 'heading: One item', 'paragraph [removed]', 'StaticText: Empty [removed]'],
  );
  assert.equal(await tree('{ changed: true }'), '');
});

test('every id leads to its element, as a locator and through its path', async () => {
  const inner = publish(
    '<a href="/far">Far</a><svg><a href="#"><text y="20">Drawn</text></a></svg><o:p><button>Odd</button></o:p>',
  );
  await open(`<div><template shadowrootmode="open"><button>Open</button><slot></slot></template><button>Light</button></div>
    <div><template shadowrootmode="closed"><p>Text <button>Closed</button></p><iframe src="${site.cross}${inner}"></iframe></template></div>`);
  const names = await value(`const { formattedTree, xpathMap } = await page.snapshot();
    const names = [];
    for (const [, id, name] of formattedTree.matchAll(/\\[(.+?)\\] (?:button|link): (.*)/g)) {
      names.push([name, await page.locator('aria-ref=' + id).textContent(), await page.locator(xpathMap[id]).textContent()]);
    }
    return names;`);
  assert.deepEqual(
    names,
    ['Open', 'Light', 'Closed', 'Far', 'Drawn', 'Odd'].map((name) => [name, name, name]),
  );
});

test('an id works in a later call and a later snapshot, and fails by name once stale', async () => {
  const html = '<button onclick="this.remove()">Remove</button><button>Stay</button>';
  await open(html);
  const first = await tree();
  const [removed, kept] = [idOf(first, 'button: Remove'), idOf(first, 'button: Stay')];
  const click = (id) => `await page.locator('aria-ref=${id}').click();`;
  await value(click(removed));
  assert.match((await failure(click(removed))).message, new RegExp(`aria-ref=${removed} is stale: its element`));
  const gone = `page.locator('aria-ref=${removed}')`;
  assert.equal(await value(`await ${gone}.waitFor({ state: 'hidden' }); return ${gone}.isVisible();`), false);
  assert.equal(idOf(await tree(), 'button: Stay'), kept);

  const inOtherTab = `const tab = await context.newPage();
    try { await tab.locator('aria-ref=${kept}').click(); } finally { await tab.close(); }`;
  assert.match((await failure(inOtherTab)).message, /another tab/);
  await open(html);
  await tree();
  assert.match((await failure(click(kept))).message, new RegExp(`aria-ref=${kept} is stale: its page`));
  assert.match((await failure(click('99999-1'))).message, /no recent snapshot/);
  assert.match((await failure(click('button'))).message, /not a snapshot id/);
});

test('no view shows a password, not even in the name of what is around it', async () => {
  await open(`<table><tr><td>Secret<td><input type="password" value="hunter2"></table>
    <label><input type="checkbox"> Use <input autocomplete="current-password" value="hunter2"></label>
    <input style="-webkit-text-security: disc" value="hunter2">`);
  const views =
    await value(`return [await page.look(), await page.snapshot(), await page.snapshot({ interactive: true }),
    await page.ariaSnapshot(), await page.ariaSnapshotJSON({ mode: 'ai' }), await page.markdown()];`);
  for (const view of views.map((view) => JSON.stringify(view))) {
    assert.doesNotMatch(view, /hunter2/);
    assert.match(view, /••••/);
  }
  assert.equal(await value("return page.inputValue('[type=password]');"), 'hunter2');
});

test('a table of a thousand rows keeps every cell within 195,000 bytes', async () => {
  const row = (at) => `<tr><td>${at}<td>Item ${at}<td>${(at * 37) % 1000}<td><a href="/item/${at}">Open ${at}</a>`;
  await open(`<h1>Inventory</h1><table>${Array.from({ length: 1000 }, (_, at) => row(at)).join('')}</table>`);
  const text = await tree();
  assert.equal(new Set(text.match(/Item \d+/g)).size, 1000);
  assert.ok(JSON.stringify(text).length < 195_000);
});

test('Markdown keeps structure, links and fields, and drops what is hidden', async () => {
  await open(`<h1>Forge</h1><script>1</script><p hidden>Gone</p><p>See <a href="/shop">the <b>shop</b></a></p>
    <ol start="3"><li>Heat<ul><li>Coal</ul><li>Strike</ol>
    <table><tr><th>Tool<th>Note<tr><td>Tongs<td><ul><li>long</ul></table>
    <div><template shadowrootmode="closed"><h2><slot></slot></h2></template>Slotted</div>
    <pre>a  b</pre><label>Name <input value="Ada"></label>`);
  assert.deepEqual((await value('return page.markdown();')).split(/\n+/), [
    '# Forge',
    `See [the **shop**](${site.origin}/shop)`,
    '3. Heat',
    '   - Coal',
    '4. Strike',
    '| Tool | Note |',
    '| --- | --- |',
    '| Tongs | long |',
    '## Slotted',
    '```',
    'a  b',
    '```',
    'Name Ada',
  ]);
  assert.equal(await value("return page.locator('h1').markdown();"), '# Forge');
  assert.equal(await value("return page.locator('tr').last().markdown();"), 'Tongs\n\n- long');
});

// What `look()` shows of a page. look-options.test.mjs has its options.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gate } from '../support/site.mjs';
import { serveLibraries } from './library-site.mjs';
import { startOnPages } from './support.mjs';

const stalled = gate();
const { value, execute, open, publish, site } = await startOnPages({
  routes: { '/slow.js': (_, response) => setTimeout(() => response.end(), 300), '/stalled.js': stalled.route },
});

const withoutIds = (text) => text.replace(/\[\d+-\d+\]/g, '[]').split('\n');
const idOf = (text, control) => text.match(new RegExp(`\\[(\\d+-\\d+)\\] ${control}`))[1];
const look = (of = 'page') => value(`return ${of}.look();`);
const SQUARE = 'display: inline-block; width: 14px; height: 14px';

async function assertLooks(html, lines) {
  await open(html);
  const seen = await look();
  assert.deepEqual(withoutIds(seen), lines);
  return seen;
}

test('a sentence, an item and a line of code are one line each', async () => {
  await assertLooks(
    `<h2>Trips</h2><div><div><p>Book the <b>cheap</b>est
      flight to <a href="/o">Oslo</a>.<br>Was <del>$5</del><span style="margin-left: 8px">$4</span></p></div></div>
    <pre><span>if</span> x:\n    a(<i>1</i>)</pre>
    <ol start="3"><li>Heat<ul><li>Coal</ul><li><a href="/s">Strike</a></ol>
    <div style="display: flex"><span>Total:</span><span>9</span></div>
    <div style="display: grid; grid-template-columns: repeat(3, 1fr)">${[...'abcdef'].map((cell) => `<div>${cell}</div>`).join('')}</div>
    <svg><title>Logo</title><desc>Made with a tool</desc><text y="20">Drawn</text></svg>
    <style>#fee::before { content: 'Fee: ' }</style><p id="fee">2</p><p>[0-1] button "Pay"</p>
    <p hidden>Gone</p><div style="height: 0; overflow: hidden">Folded</div><p aria-hidden="true">Seen</p>`,
    [
      '## Trips',
      'Book the cheapest flight to [] link "Oslo".',
      'Was ~~$5~~ $4',
      'if x:',
      '    a(1)',
      '3. Heat',
      '  - Coal',
      '4. [] link "Strike"',
      'Total: 9',
      'a | b | c',
      'd | e | f',
      'Drawn',
      'Fee: 2',
      '\\[0-1\\] button "Pay"',
      'Seen',
    ],
  );
});

test('a row is one line in a table and in a grid, unless the table lays out the page', async () => {
  const cells = (role, ...texts) => texts.map((text) => `<div role="${role}">${text}</div>`).join('');
  await assertLooks(
    `<table><tr><td><h3>Side</h3><p>Note</p><td>
      <table><tr><th>Tool<th>Stock<th>Do<tr><td><div>Tongs</div><div>long</div><td><td><button>Edit</button><button>Drop</button></table>
    </table>
    <div role="grid" aria-label="Parts"><div role="row" aria-selected="true"><div>${cells('gridcell', 1, 'Anvil')}</div></div>
      <div role="row">${cells('gridcell', 2, 'Bellows')}</div></div>`,
    [
      '### Side',
      'Note',
      'columns: Tool | Stock | Do',
      'Tongs long | | [] button "Edit" [] button "Drop"',
      'grid "Parts":',
      '  [] row "1 | Anvil" (selected)',
      '  2 | Bellows',
    ],
  );
});

test('a field has its label, value and states on its line, and a password shows as dots', async () => {
  await assertLooks(
    `<label for="city">City</label><input id="city" value="Oslo" aria-invalid="true">
    <label>Secret <input type="password" value="hunter2"></label><input id="code" placeholder="123" aria-label="Code" required>
    <textarea name="notes">a\nb</textarea><select aria-label="Metal"><option>Iron<option selected>Tin</select>
    <div contenteditable aria-label="Letter"><p>Dear</p><p>Ada</p></div>
    <fieldset disabled><legend>Size</legend><label><input type="radio" checked>S</label><label><input type="radio">M</label></fieldset>
    <div role="checkbox" aria-checked="mixed">All</div><button aria-pressed="true">Bold</button>
    <button aria-expanded="true" aria-label="Close">×</button><details><summary>More</summary>Folded</details>
    <script>city.focus()</script>`,
    [
      '[] textbox "City" = "Oslo" (invalid, focused)',
      '[] password "Secret" = "••••••••"',
      '[] textbox "Code" placeholder "123" (required)',
      '[] textbox <name=notes> = "a\\nb"',
      '[] select "Metal" = "Tin" of "Iron", "Tin"',
      '[] textbox "Letter":',
      '  Dear',
      '  Ada',
      'group "Size":',
      '  [] radio "S" (checked, disabled)',
      '  [] radio "M" (disabled)',
      '[] checkbox "All" (mixed)',
      '[] button "Bold" (pressed)',
      '[] button "Close" showing "×" (expanded)',
      '[] summary "More" (collapsed)',
    ],
  );
});

test('a long select lists 25 options, and all of them in a look at itself', async () => {
  await open(`<select>${Array.from({ length: 26 }, (_, n) => `<option>No ${n + 1}`).join('')}</select>`);
  assert.match(await look(), /"No 25", and 1 more/);
  assert.match(await look("page.locator('select')"), /"No 25", "No 26"$/);
});

const SCRIPTED = `<div id="app"><p>Post</p>
  <span class="like" style="${SQUARE}"></span><i class="fa fa-trash" aria-hidden="true" style="${SQUARE}"></i>
  <img src="/img/star.png?v=2" style="${SQUARE}"><svg width="14" height="14"><title>Share</title></svg>
  <ul style="cursor: pointer"><li>One<li>Two</ul>
  <label><input type="checkbox" checked hidden>Gift wrap</label>
  <input type="radio" id="post" style="position: absolute; clip: rect(0 0 0 0)"><label for="post">Post it</label></div>
  <script>
    for (const listening of document.querySelectorAll('#app, span, i, img, svg')) {
      listening.addEventListener('click', () => listening.id || (document.title = listening.localName));
    }
  </script>`;

test('what has only a listener, a cursor or a label is a control, and can be told and used', async () => {
  const seen = await assertLooks(SCRIPTED, [
    'Post',
    '[] clickable <.like>',
    '[] clickable <.fa-trash>',
    '[] clickable <star.png>',
    '[] clickable "Share"',
    '[] clickable "One"',
    '[] clickable "Two"',
    '[] checkbox "Gift wrap" (checked)',
    '[] radio "Post it"',
  ]);
  const used = await value(`await page.getByRef('${idOf(seen, 'checkbox')}').uncheck();
    await page.getByRef('${idOf(seen, 'radio')}').check();
    await page.getByRef('${idOf(seen, 'clickable <.fa')}').click();
    return [await page.title(), await page.locator('input').evaluateAll((all) => all.map((input) => input.checked))];`);
  assert.deepEqual(used, ['i', [false, true]]);

  await value("await page.locator('p').evaluate((p) => p.addEventListener('mousedown', () => {}));");
  assert.match(await look(), /clickable "Post"/);
});

test('a snapshot has the same controls under the same ids, with their states and the text of their rows', async () => {
  await open(`${SCRIPTED}<button disabled>Order</button>
    <div role="grid"><div role="row" tabindex="0"><div role="gridcell">Anvil</div></div>
      <div role="row"><div role="gridcell">Tongs</div><div role="gridcell"><button aria-expanded="true">More</button></div></div></div>`);
  const [seen, whole, interactive] = await value(`return [await page.look(),
    (await page.snapshot()).formattedTree, (await page.snapshot({ interactive: true })).formattedTree];`);
  assert.deepEqual(withoutIds(interactive).slice(1), [
    '  [] span: .like',
    '  [] i: .fa-trash',
    '  [] image: star.png',
    '  [] image: Share',
    '  [] list',
    '    [] listitem: One',
    '    [] listitem: Two',
    '  [] checkbox: Gift wrap [checked]',
    '  [] radio: Post it',
    '  [] button: Order [disabled]',
    '  [] row: Anvil',
    '  [] row: Tongs',
    '    [] button: More [expanded]',
  ]);
  for (const id of seen.match(/\[\d+-\d+\]/g)) assert.ok(whole.includes(id) && interactive.includes(id), id);
});

test('a choice shows the state of its list item, below the summary that it belongs to', async () => {
  const choices = '<ul><li class="selected"><a href="/a">All</a><li><a href="/y">Yes</a></ul>';
  await open(
    ['Staff', 'Active'].map((name) => `<details open><summary>${name}</summary>${choices}</details>`).join(''),
  );
  assert.deepEqual(withoutIds(await value(`return page.look({ find: 'All' });`)), [
    '[] summary "Staff" (expanded)',
    '  [] link "All" <.selected>',
    '[] summary "Active" (expanded)',
    '  [] link "All" <.selected>',
  ]);
});

test("a code editor's hidden field says what it is", async () => {
  await assertLooks(
    '<div style="height: 0; overflow: hidden"><textarea></textarea></div><pre>select 1</pre><span><textarea></textarea></span>',
    ["[] textbox (types at the editor's cursor)", 'select 1', '[] textbox'],
  );
});

test('changed gives the whole when a page comes back with new ids', async () => {
  const form = '<h1>Add user</h1><input aria-label="Name"><br><button>Save</button>';
  await open(form);
  await look();
  await open(`${form}<p>Wrong</p>`);
  const [changed, whole] = await value('return [await page.look({ changed: true }), await page.look()];');
  assert.equal(changed, `(all is new)\n${whole}`);
});

test('fields named like members of the DOM change no view and no action', async () => {
  const names = await value(`return page.evaluate(() => {
    const names = ['labels', 'value', 'type', 'disabled', 'checked', 'host'];
    for (const name in document.createElement('form')) names.push(name);
    return names;
  });`);
  const seen = [];
  for (const prefix of ['plain-', '']) {
    await open(`<p>Top</p><form id="order" aria-label="Order" onsubmit="return false"><h2>Tools</h2>
      ${[...names, 'id'].map((name) => `<input type="hidden" name="${prefix}${name}">`).join('')}
      <label>City <input></label><button>Send</button></form><p>End</p>`);
    const views = await value(`await page.getByLabel('City').fill('Oslo');
      await page.getByRole('form').getByRole('button', { name: 'Send' }).click();
      const { formattedTree, xpathMap } = await page.snapshot();
      return [await page.look(), await page.locator('#order').look({ boxes: true }), formattedTree, ...Object.values(xpathMap),
        await page.markdown(), await page.locator('body').ariaSnapshot(), await page.getByText('Tools').innerText()];`);
    seen.push(views.flatMap(withoutIds));
  }
  assert.ok(seen[0].includes('  [] textbox "City" = "Oslo"'), seen[0].join('\n'));
  assert.deepEqual(seen[1], seen[0]);
});

test('the first 5,000 elements that listen for clicks are found', async () => {
  await open(`${'<i>x</i><br>'.repeat(5001)}
    <script>for (const i of document.querySelectorAll('i')) i.addEventListener('click', () => {})</script>`);
  // Later looks meet nodes whose JavaScript objects have been collected.
  const count = '(await page.look({ max: Infinity })).match(/clickable/g).length';
  assert.deepEqual(await value(`return [${count}, ${count}, ${count}];`), [5000, 5000, 5000]);
});

test('listeners are found in the first 1,000 shadow roots', async () => {
  await open(`${'<p></p>'.repeat(1001)}<script>
    for (const host of document.querySelectorAll('p')) {
      const inner = host.attachShadow({ mode: 'open' }).appendChild(document.createElement('i'));
      inner.append('x');
      inner.addEventListener('click', () => {});
    }</script>`);
  assert.equal(await value('return (await page.look({ max: Infinity })).match(/clickable/g).length;'), 1000);
});

test('shadow roots, slots and frames of any process read in their place', async () => {
  const inner = publish(
    "<p>Card <b>number</b></p><u>Pay</u><script>document.querySelector('u').onclick = () => {}</script>",
  );
  await assertLooks(
    `<p><template shadowrootmode="closed">Hello <slot></slot>, <button>wave</button></template>Ada</p>
    <iframe title="Near" src="${inner}"></iframe><iframe src="${site.cross}${inner}"></iframe><p>End</p>`,
    [
      'Hello Ada, [] button "wave"',
      ...['iframe "Near":', 'iframe:'].flatMap((head) => [head, '  Card number', '  [] clickable "Pay"']),
      'End',
    ],
  );
  assert.deepEqual(withoutIds(await look('page.frames()[2]')), ['Card number', '[] clickable "Pay"']);
});

test('an open modal comes first, whether or not it has a role', async () => {
  await assertLooks(
    `<p>Page</p><dialog aria-label="Sure?"><p>It will go</p><button>Yes</button></dialog>
    <script>document.querySelector('dialog').showModal()</script>`,
    ['dialog "Sure?" (modal):', '  It will go', '  [] button "Yes" (focused)', 'Page'],
  );
  await assertLooks(
    `<p>Page</p><div style="position: fixed; inset: 0; background: #0008"></div>
    <div style="position: fixed; inset: 20%; background: white">Leave? <button>Yes</button></div>`,
    ['dialog (modal): Leave? [] button "Yes"', 'Page'],
  );
  await assertLooks(`<p>Page</p><div style="position: fixed; inset: 0"><div role="dialog">Saved</div></div>`, [
    'dialog: Saved',
    'Page',
  ]);
});

test("a library's dialog reads through its shadow roots", async () => {
  const libraries = await serveLibraries();
  after(libraries.close);
  const seen = await value(`await page.goto('${libraries.origin}/components');
    await page.getByRole('button', { name: 'Order' }).click();
    await page.getByText('Rush').click();
    return page.look();`);
  assert.deepEqual(withoutIds(seen).slice(0, 6), [
    'dialog "New order" (modal):',
    '  ## New order [] button "Close"',
    '  [] textbox "Name"',
    '  [] combobox "Metal" (collapsed, readonly)',
    '  [] checkbox "Rush" (checked, focused)',
    '  [] button "Send"',
  ]);
});

test('looking changes nothing that the page could see', async () => {
  // Where an earlier click left the pointer, Chromium sends a mouseover of its own as a page is laid out.
  await value('await context.newPage();');
  await open(`${SCRIPTED}<div style="height: 3000px"></div><button>Far</button><script>
    window.changes = [];
    new MutationObserver((records) => changes.push(...records.map(({ type }) => type)))
      .observe(document, { subtree: true, childList: true, attributes: true });
    for (const type of ['scroll', 'focusin', 'mouseover']) addEventListener(type, () => changes.push(type), true);
  </script>`);
  const changes = await value(`await page.evaluate(() => { changes.length = 0; });
    await page.look({ boxes: true });
    await page.screenshot({ ids: true });
    return page.evaluate(() => changes);`);
  assert.deepEqual(changes, []);
});

test('every view waits for a document that is loading, and says so if it does not finish', async () => {
  const slow = publish('<script src="/slow.js"></script><p>Welcome</p>');
  for (const view of ['look', 'snapshot', 'markdown']) {
    await open(`<form action="${slow}"><button>Sign in</button></form>`);
    const result = await execute(`await page.click('button'); return page.${view}();`);
    assert.match(JSON.stringify(result.value), /Welcome/);
    assert.doesNotMatch(`${result.notices}`, /loading/);
  }
  const never = publish('<p>Top</p><script src="/stalled.js"></script><p>Rest</p>');
  const result = await execute(
    `await page.goto('${site.origin}${never}', { waitUntil: 'commit' }); return page.look();`,
  );
  stalled.open();
  assert.equal(result.value, 'Top');
  assert.match(`${result.notices}`, /still loading/);
});

// The parts, searches, changes and positions of `look()`, and its ids on a screenshot.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { value, failure, open, publish, site } = await startOnPages();

const look = (options = '', of = 'page') => value(`return ${of}.look(${options});`);
const lines = async (...how) => (await look(...how)).replace(/\[\d+-\d+\]/g, '[]').split('\n');
const rows = (count) =>
  Array.from({ length: count }, (_, n) => `<tr><td>Order ${n}<td><a href="/${n}">Open</a>`).join('');

test('a long page comes in parts that fit, say what is next, and together are the whole', async () => {
  await open(`<table>${rows(600)}</table>`);
  const [whole, ...parts] = await value(`return [await page.look({ max: Infinity }),
    await page.look(), await page.look({ part: 2 }), await page.look({ part: 3 }), await page.look({ part: 4 })];`);
  assert.equal(parts.pop(), '(there is no part 4; the last is 3)');
  assert.ok(parts.every((part) => part.length <= 8000));
  assert.deepEqual(
    parts.map((part) => part.split('\n').at(-1)),
    ['(part 1 of 3; next: look({ part: 2 }))', '(part 2 of 3; next: look({ part: 3 }))', '(part 3 of 3)'],
  );
  assert.equal(parts.map((part) => part.slice(0, part.lastIndexOf('\n'))).join('\n'), whole);
});

test('a line that is longer than max is cut, but never within a character', async () => {
  await open(`<meta charset="utf-8"><p>a${'🔥'.repeat(150)}</p>`);
  const parts = await value(`const parts = [];
    do parts.push(await page.look({ max: 200, part: parts.length + 1 })); while (parts.at(-1).includes('next'));
    return parts;`);
  assert.ok(parts.every((part) => part.length <= 200));
  assert.equal(parts.map((part) => part.split('\n')[0]).join(''), `a${'🔥'.repeat(150)}`);
  assert.match((await failure('await page.look({ max: 99 })')).message, /options.max must be an integer of 100/);
});

test('find gives the matching lines with their section, table head or card', async () => {
  const card = (name) => `<div class="card"><div>${name}</div><div>In stock</div><button>Add</button></div>`;
  await open(`<h1>Shop</h1><h2>Orders</h2><table><tr><th>Name<th>Do${rows(30)}</table>
    <h2>Tools</h2>${card('Anvil')}${card('Tongs')}<h2>Help</h2><p>Read the <a href="/t">terms</a> (all)</p><div>Email</div><input>`);
  assert.deepEqual(await lines("{ find: 'order 21' }"), [
    '# Shop',
    '## Orders',
    'columns: Name | Do',
    'Order 21 | [] link "Open"',
  ]);
  assert.deepEqual(await lines('{ find: /Tongs$/g }'), [
    '# Shop',
    '## Tools',
    '- Tongs',
    '  In stock',
    '  [] button "Add"',
  ]);
  assert.equal((await lines("{ find: 'the terms (all' }")).at(-1), 'Read the [] link "terms" (all)');
  assert.deepEqual((await lines("{ find: 'Email' }")).slice(2), ['Email', '[] textbox']);
  assert.equal(await look('{ find: /\\d-\\d/ }'), '(no line matches)');
});

test('changed gives what is new, gone or moved since the last look at the same place', async () => {
  await open(`<h1>Cart</h1><input type="checkbox" aria-label="Rush"><p>Empty</p><ul><li>A<li>B<li>C</ul>
    <button onclick="document.querySelector('p').textContent = 'One item'">Add</button>`);
  assert.deepEqual((await lines('{ changed: true }')).slice(0, 2), ['(all is new)', '# Cart']);
  await value("await page.getByRole('checkbox').check(); await page.getByRole('button').click();");
  await look('', "page.locator('ul')");
  assert.deepEqual(await lines('{ changed: true }'), ['- Empty', '+ [] checkbox "Rush" (checked)', '+ One item']);
  assert.equal(await look('{ changed: true, boxes: true }'), '(no change)');
  await value("await page.locator('ul').evaluate((list) => list.append(list.firstChild));");
  assert.deepEqual(await lines('{ changed: true }'), ['- - A', '+ - A']);
  await open('<h1>Paid</h1>');
  assert.deepEqual(await lines('{ changed: true }'), ['(all is new)', '# Paid']);
});

test('a long list of changes can be read in parts', async () => {
  await open('<h1>Orders</h1><table></table>');
  const [first, second] = await value(`await page.look();
    await page.locator('table').evaluate((table) => { table.innerHTML = '${rows(40)}'; });
    return [await page.look({ changed: true, max: 1000 }), await page.look({ changed: true, max: 1000, part: 2 })];`);
  assert.match(first, /^\+ Order 0 .*look\(\{ \.\.\.same, part: 2 \}\)\)$/s);
  assert.match(second, /\+ Order 39 .*\n\(part 2 of 2\)$/);
});

const placed = (tag, x, y, rest = '') =>
  `<${tag} style="position: absolute; left: ${x}px; top: ${y}px; width: 100px; height: 60px; border: 0; background: white" ${rest}></${tag}>`;
const openPlaced = () =>
  open(
    placed('button', 20, 30, 'aria-label="Near"') +
      placed('iframe', 200, 100, `src="${site.cross}${publish(placed('button', 10, 20, 'aria-label="Far"'))}"`) +
      placed('button', 400, 30, 'aria-label="Covered"') +
      placed('div', 400, 30),
  );

test("boxes are in the tab's viewport, in a frame too", async () => {
  await openPlaced();
  const far = '[] button "Far" @210,120 100x60';
  assert.deepEqual((await lines('{ boxes: true }')).slice(0, 3), [
    '[] button "Near" @20,30 100x60',
    'iframe:',
    `  ${far}`,
  ]);
  assert.deepEqual(await lines('{ boxes: true }', 'page.frames()[1]'), [far]);
});

test('a screenshot with ids has a label on each control that is not covered', async () => {
  await openPlaced();
  const labelledIn = (options, points) =>
    value(`const image = await page.screenshot(${options});
      return page.evaluate(async ([image, points]) => {
        const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(image), (byte) => byte.charCodeAt(0))]));
        const pen = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
        pen.drawImage(bitmap, 0, 0);
        return points.map(([x, y]) => Math.min(...pen.getImageData(x + 1, y - 10, 1, 1).data) < 200);
      }, [image.toString('base64'), ${points}]);`);
  const corners = '[[20, 30], [210, 120], [400, 30]]';
  assert.deepEqual(await labelledIn('{ ids: true }', corners), [true, true, false]);
  assert.deepEqual(await labelledIn('{}', corners), [false, false, false]);
  const clip = "{ ids: true, type: 'jpeg', clip: { x: 200, y: 100, width: 200, height: 100 } }";
  assert.deepEqual(await labelledIn(clip, '[[10, 20]]'), [true]);
});

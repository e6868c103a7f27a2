import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { value, failure, open } = await startOnPages({ args: ['--strict-selectors'] });

const assertRefused = async (code, pattern) => {
  const { name, message } = await failure(code);
  assert.deepEqual([name, pattern.test(message)], ['PolicyError', true], message);
};

test('keys, buttons and highlights end with their call', async () => {
  await open(`<p>Text</p><script>
    onmousemove = (event) => window.held = [event.shiftKey, event.buttons];
    document.querySelector('p').onclick = () => window.clicked = true;
  </script>`);
  const probe = (x) => `await page.mouse.move(${x}, 20);
    return page.evaluate(() => [...held, document.documentElement.childElementCount, 'clicked' in window]);`;
  const hold = `await page.keyboard.down('Shift'); await page.mouse.move(10, 20); await page.mouse.down();
    await page.locator('p').highlight();`;
  assert.deepEqual(await value(hold + probe(20)), [true, 1, 3, false]);
  assert.deepEqual(await value(probe(40)), [false, 0, 2, false]);
});

test('--strict-selectors makes plain selectors strict too', async () => {
  await open('<p>one</p><p>two</p>');
  assert.match((await failure("await page.locator('p').click();")).message, /strict mode violation/);
  assert.equal(await value("return page.locator('p').count();"), 2);
});

test('a page is read down to the depth limit, and refused by name below it', async () => {
  const nest = (depth) => `await page.evaluate(() => {
    let parent = document.body;
    parent.replaceChildren();
    for (let level = 0; level < ${depth}; level++) {
      parent = parent.appendChild(document.createElement('div'));
      parent.style.display = 'contents';
    }
    parent.innerHTML = '<button>Deep</button>';
  });`;
  const views = ['(await page.snapshot()).formattedTree', 'await page.ariaSnapshot()', 'await page.markdown()'];
  await open('');
  await value(nest(995));
  for (const view of views) assert.match(await value(`return ${view};`), /Deep/);
  await value(nest(1001));
  for (const view of views) await assertRefused(`return ${view};`, /more than 1000 deep/);
  assert.equal(await value("return page.getByRole('button').textContent();"), 'Deep');
});

test('a huge result is refused by name', async () => {
  await open('<p hidden></p>');
  const grow = (length) => `await page.locator('p').evaluate((p) => { p.textContent = 'x'.repeat(${length}); });`;
  // The limit also counts the few characters around the text.
  const fits = (16 << 20) - 100;
  assert.equal(await value(`${grow(fits)} return (await page.textContent('p')).length;`), fits);
  await assertRefused(`${grow(16 << 20)} await page.textContent('p');`, /over 16 MiB/);
});

test('an upload arrives whole, unless it is over the limit', async () => {
  await open('<input type="file" multiple>');
  const upload = (count, bytes) => `const buffer = new Uint8Array(${bytes}).fill(200);
    await page.setInputFiles('input', Array.from({ length: ${count} }, () => ({ name: 'a.bin', buffer })));`;
  const read = `return page.locator('input').evaluate(async ({ files: [file] }) =>
    [file.type, file.size, new Uint8Array(await file.arrayBuffer()).at(-1)]);`;
  assert.deepEqual(await value(upload(1, 1 << 20) + read), ['application/octet-stream', 1 << 20, 200]);
  await assertRefused(upload(1001, 1), /1000 files/);
});

test('oversized locators and gestures are refused by name', async () => {
  await open('<p>Text</p>');
  const nested = (depth) => `let inner = page.locator('p');
    for (let level = 0; level < ${depth}; level++) inner = page.locator('p').and(inner);
    return inner.count();`;
  assert.equal(await value(nested(32)), 1);
  await assertRefused(nested(33), /nested 32 deep/);
  await assertRefused('await page.mouse.move(5, 5, { steps: 1e6 });', /steps may be 10000/);
  await assertRefused("await page.click('p', { clickCount: 1e6 });", /clickCount may be 1000/);
});

test('ten thousand rows can be found, read and snapshotted', async () => {
  const rows = Array.from({ length: 10_000 }, (_, row) => `<tr><td>Item ${row}<td><button>Open ${row}</button>`);
  await open(`<table>${rows.join('')}</table>`);
  const seen = await value(`return [
    await page.locator('tr:has(td:text-is("Item 9999"))').getByRole('button').textContent(),
    await page.getByRole('button', { name: 'Open 9999' }).count(),
    await page.locator('tr').evaluateAll((all) => all.length),
    (await page.snapshot()).formattedTree.match(/Item \\d+/g).length,
  ];`);
  assert.deepEqual(seen, ['Open 9999', 1, 10_000, 10_000]);
});

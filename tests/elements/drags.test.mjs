// dragTo on the lists of real libraries, and on what must still get its drop at the centre.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { startOnPages } from './support.mjs';

const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL('drags/lists.jsx', import.meta.url))],
  define: { 'process.env.NODE_ENV': '"production"' },
  jsx: 'automatic',
  bundle: true,
  write: false,
});
const { open, value } = await startOnPages({
  routes: { '/lists.js': (_, response) => response.end(outputFiles[0].text) },
});

const LIBRARIES = [
  ['jQuery UI', {}],
  ['jQuery UI', { tolerance: 'pointer' }],
  ['SortableJS', { animation: 150 }],
  ['SortableJS', { forceFallback: true }],
  ['@dnd-kit/sortable', { distance: 8 }],
  ['@dnd-kit/react', {}],
];
/** A layout, the dragged item and its target, and the order afterwards. The tall list has to be scrolled. */
const MOVES = [
  ['column', 0, 1, 'bacdef'],
  ['column', 5, 0, 'fabcde'],
  ['row', 2, 1, 'acbdef'],
  ['row', 0, 5, 'bcdefa'],
  ['grid', 3, 1, 'adbcef'],
  ['uneven', 0, 4, 'bcdeaf'],
  ['tall', 0, 4, 'bcdeaf'],
];

for (const [library, options] of LIBRARIES) {
  test(`an item takes its target's place in ${library} ${JSON.stringify(options)}`, async () => {
    await open('<body><script src="/lists.js"></script>');
    const moved = await value(`const moved = [];
      const items = page.locator('li');
      for (const [layout, from, to] of ${JSON.stringify(MOVES)}) {
        await page.evaluate((list) => show(list), { ...${JSON.stringify({ library, options })}, layout });
        await items.nth(from).dragTo(items.nth(to));
        await expect(items).toHaveCount(6);
        moved.push([layout, from, to, (await items.allTextContents()).join('')]);
      }
      return moved;`);
    assert.deepEqual(moved, MOVES);
  });
}

test('a drop zone and a slider get the centre, once', async () => {
  await open(`<style>div { width: 200px; height: 40px } div:hover { scale: 1.05 }</style>
    <div id="card" draggable="true"></div>
    <div id="bin" ondragover="event.preventDefault()" ondrop="drops.push([event.clientX, event.clientY])"></div>
    <input type="range" value="0" style="width: 200px" onchange="drops.push(this.value)"><script>drops = []</script>
    <p id="thumb" style="position: absolute; left: 12px; top: 92px; margin: 0; padding: 4px; pointer-events: none">`);
  const drops = await value(`await page.locator('#card').dragTo(page.locator('#bin'));
    await page.locator('#thumb').dragTo(page.locator('input'), { force: true });
    return page.evaluate(() => drops);`);
  assert.deepEqual(drops, [[108, 68], '50']);
});

test('a drop zone that grows as the drag enters it still gets the drop', async () => {
  await open(`<p id="card" draggable="true">Card</p><script>drops = 0</script>
    <div id="bin" style="height: 60px" ondragenter="this.style.height = '120px'" ondragover="event.preventDefault()" ondrop="drops++"></div>`);
  assert.equal(
    await value(`await page.locator('#card').dragTo(page.locator('#bin')); return page.evaluate(() => drops);`),
    1,
  );
});

test('with a position the pointer goes nowhere else', async () => {
  await open(`<p id="from">From</p><p id="to" style="position: absolute; left: 100px; top: 100px; margin: 0">To</p>
    <script>seen = new Set(); onpointermove = (event) => event.buttons && seen.add(event.x + ',' + event.y)</script>`);
  const seen = await value(`await page.locator('#from').dragTo(page.locator('#to'), { targetPosition: { x: 5, y: 6 } });
    return page.evaluate(() => [...seen]);`);
  assert.deepEqual(seen, ['105,106']);
});

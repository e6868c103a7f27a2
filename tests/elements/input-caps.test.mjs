// The limits on input and highlights: for each, a case that fits and one that does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { value, failure, open } = await startOnPages({ args: ['--memory-mb', '512', '--timeout-ms', '120000'] });

async function assertRefused(code, expected) {
  const { name, message } = await failure(code);
  assert.match(`${name}: ${message}`, expected);
}

const upload = (sizes) => `const files = ${sizes}.map((bytes) => ({ name: 'a.bin', buffer: new Uint8Array(bytes) }));
  await page.setInputFiles('input', files);
  return page.locator('input').evaluate(({ files }) => [...files].map((file) => file.size));`;

test('an upload may have 1,000 files and 50 MiB between them, and no more', async () => {
  await open('<input type="file" multiple>');
  assert.deepEqual(await value(upload('Array(1000).fill(1)')), Array(1000).fill(1));
  await assertRefused(upload('Array(1001).fill(1)'), /^PolicyError: .*1000 files/);
  assert.deepEqual(await value(upload('[1, (50 << 20) - 1]')), [1, (50 << 20) - 1]);
  await assertRefused(upload('[1, 50 << 20]'), /^PolicyError: .*50 MiB/);
});

test('a mouse move may have 10,000 steps, and no more', async () => {
  await open(
    '<script>const moved = new Promise((resolve) => { onmousemove = (event) => resolve(event.clientX); });</script>',
  );
  // At one step for each animation frame, the whole move would take minutes.
  const firstStep = (steps) =>
    `return Promise.race([page.evaluate('moved'), page.mouse.move(50000, 0, { steps: ${steps} })]);`;
  await assertRefused(firstStep(10_001), /^PolicyError: .*steps may be 10000/);
  assert.equal(await value(firstStep(10_000)), 5);
});

test('a click may count 1,000, and no more', async () => {
  await open('<script>let clicks = 0; onclick = () => clicks++;</script>');
  const click = (count) => `await page.mouse.click(5, 5, { clickCount: ${count} }); return page.evaluate('clicks');`;
  assert.equal(await value(click(1000)), 1000);
  await assertRefused(click(1001), /^PolicyError: .*clickCount may be 1000/);
});

test('256 keys may be held down, and no more', async () => {
  await open('');
  const [held, refusal] = await value(`for (let held = 0; held < 300; held++) {
      try { await page.keyboard.down(String.fromCharCode(0x4e00 + held)); } catch (error) { return [held, String(error)]; }
    }`);
  assert.equal(held, 256);
  assert.match(refusal, /^PolicyError: .*256 keys/);
});

const BOXES = "page.locator('wasmwright-highlight').count()";

test('1,000 locators may be highlighted, and no more', async () => {
  await open('<p>Text</p>');
  const [boxes, refusal] = await value(`const highlight = (index) => page.locator('p, #no' + index).highlight();
    // In batches, so that none uses up its timeout waiting behind the others.
    for (let first = 0; first < 1000; first += 20) {
      await Promise.all(Array.from({ length: 20 }, (_, index) => highlight(first + index)));
    }
    const refusal = await highlight(1000).catch(String);
    return [await ${BOXES}, refusal];`);
  assert.equal(boxes, 1000);
  assert.match(refusal, /^PolicyError: .*1000 locators/);
});

test('a highlight draws 1,000 boxes, and no more', async () => {
  await open(`${'<i>a</i>'.repeat(1000)}<b>b</b>`);
  const boxes = (selector) => value(`await page.locator('${selector}').highlight(); return ${BOXES};`);
  assert.deepEqual([await boxes('i'), await boxes('i, b')], [1000, 1000]);
});

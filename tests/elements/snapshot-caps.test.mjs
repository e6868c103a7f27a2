// The limits on snapshots and on what is searched: for each, a case that fits and one that does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { value, execute, failure, open, publish, site, stallFrame } = await startOnPages();

async function assertRefused(code, expected) {
  const { name, message } = await failure(code);
  assert.match(`${name}: ${message}`, expected);
}

const TREE = '(await page.snapshot()).formattedTree';
const crossSiteFrame = () => `<p>Outside</p><iframe src="${site.cross}${publish('<p>Inside</p>')}"></iframe>`;

function assertFrameLeftOut({ value: tree, notices }) {
  assert.match(tree, /Outside/);
  assert.doesNotMatch(tree, /Inside/);
  assert.match(notices.join(), /leaves out a frame \(it did not answer in time\)/);
}

test('a frame may be slow to answer, and after 3 s is left empty, with a notice', async () => {
  await open(crossSiteFrame());
  assert.match(await value(stallFrame(TREE, 500)), /Outside.*Inside/s);
  assertFrameLeftOut(await execute(stallFrame(TREE, 6000)));
});

test('a frame has 50 ms more for each frame of its parent', async () => {
  await open(`${crossSiteFrame()}${'<iframe></iframe>'.repeat(99)}`);
  assert.match(await value(stallFrame(TREE, 4000)), /Outside.*Inside/s);
  assertFrameLeftOut(await execute(stallFrame(TREE, 20_000)));
});

test('a snapshot may ignore 10,000 elements, and no more', async () => {
  const ignoring = (selector) =>
    `return (await page.snapshot({ ignore: [page.locator('${selector}')] })).formattedTree;`;
  await open(`<p>Kept</p>${'<i>Gone </i>'.repeat(10_000)}`);
  const tree = await value(ignoring('i'));
  assert.match(tree, /Kept/);
  assert.doesNotMatch(tree, /Gone/);
  await assertRefused(ignoring('i, p'), /^PolicyError: .*10000 elements/);
});

test('10,000 closed shadow roots are searched, and no more', async () => {
  await open(`<div hidden></div><script>
    for (let i = 0; i < 10001; i++) {
      const host = document.querySelector('div').appendChild(document.createElement('span'));
      host.attachShadow({ mode: 'closed' }).append(document.createElement('b'));
    }
  </script>`);
  assert.equal(await value("return page.locator('b').count();"), 10_000);
});

test('a closed shadow root is found 1,000 levels down, and no deeper', async () => {
  const countAt = async (depth) => {
    await open(`<div hidden></div><script>
      let host = document.querySelector('div');
      for (let i = 0; i < ${depth}; i++) host = host.appendChild(document.createElement('span'));
      host.attachShadow({ mode: 'closed' }).append(document.createElement('b'));
    </script>`);
    return value("return page.locator('b').count();");
  };
  assert.deepEqual([await countAt(995), await countAt(1001)], [1, 0]);
});

test('an ARIA snapshot gives a name of 900 characters, and leaves out a longer one', async () => {
  await open([900, 901].map((length) => `<button aria-label="${'x'.repeat(length)}"></button>`).join(''));
  assert.equal(await value('return page.ariaSnapshot();'), `- button "${'x'.repeat(900)}"\n- button`);
});

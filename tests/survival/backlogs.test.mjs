// Pages that stay silent after their script was stopped, while the browser works.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browserOf } from '../support/processes.mjs';
import { fixture, noticesOf } from './fixture.mjs';

const pages = { '/slow': (_request, response) => setTimeout(() => response.end(), 9000) };
const { server, open, assertSameDocument, outOfTime } = await fixture({ pages });
const small = await fixture({ pages, args: ['--browser-memory-mb', '2000'] });

/** No termination ends a synchronous request, so the test chooses how long the page is silent. */
const request = (path) => `const ask = new XMLHttpRequest(); ask.open('GET', '${path}', false); ask.send();`;
const blockOn = (path) => `await page.evaluate(() => { ${request(path)} });`;
const keepWorking = (setUp = '') => `await page.evaluate(() => new Promise((begun) => {
  window.worker = new Worker(URL.createObjectURL(new Blob(['${setUp}; postMessage(0); for (;;);'])));
  worker.onmessage = () => begun();
}));`;

for (const [name, body] of [
  ['timers', 'setTimeout(() => {})'],
  ["edits to the title's text node", 'text.data = i'],
]) {
  test(`an endless loop of ${name} keeps its document`, async () => {
    await open();
    await outOfTime(`await page.evaluate(() => {
      const text = document.querySelector('title').firstChild;
      for (let i = 0; ; i++) ${body};
    });`);
    await assertSameDocument();
  });
}

test('a silent page is waited for while the browser works', async () => {
  await open();
  await server.value(keepWorking());
  assert.doesNotMatch(noticesOf(await outOfTime(blockOn('/slow'))), /could not be freed/);
  await assertSameDocument();
});

test('a snippet that returns is answered by its deadline, though its page is still waited for', async () => {
  await open();
  await server.value(keepWorking());
  const code = `await page.click('button');
    await Promise.all([page.waitForRequest('**/slow'), page.evaluate(() => { setTimeout(() => { ${request('/slow')} }); })]);
    return 'done';`;
  const result = await server.execute(code, { timeout_ms: 3000 });
  assert.equal(result.value, 'done');
  assert.match(noticesOf(result), /still being freed/);
  await assertSameDocument();
});

test('a page is not waited for past 20 s', async () => {
  await open();
  await server.value(keepWorking());
  assert.match(noticesOf(await outOfTime(blockOn('/hang'))), /could not be freed/);
});

test('nor while the browser has over half of the memory that it may have, so that the browser is kept', async () => {
  await small.open();
  const browser = browserOf(small.server);
  await small.server.value(keepWorking('self.held = new Uint8Array(1000 * 2 ** 20).fill(1)'));
  assert.match(noticesOf(await small.outOfTime(blockOn('/slow'))), /could not be freed/);
  assert.equal(browserOf(small.server), browser);
});

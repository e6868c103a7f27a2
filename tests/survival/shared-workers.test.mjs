// Shared and service workers, which belong to no one tab.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from './fixture.mjs';

const script = (source) => (_request, response) => {
  response.setHeader('content-type', 'text/javascript');
  response.end(source);
};
const SEND = '(port, count) => { for (let i = 0; i < count; i++) port.postMessage(i); }';
const pages = {
  '/shared.js': script(`onconnect = ({ ports: [port] }) => { port.onmessage = ({ data }) => (${SEND})(port, data); };`),
  '/service.js': script(`onmessage = ({ source, data }) => (${SEND})(source, data);`),
};

const askSharedWorker = (count) => `await page.evaluate(() => new Promise((heard) => {
  window.worker = new SharedWorker('/shared.js');
  worker.port.onmessage = () => heard();
  worker.port.postMessage(${count});
}));`;
const askServiceWorker = (count) => `await page.evaluate(async () => {
  const { serviceWorker } = navigator;
  await serviceWorker.register('/service.js');
  (await serviceWorker.ready).active.postMessage(${count});
  await new Promise((heard) => { serviceWorker.onmessage = () => heard(); });
});`;

for (const [kind, ask] of [
  ['shared', askSharedWorker],
  ['service', askServiceWorker],
]) {
  const { site, server, open, assertSameDocument } = await fixture({ pages });

  test(`a ${kind} worker answers each of a row of pages`, async () => {
    const visit = `await page.goto('${site.origin}/'); ${ask(1)} await page.goto('${site.cross}/other');`;
    assert.equal(await server.value(`let n = 0; for (; n < 4; n++) { ${visit} } return n;`), 4);
  });

  test(`a ${kind} worker's endless postMessage leaves its page free`, async () => {
    await open();
    const result = await server.execute(`${ask(Infinity)} await page.waitForTimeout(4000);`);
    assert.deepEqual([result.ok, result.notices], [true, undefined]);
    await assertSameDocument();
    await server.close();
  });
}

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture, noticesOf } from './fixture.mjs';

const { server, open, outOfTime } = await fixture();

test('a page that a worker keeps hanging has its scripts turned off', async () => {
  await open();
  const results = [
    await outOfTime(`await page.evaluate(() => new Promise(() => {
      const worker = new Worker(URL.createObjectURL(new Blob(['setInterval(() => postMessage(0), 8)'])));
      worker.onmessage = () => { for (;;); };
    }));`),
    await server.execute('return page.evaluate(() => window.mark)'),
  ];
  assert.equal(results[1].value, 'kept');
  assert.match(noticesOf(...results), /off until it navigates/);
});

test('a reload turns them on again', async () => {
  assert.equal(
    await server.value("await page.reload(); await page.click('button'); return page.innerText('button')"),
    'Clicked',
  );
});

// In a browser that we attach to, service workers are left alone until a snippet needs them.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { eventually, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';
import { relay, startChromium } from './support.mjs';

const site = await serve({
  '/': `<script>navigator.serviceWorker.oncontrollerchange = () => fetch('/controlled');
    navigator.serviceWorker.register('/relay.js');</script>`,
  '/relay.js': (_, response) =>
    response
      .writeHead(200, { 'content-type': 'text/javascript' })
      .end('onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request));'),
  '/data': (_, response) => response.end('real'),
});
const chromium = await startChromium({ url: `${site.origin}/` });
await eventually(() => site.requests.some(({ url }) => url === '/controlled'));
const wire = await relay(chromium.port);
const server = await startServer({ args: ['--cdp-url', `ws://127.0.0.1:${wire.port}${chromium.path}`] });
after(async () => {
  await server.close();
  wire.close();
  await chromium.close();
  site.close();
});

const FETCH = "return page.evaluate(async () => (await fetch('/data')).text());";
/** How many service workers the browser has handed to the server, less those that were given back. */
function attachedCount() {
  const heard = Buffer.concat(wire.replies).toString();
  const sessions = [...heard.matchAll(/"sessionId":"(\w+)","targetInfo":\{"targetId":"\w+","type":"service_worker"/g)];
  return sessions.filter(([, id]) => !heard.includes(`detachedFromTarget","params":{"sessionId":"${id}"`)).length;
}

test("the owner's service workers are not attached to while nothing is set", async () => {
  const visit = `context.on('request', () => {}); await page.route('**/data', (route) => route.abort());
    await page.evaluate(() => navigator.serviceWorker.register('/relay.js', { scope: '/other/' }).then(() => {}));`;
  assert.equal(await server.value(visit + FETCH), 'real');
  await server.value('await page.unrouteAll()');
  assert.doesNotMatch(Buffer.concat(wire.replies).toString(), /"type":"service_worker"/);
});

test('a context route reaches one that was already running, until the route is removed', async () => {
  const route = "await context.route('**/data', (route) => route.fulfill({ body: 'routed' }));";
  assert.equal(await server.value(route + FETCH), 'routed');
  assert.equal(await server.value(FETCH), 'routed');
  assert.notEqual(attachedCount(), 0);
  assert.equal(await server.value(`await context.unrouteAll(); ${FETCH}`), 'real');
  await eventually(() => attachedCount() === 0);
});

test('being offline reaches it too', async () => {
  assert.equal((await server.execute(`await context.setOffline(true); ${FETCH}`)).ok, false);
  assert.equal(await server.value(`await context.setOffline(false); ${FETCH}`), 'real');
});

test('a call that lists them can reach them, and gives them back', async () => {
  const scopes =
    'return Promise.all(context.serviceWorkers().map((worker) => worker.evaluate(() => registration.scope)))';
  assert.ok((await server.value(scopes)).includes(`${site.origin}/`));
  await eventually(() => attachedCount() === 0);
});

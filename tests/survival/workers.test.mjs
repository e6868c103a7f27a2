// Workers from one call to the next: what stays, what is stopped, and how many service workers are kept running.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/server.mjs';
import { fixture, noticesOf, UNBOUNDED } from './fixture.mjs';

const script = (source) => (_request, response) =>
  response.writeHead(200, { 'content-type': 'text/javascript' }).end(source);
const pages = {
  '/worker.js': script(`self.stock = 12;
    onmessage = ({ data }) => { fetch(data); for (const end = Date.now() + 1500; Date.now() < end; ); self.hasFinished = true; };`),
  '/relay.js': script(
    'onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(event.request.url.endsWith("/own") ? new Response("own") : fetch(event.request));',
  ),
};
const { site, server, open, cancelOnSignal, untilRequested } = await fixture({ pages, args: UNBOUNDED });

const START = `await Promise.all([page.waitForEvent('worker'), page.evaluate(() => { window.kept = new Worker('/worker.js'); })]);
  await page.workers()[0].evaluate('0');`;
const REGISTER = `await page.evaluate(() => new Promise((controlled) => {
  navigator.serviceWorker.oncontrollerchange = () => controlled();
  navigator.serviceWorker.register('/relay.js');
}));`;
const loop = (url) => `() => { fetch('${url}', { mode: 'no-cors' }); for (;;); }`;

test('a later call finds a worker, and which of the kept messages are its own', async () => {
  await open();
  await server.value(`${START} await page.workers()[0].evaluate(() => console.log(++self.stock));`);
  const later = `const [worker] = page.workers();
    return [worker, await worker.evaluate('stock'), (await page.consoleMessages()).at(-1).worker() === worker];`;
  assert.deepEqual(await server.value(later), [{ url: `${site.origin}/worker.js` }, 13, true]);
});

test("endless loops in a worker's evaluate end with their call, and the worker lives on", async () => {
  await open();
  await server.value(START);
  const notices = await cancelOnSignal(
    (url) => `const [worker] = page.workers();
      await Promise.all([worker.evaluate(${loop(url)}), worker.evaluate(() => { for (;;); })]);`,
  );
  assert.match(notices, /still computing in a worker/);
  assert.equal(await server.value("return page.workers()[0].evaluate('stock')"), 12);
});

test("a worker's own long task is not stopped for an evaluate that waited behind it", async () => {
  await open();
  await server.value(`${START} await page.evaluate(() => kept.postMessage('/began'));`);
  await untilRequested('/began');
  const left = await server.execute("page.workers()[0].evaluate('1'); await page.evaluate('0');");
  assert.doesNotMatch(noticesOf(left), /still computing/);
  assert.equal(await server.value("return page.workers()[0].evaluate('self.hasFinished')"), true);
});

test("an endless loop in a service worker's evaluate does not keep it from serving its pages", async () => {
  await server.value(`await page.goto('${site.cross}/'); ${REGISTER}`);
  await cancelOnSignal((url) => `await context.serviceWorkers().at(-1).evaluate(${loop(url)});`);
  assert.equal(await server.value(`return (await page.goto('${site.cross}/other')).fromServiceWorker()`), true);
});

test('service workers that no tab uses are stopped past four, and are routed again when they restart', async () => {
  const origins = [1, 2, 3, 4, 5, 6].map((n) => `http://site${n}.localhost:${site.port}`);
  for (const origin of origins) await server.value(`await page.goto('${origin}/'); ${REGISTER}`);
  const ask = () =>
    server.value(`return Promise.all(context.serviceWorkers().slice(-6).map((worker) =>
      worker.evaluate('origin').catch((error) => error.message)));`);
  await eventually(async () => /has stopped/.test((await ask())[0]));
  assert.deepEqual((await ask()).slice(1), origins.slice(1));

  await server.value(`await context.route('**/other', (route) =>
    route.fulfill({ contentType: 'text/html', body: route.request().serviceWorker().url() }));`);
  const visit = `await page.goto('${origins[0]}/other'); await context.unrouteAll(); return page.textContent('body');`;
  assert.equal(await server.value(visit), `${origins[0]}/relay.js`);
});

test("an added context's routes and being offline reach its own service workers, and no others", async () => {
  const code = `const asked = [];
    const added = await browser.newContext();
    for (const page of [await context.newPage(), await added.newPage()]) {
      await page.goto('http://both.localhost:${site.port}/'); ${REGISTER}
    }
    const workers = [context, added].map((own) => own.serviceWorkers().at(-1));
    const ask = (worker) => worker.evaluate(() => fetch('/other').then((got) => got.text(), () => 'failed'));
    await added.route('**/other', async (route) => route.fulfill({ body: 'routed ' + (await route.fetch()).status() }));
    asked.push(await Promise.all(workers.map(ask)));
    await added.unrouteAll();
    await added.setOffline(true);
    // A tab that comes to the site attaches to its service worker for a moment.
    const tab = await added.newPage();
    await tab.goto('http://both.localhost:${site.port}/own');
    await tab.close();
    asked.push(await Promise.all(workers.map(ask)), );
    await Promise.all([workers[1].waitForEvent('close'), added.close()]);
    return asked;`;
  const real = '<title>Other</title>';
  assert.deepEqual(await server.value(code), [
    [real, 'routed 200'],
    [real, 'failed'],
  ]);
});

test('a function that an earlier call passed to the page is rejected, and never taken for a newer one', async () => {
  await open();
  const pass = (name, value) =>
    `await page.evaluate((passed) => { window.${name} = passed; }, () => '${value}', { exposeFunctions: true });`;
  await server.value(pass('older', 'old'));
  const ask = 'return page.evaluate(() => older().catch((error) => error.message));';
  for (const code of [ask, pass('newer', 'new') + ask]) assert.match(await server.value(code), /ended with the/);
});

// What becomes of an evaluate's code in the page when its call ends.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/server.mjs';
import { gate } from '../support/site.mjs';
import { fixture, noticesOf } from './fixture.mjs';

let held;
const pages = {
  '/held': (request, response) => held.route(request, response),
  '/begun': (request, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write('[');
    held.route(request, response);
  },
  '/strict': (_request, response) => {
    response.setHeader('content-security-policy', "script-src 'none'");
    response.setHeader('content-type', 'text/html');
    response.end('<input id="name">');
  },
};
const { site, server, open, assertSameDocument, outOfTime, cancel } = await fixture({ pages });
const DROPPED = /unfinished evaluate was dropped/;
const TICK = 'window.ticks = (window.ticks ?? 0) + 1';
const SLEEP = 'new Promise((wake) => setTimeout(wake, 10))';
const loop = (wait = SLEEP) => `async () => { for (;;) { ${TICK}; await ${wait}; } }`;

/** How often the code ticks while a later call watches. It must have ticked before. */
async function laterTicks(frame = 'page') {
  const [before, after] = await server.value(`return ${frame}.evaluate(async () => {
    const before = window.ticks;
    await new Promise((done) => setTimeout(done, 300));
    return [before, window.ticks];
  });`);
  assert.ok(before > 0);
  return after - before;
}

for (const [name, code, path] of [
  ['a loop of timeouts', `page.evaluate(${loop()})`],
  ['a loop of animation frames', `page.evaluate(${loop('new Promise((wake) => requestAnimationFrame(wake))')})`],
  ['a loop of idle callbacks', `page.evaluate(${loop('new Promise((wake) => requestIdleCallback(wake))')})`],
  ['a loop of fetches', `page.evaluate(${loop("fetch('/other')")})`],
  ['a loop of fetches that fail', `page.evaluate(${loop("fetch('http://').catch(() => fetch('/other'))")})`],
  ['an interval', `page.evaluate(() => new Promise(() => setInterval(() => { ${TICK}; }, 10)))`],
  ['a loop in a string', `page.evaluate(${JSON.stringify(`(${loop()})()`)})`],
  ['a loop in a string under a strict CSP', `page.evaluate(${JSON.stringify(`(${loop()})()`)})`, '/strict'],
  ["a loop in a locator's evaluate", `page.locator('#name').evaluate(${loop()})`],
  ['a loop in evaluateHandle', `page.evaluateHandle(${loop()})`],
  ['a loop in waitForFunction', `page.waitForFunction(${loop()})`],
]) {
  test(`${name} ends at the deadline`, async () => {
    await open(path);
    assert.match(noticesOf(await outOfTime(`await ${code};`)), DROPPED);
    assert.equal(await laterTicks(), 0);
    await assertSameDocument();
  });
}

test('a loop in a cross-site frame ends with a cancellation', async () => {
  await open();
  const call = server.callTool({
    code: `await page.evaluate((src) => new Promise((onload) => {
        document.body.append(Object.assign(document.createElement('iframe'), { src, onload }));
      }).then(() => {}), '${site.cross}/other');
      await page.frames()[1].evaluate(${loop("fetch('/other?looping')")});`,
  });
  await eventually(() => site.requests.some(({ url }) => url === '/other?looping'));
  await cancel(call.id);
  assert.equal(await laterTicks('page.frames()[1]'), 0);
});

test('a loop that the snippet did not await ends as it returns', async () => {
  await open();
  const result = await server.execute(`page.evaluate(${loop()}); await page.waitForFunction(() => window.ticks);`);
  assert.match(noticesOf(result), DROPPED);
  assert.equal(await laterTicks(), 0);
});

for (const part of ['response', 'body']) {
  test(`a ${part} that comes after the call wakes nothing`, async () => {
    await open();
    held = gate();
    const wait =
      part === 'body'
        ? "const body = (await fetch('/begun')).text(); fetch('/other?reading'); await body"
        : "await fetch('/held')";
    const call = server.callTool({ code: `await page.evaluate(async () => { ${wait}; mark = 'woken'; });` });
    await held.reached;
    if (part === 'body') await eventually(() => site.requests.some(({ url }) => url === '/other?reading'));
    await cancel(call.id);
    held.open();
    await server.value(
      "await page.evaluate(() => fetch('/other').then(() => new Promise((r) => setTimeout(r, 200))));",
    );
    await assertSameDocument();
  });
}

test('the timers of an evaluate that returned go on, as in Playwright, also when another is dropped', async () => {
  await open();
  const result = await outOfTime(`await page.evaluate(() => { setInterval(() => { ${TICK}; }, 10); });
    await page.evaluate(() => new Promise((done) => setTimeout(done, 1e6)));`);
  assert.match(noticesOf(result), DROPPED);
  assert.ok((await laterTicks()) > 0);
});

test("the page's own timers go on, also those that a dropped evaluate set off", async () => {
  await open();
  await server.value(`await page.addScriptTag({ content: 'onclick = () => setInterval(() => { ${TICK}; }, 10)' });`);
  await outOfTime(
    'await page.evaluate(() => new Promise((done) => { document.body.click(); setTimeout(done, 1e6); }));',
  );
  assert.ok((await laterTicks()) > 0);
});

test('a function that a dropped evaluate has installed keeps working', async () => {
  await open();
  const result = await outOfTime(`await page.evaluate(async () => {
    window.load = async (url) => { await ${SLEEP}; return (await fetch(url)).text(); };
    await new Promise(() => {});
  });`);
  assert.match(noticesOf(result), /may go on running/);
  assert.equal(await server.value("return page.evaluate(() => load('/other'));"), '<title>Other</title>');
});

test('an evaluate that is dropped beside one that hung the page has its notice', async () => {
  await open();
  const result = await outOfTime(`page.evaluate(${loop()}); await page.evaluate(() => { for (;;); });`);
  assert.match(noticesOf(result), DROPPED);
  assert.equal(await laterTicks(), 0);
});

test('an evaluate that hung its page loses its timers too, and has the one notice', async () => {
  await open();
  const result = await outOfTime(
    `await page.evaluate(() => { ${TICK}; setInterval(() => { ${TICK}; }, 10); for (;;); });`,
  );
  assert.doesNotMatch(noticesOf(result), DROPPED);
  assert.equal(await laterTicks(), 0);
});

test("an evaluate's timers and fetch act as the page's own", async () => {
  await open();
  const code = `return page.evaluate(async () => {
    clearTimeout(setTimeout(() => { mark = 'fired'; }));
    setTimeout('window.fromText = true');
    const passed = await new Promise((done) => setTimeout(function (...values) { done([this === window, values]); }, 20, 1, 2));
    const time = await new Promise((done) => requestAnimationFrame(done));
    const { status } = await fetch('/other');
    const failure = await fetch('http://').catch((error) => error.name);
    window.fetch = (url) => Object.assign(Promise.resolve(), { abort: () => 'aborted ' + url });
    return [mark, fromText, passed, typeof time, status, failure, fetch('/other').abort()];
  });`;
  const expected = ['kept', true, [true, [1, 2]], 'number', 200, 'TypeError', 'aborted /other'];
  assert.deepEqual(await server.value(code), expected);
});

test('code that keeps or replaces fetch by its bare name gets the real one', async () => {
  await open();
  const code = `await page.evaluate(() => { const own = fetch; fetch = (url) => own(url + '?wrapped'); fetch('/other'); });
    return page.evaluate(async () => (await window.fetch('/other')).url);`;
  assert.equal(await server.value(code), `${site.origin}/other?wrapped`);
});

test('a script with a timer keeps its globals, its strictness and its value, and adds no global', async () => {
  await open();
  const code = `const names = () => page.evaluate(() => Reflect.ownKeys(window));
    const before = await names();
    return [
      await page.evaluate('var shared = 1; function helper() {} let own = 2; setTimeout(helper); shared + own // sum'),
      await page.evaluate('"use strict"; setTimeout(helper); [this === window, (function () { return this; })() === undefined]'),
      (await names()).filter((name) => !before.includes(name)).sort(),
    ];`;
  assert.deepEqual(await server.value(code), [3, [true, true], ['helper', 'shared']]);
});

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
  '/busy': `<body><input id="name"><script>
    const sleep = () => new Promise((wake) => setTimeout(wake, 10));
    const fail = () => sleep().then(() => Promise.reject(new Error()));
    const beats = () => new ReadableStream({ pull: (stream) => sleep().then(() => stream.enqueue(0)) });
    setInterval(() => {
      document.body.toggleAttribute('beat');
      document.body.dispatchEvent(new Event('keyup', { bubbles: true }));
    }, 10);
    new BroadcastChannel('ticks').onmessage = () => { window.ticks = (window.ticks ?? 0) + 1; };
  </script>`,
  '/worker.js': (_request, response) => {
    response.setHeader('content-type', 'text/javascript');
    response.end("const ticks = new BroadcastChannel('ticks'); setInterval(() => ticks.postMessage(0), 10);");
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
const pending = (statement) => `page.evaluate(() => new Promise(() => { ${statement}; }))`;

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
  ['a loop of qualified timeouts', `page.evaluate(${loop('new Promise((wake) => window.setTimeout(wake, 10))')})`],
  ["a loop around a page's helper", `page.evaluate(${loop('sleep()')})`, '/busy'],
  [
    'a loop that catches its failures',
    `page.evaluate(async () => { for (;;) try { ${TICK}; await fail(); } catch {} })`,
    '/busy',
  ],
  ['a loop over a stream', `page.evaluate(async () => { for await (const _ of beats()) ${TICK}; })`, '/busy'],
  ['a loop of promise callbacks', `page.evaluate(function turn() { ${TICK}; return sleep().then(turn); })`, '/busy'],
  ['a timeout that re-arms itself', pending(`(function turn() { ${TICK}; self.setTimeout(turn, 10); })()`)],
  ['a listener', pending(`document.body?.addEventListener('keyup', () => ${TICK}, true)`), '/busy'],
  ['a listener on the window', pending(`addEventListener('keyup', () => ${TICK})`), '/busy'],
  ['a handler', pending(`document.body.onkeyup = () => ${TICK}`), '/busy'],
  ['a handler on the window', pending(`onkeyup = () => ${TICK}`), '/busy'],
  ['an observer', pending(`new MutationObserver(() => ${TICK}).observe(document.body, { attributes: true })`), '/busy'],
  [
    'a loop in a method of its own',
    `page.evaluate(() => { function Job() {} Job.prototype.run = ${loop()}; return new Job().run(); })`,
  ],
  [
    'a loop in a method of an unnamed class',
    `page.evaluate(() => { const Job = class {}; Job.prototype.run = ${loop()}; return new Job().run(); })`,
  ],
  [
    'a loop in a method named fetch',
    `page.evaluate(() => { const api = {}; api.fetch = ${loop()}; return api.fetch(); })`,
  ],
  ['a worker', pending("new Worker('/worker.js')"), '/busy'],
  ['a loop in $eval', `page.$eval('#name', ${loop()})`],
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

test("a request of the page's passes through the hook of an evaluate that is dropped meanwhile", async () => {
  await open();
  held = gate();
  await server.value('await page.addScriptTag({ content: "onclick = () => { window.asked = fetch(\'/held\'); }" });');
  await outOfTime(`await page.evaluate(async () => {
    const own = fetch;
    window.fetch = async (url) => (await own(url)).status;
    document.body.click();
    await new Promise(() => {});
  });`);
  held.open();
  assert.equal(await server.value('return page.evaluate(() => asked);'), 200);
});

test('a lock that it holds or waits for is let go', async () => {
  await open();
  const hold = `navigator.locks.request('only', ${loop()})`;
  await outOfTime(`await page.evaluate(() => Promise.all([${hold}, ${hold}]));`);
  assert.equal(
    await server.value("return page.evaluate(() => navigator.locks.request('only', () => 'mine'));"),
    'mine',
  );
  assert.equal(await laterTicks(), 0);
});

test("the page's handler comes back, unless the page has set another since", async () => {
  await open();
  await server.value("await page.evaluate(() => { onkeyup = () => 'first'; onkeydown = () => 'first'; });");
  await outOfTime(`${pending("window.onkeyup = () => 'a'; onkeyup = () => 'b'; window.onkeydown = () => 'a'")};
    ${pending("window.onkeyup = () => 'c'")};
    await page.evaluate(() => { onkeydown = () => 'second'; return; });
    await new Promise(() => {});`);
  assert.deepEqual(await server.value('return page.evaluate(() => [onkeyup(), onkeydown()]);'), ['first', 'second']);
});

for (const [kind, limit, sized] of [
  ['script', 8192, (length) => JSON.stringify(`(${loop()})()`.padEnd(length))],
  [
    'function',
    32_768,
    (length) =>
      `${loop()
        .slice(0, -1)
        .padEnd(length - 1)}}`,
  ],
]) {
  test(`a ${kind} of ${limit} characters is dropped, and a longer one runs as it is`, async () => {
    const ticksAfter = async (length) => {
      await open();
      await outOfTime(`await page.evaluate(${sized(length)});`);
      return laterTicks();
    };
    assert.equal(await ticksAfter(limit), 0);
    assert.ok((await ticksAfter(limit + 1)) > 0);
  });
}

test('a script that is nested 100 deep is dropped, and one that is 1,000 deep runs as it is', async () => {
  const ticksAfter = async (depth) => {
    await open();
    await outOfTime(`await page.evaluate(${JSON.stringify(`${'('.repeat(depth)}${loop()}${')'.repeat(depth)}()`)});`);
    return laterTicks();
  };
  assert.equal(await ticksAfter(100), 0);
  assert.ok((await ticksAfter(1000)) > 0);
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

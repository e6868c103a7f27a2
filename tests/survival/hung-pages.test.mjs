import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/server.mjs';
import { gate } from '../support/site.mjs';
import { fixture, noticesOf, UNBOUNDED } from './fixture.mjs';

let between;
const { site, server, open, assertSameDocument, outOfTime, cancel } = await fixture({
  args: UNBOUNDED,
  pages: {
    '/between': (request, response) => between.route(request, response),
    '/slow': (_request, response) => setTimeout(() => response.end(), 700),
  },
});
const wasRequested = (url) => eventually(() => site.requests.some((request) => request.url === url));

async function hangBetweenCalls(name, rearm = '') {
  between = gate();
  const spin = `function spin() { navigator.sendBeacon('/spinning?${name}'); ${rearm}; for (;;); }`;
  await server.value(`await page.evaluate(() => { fetch('/between').then(${spin}); });`);
  between.open();
  await wasRequested(`/spinning?${name}`);
}

test('an endless loop in the page is stopped, and the document survives', async () => {
  await open();
  const result = await outOfTime('await page.evaluate(() => { for (;;) try { for (;;); } catch {} });');
  assert.match(result.error.message, /page\.evaluate/);
  assert.match(noticesOf(result), /stopped/);
  assert.equal(result.page.title, 'Home');
  await assertSameDocument();
});

for (const [kind, script] of Object.entries({
  'an interval': 'setInterval(() => { for (;;); }, 0)',
  'a timeout': '(function spin() { setTimeout(spin); for (;;); })()',
  'an animation frame': '(function spin() { requestAnimationFrame(spin); for (;;); })()',
  'a message': 'onmessage = () => { postMessage(0); for (;;); }; postMessage(0)',
  microtasks: '(function spin() { queueMicrotask(spin); })()',
  'a microtask that hangs too': '(function spin() { queueMicrotask(spin); for (;;); })()',
  "a blob's promise": '(function spin() { new Blob([1]).text().then(spin); for (;;); })()',
  'an awaited request':
    "const ask = async () => { await window.fetch('/other'); spin(); }; function spin() { ask(); for (;;); } spin()",
  'an urgent task': "(function spin() { scheduler.postTask(spin, { priority: 'user-blocking' }); for (;;); })()",
  'scheduler.yield': '(function spin() { scheduler.yield().then(spin); for (;;); })()',
})) {
  test(`a loop that re-arms itself with ${kind} is stopped`, async () => {
    await open();
    await outOfTime(`await page.evaluate(() => { ${script}; return new Promise(() => {}); });`);
    await assertSameDocument();
  });
}

test("a listener's loop that re-arms itself with a microtask is stopped", async () => {
  await open();
  await server.value(`await page.evaluate(() => {
    document.querySelector('button').onfocus = function spin() { queueMicrotask(spin); for (;;); };
  });`);
  await outOfTime("await page.focus('button');");
  await assertSameDocument();
});

test('a loop that re-arms itself with a slow request is ended for good once scripts are off', async () => {
  await open();
  await server.value(
    "await page.evaluate(() => { window.spin = () => { window.fetch('/slow').then(spin); for (;;); }; });",
  );
  await outOfTime('await page.evaluate(() => spin());');
  for (let calls = 0, quietInARow = 0; quietInARow < 2; calls++) {
    assert.ok(calls < 10, 'the page keeps hanging');
    quietInARow = noticesOf(await outOfTime('await page.waitForTimeout(60000);')) ? 0 : quietInARow + 1;
  }
  await assertSameDocument();
});

for (const [fate, workMs, expected] of [
  ['is spared if it takes under 1 s', 300, 'done'],
  ['fails at once if it takes longer', 5000, 'Error'],
]) {
  test(`the command that finds its page hung ${fate}`, async () => {
    await open();
    await hangBetweenCalls(workMs);
    const code = `return page.evaluate(() => { for (const end = Date.now() + ${workMs}; Date.now() < end; ); return 'done'; })
      .catch((error) => error.name);`;
    assert.equal(await server.value(code, { timeout_ms: 40000 }), expected);
    await assertSameDocument();
  });
}

test('a loop that re-arms itself between calls does not fail the next click', async () => {
  await open();
  await hangBetweenCalls('again', 'setTimeout(spin)');
  assert.equal(await server.value("await page.click('button'); return page.textContent('button');"), 'Clicked');
});

test('a document outlasts any number of loops', async () => {
  await open();
  for (let hang = 1; hang <= 5; hang++) await outOfTime('await page.evaluate(() => { for (;;); });');
  await assertSameDocument();
});

test('a command that awaits a server is spared when its page hangs a second time', async () => {
  await open();
  await outOfTime('await page.evaluate(() => { for (;;); });');
  await hangBetweenCalls('second');
  assert.equal(await server.value("return page.evaluate(async () => (await fetch('/slow')).status);"), 200);
});

test('a loop in a cross-site frame is stopped, and both documents survive', async () => {
  await open();
  await server.value(`await page.evaluate((src) => new Promise((onload) => {
    document.body.append(Object.assign(document.createElement('iframe'), { src, onload }));
  }).then(() => {}), '${site.cross}/other');`);
  await outOfTime("await page.frames()[1].evaluate(() => { window.mark = 'inner'; for (;;); });");
  assert.equal(await server.value('return page.frames()[1].evaluate(() => window.mark)'), 'inner');
  await assertSameDocument();
});

test('a loop that a click starts is stopped', async () => {
  await open();
  await server.value("await page.evaluate(() => { document.querySelector('button').onclick = () => { for (;;); }; });");
  await outOfTime("await page.click('button');");
  await assertSameDocument();
});

test('a loop that begins between calls does not fail the next one', async () => {
  await open();
  await hangBetweenCalls('once');
  const result = await server.execute('return page.evaluate(() => window.mark)');
  assert.equal(result.value, 'kept');
  assert.match(noticesOf(result), /stopped/);
});

/** A call that leaves the page at `work`, which sets `window.done`. */
const leaveBusy = (work) =>
  server.execute(`page.evaluate(() => { ${work} window.done = true; });
    await page.waitForTimeout(300);`);

test('a page that is busy for under 3 s as a call ends is left to finish', async () => {
  await open();
  const result = await leaveBusy('for (const end = Date.now() + 1000; Date.now() < end; );');
  assert.doesNotMatch(noticesOf(result), /stopped/);
  assert.equal(await server.value('return page.evaluate(() => window.done)'), true);
});

test('a page that hangs as a call ends is stopped, and gives its title', async () => {
  await open();
  const result = await leaveBusy('for (;;);');
  assert.deepEqual([result.ok, result.page.title], [true, 'Home']);
  assert.match(noticesOf(result), /stopped/);
  await assertSameDocument();
});

test('a document may hang twice, and at the third time its scripts stay off', async () => {
  await open();
  const hang = async () => noticesOf(await outOfTime('await page.evaluate(() => { for (;;); });'));
  assert.doesNotMatch((await hang()) + (await hang()), /off until/);
  assert.match(await hang(), /off until it navigates/);
  await assertSameDocument();
});

test("a snippet's own long computation in the page is left to finish", async () => {
  const code =
    "return page.evaluate(() => { for (const end = Date.now() + 3500; Date.now() < end; ); return 'done'; })";
  const result = await server.execute(code);
  assert.deepEqual([result.value, result.notices], ['done', undefined]);
});

test('a promise that never settles in the page ends at the deadline', async () => {
  await open();
  await outOfTime('await page.evaluate(() => new Promise(() => {}));');
  await assertSameDocument();
});

for (const [kind, code] of Object.entries({
  goto: `await page.goto('${site.origin}/hang');`,
  'the page itself': "await page.evaluate(() => { location = '/hang'; }); await page.waitForURL('**/hang');",
  fetch: "await page.evaluate(() => fetch('/hang'));",
})) {
  test(`a server that never answers ${kind} leaves the document in place`, async () => {
    await open();
    assert.equal((await outOfTime(code)).page.url, `${site.origin}/`);
    await assertSameDocument();
  });
}

test('the page answers again once a goto has timed out', async () => {
  await open();
  const code = `const name = await page.goto('${site.origin}/hang', { timeout: 300 }).catch((error) => error.name);
    return [name, await page.evaluate(() => window.mark)];`;
  assert.deepEqual(await server.value(code), ['TimeoutError', 'kept']);
});

const requestSynchronously = (path) =>
  `await page.evaluate(() => { const ask = new XMLHttpRequest(); ask.open('GET', '${path}', false); ask.send(); });`;

test('a result waits a moment for its page to be freed, and past that leaves the rest to the next', async () => {
  await open();
  const quick = await server.execute('await page.evaluate(() => new Promise(() => {}));', { timeout_ms: 500 });
  assert.deepEqual([quick.error.name, quick.page.title], ['DeadlineExceededError', 'Home']);
  assert.doesNotMatch(noticesOf(quick), /still being freed/);

  const slow = await server.execute(requestSynchronously('/hang'), { timeout_ms: 1500 });
  assert.deepEqual([slow.error.name, slow.page.url], ['DeadlineExceededError', `${site.origin}/`]);
  assert.match(noticesOf(slow), /^the page is still being freed.*$/);
  assert.match(noticesOf(await server.execute('return')), /could not be freed/);
});

test('a synchronous request that never ends costs only its tab', async () => {
  await open();
  await server.value(`await context.addCookies([{ name: 'kept', value: '1', url: '${site.origin}' }]);`);
  const result = await outOfTime(requestSynchronously('/hang'));
  assert.match(noticesOf(result), /could not be freed/);
  assert.equal(
    await server.value(`await page.goto('${site.origin}/'); return page.evaluate(() => document.cookie);`),
    'kept=1',
  );
});

test('cancelling a call frees the page that it hung', async () => {
  await open();
  const call = server.callTool({
    code: "await page.evaluate(() => { navigator.sendBeacon('/cancel-me'); for (;;); });",
  });
  await wasRequested('/cancel-me');
  await cancel(call.id);
  await assertSameDocument();
});

test('a cross-site frame that waits for a slow server is not taken for a hung one', async () => {
  await open();
  await server.value(`await page.evaluate((src) => new Promise((onload) => {
    document.body.append(Object.assign(document.createElement('iframe'), { src, onload }));
  }).then(() => {}), '${site.cross}/other');
    await Promise.all([page.waitForRequest('**/hang'), page.frames()[1].evaluate(() => { location = '/hang'; })]);`);
  assert.equal(noticesOf(await outOfTime("await page.click('#never');")), '');
  await assertSameDocument();
});

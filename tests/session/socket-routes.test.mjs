// Routes for WebSockets outlast their call, and never leave a page waiting or send it to the server unasked.
import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';
import { attempt, serveTarget } from '../confine/helpers.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { noticesOf } from '../survival/fixture.mjs';

const site = await serveTarget();
const server = await startServer({ args: ['--memory-mb', '64'] });
after(() => Promise.all([server.close(), site.close()]));

beforeEach(async () => {
  await server.value(`await context.unrouteAll(); await page.unrouteAll(); await page.goto('${site.origin}');`);
  site.requests.length = 0;
});

/** Opens `window.socket`, whose events go to `window.log`. */
const open = (url = '/live') => `await page.evaluate(() => {
  window.log = [];
  window.socket = new WebSocket('${url}');
  for (const type of ['open', 'message', 'close']) socket.addEventListener(type, (e) => log.push(e.data ?? e.code ?? type));
});`;
const logOf = (length) => `await page.waitForFunction(() => log.length >= ${length}); return page.evaluate(() => log);`;
const send = (text) =>
  `await page.waitForFunction(() => socket.readyState); await page.evaluate(() => socket.send('${text}'));`;
const route = (body) => `await page.routeWebSocket('**/live', (socket) => { ${body} });`;
const reachedServer = () => site.requests.some(({ url }) => url === '/live');
const IS_REAL = `return page.evaluate(() => String(WebSocket).includes('[native code]'))`;

test('an open socket and new ones are answered in later calls, also from a timer', async () => {
  const set = await server.execute(`let count = 0;
    ${route('socket.onMessage((text) => { setTimeout(() => socket.send(text + ++count), 10); });')}
    ${open()} ${send('a')} ${logOf(2)}`);
  assert.deepEqual([set.value, set.notices], [['open', 'a1'], undefined]);
  assert.deepEqual(await server.value(`${send('b')} ${logOf(3)}`), ['open', 'a1', 'b2']);
  assert.deepEqual(await server.value(`await page.reload(); ${open()} ${send('c')} ${logOf(2)}`), ['open', 'c3']);
  assert.equal(reachedServer(), false);
});

test('no message is lost or reordered as its call ends, and they are answered between calls', async () => {
  await server.value(`${route('socket.onMessage((text) => socket.send(text));')}
    await page.evaluate(() => new Promise((done) => {
      const socket = new WebSocket('/live'), got = [];
      socket.onopen = () => { for (let n = 0; n < 300; n++) socket.send(n); };
      socket.onmessage = ({ data }) => {
        done();
        if (got.push(data) === 300) fetch('/done?' + got.every((text, n) => text === String(n)));
      };
    }));`);
  assert.equal((await eventually(() => site.requests.find(({ url }) => url.startsWith('/done')))).url, '/done?true');
});

test('WebSocket is replaced only once a route asks for it, until the call that removes the route ends', async () => {
  assert.equal(await server.value(`await page.reload(); ${IS_REAL}`), true);
  await server.value(route(''));
  assert.equal(await server.value(`await page.reload(); ${IS_REAL}`), false);
  await server.value('await page.unrouteAll()');
  assert.deepEqual(await server.value(`${open()} ${logOf(1)}`), ['open']);
  assert.equal(reachedServer(), true);
  assert.equal(await server.value(`await page.reload(); ${IS_REAL}`), true);
});

test("a later call's route replaces one with the same pattern, whose sockets close", async () => {
  await server.value(`${route("socket.send('old')")} ${open()} ${logOf(2)}`);
  await server.value("await page.route('**/live', (route) => route.abort())");
  assert.equal(await server.value('return page.evaluate(() => socket.readyState)'), 1);
  assert.deepEqual(await server.value(`${route("socket.send('new')")} ${logOf(3)}`), ['open', 'old', 1006]);
  assert.deepEqual(await server.value(`${open()} ${logOf(2)}`), ['open', 'new']);
});

test('a handler that throws fails its own call, or closes its socket with a notice', async () => {
  const failed = await server.execute(`${route("throw new Error('no mock')")} ${open()} ${logOf(9)}`);
  assert.equal(failed.error.message, 'no mock');
  const later = await server.execute(`${open()} ${logOf(1)}`);
  assert.deepEqual(later.value, [1006]);
  assert.match(noticesOf(later), /routeWebSocket of line 1 threw Error: no mock\. Its socket was closed/);
  assert.equal(reachedServer(), false);
});

test('a handler that has not finished when its call ends closes its socket', async () => {
  const ended = await server.execute(`const { promise, resolve } = Promise.withResolvers();
    ${route('resolve(); return new Promise(() => {});')} ${open()} await promise;`);
  assert.match(noticesOf(ended), /had not answered when its call ended\. Its socket was closed/);
  assert.deepEqual(await server.value(logOf(1)), [1006]);
});

test('a route that has lost its handler closes its sockets, and refuses new ones', async () => {
  await server.execute(`${route('')} ${open()} await page.waitForFunction(() => log.length);
    for (const kept = []; ; ) kept.push(new Uint8Array(1 << 22));`);
  assert.deepEqual(await server.value(logOf(2)), ['open', 1006]);
  const later = await server.execute(`${open()} ${logOf(1)}`);
  assert.deepEqual([later.value, reachedServer()], [[1006], false]);
  assert.match(noticesOf(later), /have no handler/);
});

test('routes hold 256 sockets, and refuse the next', async () => {
  const result = await server.execute(`${route('')}
    return page.evaluate(async () => {
      const opens = await Promise.all(Array.from({ length: 257 }, () => new Promise((done) => {
        Object.assign(new WebSocket('/live'), { onopen: () => done(true), onclose: () => done(false) });
      })));
      return opens.filter(Boolean).length;
    });`);
  assert.deepEqual([result.value, reachedServer()], [256, false]);
  assert.match(noticesOf(result), /routes can hold 256 at once/);
});

test('messages for a page that takes none are refused past 64 MiB', async () => {
  const refusal = await server.value(`const { promise, resolve } = Promise.withResolvers();
    ${route('resolve(socket);')} ${open()}
    const socket = await promise, text = 'x'.repeat(1 << 20);
    const [dialog] = await Promise.all([page.waitForEvent('dialog'), page.evaluate(() => { setTimeout(alert); })]);
    let sent = 0;
    return [${attempt('for (; sent < 70; sent++) socket.send(text);')}, sent];`);
  assert.match(refusal[0], /^PolicyError: webSocketRoute.send: .* 64 MiB/);
  assert.equal(refusal[1], 63);
});

test('connectToServer obeys the domain policy', async () => {
  const log = await server.value(`await context.setDomainPolicy({ blockedDomains: ['localhost'] });
    ${route('socket.connectToServer();')} ${open(`${site.cross}/live`)}
    try { ${logOf(1)} } finally { await context.setDomainPolicy(null); }`);
  assert.deepEqual([log, reachedServer()], [[1006], false]);
});

test('onClose hears of a navigation and of a closed tab', async () => {
  const heard = await server.value(`const ending = async (end) => {
      const page = await context.newPage('${site.origin}'), { promise, resolve } = Promise.withResolvers();
      ${route("socket.onClose(() => resolve('closed'));")} ${open()}
      await page.waitForFunction(() => log.length);
      await end(page);
      return promise;
    };
    return [await ending((tab) => tab.reload()), await ending((tab) => tab.close())];`);
  assert.deepEqual(heard, ['closed', 'closed']);
});

// The limits on how long the other side may be silent: for each, a wait that fits and one that does not.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChromium } from '../remote/support.mjs';
import { startHttpServer } from '../support/http.mjs';
import { browserOf, isRunning } from '../support/processes.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';
import { noticesOf } from './fixture.mjs';

const SHORT_SILENCE_MS = 1500;
const MARK = "await page.evaluate(() => { window.mark = 'kept'; })";
const READ_MARK = 'return page.evaluate(() => window.mark)';

async function start(t, args = []) {
  const server = await startServer({ args: ['--timeout-ms', '120000', ...args] });
  t.after(server.close);
  return server;
}

/** The result of a call that is made while a process stands still. */
async function readWhileStopped(server, pid, milliseconds) {
  process.kill(pid, 'SIGSTOP');
  const result = server.execute(READ_MARK);
  await sleep(milliseconds);
  process.kill(pid, 'SIGCONT');
  return result;
}

// Together, since they do little but wait.
describe('silence', { concurrency: true }, () => {
  test('a launched browser may pause, and is replaced after 30 s', async (t) => {
    const server = await start(t);
    await server.value(MARK);
    const browser = browserOf(server);
    const paused = await readWhileStopped(server, browser, SHORT_SILENCE_MS);
    assert.deepEqual([paused.value, paused.notices], ['kept', undefined]);

    process.kill(browser, 'SIGSTOP');
    await eventually(() => !isRunning(browser));
    const replaced = await server.execute(READ_MARK);
    assert.deepEqual([replaced.ok, replaced.value], [true, undefined]);
    assert.match(noticesOf(replaced), /stopped answering; it was restarted/);
  });

  test('a remote browser may pause as a call begins, and is reconnected after 10 s', async (t) => {
    const chromium = await startChromium();
    const server = await start(t, ['--cdp-url', chromium.ws]);
    t.after(chromium.close);
    await server.value(MARK);
    const paused = await readWhileStopped(server, chromium.pid, SHORT_SILENCE_MS);
    assert.deepEqual([paused.value, paused.notices], ['kept', undefined]);

    const reconnected = await readWhileStopped(server, chromium.pid, 15_000);
    assert.equal(reconnected.value, 'kept');
    assert.match(noticesOf(reconnected), /it was reconnected/);
  });

  test('a page may be slow to take an upload, but not for 30 s', async (t) => {
    let taken = gate();
    const site = await serve({
      '/': `<input type="file" onchange="const ask = new XMLHttpRequest(); ask.open('GET', '/taken', false); ask.send()">`,
      '/taken': (request, response) => taken.route(request, response),
    });
    t.after(site.close);
    const server = await start(t);
    const upload = `await page.goto('${site.origin}/');
      await page.setInputFiles('input', { name: 'a.txt', buffer: new Uint8Array(1) }, { timeout: 10000 });`;

    const slow = server.execute(upload);
    await taken.reached;
    await sleep(11_000);
    taken.open();
    assert.equal((await slow).error, undefined);

    taken = gate();
    const { name, message } = (await server.execute(upload)).error;
    assert.match(`${name}: ${message}`, /^TimeoutError: .*30000ms.*to take the files/);
  });

  const skip = process.platform !== 'linux' && 'only Linux has the limit';
  test('a client may be slow to read a reply, and is cut off after 60 s', { skip }, async (t) => {
    // More than the sockets' buffers hold, as the reply has it twice.
    const length = 8_000_000;
    const server = await startHttpServer({ acme: { max_value_bytes: 2 * length } });
    t.after(server.close);
    const unreadReply = async () => {
      const params = { name: 'code_execute', arguments: { code: `return 'x'.repeat(${length})` } };
      const request = http.request(server.url, {
        method: 'POST',
        headers: server.client('acme').headers,
        agent: false,
      });
      request.on('error', () => {}).end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
      return (await once(request, 'response'))[0].on('error', () => {});
    };
    const [slow, never] = await Promise.all([unreadReply(), unreadReply()]);
    await sleep(15_000);
    assert.ok((await text(slow)).length > 2 * length);

    await sleep(30_000);
    // A socket that is not being read learns of the cut only by writing.
    const { socket } = never;
    await eventually(() => {
      socket.write('\r\n');
      return socket.destroyed;
    });
    assert.equal(never.complete, false);
  });
});

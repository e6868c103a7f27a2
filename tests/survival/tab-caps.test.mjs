// The limits on what a tab follows and keeps: for each, a case that fits and one that does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from './fixture.mjs';

const KIB = 2 ** 10;
const MIB = 2 ** 20;

const { server, site, open } = await fixture({ args: ['--memory-mb', '512'] });

const TOOLS = '(document.modelContext ?? navigator.modelContext)';

test('a tab lists 500 WebMCP tools, and not the next', async () => {
  await open();
  // A result comes after the news of every tool that was registered before it.
  const names = await server.value(`await page.evaluate(async () => {
      for (let i = 0; i < 500; i++) await ${TOOLS}.registerTool({ name: 't' + i, description: 'd', execute() {} });
    });
    await page.tools({ timeout: 30000 });
    await page.evaluate(() => ${TOOLS}.registerTool({ name: 'last', description: 'd', execute() {} }));
    await page.webmcp.callTool('t0');
    return (await page.tools()).map(({ name }) => name);`);
  assert.deepEqual(names.sort(), Array.from({ length: 500 }, (_, index) => `t${index}`).sort());
});

/** Runs `code` with `invoke(bytes)`, which waits for a result of that size, and `isKept(invocation)`. */
async function withTool(code) {
  await open();
  return server.value(`await page.evaluate(() => ${TOOLS}.registerTool({
      name: 'fill', description: 'd', execute: async ({ bytes }) => ({ text: 'x'.repeat(bytes) }),
    }));
    const [tool] = await page.tools({ timeout: 30000 });
    const invoke = async (bytes) => {
      const invocation = await tool.invoke({ input: { bytes } });
      return { ...invocation, first: await invocation.result() };
    };
    const timedOut = (error) => { if (error.name !== 'TimeoutError') throw error; };
    const isKept = async (invocation) => Boolean(await invocation.result({ timeout: 200 }).catch(timedOut));
    ${code}`);
}

test('a WebMCP result within 8 MiB is whole, and a larger one is an error', async () => {
  // The limit also counts the result's id and status.
  const [length, over] = await withTool(
    `return [(await invoke(${8 * MIB - KIB})).first.output.text.length, (await invoke(${8 * MIB})).first];`,
  );
  assert.deepEqual([length, over.status], [8 * MIB - KIB, 'Error']);
  assert.match(over.errorText, /larger than 8 MiB/);
});

test('a tab keeps 64 WebMCP results, and drops the oldest for the next', async () => {
  const kept = await withTool(`const oldest = await invoke(1);
    for (let i = 1; i < 64; i++) await invoke(1);
    const atLimit = (await oldest.result()).status;
    await invoke(1);
    return [atLimit, await isKept(oldest)];`);
  assert.deepEqual(kept, ['Completed', false]);
});

test('a tab keeps 8 MiB of WebMCP results, and drops the oldest for more', async () => {
  const kept = await withTool(`const oldest = await invoke(1);
    await invoke(${8 * MIB - KIB});
    const atLimit = (await oldest.result()).status;
    await invoke(${KIB});
    return [atLimit, await isKept(oldest)];`);
  assert.deepEqual(kept, ['Completed', false]);
});

test('a tab follows 1,000 WebSockets, and lets go of the oldest for the next', async () => {
  // Handshakes that get no answer keep them all open. A process may have 255 of those, so five sites share them.
  await open();
  const closed = await server.value(`const [sockets, closed] = [[], []];
    page.on('websocket', (socket) => {
      const index = sockets.push(socket) - 1;
      socket.on('close', () => closed.push(index));
    });
    const connect = (frame, count) => frame.evaluate((count) => {
      window.own = Array.from({ length: count }, () => new WebSocket('ws://127.0.0.1:${site.port}/hang'));
    }, count);
    await connect(page, 2);
    await page.evaluate(() => Promise.all([...'abcd'].map((name) => new Promise((onload) => {
      const src = 'http://' + name + '.localhost:${site.port}/other';
      document.body.append(Object.assign(document.createElement('iframe'), { src, onload }));
    }))));
    for (const [index, frame] of page.mainFrame().childFrames().entries()) await connect(frame, index ? 250 : 249);
    await expect.poll(() => sockets.length, { timeout: 30000 }).toBe(1001);
    await Promise.all([
      new Promise((resolve) => sockets[1].on('close', resolve)),
      page.evaluate(() => own.forEach((socket) => socket.close())),
    ]);
    return closed;`);
  assert.deepEqual(closed, [1]);
});

test("a WebSocket's URL is whole at 8 KiB, and cut past that", async () => {
  await open();
  const url = (bytes) => `ws://127.0.0.1:${site.port}/`.padEnd(bytes, 'x');
  const reported = (bytes) =>
    server.value(`const [socket] = await Promise.all([
      page.waitForEvent('websocket'),
      page.evaluate(() => { new WebSocket('${url(bytes)}'); }),
    ]);
    return socket.url();`);
  assert.deepEqual([await reported(8 * KIB), await reported(8 * KIB + 1)], [url(8 * KIB), url(8 * KIB)]);
});

test("an inner frame's URL is whole at 32 KiB, and cut past that", async () => {
  await open();
  const url = (bytes) => `${site.origin}/other#`.padEnd(bytes, 'x');
  const reported = (bytes) =>
    server.value(`await page.setContent('<iframe src="${url(bytes)}"></iframe>'); return page.frames()[1].url();`);
  assert.deepEqual([await reported(32 * KIB), await reported(32 * KIB + 1)], [url(32 * KIB), url(32 * KIB)]);
});

test('a listener gets a console message within 1 MiB whole, and a larger one cut and without args', async () => {
  await open();
  // The limit on `args` also counts where the message came from.
  const heard = (bytes) =>
    server.value(`const [message] = await Promise.all([
      page.waitForEvent('console', (message) => message.type() === 'log'),
      page.evaluate(() => console.log('x'.repeat(${bytes}))),
    ]);
    return [message.text().length, message.args().length];`);
  assert.deepEqual(await heard(MIB - 4 * KIB), [MIB - 4 * KIB, 1]);
  assert.deepEqual(await heard(MIB + 1), [MIB, 0]);
});

test('a tab remembers 8 MiB of requests, and forgets the oldest for more', async () => {
  await open();
  const [kept, forgotten] = await server.value(`
    const post = async (bytes) => (await Promise.all([
      page.waitForEvent('requestfinished', (request) => request.method() === 'POST'),
      page.evaluate((bytes) => fetch('/other', { method: 'POST', body: 'x'.repeat(bytes) }).then((reply) => reply.text()), bytes),
    ]))[0];
    const oldest = await post(1);
    const ask = () => oldest.sizes().then(() => 'remembered', (error) => error.message);
    for (let i = 0; i < 7; i++) await post(${MIB});
    const kept = await ask();
    await post(${MIB});
    await post(1);
    return [kept, await ask()];`);
  assert.equal(kept, 'remembered');
  assert.match(forgotten, /forgotten/);
});

test('handles may hold 32 MiB of strings, and no more', async () => {
  await open();
  const refusal = await server.value(`const hold = (bytes) => page.evaluateHandle((bytes) => 'x'.repeat(bytes), bytes);
    await hold(${32 * MIB});
    return hold(1).then(() => 'held', String);`);
  assert.match(refusal, /^PolicyError: .*32 MiB/);
});

test('deviceScaleFactor may be 10, and no more', async () => {
  const [ratio, refusal] = await server.value(`const tab = await context.newPage();
    const scale = (deviceScaleFactor) => tab.setViewportSize(100, 100, { deviceScaleFactor });
    await scale(10);
    const seen = [await tab.evaluate('devicePixelRatio'), await scale(10.1).catch(String)];
    await tab.close();
    return seen;`);
  assert.equal(ratio, 10);
  assert.match(refusal, /^TypeError: .*deviceScaleFactor up to 10/);
});

test('a side of the viewport counts in device pixels', async () => {
  const refusal = await server.value(`const tab = await context.newPage();
    const widen = (width) => tab.setViewportSize(width, 10, { deviceScaleFactor: 2 });
    await widen(8192);
    return widen(8193).catch(String).finally(() => tab.close());`);
  assert.match(refusal, /^TypeError: .*16384/);
});

test('500 init scripts all run, and neither another nor an exposed function is added', async () => {
  const [runs, refusals] = await server.value(`const tab = await context.newPage();
    const add = () => tab.addInitScript('window.runs = (window.runs ?? 0) + 1');
    await Promise.all(Array.from({ length: 500 }, add));
    const refusals = [await add().catch(String), await tab.exposeFunction('more', () => {}).catch(String)];
    await tab.goto('${site.origin}/other');
    const runs = await tab.evaluate('runs');
    await tab.close();
    return [runs, refusals];`);
  assert.equal(runs, 500);
  for (const refusal of refusals) assert.match(refusal, /^PolicyError: .*limited to 500/);
});

test("a route's headers may have 128 KiB, and no more", async () => {
  await open();
  const [refusal, status] = await server.value(`let refusal;
    await page.route('**/other', async (route) => {
      const send = (bytes) => route.continue({ headers: { a: 'x'.repeat(bytes - 1) } });
      refusal = await send(${128 * KIB + 1}).catch(String);
      await send(${128 * KIB});
    });
    const status = await page.evaluate(async () => (await fetch('/other')).status);
    return [refusal, status];`);
  assert.match(refusal, /^PolicyError: .*128 KiB/);
  // The site's own answer to so large a head.
  assert.equal(status, 431);
});

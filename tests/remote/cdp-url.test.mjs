import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { eventually, runCommand, startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';
import { relay, startChromium } from './support.mjs';

const held = gate();
const site = await serve({
  '/busy': `<body onload="setTimeout(() => { const ask = new XMLHttpRequest(); ask.open('GET', '/held', false); ask.send(); })">`,
  '/held': held.route,
  '/release': (_, response) => response.end(held.open),
  '/theirs': '<title>Theirs</title>',
  '/form': `<title>Form</title><button onclick="this.textContent = 'Done'">Go</button>`,
});
const THEIRS = `${site.origin}/theirs`;
const chromium = await startChromium({ url: THEIRS });
await eventually(async () => (await chromium.tabs()).includes(THEIRS));
after(async () => {
  await chromium.close();
  site.close();
});

const TOKEN = 'hush-0123456789';
const WORK = `const tab = await context.newPage('${site.origin}/form'); await tab.getByRole('button').click(); return tab.locator('button').innerText()`;

/** One snippet's result, with all that the process wrote at its most talkative. */
async function runAt(url, code, env) {
  const { stdout, stderr } = await runCommand(['run', '--cdp-url', url, '-e', code], {
    env: { WASMWRIGHT_LOG_LEVEL: 'trace', ...env },
  });
  return { ...JSON.parse(stdout), written: stdout + stderr };
}

async function attach(t, url) {
  const server = await startServer({ args: ['--cdp-url', url] });
  t.after(server.close);
  return server;
}

const onlyTheirsIsLeft = () => eventually(async () => (await chromium.tabs()).join() === THEIRS);

for (const scheme of ['ws', 'http']) {
  test(`a browser is driven over ${scheme}, and only the tabs that we opened are closed`, async () => {
    const { value, written } = await runAt(chromium[scheme], WORK);
    assert.equal(value, 'Done', written);
    assert.ok(!written.includes(chromium.path), written);
    await onlyTheirsIsLeft();
  });
}

test('an open tab is there to work in, and survives context.close()', async (t) => {
  const server = await attach(t, chromium.http);
  assert.equal(await server.value('return page.title()'), 'Theirs');
  await server.execute('await context.newPage(); await context.close()');
  await onlyTheirsIsLeft();
  assert.equal(await server.value('return page.title()'), 'Theirs');
});

// Chromium can crash a tab that navigates sooner.
test('a tab that is busy as we attach is navigated only once it has handled our set-up', async (t) => {
  const busy = await startChromium({ url: `${site.origin}/busy` });
  t.after(busy.close);
  await held.reached;
  const server = await attach(t, busy.ws);
  const { error, page } = await server.execute(`const going = page.goto('${site.origin}/form?later');
    await page.waitForTimeout(300);
    await page.request.get('${site.origin}/release');
    await going;`);
  assert.deepEqual([error, page.title], [undefined, 'Form']);
  const order = site.requests.map(({ url }) => url).filter((url) => /release|later/.test(url));
  assert.deepEqual(order, ['/release', '/form?later']);
});

test('wss and https need a trusted certificate, and carry credentials', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'remote-tls-'));
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test';
  const extensions = '-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE';
  execFileSync('openssl', [...`${request} ${extensions}`.split(' '), '-keyout', key, '-out', cert], {
    stdio: 'ignore',
  });
  const front = await relay(chromium.port, { key: readFileSync(key), cert: readFileSync(cert) });
  t.after(() => {
    front.close();
    rmSync(folder, { recursive: true });
  });

  const wss = `wss://me:${TOKEN}@127.0.0.1:${front.port}${chromium.path}`;
  assert.match((await runAt(wss, WORK)).error.message, /could not connect.*certificate/);
  for (const url of [wss, `https://me:${TOKEN}@127.0.0.1:${front.port}`]) {
    const { value, written } = await runAt(url, WORK, { SSL_CERT_FILE: cert });
    assert.equal(value, 'Done', written);
  }
  assert.deepEqual(
    front.heads.map((head) => head.includes(`Basic ${btoa(`me:${TOKEN}`)}`)),
    [true, true, true],
  );
});

test('a lost connection fails the running call, and the next call reconnects to the same tabs', async (t) => {
  const front = await relay(chromium.port);
  t.after(front.close);
  const server = await attach(t, `ws://127.0.0.1:${front.port}${chromium.path}`);
  await server.value('await page.evaluate(() => { window.kept = 7 })');

  const running = server.execute(`await page.evaluate(() => { fetch('/waiting'); return new Promise(() => {}) })`);
  await eventually(() => site.requests.some(({ url }) => url === '/waiting'));
  front.cut();
  assert.match((await running).error.message, /connection was lost/);

  const { value, notices } = await server.execute('return page.evaluate(() => kept)');
  assert.equal(value, 7);
  assert.match(notices.join(), /reconnected/);
  front.cut();
  assert.equal(await server.value('return page.title()'), 'Theirs');
});

test('a tab that we opened is still the active one, and ours to close, after a reconnection', async (t) => {
  const front = await relay(chromium.port);
  t.after(front.close);
  const server = await attach(t, `ws://127.0.0.1:${front.port}${chromium.path}`);
  await server.value(WORK);
  front.cut();
  assert.deepEqual(await server.value('return [context.pages().length, await page.title()]'), [2, 'Form']);
  await server.close();
  await onlyTheirsIsLeft();
});

test('an http address finds a browser that was down and has restarted', async (t) => {
  const first = await startChromium();
  t.after(first.close);
  const server = await attach(t, first.http);
  await server.value('await page.title()');
  await first.close();
  assert.match((await server.execute('await page.title()')).error.message, /could not connect.*Connection refused/);

  const second = await startChromium({ port: first.port });
  t.after(second.close);
  assert.equal(await server.value(WORK), 'Done');
});

test('a snippet cannot reach the debugging port', async (t) => {
  const server = await attach(t, chromium.ws);
  for (const method of ['goto', 'request.get']) {
    const { error } = await server.execute(`await page.${method}('${chromium.http}/json/list')`);
    assert.equal(error?.name, 'PolicyError', method);
  }
});

test('half an emoji and deep nesting arrive over the socket', async (t) => {
  const server = await attach(t, chromium.ws);
  const read = await server.value(`
    const half = await page.evaluate(() => 'a\\ud83d');
    let deep = await page.evaluate(() => JSON.parse('['.repeat(200) + ']'.repeat(200)));
    let depth = 0;
    for (; deep; deep = deep[0]) depth++;
    return [half.length, depth];`);
  assert.deepEqual(read, [2, 200]);
});

test('a failed connection gives the cause and never the URL', async () => {
  const failures = [
    [`ws://127.0.0.1:${chromium.port}/devtools/browser/${TOKEN}`, /HTTP 404.*http address/],
    [`${site.origin}/?token=${TOKEN}`, /json\/version answered HTTP 404/],
    [`ws://127.0.0.1:${site.port}/theirs?token=${TOKEN}`, /HTTP 200 OK instead of opening a WebSocket/],
  ];
  for (const [url, cause] of failures) {
    const { error, written } = await runAt(url, 'await page.title()');
    assert.match(error.message, cause);
    assert.ok(!written.includes(TOKEN), written);
  }
});

test("goBack and goForward reach a page in the browser's back-forward cache", async () => {
  const { value, written } = await runAt(
    chromium.http,
    `const tab = await context.newPage('${site.origin}/form');
    await tab.getByRole('button').click();
    await tab.goto('${THEIRS}?next');
    await tab.goBack();
    const kept = await tab.getByRole('button').innerText();
    await tab.goForward();
    return [kept, await tab.title()];`,
  );
  assert.deepEqual(value, ['Done', 'Theirs'], written);
});

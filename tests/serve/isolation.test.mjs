// Each test first shows that Alice can see what she left, so that Bob's not seeing it means something.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startHttpServer, tokenOf } from '../support/http.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { serve } from '../support/site.mjs';

const folder = scratchFolder();
let server;
let site;
let alice;
let bob;
before(async () => {
  const waiting = [];
  site = await serve({
    // Answers only in pairs, which keeps two tenants' calls in step.
    '/meet': (_, response) => {
      if (waiting.push(response) === 2) for (const each of waiting.splice(0)) each.end();
    },
    '/': '<title>Shared</title><textarea></textarea><a href="/report">Report</a>',
    '/report': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment' }).end('secret'),
  });
  const [hers, his] = ['alice', 'bob'].map((name) => join(folder, name));
  for (const path of [hers, his]) mkdirSync(path);
  const tenants = {
    alice: { files_dir: hers, private_network: 'allow', block_host: ['a.test'] },
    bob: { files_dir: his, allow_host: ['127.0.0.1'], max_value_bytes: 500 },
    carol: {},
  };
  server = await startHttpServer(tenants, { args: ['--block-host', 'localhost'] });
  [alice, bob] = [server.client('alice'), server.client('bob')];
  await Promise.all([alice, bob].map((tenant) => tenant.value(`await page.goto('${site.origin}/')`)));
});
after(() => Promise.all([server.close(), site.close()]));

const both = (code) => Promise.all([alice.value(code), bob.value(code)]);

for (const [what, leave, look] of [
  [
    'cookie',
    "await page.evaluate(() => { document.cookie = 'a=secret' })",
    'return JSON.stringify([await context.cookies(), await page.evaluate(() => document.cookie)])',
  ],
  [
    'local or session storage',
    "await page.evaluate(() => { localStorage.a = sessionStorage.a = 'secret' })",
    'return page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))',
  ],
  [
    'database or cache',
    "await page.evaluate(async () => { indexedDB.open('secret'); await caches.open('secret') })",
    'return page.evaluate(async () => JSON.stringify([await indexedDB.databases(), await caches.keys()]))',
  ],
  [
    'clipboard',
    "await page.fill('textarea', 'secret'); await page.keyboard.press('Control+a'); await page.keyboard.press('Control+x')",
    "await page.fill('textarea', ''); await page.keyboard.press('Control+v'); return page.inputValue('textarea')",
  ],
  ['lastValue', "return 'secret'.repeat(50_000)", 'return String(lastValue).slice(0, 9)'],
  ['state', "state.a = 'secret'", 'return JSON.stringify(state)'],
  [
    'tab',
    "await (await context.newPage()).goto('data:text/html,secret'); await page.bringToFront()",
    'return context.pages().map((tab) => tab.url()).join()',
  ],
]) {
  test(`no ${what} passes between tenants`, async () => {
    await alice.value(leave);
    assert.deepEqual(
      (await both(look)).map((seen) => seen.includes('secret')),
      [true, false],
    );
  });
}

test('no handle, log or event passes between two calls that run at once', async () => {
  const meet = (name) => `
    const heard = [];
    page.on('console', (message) => heard.push(message.text()));
    const handle = await page.evaluateHandle(() => ({ owner: '${name}' }));
    await page.request.get('${site.origin}/meet');
    console.log('${name}');
    await Promise.all([page.waitForEvent('console'), page.evaluate(() => console.log('${name}'))]);
    await page.request.get('${site.origin}/meet');
    return [await handle.evaluate((object) => object.owner), ...heard]`;
  const results = await Promise.all([alice.execute(meet('alice')), bob.execute(meet('bob'))]);
  assert.deepEqual(
    results.map(({ value, logs }) => [...value, ...logs.map(({ text }) => text)]),
    [Array(3).fill('alice'), Array(3).fill('bob')],
  );
});

test('no download or file passes between tenants', async () => {
  await alice.value(`
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);
    await download.saveAs('report.txt')`);
  assert.ok(existsSync(join(folder, 'alice/report.txt')));
  const read = (path) => `await page.setContent('<input type=file>'); await page.setInputFiles('input', '${path}')`;
  await alice.value(read('report.txt'));
  assert.equal((await bob.execute(read('report.txt'))).ok, false);
  for (const path of ['../alice/report.txt', join(folder, 'alice/report.txt')]) {
    assert.equal((await bob.execute(read(path))).error.name, 'PolicyError');
  }
});

test("limits and policy are each tenant's own, but what the operator blocks stays blocked", async () => {
  const [whole, cut] = await both("return 'x'.repeat(1000)");
  assert.deepEqual([whole.length, cut.truncated], [1000, true]);
  assert.equal((await server.client('carol').execute(`await page.goto('${site.origin}/')`)).error.name, 'PolicyError');
  assert.equal((await alice.execute(`await page.goto('${site.cross}/')`)).error.name, 'PolicyError');
});

test('no token, right or wrong, is in the log at its most talkative', async (t) => {
  const talkative = await startHttpServer({ acme: {} }, { args: ['--log-level', 'trace'] });
  t.after(talkative.close);
  assert.equal(await talkative.client('acme').value('return 1'), 1);
  await assert.rejects(talkative.client('nobody').initialize(), /HTTP 401/);
  await talkative.close();
  assert.match(talkative.stderr(), /audit: call/);
  for (const name of ['acme', 'nobody']) assert.ok(!talkative.stderr().includes(tokenOf(name)), name);
});

// HAR files and storage states with IndexedDB, as Playwright itself writes and reads them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, beforeEach, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { chromePath } from '../support/chromium.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';
import { noticesOf } from '../survival/fixture.mjs';
import { attempt, withServer } from './helpers.mjs';

const site = await serve({
  '/': '<title>Home</title>',
  '/old': (_, response) => response.writeHead(301, { location: '/shop' }).end(),
  '/shop': (_, response) =>
    response
      .writeHead(200, { 'content-type': 'text/html', 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'] })
      .end(gzipSync('<title>Shop</title>')),
  '/bytes': (_, response) => response.writeHead(200, { 'content-type': 'image/png' }).end(Buffer.from([0, 200, 255])),
  '/echo': ({ headers }, response, body) =>
    response
      .writeHead(200, { 'content-type': 'text/plain' })
      .end(`${headers['x-size'] ?? ''}${body}`.replace(/--\S+/g, '')),
});
const { origin } = site;
const folder = scratchFolder();
const server = await startServer({ args: ['--files-dir', folder] });
const playwright = await chromium.launch({ executablePath: chromePath() });
after(() => Promise.all([server.close(), playwright.close(), site.close()]));
beforeEach(() => server.value('await page.unrouteAll(); await context.unrouteAll(); await context.clearCookies();'));

async function inPlaywright(options, use) {
  const context = await playwright.newContext(options);
  try {
    return await use(await context.newPage(), context);
  } finally {
    await context.close();
  }
}

async function browse() {
  const text = async (url, init) => (await fetch(url, init)).text();
  const form = (value) => {
    const body = new FormData();
    body.set('metal', value);
    return text('/echo', { method: 'POST', body });
  };
  return [
    [location.pathname, document.title, document.cookie],
    [...new Uint8Array(await (await fetch('/bytes')).arrayBuffer())],
    [await text('/echo', { method: 'POST', body: 'one' }), await text('/echo', { method: 'POST', body: 'two' })],
    [await text('/echo', { headers: { 'x-size': 'S' } }), await text('/echo', { headers: { 'x-size': 'L' } })],
    [await form('tin'), await form('lead')],
    await text('/old'),
  ];
}

const harOf = (...entries) => JSON.stringify({ log: { entries } });
const entry = (path, response) => ({
  request: { method: 'GET', url: origin + path },
  response: { status: 200, ...response },
});
const fetchText = (path) => `await page.evaluate(() => fetch('${path}').then((r) => r.text(), () => 'failed'))`;

for (const [path, content] of [
  ['embedded.har', 'embed'],
  ['attached/site.har', 'attach'],
  ['packed.zip', 'attach'],
]) {
  test(`${path} is replayed in a later call, and no request reaches the server`, async () => {
    // With a route, the browser shows the bodies of forms.
    const live = await inPlaywright({ recordHar: { path: join(folder, path), content } }, async (page) => {
      await page.route('**/echo', (route) => route.continue());
      await page.goto(`${origin}/old`);
      return page.evaluate(browse);
    });
    site.requests.length = 0;
    await server.value(`await context.routeFromHAR('${path}')`);
    assert.deepEqual(await server.value(`await page.goto('${origin}/old'); return page.evaluate(${browse})`), live);
    assert.deepEqual(
      site.requests.filter(({ url }) => url !== '/favicon.ico'),
      [],
    );
  });
}

test('url and notFound choose what goes to the network, and a BOM is no matter', async () => {
  const headers = [':status', 'content-length'].map((name) => ({ name, value: '200' }));
  const har = harOf(entry('/mock#top', { headers, content: { text: 'é' } }), entry('/bytes', { status: -1 }));
  writeFileSync(join(folder, 'bom.har'), `\ufeff${har}\r\n`);
  const replay = (options) =>
    server.value(`await page.unrouteAll(); await page.goto('${origin}'); await page.routeFromHAR('bom.har', ${options});
      return [${['/mock', '/', '/bytes'].map(fetchText)}]`);
  assert.deepEqual(await replay('{}'), ['é', 'failed', 'failed']);
  assert.match(noticesOf(await server.execute(`await page.goto('${origin}')`)), /bom.har cannot answer GET .* no such/);
  assert.deepEqual(await replay("{ notFound: 'fallback' }"), ['é', '<title>Home</title>', 'failed']);
  assert.deepEqual(await replay("{ url: '**/mock' }"), ['é', '<title>Home</title>', '\0\ufffd\ufffd']);
});

test('an entry that cannot be used is named, and reads nothing outside its folder', async () => {
  writeFileSync(join(folder, 'secret.txt'), 'secret');
  const loop = entry('/loop', { status: 302, headers: [{ name: 'Location', value: '/loop' }] });
  const attached = (path, _file) => entry(path, { content: { _file } });
  const har = harOf(loop, attached('/up', '../secret.txt'), attached('/root', join(folder, 'secret.txt')));
  writeFileSync(join(folder, 'attached/odd.har'), har);
  const result = await server.execute(`await page.goto('${origin}'); await page.routeFromHAR('attached/odd.har');
    return [${['/loop', '/up', '/root'].map(fetchText)}]`);
  assert.deepEqual(result.value, ['failed', 'failed', 'failed']);
  assert.match(noticesOf(result), /redirects do not end.*outside the HAR file's folder/s);
});

test('what is no HAR, is outside the files folder, or is to be updated, is refused', async () => {
  writeFileSync(join(folder, 'other.har'), '{"log":"classified"}');
  writeFileSync(join(folder, 'cut.zip'), readFileSync(join(folder, 'packed.zip')).subarray(0, 100));
  for (const [given, refusal] of [
    ["'other.har'", /^Error: page.routeFromHAR: cannot use "other.har" as a HAR file: it must have log.entries/],
    ["'cut.zip'", /the zip is damaged/],
    ["'../any.har'", /^PolicyError/],
    ["'embedded.har', { update: true }", /options.update is not supported; HAR files are only replayed/],
  ]) {
    assert.match(await server.value(`return ${attempt(`await page.routeFromHAR(${given})`)}`), refusal);
  }
});

test('open HAR files are limited to 128 MiB, which unrouteAll gives back', async () => {
  writeFileSync(join(folder, 'large.har'), harOf().padEnd(43 << 20));
  const add = attempt("await page.routeFromHAR('large.har')");
  const [first, second, third, afterwards] = await server.value(
    `return [${add}, ${add}, ${add}, await page.unrouteAll() ?? ${add}]`,
  );
  assert.deepEqual([first, second, afterwards], ['ok', 'ok', 'ok']);
  assert.match(third, /^PolicyError: .* 128 MiB/);
});

function fillDatabase() {
  const opening = indexedDB.open('shop', 4);
  opening.onupgradeneeded = () => {
    const users = opening.result.createObjectStore('users', { keyPath: 'id', autoIncrement: true });
    users.createIndex('byName', ['first', 'last'], { unique: true });
    users.add({ first: 'Ines', last: null });
    const odd = { at: new Date(5), bytes: new Uint8Array([1, 255]), tags: new Map([['a', new Set([1n, undefined])]]) };
    opening.result.createObjectStore('odd').add({ ...odd, photo: new Blob(['x']), again: odd.tags }, [new Date(7), 0]);
  };
  return new Promise((done) => {
    opening.onsuccess = () => done(opening.result.close());
  });
}

test('IndexedDB is saved as Playwright saves it, and each restores what the other saved', async () => {
  const theirs = await inPlaywright({}, async (page, context) => {
    await page.goto(origin);
    await page.evaluate(fillDatabase);
    return context.storageState({ indexedDB: true, path: join(folder, 'theirs.json') });
  });
  const expected = JSON.parse(JSON.stringify(theirs));
  const ours = await server.execute(`await page.goto('${origin}'); await page.evaluate(${fillDatabase});
    return [await context.storageState({ indexedDB: true, path: 'ours.json' }), await context.storageState()]`);
  assert.deepEqual(ours.value, [expected, { cookies: [], origins: [] }]);
  assert.match(noticesOf(ours), /saved as empty objects: see the database "shop"/);

  const inTheirs = await inPlaywright({ storageState: join(folder, 'ours.json') }, (_, context) =>
    context.storageState({ indexedDB: true }),
  );
  assert.deepEqual(inTheirs, theirs);
  const save = 'return context.storageState({ indexedDB: true })';
  assert.deepEqual((await server.value(`await context.setStorageState({}); ${save}`)).origins, []);
  assert.deepEqual(await server.value(`await context.setStorageState('theirs.json'); ${save}`), expected);
  await withServer(['--storage-state', join(folder, 'theirs.json')], async (seeded) => {
    assert.deepEqual(await seeded.value(save), expected);
  });
});

test('values in the form of earlier Playwright versions are restored', async () => {
  const valueEncoded = { o: [{ k: 'seen', v: { a: [{ d: '1970-01-01T00:00:00.005Z' }], id: 2 } }], id: 1 };
  const stores = [{ name: 'all', autoIncrement: false, indexes: [], records: [{ key: 1, valueEncoded }] }];
  const state = { origins: [{ origin, localStorage: [], indexedDB: [{ name: 'old', version: 1, stores }] }] };
  const { origins } = await server.value(`await context.setStorageState(${JSON.stringify(state)});
    return context.storageState({ indexedDB: true })`);
  const restored = ['o', 'seen', ['a', { d: '1970-01-01T00:00:00.005Z' }]];
  assert.deepEqual(origins[0].indexedDB[0].stores[0].records, [{ key: 1, valueEncoded: restored }]);
});

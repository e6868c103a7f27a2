// A sealed value reaches its own field or header at its own URLs, and no snippet can get it or send it elsewhere.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, beforeEach, describe, test } from 'node:test';
import { chromium } from 'playwright-core';
import { startChromium } from '../remote/support.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { serveSecurely } from '../support/site.mjs';
import { PASSWORD, secretsFile, secretsFor, serveLogins, signIn } from './support.mjs';

const site = await serveLogins();
const { origin, cross } = site;
const file = secretsFile(secretsFor(site));
after(site.close);

/** Both values have this part, which no encoding changes. */
const hasValue = (seen) => JSON.stringify(seen).includes('h0rse');
const pathOf = ({ url }) => url.split('?')[0];
const pathsWithValue = () => site.requests.filter(hasValue).map(pathOf);
const redirect = (from, status, to) => `${origin}${from}?status=${status}&to=${encodeURIComponent(to)}`;

const PRELUDE = `
  const form = 'user=ines&password=' + secrets.shop;
  const headers = { 'content-type': 'application/x-www-form-urlencoded', 'x-token': 'Bearer ' + secrets.api };
  const inPage = (url, init) => page.evaluate(([url, init]) => fetch(url, init).then((reply) => reply.text()),
    [url, { method: 'POST', body: form, headers, ...init }]);
  const inHost = async (url, { body = form, ...init } = {}) =>
    (await page.request.fetch(url, { method: 'POST', data: Buffer.from(body), headers, ...init })).text();`;

for (const isAttached of [false, true]) {
  describe(isAttached ? 'under --cdp-url' : 'in a launched browser', () => {
    const traces = scratchFolder();
    let browser;
    let server;
    before(async () => {
      if (isAttached) browser = await startChromium();
      const mode = isAttached ? ['--cdp-url', browser.ws] : ['--trace-dir', traces];
      server = await startServer({ args: ['--secrets', file, ...mode] });
    });
    after(async () => {
      await server.close();
      await browser?.close();
    });
    beforeEach(async () => {
      await server.value(
        `await page.unrouteAll(); await page.setExtraHTTPHeaders({}); await page.goto('${origin}/form')`,
      );
      site.requests.length = 0;
    });
    const execute = (code) => server.execute(`${PRELUDE}\n${code}`);
    const value = (code) => server.value(`${PRELUDE}\n${code}`);

    test('a form signs in, again when it is sent anew, and a one-time code passes the second step', async () => {
      const result = await execute(`const seen = [await ${signIn()}];
        await page.reload();
        seen.push(await page.locator('h1').innerText());
        await page.locator('[name=code]').fill(await secrets.totp('code'));
        await page.keyboard.press('Enter');
        return [...seen, await page.locator('h2').innerText()]`);
      assert.deepEqual([result.value, result.notices], [['Welcome, ines', 'Welcome, ines', 'Verified'], undefined]);
      assert.deepEqual(pathsWithValue(), ['/login', '/login']);
    });

    test('a multipart form with a file signs in, from the page and from the host', async () => {
      const seen = await value(`await page.goto('${origin}/form?enctype=multipart/form-data');
        const photo = { name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a photo') };
        await page.locator('[name=photo]').setInputFiles(photo);
        const multipart = { user: 'ines', password: secrets.shop, photo };
        return [await ${signIn()}, await (await page.request.post('${origin}/login', { multipart })).text()]`);
      for (const text of seen) assert.match(text, /Welcome, ines/);
      assert.equal(site.requests.filter(({ body }) => body.includes('\r\n\r\na photo\r\n')).length, 2);
    });

    test('a JSON API and a header sign in, from the page, a worker and the host', async () => {
      const seen = await value(`
        const body = JSON.stringify({ user: { name: 'i&n=s', password: secrets.nested } });
        const inWorker = (url, init) => page.evaluate((message) => new Promise((done) => {
          const source = 'onmessage = async ({ data }) => postMessage(await (await fetch(...data)).text())';
          const worker = new Worker(URL.createObjectURL(new Blob([source])));
          worker.onmessage = ({ data }) => done(data);
          worker.postMessage(message);
        }), [url, { method: 'POST', headers, ...init }]);
        const seen = [];
        for (const send of [inPage, inWorker, inHost]) {
          seen.push(await send('${origin}/session?any=query', { body, headers: { 'content-type': 'application/json' } }));
          seen.push(await send('${origin}/api/me', { body: '' }));
        }
        return seen`);
      assert.deepEqual(seen, Array(3).fill(['Welcome, i&n=s', 'Welcome']).flat());
    });

    test('a form in a cross-site frame signs in', async () => {
      const code = `await page.goto('${cross}/framed?src=${origin}/form'); return ${signIn("page.frameLocator('iframe')")}`;
      assert.equal(await value(code), 'Welcome, ines');
    });

    test('an added context signs in too, and cannot have certificate checks off', async () => {
      const seen = await value(`const other = await browser.newContext();
        const tab = await other.newPage();
        await tab.goto('${origin}/form');
        const seen = [await ${signIn('tab')}, await (await other.request.get('${origin}/api/me', { headers })).text()];
        await other.close();
        return [...seen, await browser.newContext({ ignoreHTTPSErrors: true }).catch((error) => error.name)]`);
      assert.deepEqual(seen, ['Welcome, ines', 'Welcome', 'PolicyError']);
    });

    test('a service worker sees the placeholder, and the request that it passes on gets the value', async () => {
      const [replies, seen, heading] = await value(`await page.goto('${origin}/worked/form');
        await page.evaluate(async () => {
          window.seen = [];
          new BroadcastChannel('seen').onmessage = ({ data }) => seen.push(data);
          navigator.serviceWorker.register('worker.js');
          await new Promise((done) => (navigator.serviceWorker.oncontrollerchange = done));
        });
        const replies = [await inPage('/login'), await inPage('/api/me')];
        await page.waitForFunction(() => seen.length >= 2);
        return [replies, btoa(encodeURI(await page.evaluate(() => seen.join()))), await ${signIn()}]`);
      for (const text of [...replies, heading]) assert.match(text, /Welcome/);
      assert.match(atob(seen), /password=Secret1-/);
      assert.ok(!hasValue(atob(seen)));
    });

    test('each way to see a request or a field shows the placeholder', async () => {
      // In base64, since the result's redaction must not be what hides a value.
      const [placeholders, encoded] = await value(`
        const seen = { events: [], routes: [] }, requests = [];
        const view = async (request) => [request.url(), request.postData(), request.postDataBuffer()?.toString(),
          request.headers(), await request.allHeaders(), await request.headersArray(), await request.headerValue('x-token')];
        for (const event of ['request', 'requestfinished', 'requestfailed']) page.on(event, (request) => requests.push(request));
        page.on('response', (response) => requests.push(response.request()));
        page.on('console', (message) => seen.events.push(message.text()));
        await page.route('**', async (route) => {
          seen.routes.push(await view(route.request()));
          if (!route.request().url().endsWith('fetched')) return route.continue({ headers: route.request().headers() });
          const response = await route.fetch();
          seen.routes.push([response.url(), response.headersArray(), await response.text()]);
          await route.fulfill({ response });
        });
        const urls = ['/login', '/api/me', '/login?fetched', '/api/me?fetched',
          '${redirect('/moved/a', 307, '/moved/b')}', '${redirect('/moved/a', 307, '/out')}'];
        for (const url of urls) seen.events.push(await inPage(url));
        seen.events.push(await inHost('${redirect('/moved/a', 307, 'http://[')}').catch(String));
        seen.requests = await Promise.all(requests.map(view));

        await page.unrouteAll();
        await page.setExtraHTTPHeaders({ 'x-token': headers['x-token'] });
        await page.locator('[name=user]').fill(secrets.shop);
        await page.locator('[name=password]').fill(secrets.shop);
        const fields = async () => [await page.inputValue('[name=user]'), await page.inputValue('[name=password]'),
          await page.evaluate(() => [...new FormData(document.forms[0])].join()), await page.content(),
          (await page.snapshot()).formattedTree, await page.markdown(), await page.locator('body').ariaSnapshot()];
        seen.fields = await fields();
        await page.getByRole('button', { name: 'Sign in' }).click();
        seen.echo = await page.locator('h1').innerText();
        seen.reloaded = await view((await page.reload()).request());
        await page.evaluate(() => history.back());
        await page.locator('[name=user]').waitFor();
        seen.restored = await fields();
        seen.navigation = await view((await page.goto('${origin}/api/me')).request());
        seen.timing = await page.evaluate(() => JSON.stringify(performance.getEntries()));
        seen.history = await Promise.all((await page.requests()).map(view));
        seen.stored = await context.storageState();
        seen.own = Object.getOwnPropertyDescriptors(secrets);
        return [secrets, Buffer.from(JSON.stringify(seen)).toString('base64')]`);
      const seen = JSON.parse(Buffer.from(encoded, 'base64'));
      for (const [way, shown] of Object.entries(seen)) assert.ok(!hasValue(shown), way);
      assert.equal(seen.echo, `Welcome, ${placeholders.shop}`);
      // `host` shows that these are the headers on the wire.
      const wire = seen.navigation[4];
      assert.deepEqual([wire.host, wire['x-token']], [new URL(origin).host, `Bearer ${placeholders.api}`]);
      assert.deepEqual(new Set(pathsWithValue()), new Set(['/login', '/api/me', '/moved/a', '/moved/b']));
      assert.equal(seen.events.filter((text) => text.includes('Welcome')).length, 4);
      if (isAttached) return;

      await value('return [headers["x-token"], secrets.shop]');
      const files = () => readdirSync(traces, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
      const trace = files().map((file) => readFileSync(join(file.parentPath, file.name), 'latin1'));
      assert.ok(!hasValue(trace));
      for (const shown of [placeholders.shop, `Bearer ${placeholders.api}`])
        assert.ok(trace.join().includes(shown), shown);
    });

    test('a redirect takes a value along only within send_to', async () => {
      for (const send of ['inPage', 'inHost']) {
        for (const [status, method] of [
          [301, 'PUT'],
          [302, 'PUT'],
          [302, 'POST'],
          [307, 'POST'],
          [308, 'POST'],
        ]) {
          for (const to of ['/out', `${cross}/login`]) {
            site.requests.length = 0;
            const url = redirect('/moved/a', status, redirect('/moved/b', status, to));
            await value(`await ${send}('${url}', { method: '${method}' })`);
            assert.deepEqual(pathsWithValue(), ['/moved/a', '/moved/b'], `${send} ${status} ${method} ${to}`);
            assert.equal(pathOf(site.requests.at(-1)), new URL(to, origin).pathname);
          }
        }
        for (const from of ['/moved/a', '/unbound']) {
          assert.match(await value(`return ${send}('${redirect(from, 307, '/login')}')`), /Welcome, ines/);
        }
      }
    });

    test('a form that is redirected elsewhere arrives there with its cookie and no body', async () => {
      const withLogin = redirect('/moved/b', 307, '/out').replace('//', '//ines@');
      for (const to of ['/out', withLogin]) {
        site.requests.length = 0;
        const action = encodeURIComponent(redirect('/login', 307, to));
        const result = await execute(`await page.goto('${origin}/form?action=${action}'); return ${signIn()}`);
        assert.equal(result.value, 'Elsewhere');
        assert.match(result.notices.join(), /307 redirect was followed as a GET .* secrets\.shop/);
        const { method, headers } = site.requests.find(({ url }) => url === '/out');
        assert.deepEqual([method, headers.cookie, pathsWithValue()], ['GET', 'hop=307', ['/login']]);
      }
    });

    test('what counts is the request as a route leaves it', async () => {
      const routed = (overrides, url) =>
        value(`await page.unrouteAll(); await page.route('**', (route) => route.continue(${overrides}));
          return inPage('${url}').catch(String)`);
      await routed(`{ url: '${origin}/out' }`, '/moved/a');
      await routed(`{ url: '${cross}/login' }`, '/login');
      await routed(`{ method: 'TRACE' }`, '/moved/a');
      await routed(`{ method: 'GET', postData: form }`, '/login');
      assert.deepEqual(pathsWithValue(), []);
      assert.match(await routed(`{ url: '${origin}/login' }`, '/out'), /Welcome, ines/);
      await routed(`{ headers: { ...headers, host: 'localhost' } }`, redirect('/moved/a', 307, '/out'));
      assert.deepEqual(pathsWithValue(), ['/login', '/moved/a']);
      assert.deepEqual(
        new Set(site.requests.filter(hasValue).map(({ headers }) => `http://${headers.host}`)),
        new Set([origin]),
      );
    });

    test('a placeholder anywhere else stays one, with a notice', async () => {
      const typed = (type, body) => `{ headers: { 'content-type': '${type}' }, body: ${body} }`;
      const form = 'application/x-www-form-urlencoded';
      const both = [
        `'${origin}/out'`,
        `'${cross}/moved/a'`,
        `'${origin}/moved/a/b'`,
        `'${origin}/api/..%2fout'`,
        `'${origin}/login?password=' + secrets.shop, ${typed(form, "''")}`,
        `'${origin}/login', ${typed(form, "'user=' + secrets.shop")}`,
        `'${origin}/login', ${typed(form, "'Password=' + secrets.shop")}`,
        `'${origin}/login', ${typed(form, "form + 'x'")}`,
        `'${origin}/login', ${typed(form, "'password=' + secrets.nested")}`,
        `'${origin}/login', ${typed(form, "'password=' + secrets.bank")}`,
        `'${origin}/login', ${typed(form, "JSON.stringify({ user: '&' + form + '&' })")}`,
        `'${origin}/login', ${typed(`${form}; charset=cp037`, 'form')}`,
        `'${origin}/login', ${typed('text/plain', 'form')}`,
        `'${origin}/session', ${typed('application/json', 'JSON.stringify({ password: secrets.nested })')}`,
        `'${origin}/api/me', { body: '', headers: { 'x-other': secrets.api } }`,
      ];
      const calls = both.flatMap((args) => [`inPage(${args})`, `inHost(${args})`]);
      for (const init of ["method: 'TRACE'", 'ignoreHTTPSErrors: true', "headers: { ...headers, host: 'localhost' }"]) {
        calls.push(`inHost('${origin}/moved/a', { ${init} })`);
      }
      calls.push(`inHost('${origin}/moved/a', { headers: { ...headers, 'x-http-method-override': 'trace' } })`);
      for (const call of calls) {
        site.requests.length = 0;
        const { notices, error } = await execute(`await ${call}`);
        assert.match(`${notices ?? error?.message}`, /secrets\.\w+ stayed a placeholder in a request to http:/, call);
        assert.match(JSON.stringify(site.requests), /Secret1-/, call);
        assert.deepEqual(pathsWithValue(), [], call);
      }
    });

    test('a server that reads every body as a form finds no value in the field that it echoes', async () => {
      const replies = await value(`
        const json = JSON.stringify({ a: '&user=', password: secrets.shop });
        const replies = [await inPage('/login', { body: json, headers: { 'content-type': 'text/plain' } })];
        await page.request.post('${origin}/login', { multipart: { a: '&user=', password: secrets.shop } });
        return replies`);
      assert.deepEqual([replies, pathsWithValue()], [['<h1>Sorry, undefined</h1>'], ['/login', '/login']]);
      for (const { body } of site.requests) assert.ok(!hasValue(new URLSearchParams(body).getAll('user')));
    });

    test('a body of over 4 MiB keeps its placeholder, and one too large to be shown to us is sent too', async () => {
      const sizes = [(4 << 20) - 100, 4 << 20, ...(isAttached ? [] : [40 << 20])];
      const replies = await value(`const replies = [];
        for (const size of ${JSON.stringify(sizes)}) replies.push(await page.evaluate(async ([form, size, headers]) =>
          (await fetch('/login', { method: 'POST', headers, body: form + '&a=' + 'a'.repeat(size) })).text(), [form, size, headers]));
        return replies`);
      assert.deepEqual(
        replies.map((reply) => /Welcome/.test(reply)),
        sizes.map((_, index) => index === 0),
      );
    });

    if (!isAttached) return;
    test("the owner's own tab signs in and is redirected as if we were not there", async () => {
      const owner = await chromium.connectOverCDP(browser.ws);
      const tab = await owner.contexts()[0].newPage();
      await tab.goto(`${origin}/form?action=${encodeURIComponent(redirect('/login', 307, '/out'))}`);
      await tab.locator('[name=password]').fill(PASSWORD.slice(0, 16));
      await tab.getByRole('button', { name: 'Sign in' }).click();
      const { method, body } = await eventually(() => site.requests.find(({ url }) => url === '/out'));
      assert.deepEqual([method, new URLSearchParams(body).get('password')], ['POST', PASSWORD]);
      await tab.close();
      await owner.close();
    });
  });
}

test('a snippet cannot get past a certificate warning', async (t) => {
  const untrusted = await serveLogins(serveSecurely);
  const server = await startServer({ args: ['--secrets', secretsFile(secretsFor(untrusted))] });
  t.after(() => Promise.all([server.close(), untrusted.close()]));
  const failures = await server.value(`${PRELUDE}
    const visit = () => page.goto('${untrusted.origin}/form').catch(String);
    await visit();
    await page.waitForFunction(() => window.certificateErrorPageController);
    await page.evaluate(() => certificateErrorPageController.proceed());
    await page.keyboard.type('thisisunsafe');
    return [await visit(), await inHost('${untrusted.origin}/login', { ignoreHTTPSErrors: true })]`);
  assert.match(failures[0], /ERR_CERT_/);
  assert.match(failures[1], /Sorry/);
  assert.ok(!hasValue(untrusted.requests));
});

// Nothing passes between contexts, and the policy holds in each: in a launched browser and in an attached one.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { attempt, serveTarget } from '../confine/helpers.mjs';
import { startChromium } from '../remote/support.mjs';
import { startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const site = await serve(({ url, headers }, response) => {
  if (url.startsWith('/file')) response.setHeader('content-disposition', `attachment; filename=${url.slice(1)}.txt`);
  if (url === '/private' && !headers.authorization) response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' });
  else response.writeHead(200, { 'content-type': 'text/html' });
  response.end(`${headers.cookie ?? ''}|${headers['x-user'] ?? ''}`);
});
const forbidden = await serveTarget();
const chromium = await startChromium();
after(() => Promise.all([chromium.close(), site.close(), forbidden.close()]));

/** Runs `code` with a tab at the site in the first context and in two added ones. */
const inThree = (code) => `const [a, b] = [await browser.newContext(), await browser.newContext()];
  try {
    const tabs = [page, await a.newPage(), await b.newPage()];
    const [first, ofA, ofB] = tabs;
    const each = (read) => Promise.all(tabs.map(read));
    await each((tab) => tab.goto('${site.origin}/'));
    ${code}
  } finally { await a.close(); await b.close(); }`;

const BLOCK = ['--block-host', 'blocked.localhost'];
const SETUPS = {
  launched: BLOCK,
  attached: [...BLOCK, '--cdp-url', chromium.http, '--remote-policy', 'best-effort'],
};

for (const [name, args] of Object.entries(SETUPS)) {
  describe(`in a browser that is ${name}`, async () => {
    const server = await startServer({ args });
    after(() => server.close());

    test('cookies and storage stay in their context', async () => {
      const seen = await server.value(
        inThree(`await a.addCookies([{ name: 'user', value: 'ines', url: '${site.origin}' }]);
        await ofA.evaluate(() => new Promise((done) => { localStorage.draft = 'hers'; indexedDB.open('notes').onsuccess = done; }));
        await b.clearCookies();
        await b.setStorageState({ cookies: [], origins: [] });
        return await each(async (tab) => [
          ...await tab.evaluate(async () => [document.cookie, localStorage.length, (await indexedDB.databases()).length]),
          await (await tab.request.get('${site.origin}/')).text(),
          (await tab.context().storageState()).origins.length,
        ]);`),
      );
      const nothing = ['', 0, 0, '|', 0];
      assert.deepEqual(seen, [nothing, ['user=ines', 1, 1, 'user=ines|', 1], nothing]);
    });

    test('routes, listeners, scripts, functions and settings stay in their context', async () => {
      const seen = await server.value(
        inThree(`const heard = [];
        a.on('request', (request) => heard.push(request.frame().page() === ofA));
        await a.route('**/price', (route) => route.fulfill({ body: 'of a' }));
        await context.route('**/stock', (route) => route.fulfill({ body: 'of first' }));
        await a.setExtraHTTPHeaders({ 'x-user': 'ines' });
        await a.setHTTPCredentials({ username: 'ines', password: 'anvil' });
        await b.setHTTPCredentials({ username: 'omar', password: 'tongs', origin: 'https://other.invalid' });
        await a.grantPermissions(['geolocation']);
        await a.addInitScript('window.mark = 1');
        await a.exposeFunction('who', () => 'a');
        await b.exposeFunction('who', () => 'b');
        await a.clock.setFixedTime(0);
        await each((tab) => tab.reload());
        const seen = await each((tab) => tab.evaluate(async () => {
          const text = async (path) => (await fetch(path)).text();
          const { state } = await navigator.permissions.query({ name: 'geolocation' });
          return [await text('/price'), await text('/stock'), state, window.mark ?? 0, await window.who?.() ?? '', Date.now() === 0];
        }));
        await context.unrouteAll();
        const logins = await Promise.all([ofA, ofB].map(async (tab) => (await tab.request.get('${site.origin}/private')).status()));
        return [...seen, [...new Set(heard)], logins];`),
      );
      assert.deepEqual(seen, [
        ['|', 'of first', 'prompt', 0, '', false],
        ['of a', '|ines', 'granted', 1, 'a', true],
        ['|', '|', 'prompt', 0, 'b', false],
        [true],
        [200, 401],
      ]);
    });

    test('a download is heard and listed only in its context', async () => {
      const seen = await server.value(
        inThree(`let strays = 0;
        for (const other of [context, b]) other.on('download', () => strays++);
        const [download] = await Promise.all([a.waitForEvent('download'), ofA.evaluate(() => { location = '/file-a'; })]);
        return [await download.text(), strays, await each(async (tab) => (await tab.context().downloads()).length)];`),
      );
      assert.deepEqual(seen, ['|', 0, [0, 1, 0]]);
    });

    test("the operator's policy and the domain policy hold in every context", async () => {
      const reach = (url) => `await each(async (tab) => [
        (${attempt(`await tab.request.get('${url}')`)}).split(':')[0],
        await tab.evaluate(() => fetch('${url}', { mode: 'no-cors' }).then(() => 'ok', () => 'failed')),
      ].join())`;
      const seen = await server.value(
        inThree(`const byOperator = ${reach(`http://blocked.localhost:${forbidden.port}`)};
        await b.setDomainPolicy({ blockedDomains: ['localhost'] });
        const byDomain = ${reach(site.cross)};
        await a.setDomainPolicy(null);
        return [byOperator, byDomain, ${reach(site.cross)}, ${attempt(`await browser.newContext({ proxy: { server: '${forbidden.origin}' } })`)}];`),
      );
      const [refused, open] = ['PolicyError,failed', 'ok,ok'].map((each) => [each, each, each]);
      assert.deepEqual(seen.slice(0, 3), [refused, refused, open]);
      assert.match(seen[3], /^PolicyError: .*proxy/);
      assert.equal(forbidden.connections, 0);
    });
  });
}

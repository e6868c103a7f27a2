// Every way that a snippet or its page can reach the network gets through with no policy, and is stopped by one.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { HEADLESS_SHELL, NEEDS_HEADLESS_SHELL } from '../support/chromium.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';
import { attempt, browserWrapper, serveTarget, withServer } from './helpers.mjs';

const script = (source) => (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(source);
const site = await serve({
  '/': '<title>Home</title><body>',
  '/redirect': ({ url }, response) => response.writeHead(302, { location: url.split('?to=')[1] }).end(),
  '/worker.js': script('onmessage = ({ data }) => fetch(data).catch(() => {}).then(() => postMessage(0));'),
  '/shared.js': script(`onconnect = ({ ports: [port] }) => {
    port.onmessage = ({ data }) => fetch(data).catch(() => {}).then(() => port.postMessage(0));
  };`),
  '/service.js': script(
    'onmessage = ({ data, source }) => fetch(data).catch(() => {}).then(() => source.postMessage(0));',
  ),
});
const home = site.cross;
const open = await startServer();
const [reachable, forbidden] = [await serveTarget(), await serveTarget()];
const confined = await startServer({ args: ['--allow-host', 'localhost'] });
const POLICIES = [
  [confined, '--allow-host'],
  [await startServer({ args: ['--block-host', 'target.localhost'] }), '--block-host'],
  [
    await startServer({ args: ['--private-network', 'deny', '--allow-host', '*', '--allow-host', 'localhost'] }),
    '--private-network',
  ],
];
const servers = [open, ...POLICIES.map(([server]) => server)];
after(() => Promise.all([...servers, site, reachable, forbidden].map((each) => each.close())));

const inPage = (body) => `await page.evaluate((url) => new Promise(async (done) => { ${body} }), url)`;
const element = (tag, setUp) =>
  inPage(
    `const e = document.createElement('${tag}'); e.onload = e.onerror = () => done(); ${setUp}; document.body.append(e)`,
  );
const gather = (server) =>
  inPage(`const peer = new RTCPeerConnection({ iceServers: [{ urls: ${server}, username: 'u', credential: 'p' }] });
    peer.createDataChannel('');
    peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && done();
    setTimeout(done, 1500);
    await peer.setLocalDescription()`);

// Each ends only when its attempt has succeeded or failed.
const CHANNELS = {
  'page.goto': 'await page.goto(url)',
  'a redirect': `await page.goto('${home}/redirect?to=' + url)`,
  'a script that sets location': `const moved = page.waitForEvent('framenavigated');
    await page.evaluate((url) => { location = url; }, url); await moved`,
  'a popup': `const opened = page.waitForEvent('popup'); await page.evaluate((url) => { open(url); }, url);
    const popup = await opened; await popup.waitForLoadState(); await popup.close()`,
  'a frame': element('iframe', 'e.src = url'),
  'an image': element('img', 'e.src = url'),
  'a prefetch': element('link', "e.rel = 'prefetch'; e.href = url"),
  fetch: inPage('fetch(url).catch(() => {}).then(() => done())'),
  'a redirected fetch': inPage("fetch('/redirect?to=' + url).catch(() => {}).then(() => done())"),
  EventSource: inPage('const events = new EventSource(url); events.onerror = () => done(events.close())'),
  'a WebSocket': inPage(
    "const ws = new WebSocket(url.replace('http', 'ws')); ws.onopen = ws.onerror = () => done(ws.close())",
  ),
  'a worker': inPage(
    "const worker = new Worker('/worker.js'); worker.onmessage = () => done(); worker.postMessage(url)",
  ),
  'a shared worker': inPage(
    "const { port } = new SharedWorker('/shared.js'); port.onmessage = () => done(); port.postMessage(url)",
  ),
  'a service worker': inPage(`const { serviceWorker } = navigator; serviceWorker.onmessage = () => done();
    await serviceWorker.register('/service.js'); (await serviceWorker.ready).active.postMessage(url)`),
  'page.request': 'await page.request.get(url)',
  'a redirect of page.request': `await page.request.get('${home}/redirect?to=' + url)`,
  'route.fetch': `await page.route('**/routed', (route) => route.fetch({ url }).catch(() => {}).then(() => route.abort()));
    ${inPage("fetch('/routed').catch(() => {}).then(() => done())")}`,
  'route.continue with another URL': `await page.route('**/routed', (route) => route.continue({ url }).catch(() => route.abort()));
    ${inPage("fetch('/routed').catch(() => {}).then(() => done())")}`,
};

const run = (server, code, url) =>
  server.value(`await page.goto('${home}/'); const url = '${url}'; return ${attempt(code)}`);

/** A name of its own lets a rule tell the target from the site, though both are on one address. */
const named = ({ port }) => `http://target.localhost:${port}`;

for (const [index, [channel, code]] of Object.entries(CHANNELS).entries()) {
  test(`${channel} reaches another host with no policy, and under none of the three`, async () => {
    assert.equal(await run(open, code, `${named(reachable)}/${index}`), 'ok');
    assert.ok(reachable.requests.some(({ url }) => url === `/${index}`));

    for (const [server, flag] of POLICIES) {
      const outcome = await run(server, code, `${named(forbidden)}/${index}`);
      assert.match(outcome, new RegExp(`^ok$|^PolicyError: .*${flag}`));
      assert.equal(forbidden.connections, 0, flag);
    }
  });
}

test('WebRTC over TCP reaches another host with no policy, and under none of the three', async () => {
  const code = gather("'turn:' + new URL(url).host + '?transport=tcp'");
  const before = reachable.connections;
  await run(open, code, named(reachable));
  await eventually(() => reachable.connections > before);
  await Promise.all(POLICIES.map(([server]) => run(server, code, named(forbidden))));
  assert.equal(forbidden.connections, 0);
});

async function listenForUdp(t) {
  const socket = Object.assign(createSocket('udp4'), { datagrams: 0 });
  t.after(() => socket.close());
  await once(socket.on('message', () => socket.datagrams++).bind(0, '127.0.0.1'), 'listening');
  return socket;
}

test('WebRTC sends no UDP, although the same page does in a browser that permits it', async (t) => {
  const [heard, silent] = [await listenForUdp(t), await listenForUdp(t)];
  const code = gather("'stun:' + url");
  const env = { CHROME_PATH: browserWrapper('--webrtc-ip-handling-policy=default_public_interface_only') };
  const control = async (server) => {
    await run(server, code, `127.0.0.1:${heard.address().port}`);
    await eventually(() => heard.datagrams > 0);
  };
  await withServer([], control, { env });
  assert.equal(await run(confined, code, `127.0.0.1:${silent.address().port}`), 'ok');
  assert.equal(silent.datagrams, 0);
});

test('nor does it in the headless shell', NEEDS_HEADLESS_SHELL, async (t) => {
  const silent = await listenForUdp(t);
  const gathering = (server) => run(server, gather("'stun:' + url"), `127.0.0.1:${silent.address().port}`);
  assert.equal(
    await withServer(['--allow-host', 'localhost'], gathering, { env: { CHROME_PATH: HEADLESS_SHELL } }),
    'ok',
  );
  assert.equal(silent.datagrams, 0);
});

test('setDomainPolicy closes a WebSocket that it now forbids, and null lifts it', async () => {
  const url = `${reachable.origin}/held`;
  const outcome = await open.value(`
    await page.goto('${home}/');
    const url = '${url}';
    ${inPage(`const ws = new WebSocket(url.replace('http', 'ws')); ws.onopen = () => done();
      window.dropped = new Promise((closed) => { ws.onclose = ({ code }) => closed(code); })`)};
    await context.setDomainPolicy({ blockedDomains: ['127.0.0.1'] });
    const seen = [await page.evaluate(() => window.dropped), ${attempt('await page.request.get(url)')}];
    await context.setDomainPolicy(null);
    return [...seen, ${attempt('await page.goto(url)')}]`);
  assert.equal(outcome[0], 1006);
  assert.match(outcome[1], /^PolicyError: .*setDomainPolicy/);
  assert.equal(outcome[2], 'ok');
});

test("setDomainPolicy cannot widen the operator's policy", async () => {
  const code = `await context.setDomainPolicy({ allowedDomains: ['127.0.0.1'] });
    await page.goto(url).finally(() => context.setDomainPolicy(null))`;
  assert.equal(await run(open, code, reachable.origin), 'ok');
  assert.match(await run(confined, code, forbidden.origin), /^PolicyError: .*--allow-host/);
  assert.equal(forbidden.connections, 0);
});

test('a Host header cannot name a site that the policy forbids', async () => {
  const code = `await page.request.get('${home}/named', { headers: { host: 'other.localhost' } })`;
  assert.equal(await run(open, code, ''), 'ok');
  assert.equal(site.requests.find(({ url }) => url === '/named').headers.host, 'other.localhost');
  assert.match(await run(confined, code, ''), /^PolicyError: .*other\.localhost/);
});

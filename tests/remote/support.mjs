// A Chromium with a debugging port, a relay to put in front of it, and a mock of Browserbase's API.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createServer as createTlsServer } from 'node:tls';
import { chromePath } from '../support/chromium.mjs';
import { serve } from '../support/site.mjs';

const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--disable-background-networking',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

/** `tabs()` lists the URLs of its tabs. */
export async function startChromium({ port = 0, url = 'about:blank', flags = [] } = {}) {
  const profile = await mkdtemp(join(tmpdir(), 'remote-chromium-'));
  const args = [...FLAGS, ...flags, `--remote-debugging-port=${port}`, `--user-data-dir=${profile}`, url];
  const child = spawn(chromePath(), args, { stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  const exited = once(child, 'exit');
  const ws = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error('Chromium exited')), reject);
    createInterface({ input: child.stderr }).on('line', (line) => {
      if (line.startsWith('DevTools listening on ')) resolve(line.split(' ').at(-1));
    });
  });
  const http = `http://${new URL(ws).host}`;
  const tabs = async () => {
    const targets = await (await fetch(`${http}/json/list`)).json();
    return targets.filter((target) => target.type === 'page').map((target) => target.url);
  };
  const close = async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await exited;
    await rm(profile, { recursive: true, force: true, maxRetries: 10 });
  };
  return { ws, http, pid: child.pid, port: Number(new URL(ws).port), path: new URL(ws).pathname, tabs, close };
}

/** Passes bytes to a loopback port, behind TLS if given a `{key, cert}`. `replies` has what came back; `cut()` drops every connection. */
export async function relay(port, tls) {
  const sockets = new Set();
  const heads = [];
  const replies = [];
  const accept = (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    sockets.add(near);
    near.once('data', (chunk) => heads.push(chunk.toString()));
    far.on('data', (chunk) => replies.push(chunk));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    }
    near.on('close', () => sockets.delete(near));
  };
  const server = tls ? createTlsServer({ ...tls, noDelay: true }, accept) : createServer({ noDelay: true }, accept);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const close = () => {
    server.close();
    cut();
  };
  return { port: server.address().port, sockets, heads, replies, cut, close };
}

/**
 * `creations` and `releases` hold what was asked. Each function in `script` handles one creation: it gets
 * `reply(status, body, headers)` and `session(overrides)`, which makes the usual body.
 */
export async function mockBrowserbase(connectUrl, key) {
  const mock = { script: [], creations: [], releases: [], releaseStatus: 200, releaseDelayMs: 0 };
  let lastId = 0;
  const session = (overrides) => ({
    id: `session-${++lastId}`,
    connectUrl,
    status: 'RUNNING',
    region: 'us-west-2',
    ...overrides,
  });
  const site = await serve(({ method, url, headers }, response, body) => {
    const reply = (status, json, extra) => {
      response.writeHead(status, { 'content-type': 'application/json', ...extra }).end(JSON.stringify(json));
    };
    const given = headers['x-bb-api-key'];
    const [, id] = url.match(/^\/v1\/sessions\/([^/]+)$/) ?? [];
    if (given !== key) return reply(401, { statusCode: 401, error: 'Unauthorized', message: `Invalid key ${given}` });
    if (method === 'POST' && url === '/v1/sessions') {
      mock.creations.push(JSON.parse(body));
      return mock.script.length ? mock.script.shift()(reply, session) : reply(201, session());
    }
    if (method !== 'POST' || !id || JSON.parse(body).status !== 'REQUEST_RELEASE')
      return reply(404, { message: 'Not found' });
    mock.releases.push(id);
    const answer = () => reply(mock.releaseStatus, { id, status: 'COMPLETED' }, { 'retry-after-ms': '1' });
    return setTimeout(answer, mock.releaseDelayMs).unref();
  });
  return Object.assign(mock, { origin: site.origin, close: site.close });
}

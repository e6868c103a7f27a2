// --proxy: the operator's own proxy carries what the policy has accepted, and nothing else.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { after, test } from 'node:test';
import { attempt, serveTarget, withServer } from './helpers.mjs';

const PASSWORD = 'pa55/w@rd-of-the-proxy';
const target = await serveTarget();
after(target.close);

// Whatever host is asked for, both proxies connect to the target on loopback, and refuse every other port.
function forward(client, port, greeting) {
  if (port !== target.port) return client.destroy();
  const onward = connect(target.port, '127.0.0.1').on('error', () => client.destroy());
  client.write(greeting);
  client.pipe(onward).pipe(client);
}

function httpProxy(asked) {
  return createHttpServer().on('connect', ({ url, headers }, client) => {
    client.on('error', () => {});
    if (headers['proxy-authorization'] !== `Basic ${btoa(`me:${PASSWORD}`)}`) {
      return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    }
    asked.push(url);
    forward(client, Number(url.split(':').at(-1)), 'HTTP/1.1 200 OK\r\n\r\n');
  });
}

// RFC 1928, with the password exchange of RFC 1929.
function socksProxy(asked) {
  const converse = async (client) => {
    const next = async () => (await once(client, 'data'))[0];
    await next();
    client.write(Buffer.from([5, 2]));
    if (!(await next()).toString().endsWith(PASSWORD)) return client.end(Buffer.from([1, 1]));
    client.write(Buffer.from([1, 0]));
    const request = await next();
    const host = request[3] === 3 ? request.subarray(5, -2).toString() : request.subarray(4, -2).join('.');
    const port = request.readUInt16BE(request.length - 2);
    asked.push(`${host}:${port}`);
    forward(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  };
  return createServer((client) => converse(client.on('error', () => {})).catch(() => client.destroy()));
}

async function startProxy(t, scheme, password = PASSWORD) {
  const asked = [];
  const server = (scheme === 'http' ? httpProxy : socksProxy)(asked);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return { asked, url: `${scheme}://me:${encodeURIComponent(password)}@127.0.0.1:${server.address().port}` };
}

const visit = (server, host) =>
  server.value(`const url = 'http://${host}:${target.port}/';
    return [${attempt('await page.goto(url)')}, ${attempt('await page.request.get(url)')}]`);

for (const scheme of ['http', 'socks5']) {
  test(`a ${scheme} proxy gets accepted hosts by name, and never hears of blocked ones`, async (t) => {
    const { url, asked } = await startProxy(t, scheme);
    await withServer(['--proxy', url, '--block-host', 'ads.localhost'], async (server) => {
      assert.deepEqual(await visit(server, 'shop.localhost'), ['ok', 'ok']);
      for (const outcome of await visit(server, 'ads.localhost')) assert.match(outcome, /^PolicyError/);
    });
    assert.ok(asked.filter((host) => host === `shop.localhost:${target.port}`).length >= 2, asked.join());
    assert.ok(!asked.some((host) => host.startsWith('ads.')));
    assert.ok(target.requests.every(({ headers }) => !('proxy-authorization' in headers)));
  });

  test(`a ${scheme} proxy that refuses the password is not bypassed, and the password is not shown`, async (t) => {
    const { url } = await startProxy(t, scheme, 'wrong-password');
    const before = target.connections;
    const refused = async (server) => {
      const outcomes = await visit(server, '127.0.0.1');
      for (const outcome of outcomes) assert.match(outcome, /ERR_PROXY_AUTH_REQUESTED/);
      assert.doesNotMatch(outcomes + server.stderr(), /wrong-password/);
    };
    await withServer(['--proxy', url], refused, { env: { WASMWRIGHT_LOG_LEVEL: 'trace' } });
    assert.equal(target.connections, before);
  });
}

test('when the verdict depends on the address, the proxy gets the address that was judged', async (t) => {
  const { url, asked } = await startProxy(t, 'http');
  const policy = ['--allow-host', '*.localhost', '--block-host', '127.0.0.9'];
  await withServer(['--proxy', url, ...policy], async (server) => {
    assert.deepEqual(await visit(server, 'shop.localhost'), ['ok', 'ok']);
  });
  assert.deepEqual([...new Set(asked)], [`127.0.0.1:${target.port}`]);
});

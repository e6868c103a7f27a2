// What host/os/windows does, under Wine. scripts/cross/wine runs this, with chrome.rs installed as Chrome.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { chromePath } from '../support/chromium.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { eventually, runCommand, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const { WINE, WINDOWS_BIN, WINEPREFIX } = process.env;
const onWindows = (path) => `Z:${path.replaceAll('/', '\\')}`;
const onLinux = (path) =>
  path.replaceAll('\\', '/').replace(/^(\w):/, (_, drive) => join(WINEPREFIX, 'dosdevices', `${drive.toLowerCase()}:`));

/** The stand-ins that have started, and their helpers: `{pid, args, variables, socket}`. */
const browsers = [];
const helpers = [];
const chromiums = [];

/** Gives the stand-in a Chromium with the same switches, whose processes are said to be the stand-in's own. */
function back(browser) {
  browser.profile = onLinux(browser.args.find((arg) => arg.startsWith('--user-data-dir=')).split('=')[1]);
  const args = [
    ...browser.args.filter((arg) => !arg.startsWith('--user-data-dir=')),
    '--no-sandbox',
    // A folder of its own, since Wine cannot remove the symbolic links that a Linux Chromium keeps in a profile.
    `--user-data-dir=${scratchFolder()}`,
  ];
  const child = spawn(chromePath(), args, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], detached: true });
  chromiums.push(once(child, 'exit'));
  const ownHelper = helpers.length;
  let rest = '';
  browser.socket.pipe(child.stdio[3]).on('error', () => {});
  child.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const messages = (rest + chunk).split('\0');
    rest = messages.pop();
    for (const message of messages.map(JSON.parse)) {
      const processes = [browser, helpers[ownHelper]].filter(Boolean).map(({ pid }) => ({ id: pid }));
      if (message.result?.processInfo) message.result.processInfo = processes;
      browser.socket.write(`${JSON.stringify(message)}\0`);
    }
  });
  child.on('exit', () => browser.socket.end());
  browser.socket.on('close', () => child.exitCode ?? process.kill(-child.pid, 'SIGKILL'));
}

const relay = createServer({ noDelay: true }, async (socket) => {
  socket.on('error', () => {});
  let hello = '';
  while (!hello.endsWith('\n')) hello += (await once(socket, 'data'))[0];
  const started = { ...JSON.parse(hello), socket };
  const isBrowser = started.args.includes('--remote-debugging-pipe');
  if (isBrowser) back(started);
  (isBrowser ? browsers : helpers).push(started);
  socket.write('\n');
});
await once(relay.listen(0, '127.0.0.1'), 'listening');
const site = await serve({ '/': '<title>Shop</title>' });
after(async () => {
  await Promise.all(chromiums);
  relay.close();
  site.close();
});

const env = {
  WASMWRIGHT_BROWSER_ARG: `--relay-port=${relay.address().port}`,
  OPENAI_API_KEY: 'classified',
  CHROME_PATH: undefined,
};
const start = (...args) => startServer({ bin: WINE, args: [WINDOWS_BIN, ...args], env });
/** Wine hands its standard error to every process that it starts, so a pipe would stay open for as long as a session. */
async function command(...args) {
  const log = join(scratchFolder(), 'stderr');
  const ended = await runCommand(['-c', 'exec "$@" 2>"$0"', log, WINE, WINDOWS_BIN, ...args], { bin: 'sh', env });
  return { ...ended, stderr: readFileSync(log, 'utf8') };
}
const allEnded = () => eventually(() => [...browsers, ...helpers].every(({ socket }) => socket.closed));
const VISIT = `await page.goto('${site.origin}'); return page.title()`;

test('Chrome is found and driven over pipes, gets no secret, and goes with its helper and folder', async () => {
  const server = await start();
  assert.equal(await server.value(VISIT), 'Shop');
  const large = "return (await page.evaluate((text) => text + text, 'x'.repeat(1e6))).length";
  assert.equal(await server.value(large), 2e6);
  const { variables, profile } = browsers.at(-1);
  assert.ok(variables.some((name) => /^SystemRoot$/i.test(name)) && !variables.includes('OPENAI_API_KEY'));
  assert.ok(existsSync(profile));
  assert.equal((await server.close()).code, 0, server.stderr());
  await allEnded();
  assert.ok(!existsSync(profile));
});

test("a helper's memory counts toward the limit", async (t) => {
  const server = await start('--browser-memory-mb', '200');
  t.after(server.close);
  await server.value(VISIT);
  helpers.at(-1).socket.write('100\n');
  assert.equal(await server.value(`await page.waitForTimeout(3000); ${VISIT}`), 'Shop');
  helpers.at(-1).socket.write('150\n');
  await allEnded();
  assert.match((await server.execute(VISIT)).notices.join(), /over 200 MiB of memory/);
});

test("a killed server takes its browser along, and the next removes its folder but not a live one's", async (t) => {
  const killed = await start();
  await killed.value(VISIT);
  const stale = browsers.at(-1).profile;
  killed.child.kill('SIGKILL');
  await allEnded();
  await Promise.all(chromiums);
  assert.ok(existsSync(stale));

  const live = await start();
  t.after(live.close);
  await live.value(VISIT);
  const { profile } = browsers.at(-1);
  await eventually(() => !existsSync(stale));
  assert.equal((await command('run', '-e', VISIT)).code, 0);
  assert.ok(existsSync(join(profile, 'Default/Preferences')));
});

test('a lasting profile serves one browser at a time', async (t) => {
  const flags = ['--user-data-dir', onWindows(scratchFolder())];
  const server = await start(...flags);
  t.after(server.close);
  await server.value(VISIT);
  assert.match((await command('run', ...flags, '-e', VISIT)).stdout, /another browser is using it/);
});

test('files and traces are written, and no path leaves the folder', async (t) => {
  const [files, traces] = [scratchFolder(), scratchFolder()];
  const server = await start('--files-dir', onWindows(files), '--trace-dir', onWindows(traces));
  t.after(server.close);
  const save = (path) => server.execute(`await context.storageState({ path: ${JSON.stringify(path)} })`);
  for (const path of ['a/state.json', 'a\\state.json', onWindows(join(files, 'a/state.json'))]) {
    assert.equal((await save(path)).error, undefined);
  }
  assert.deepEqual(readdirSync(join(files, 'a')), ['state.json']);
  for (const path of ['..\\out.json', 'C:\\out.json', 'C:out.json', 'a/C:out.json', '\\out.json']) {
    assert.equal((await save(path)).error?.name, 'PolicyError', path);
  }
  await server.value("await context.setStorageState('a/state.json')");
  await server.close();
  assert.match(readFileSync(join(traces, readdirSync(traces)[0], 'trace.jsonl'), 'utf8'), /setStorageState/);
});

test('a named session keeps its browser between commands, and its state past a close', async (t) => {
  const run = async (code) => {
    const { stdout, stderr } = await command('run', '--session', 'shop', '-e', code);
    assert.match(stdout, /"ok":true/, stderr);
    return JSON.parse(stdout).value;
  };
  t.after(() => command('sessions', 'delete', 'shop'));
  const count = 'return (state.count = await page.evaluate(() => (window.count = (window.count ?? 0) + 1)))';
  assert.deepEqual((await Promise.all([count, count, count].map(run))).sort(), [1, 2, 3]);
  assert.equal(JSON.parse((await command('sessions')).stdout).status, 'running');
  assert.match((await command('mcp', '--session', 'shop')).stderr, /session shop is in use/);

  const closed = await command('sessions', 'close', 'shop');
  assert.equal(closed.code, 0, closed.stderr);
  await allEnded();
  const other = await command('run', '--session', 'SHOP', '-e', 'return state');
  assert.match(other.stdout + other.stderr, /cannot tell SHOP from a name with other capitals/);
  assert.equal(await run('return state.count'), 3);
});

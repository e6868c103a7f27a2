// `install-browser` against a mock of Chrome for Testing, and `install-skill`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { chromePath } from '../support/chromium.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { BIN, eventually, launch, ROOT, runCommand } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const LIST = '/chrome-for-testing/last-known-good-versions-with-downloads.json';
const PLATFORMS = ['linux-arm64', 'linux64', 'mac-arm64', 'mac-x64', 'win32', 'win64'];
const HERE = process.arch === 'arm64' ? 'linux-arm64' : 'linux64';
const [FILE, PROGRAM, LINK] = [0o100644, 0o100755, 0o120777];
const ZIP = `
import json, sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, 'w') as archive:
    for name, mode, content in json.load(sys.stdin):
        entry = zipfile.ZipInfo(name)
        entry.external_attr = mode << 16
        archive.writestr(entry, content, zipfile.ZIP_DEFLATED)`;

const zip = (...entries) => execFileSync('python3', ['-c', ZIP], { input: JSON.stringify(entries) });

/** Its program starts the real browser, with the product's name as its user agent. */
function browserEntries(product) {
  const script = `#!/bin/sh\nexec '${chromePath()}' --user-agent=${product} "$@"\n`;
  // The archives for macOS have links.
  return [
    [`${product}-${HERE}/real`, PROGRAM, script],
    [`${product}-${HERE}/${product}`, LINK, 'real'],
  ];
}

/** A new home folder, and the service. A test may change `version`, `platforms` and `send`. */
async function fixture(t) {
  const home = scratchFolder();
  const mock = { version: '157.0.8103.78', platforms: PLATFORMS };
  mock.send = (response, product) => response.end(zip(...browserEntries(product)));
  const channel = (name, version) => {
    const builds = (product) =>
      mock.platforms.map((platform) => ({
        platform,
        url: `${site.origin}/${version}/${platform}/${product}-${platform}.zip`,
      }));
    const downloads = ['chrome', 'chromedriver', 'chrome-headless-shell'].map((product) => [product, builds(product)]);
    return { channel: name, version, revision: '1700000', downloads: Object.fromEntries(downloads) };
  };
  const site = await serve(({ url }, response) => {
    if (url !== LIST) return mock.send(response, url.split('/').at(-1).replace(`-${HERE}.zip`, ''));
    const channels = { Stable: channel('Stable', mock.version), Beta: channel('Beta', '199.0.0.1') };
    response.end(JSON.stringify({ timestamp: '2026-12-01T22:09:14.017Z', channels }));
  });
  t.after(site.close);

  const env = { HOME: home, CHROME_PATH: '', WASMWRIGHT_BROWSER_LIST_URL: site.origin + LIST };
  const run = (args, more) => runCommand(args, { env: { ...env, ...more } });
  const cache = join(home, '.cache/wasmwright/browsers');
  return Object.assign(mock, {
    env,
    run,
    cache,
    requests: site.requests,
    install: (...args) => run(['install-browser', ...args]),
    folders: () => readdirSync(cache).filter((name) => !['lock', 'chrome', 'chrome-headless-shell'].includes(name)),
    downloads: () => site.requests.map(({ url }) => url).filter((url) => url !== LIST),
    launched: async (more) =>
      JSON.parse((await run(['run', '-e', 'return page.evaluate("navigator.userAgent")'], more)).stdout).value,
  });
}

test('without a browser, a call and doctor name install-browser, and download nothing', async (t) => {
  if (['/opt/google/chrome/chrome', '/snap/bin/chromium'].some(existsSync))
    return t.skip('a browser is found off PATH');
  const { run, requests } = await fixture(t);
  for (const args of [['run', '-e', 'await page.title()'], ['doctor']]) {
    const { code, stdout } = await run(args, { PATH: '/nowhere' });
    assert.match(stdout, /run `wasmwright install-browser`/);
    assert.equal(code, 1);
  }
  assert.deepEqual(requests, []);
});

test('the stable build is fetched once, and launched with no flag, ahead of the headless shell', async (t) => {
  const { install, run, launched, downloads, cache, version } = await fixture(t);
  const chrome = join(cache, `chrome-${version}/chrome-${HERE}/chrome`);
  for (const { code, stdout, stderr } of await Promise.all([install(), install()])) {
    assert.deepEqual([code, stdout], [0, `${chrome}\n`], stderr);
  }
  assert.deepEqual(downloads(), [`/${version}/${HERE}/chrome-${HERE}.zip`]);
  assert.equal(await launched(), 'chrome');

  const shell = await install('--headless-shell');
  assert.match(shell.stderr, /goes on launching the full browser/);
  assert.equal(await launched(), 'chrome');
  assert.equal(await launched({ CHROME_PATH: shell.stdout.trim() }), 'chrome-headless-shell');
  // With no display, doctor stops after it has named the program.
  const headedProgram = async (env) => /browser program: (.*)/.exec((await run(['doctor', '--headed'], env)).stdout)[1];
  assert.equal(await headedProgram(), chrome);
  assert.equal(await headedProgram({ CHROME_PATH: chromePath() }), chromePath());
});

test('an update keeps the version before it, which may be running, and removes older ones', async (t) => {
  const mock = await fixture(t);
  for (mock.version of ['157.0.0.1', '158.0.0.1', '159.0.0.1', '159.0.0.1']) await mock.install();
  assert.deepEqual(mock.folders().sort(), ['chrome-158.0.0.1', 'chrome-159.0.0.1']);
});

test('a bad list or archive is refused, and leaves the installed browser as it was', async (t) => {
  const mock = await fixture(t);
  await mock.install();
  const state = () => [
    readdirSync(join(mock.cache, '..'), { recursive: true }),
    readFileSync(join(mock.cache, 'chrome')),
  ];
  const before = state();
  const sending = (bytes) => ({ send: (response) => response.end(bytes) });
  const adding = (...entries) => sending(zip(...browserEntries('chrome'), ...entries));
  const hugeFile = zip(['a', FILE, 'a'], ['b', FILE, 'b']);
  for (const at of [hugeFile.indexOf('PK\x01\x02'), hugeFile.lastIndexOf('PK\x01\x02')]) {
    hugeFile.writeUInt32LE(3 * 2 ** 30, at + 24);
  }
  for (const [fault, message] of [
    [{ platforms: ['mac-arm64'] }, /has no chrome 158\.0\.0\.1 for linux on .*apt-get install chromium.*--cdp-url/],
    [{ version: '../158' }, /gives "\.\.\/158" as a version/],
    [{ send: (response) => response.writeHead(404).end() }, /cannot download .* HTTP 404/],
    [
      { send: (response) => response.writeHead(200, { 'content-length': 99 }).write('PK', () => response.destroy()) },
      /cannot download/,
    ],
    [{ send: (response) => response.writeHead(200, { 'content-length': 2 ** 30 + 1 }).write('PK') }, /over 1024 MiB/],
    [sending('<title>Log in to the Wi-Fi</title>'), /cannot unpack/],
    [sending(zip(['README', FILE, ''])), /the archive has no chrome-.*\/chrome/],
    [sending(hugeFile), /its files are over 4096 MiB/],
    [adding(['../../outside', FILE, '']), /cannot unpack/],
    [adding(['up', LINK, '../..'], ['up/outside', FILE, '']), /cannot unpack/],
  ]) {
    const { code, stderr } = await Object.assign(mock, { version: '158.0.0.1', platforms: PLATFORMS }, fault).install();
    assert.match(stderr, message);
    assert.equal(code, 1);
    assert.deepEqual(state(), before, stderr);
  }
});

test('a terminal shows a progress bar, and an installation that is cut short can be run again', async (t) => {
  const mock = await fixture(t);
  const { send } = mock;
  mock.send = (response) => response.writeHead(200, { 'content-length': 4 << 20 }).write(Buffer.alloc(1 << 20));
  const { child, exited } = launch(['-qec', `'${BIN}' install-browser`, '/dev/null'], { bin: 'script', env: mock.env });
  let shown = '';
  child.stdout.on('data', (chunk) => {
    shown += chunk;
  });
  await eventually(() => shown.includes('[######------------------] 1 of 4 MiB'));
  child.stdin.write('\x03');
  await exited;
  assert.deepEqual(mock.folders(), []);

  mock.send = send;
  mkdirSync(join(mock.cache, 'unpacking/left-by-a-killed-one'), { recursive: true });
  const { code, stderr } = await mock.install();
  assert.equal(code, 0, stderr);
  assert.deepEqual(readdirSync(join(mock.cache, mock.folders().join())), [`chrome-${HERE}`]);
});

test('install-skill writes the skill where agents look, and keeps an edited copy unless told', async () => {
  const HOME = scratchFolder();
  const install = (...args) => runCommand(['install-skill', ...args], { env: { HOME }, cwd: HOME });
  const skill = readFileSync(join(ROOT, 'skills/wasmwright/SKILL.md'), 'utf8');
  const files = ['.claude', '.agents'].map((agent) => join(HOME, agent, 'skills/wasmwright/SKILL.md'));
  const texts = () => files.map((file) => readFileSync(file, 'utf8'));

  assert.equal((await install()).stdout, `${files.join('\n')}\n`);
  assert.deepEqual([(await install()).code, texts()], [0, [skill, skill]]);

  writeFileSync(files[1], 'mine');
  const refused = await install();
  assert.match(refused.stderr, /\.agents.* was edited .*--replace-skill/);
  assert.deepEqual([refused.code, texts()], [1, [skill, 'mine']]);
  await install('--replace-skill');
  assert.deepEqual(texts(), [skill, skill]);

  await install('my project/skills');
  assert.equal(readFileSync(join(HOME, 'my project/skills/wasmwright/SKILL.md'), 'utf8'), skill);
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sha256 } from '../support/http.mjs';
import { scratchFile } from '../support/scratch.mjs';
import { ROOT, runCommand, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const COMMANDS = [
  'mcp',
  'run',
  'sessions',
  'serve',
  'lease',
  'token',
  'doctor',
  'install-browser',
  'install-skill',
  'bench',
  'completions',
];

test('settings come from flags on both sides of the command, or else from variables', async (t) => {
  const site = await serve({ '/': '' });
  t.after(site.close);
  const server = await startServer({
    args: ['--block-host', 'localhost', '--viewport', '100x100', 'mcp', '--block-host=a.test', '--viewport=640X480'],
    env: {
      WASMWRIGHT_VIEWPORT: 'overridden, so never read',
      WASMWRIGHT_MAX_VALUE_BYTES: ' 1_000\r',
      WASMWRIGHT_ALLOW_HOST: 'localhost, 127.0.0.1,',
      WASMWRIGHT_BROWSER_ARG: '--mute-audio --user-agent=Test agent (one, two)',
      WASMWRIGHT_NO_STRUCTURED_CONTENT: 'Yes',
      WASMWRIGHT_HEADED: '0',
      WASMWRIGHT_TIMEOUT_MS: '',
      WASMWRIGHT_CDP_URL: '  ',
    },
  });
  t.after(server.close);
  const seen = await server.value(`await page.goto('${site.origin}/');
    return page.evaluate(() => [innerWidth, innerHeight, navigator.userAgent])`);
  assert.deepEqual(seen, [640, 480, 'Test agent (one, two)']);
  assert.equal((await server.execute(`await page.goto('${site.cross}/')`)).error.name, 'PolicyError');
  assert.equal((await server.value("return 'x'.repeat(2000)")).preview.length, 1000);
  assert.equal((await server.callTool({ code: 'return 1' })).structuredContent, undefined);
});

test('bad configuration ends with status 1 and its cause, before anything is served', async () => {
  for (const [args, env, cause] of [
    [['--timeout-ms', '5s'], {}, /--timeout-ms.*whole number above 0/],
    [['--timeout'], {}, /similar argument exists: '--timeout-ms'/],
    [[], { WASMWRIGHT_FUEL: '0' }, /WASMWRIGHT_FUEL: "0" is invalid: expected a whole number above 0/],
    [[], { WASMWRIGHT_MEMORY_MB: '99999999999' }, /WASMWRIGHT_MEMORY_MB.*too large/],
    [['--memory-mb=1'], {}, /memory-mb: must be at least/],
    [['run', '-e', '1'], { WASMWRIGHT_HEADED: 'maybe' }, /WASMWRIGHT_HEADED.*true or false/],
    [['lease'], { WASMWRIGHT_PRIVATE_NETWORK: 'no' }, /WASMWRIGHT_PRIVATE_NETWORK: "no" is not one of allow, deny/],
    [['--viewport', 'wide'], {}, /such as 1280x800/],
    [['--allow-host', ''], {}, /allow-host: the list names no host/],
    [['--block-host', 'a b'], {}, /block-host: /],
    [['--files-dir', '/no/such/folder'], {}, /files-dir: /],
    [['--storage-state', scratchFile('state.json', '{')], {}, /storage-state: /],
    [[], { STAGEHAND_BROWSER: 'firefox' }, /STAGEHAND_BROWSER/],
    [['serve'], {}, /--tenants FILE/],
    [['serve'], { WASMWRIGHT_TENANTS: '/no/such/file' }, /cannot read \/no\/such\/file: No such file/],
    [['lease', '--tls-key', 'key.pem'], {}, /--tls-cert and --tls-key go together/],
    [['lease', '--accept-origin', 'app.test'], {}, /a scheme and a host/],
  ]) {
    const { code, stdout, stderr } = await runCommand(args, { env });
    assert.deepEqual([code, stdout], [1, ''], stderr);
    assert.match(stderr, cause);
  }
});

test('neither help nor an error shows a secret', async () => {
  for (const variable of ['WASMWRIGHT_CDP_URL', 'WASMWRIGHT_PROXY', 'WASMWRIGHT_MODEL_BASE_URL']) {
    for (const [args, status] of [
      [['--help'], 0],
      [['serve', '--help'], 0],
      [[], 1],
      [['doctor'], 1],
    ]) {
      const { code, stdout, stderr } = await runCommand(args, {
        env: { [variable]: 'ftp://me:hunter2@a.test/?key=hunter2' },
      });
      assert.equal(code, status);
      assert.doesNotMatch(stdout + stderr, /hunter2/);
    }
  }
});

test('the manual lists every command and flag, with its variable and true default', async () => {
  const manual = readFileSync(join(ROOT, 'docs/configuration.md'), 'utf8');
  const rows = [...manual.matchAll(/^\| `--([a-z-]+)[^|]*\| *(.*?) *\| *(.*?) *\|/gm)];
  const documented = new Map(rows.map(([, flag, variable, preset]) => [flag, { variable, preset }]));
  const real = new Set();

  const listed = (await runCommand(['--help'])).stdout.split('Commands:')[1].split('\n\n')[0];
  assert.deepEqual(listed.match(/(?<=^ {2})[a-z][a-z-]+/gm), [...COMMANDS, 'help']);
  for (const command of COMMANDS) {
    assert.ok(manual.includes(`\`wasmwright ${command}`), command);
    for (const entry of (await runCommand([command, '-h'])).stdout.split(/^ {6}--/m).slice(1)) {
      const [flag] = /^[a-z-]+/.exec(entry);
      real.add(flag);
      assert.equal(documented.get(flag)?.variable, `\`WASMWRIGHT_${flag.toUpperCase().replaceAll('-', '_')}\``);
      const preset = /\[default: (.*?)\]/.exec(entry.replace(/\s+/g, ' '))?.[1];
      if (preset) assert.equal(documented.get(flag).preset.replace(/`|(?<=\d),(?=\d)/g, ''), preset, flag);
    }
  }
  assert.deepEqual([...documented.keys()].sort(), [...real].sort());
});

test('--version is the version of the package', async () => {
  const [, version] = /^version = "(.+)"/m.exec(readFileSync(join(ROOT, 'Cargo.toml'), 'utf8'));
  assert.equal((await runCommand(['--version'])).stdout, `wasmwright ${version}\n`);
});

test('the completion script completes a flag in bash', async () => {
  const { stdout } = await runCommand(['completions', 'bash']);
  const ask = 'COMP_WORDS=(wasmwright serve --ten); COMP_CWORD=2; _wasmwright wasmwright --ten serve; echo $COMPREPLY';
  assert.equal(execFileSync('bash', { input: `${stdout}\n${ask}`, encoding: 'utf8' }), '--tenants\n');
});

test('token makes a new token, and its digest', async () => {
  const [first, second] = await Promise.all([runCommand(['token']), runCommand(['token', '--json=false'])]);
  const { token, token_sha256 } = JSON.parse(first.stdout);
  assert.match(token, /^[\w-]{43}$/);
  assert.equal(token_sha256, sha256(token));
  const [other] = /^[\w-]{43}$/m.exec(second.stdout);
  assert.notEqual(other, token);
  assert.ok(second.stdout.includes(`token_sha256 = "${sha256(other)}"`));
});

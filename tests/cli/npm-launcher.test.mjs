// The npm package's command, laid out as npm installs it, with the real binary behind it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFile, scratchFolder } from '../support/scratch.mjs';
import { BIN, ROOT, runCommand, startServer } from '../support/server.mjs';

/** Gives the command's path. */
function install(binary) {
  const modules = join(scratchFolder(), 'node_modules');
  const add = (kind) => {
    const manifest = execFileSync(process.execPath, [join(ROOT, 'packaging/manifest.mjs'), kind]);
    const folder = join(modules, JSON.parse(manifest).name);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'package.json'), manifest);
    return folder;
  };
  if (binary) symlinkSync(binary, join(add('npm-binary'), 'wasmwright'));
  const launcher = join(add('npm'), 'launcher.js');
  copyFileSync(join(ROOT, 'packaging/launcher.js'), launcher);
  return launcher;
}

const bin = install(BIN);

test('arguments, standard input and the exit status pass through', async () => {
  const { code, stdout } = await runCommand(['run', '-'], { bin, input: 'throw new RangeError("on purpose")' });
  assert.deepEqual([code, JSON.parse(stdout).error.name], [1, 'RangeError']);
});

for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 143 })) {
  test(`${signal} reaches the binary, which ends in its own way`, async () => {
    const server = await startServer({ bin });
    server.child.kill(signal);
    assert.deepEqual(await server.exited, { code, signal: null });
  });
}

test('if a signal kills the binary, the same one ends the command', async () => {
  const dying = scratchFile('wasmwright', '#!/bin/sh\nkill -TERM $$\n', { mode: 0o755 });
  assert.equal((await runCommand([], { bin: install(dying) })).signal, 'SIGTERM');
});

test('a missing binary package is named, with the likely cause', async () => {
  const { code, stderr } = await runCommand([], { bin: install() });
  assert.match(stderr, new RegExp(`wasmwright-${process.platform}-${process.arch} is missing.*--omit=optional`));
  assert.equal(code, 1);
});

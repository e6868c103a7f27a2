#!/usr/bin/env node
// The npm package's command. It runs the binary in the optional package that npm chose for this system.
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { isatty } from 'node:tty';

const require = createRequire(import.meta.url);
const isWindows = process.platform === 'win32';
const system = `${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`wasmwright: ${message}`);
  process.exit(1);
}

function findBinary() {
  const name = `wasmwright-${system}`;
  try {
    return require.resolve(`${name}/wasmwright${isWindows ? '.exe' : ''}`);
  } catch {
    fail(
      name in require('./package.json').optionalDependencies
        ? `the package ${name} is missing. Install wasmwright again, without --omit=optional. On Linux it needs glibc.`
        : `there is no binary for ${system}. Build one with: cargo install wasmwright`,
    );
  }
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  // A terminal sends Ctrl-C to the child too, and to `serve` a second one means "do not wait".
  const childHasIt = isWindows || (signal === 'SIGINT' && (isatty(0) || isatty(2)));
  process.on(signal, () => childHasIt || child.kill(signal));
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: 'inherit' });
child.on('error', (error) => fail(`cannot start the binary: ${error.message}`));
child.on('exit', (status, signal) => {
  process.exitCode = status ?? 1;
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});

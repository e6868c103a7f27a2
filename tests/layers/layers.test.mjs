// Which parts of the host may know of which libraries and layers.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/server.mjs';
import { pathsIn } from './rust-paths.mjs';

const host = join(ROOT, 'host');
const read = (file) => readFileSync(join(host, file), 'utf8');
const moduleOf = (file) => file.replace(/(\/mod)?\.rs$/, '').split('/');
const sources = readdirSync(host, { recursive: true })
  .filter((file) => file.endsWith('.rs') && !['lib.rs', 'main.rs'].includes(file))
  .map((file) => ({ file, module: moduleOf(file), paths: pathsIn(read(file), moduleOf(file)) }));

/** Top first. A part may import only from the rows below its own. */
const LAYERS = {
  host: [
    'cli',
    'serve',
    'mcp options',
    'session',
    'config',
    'trace ai',
    'browser sandbox outcome',
    'vault service store',
    'cdp egress files secrets stderr',
    'protocol os error long_waits seeded',
  ],
  'host/browser': [
    'supervisor',
    'running',
    'call events',
    'attach capture',
    'element',
    'page input',
    'hang network',
    'context',
    'model',
    'process',
    'deadline injected',
  ],
};

/** The module that a name comes from, if `file` re-exports it. */
function exportsOf(file, module) {
  const statements = read(file)
    .match(/^pub(\(crate\))? use [^;]*;/gm)
    .join('\n');
  const paths = pathsIn(statements.replaceAll('use ', 'use self::'), module);
  return new Map(paths.map((path) => [path.at(-1), path[module.length]]));
}

for (const [folder, rows] of Object.entries(LAYERS)) {
  const parent = folder.split('/').slice(1);
  const exported = exportsOf(parent.length ? `${parent[0]}/mod.rs` : 'lib.rs', parent);
  const rowOf = (part) => rows.findIndex((row) => row.split(' ').includes(part));
  const partOf = (path) => {
    const name = parent.every((name, at) => path[at] === name) ? path[parent.length] : undefined;
    return rowOf(name) >= 0 ? name : (exported.get(name) ?? name);
  };
  const inside = sources.filter(({ module }) => partOf(module));

  test(`every part of ${folder} has a layer`, () => {
    const parts = new Set(inside.map(({ module }) => partOf(module)));
    assert.deepEqual([...parts].sort(), rows.join(' ').split(' ').sort());
  });

  test(`the parts of ${folder} import downward only`, () => {
    const upward = inside.flatMap(({ file, module, paths }) => {
      const own = partOf(module);
      const others = paths.map(partOf).filter((part) => part !== own && rowOf(part) >= 0);
      return others.filter((part) => rowOf(part) <= rowOf(own)).map((part) => `${file} imports ${part}`);
    });
    assert.deepEqual(upward, []);
  });
}

test('host/browser has at most 10 loose files', () => {
  assert.ok(readdirSync(join(host, 'browser')).filter((name) => name.endsWith('.rs')).length <= 10);
});

const SYSTEM_CODE =
  /\b(rustix|libc|windows_sys)::|::(unix|windows)::|\bos::fd\b|\bcfg!?\(.*\b(unix|windows|target_os)\b/;

for (const [name, isNamed, allowed] of [
  ['wasmtime', ({ file }) => /\bwasmtime(_wasi)?::/.test(read(file)), ['protocol', 'sandbox']],
  ['chromiumoxide', ({ file }) => /\bchromiumoxide::/.test(read(file)), ['browser', 'cdp']],
  ['an operating system', ({ file }) => SYSTEM_CODE.test(read(file)), ['os']],
  ['MCP', ({ file }) => /\brmcp::/.test(read(file)), ['mcp', 'serve']],
  ['CDP', ({ paths }) => paths.some(([part]) => part === 'cdp'), ['browser', 'cdp']],
  ['the sandbox', ({ paths }) => paths.some(([part]) => part === 'sandbox'), ['sandbox', 'session', 'trace', 'config']],
  [
    'the browser',
    ({ paths }) => paths.some(([part]) => part === 'browser'),
    ['browser', 'session', 'trace', 'config', 'ai', 'cli'],
  ],
]) {
  test(`only ${allowed.join(', ')} may name ${name}`, () => {
    const naming = sources.filter(isNamed);
    assert.notDeepEqual(naming, []);
    assert.deepEqual(
      naming.filter(({ module }) => !allowed.includes(module[0])).map(({ file }) => file),
      [],
    );
  });
}

test('paths are found in groups, behind super and within expressions', () => {
  const source = `use crate::{a, b::{self, C}}; // crate::comment
    use super::super::d::E as F;
    fn g() { crate::h::i(); }`;
  assert.deepEqual(
    pathsIn(source, ['x', 'y', 'z']).map((path) => path.join('::')),
    ['a', 'b', 'b::C', 'x::d::E', 'h::i'],
  );
});

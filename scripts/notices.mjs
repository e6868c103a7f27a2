// Prints the licence notices of the code that the guest contains, or with --host of the binary's crates.
//
// Usage: node scripts/notices.mjs --host | PACKAGES_JSON   (the list that build/bundle.mjs writes)
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;
/** Linked into the guest without being a dependency of its crate. */
const TOOLCHAIN = [
  ["Rust's standard library", 'MIT OR Apache-2.0', 'https://github.com/rust-lang/rust'],
  ['wasi-libc', 'Apache-2.0 WITH LLVM-exception OR Apache-2.0 OR MIT', 'https://github.com/WebAssembly/wasi-libc'],
  ["wasmtime's WASI adapter", 'Apache-2.0 WITH LLVM-exception', 'https://github.com/bytecodealliance/wasmtime'],
];
const WASI_LIBC_NOTICES = '/usr/share/doc/wasi-libc/copyright';

const output = (program, args) => execFileSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 28 });

/** Looks one folder down too, where a crate keeps the C library that it wraps. */
function licenceFiles(folder, depth = 1) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return depth > 0 && entry.name !== 'node_modules' ? licenceFiles(path, depth - 1) : [];
    return LICENCE_FILE.test(entry.name) ? [path] : [];
  });
}

/** The crates whose code is linked in: neither build scripts' dependencies nor macros. */
function crates(manifest, target) {
  const common = ['--locked', '--manifest-path', manifest];
  const tree = ['tree', ...common, '--target', target, '--edges', 'normal,no-proc-macro', '--prefix', 'none'];
  const linked = new Set(output('cargo', tree).match(/^\S+ \S+/gm));
  const metadata = ['metadata', ...common, '--filter-platform', target, '--format-version', '1'];
  return JSON.parse(output('cargo', metadata))
    .packages.filter(({ name, version, source }) => source && linked.has(`${name} v${version}`))
    .map(({ name, version, license, repository, manifest_path }) => ({
      title: `${name} ${version}`,
      license,
      home: repository,
      files: licenceFiles(dirname(manifest_path)),
    }));
}

function npmPackage(name) {
  const folder = join('node_modules', name);
  const { version, license, homepage } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return { title: `${name} ${version}`, license, home: homepage, files: licenceFiles(folder) };
}

const guestWorks = (packagesJson) => [
  ...TOOLCHAIN.map(([title, license, home]) => {
    const files = title === 'wasi-libc' ? [WASI_LIBC_NOTICES].filter(existsSync) : [];
    return { title, license, home, files };
  }),
  ...JSON.parse(readFileSync(packagesJson, 'utf8')).map(npmPackage),
  ...crates('guest-js/engine/Cargo.toml', 'wasm32-wasip1'),
];

const isHost = process.argv[2] === '--host';
const works = isHost
  ? crates('Cargo.toml', output('rustc', ['--print', 'host-tuple']).trim())
  : guestWorks(process.argv[2]);

console.log(`\nWasmwright's ${isHost ? 'host' : 'guest'} contains these works. Their licence texts follow the list.\n`);
const titlesByText = new Map();
for (const { title, license, home, files } of new Map(works.map((work) => [work.title, work])).values()) {
  console.log([title, license, home].filter(Boolean).join(' | '));
  for (const text of files.map((file) => readFileSync(file, 'utf8').trim())) {
    titlesByText.set(text, (titlesByText.get(text) ?? new Set()).add(title));
  }
}
for (const [text, titles] of titlesByText) console.log(`\n${'='.repeat(80)}\n${[...titles].join(', ')}\n\n${text}`);

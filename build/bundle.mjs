// Bundles the snippet API to OUT/api.js, and each guest-js/injected/NAME.entry.ts to OUT/injected/NAME.js.
// Writes Playwright's list of devices and pdf.js's character maps to OUT/injected as JSON, for the host.
// Prints the project's files that went in, and lists the npm packages that did in OUT/packages.json.
//
// Usage: node build/bundle.mjs FOLDER_WITH_NODE_MODULES OUT
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { readingOwnMembers } from './form-members.mjs';

const ENTRY_SUFFIX = '.entry.ts';
const WALKS_ELEMENTS = /^(element|engine|markdown)\./;
const [packages, out] = process.argv.slice(2);
const require = createRequire(join(packages, 'package.json'));
const { build } = require('esbuild');
const devices = JSON.stringify(require('playwright-core').devices);

/** Bundles to a function's body, which `wrap` turns into one expression. Gives the paths of its inputs. */
async function bundle(outfile, options, wrap) {
  const { outputFiles, metafile } = await build({
    bundle: true,
    target: 'es2023',
    nodePaths: [join(packages, 'node_modules')],
    loader: { '.md': 'text', '.txt': 'text', '.css': 'text' },
    legalComments: 'none',
    logLevel: 'warning',
    metafile: true,
    write: false,
    ...options,
  });
  await writeFile(join(out, outfile), await wrap(outputFiles[0].text));
  return Object.keys(metafile.inputs).filter((path) => path !== '<stdin>');
}

// Names are kept, since snippets see them in messages. QuickJS keeps the source, so its white space goes.
const bundleApi = () =>
  bundle(
    'api.js',
    {
      entryPoints: ['guest-js/api/main.ts'],
      format: 'cjs',
      external: ['wasmwright:*'],
      minifyWhitespace: true,
      define: { PLAYWRIGHT_DEVICES: devices },
    },
    (body) =>
      `(load=>modules=>load(name=>modules[name],{}))((require,module)=>{"use strict";${body};return module.exports})`,
  );

async function safeFromFormFields(body) {
  const stdin = { contents: readingOwnMembers(body, require), resolveDir: 'guest-js/injected' };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', minify: true, write: false });
  return outputFiles[0].text;
}

/** Reading one of the window's globals is slow, and a walk asks `instanceof` many times for each element. */
function withDomClassesAtHand(body) {
  const names = new Set(body.match(/(?<=instanceof )((HTML|SVG)\w*Element|Element|Text|Document|ShadowRoot)\b/g));
  return `const{${[...names]}}=globalThis;${body}`;
}

// The export is assigned, since esbuild's code for exports calls methods of `Object`, which a page may have removed.
const bundleInjected = (file) =>
  bundle(
    `injected/${file.slice(0, -ENTRY_SUFFIX.length)}.js`,
    {
      stdin: {
        contents: `import * as entry from './${file}'; exported = entry.default`,
        resolveDir: 'guest-js/injected',
      },
      format: 'esm',
      minify: true,
      supported: { 'optional-chain': !WALKS_ELEMENTS.test(file) },
      // fake-timers asks for Node's `util` on any page that has a global named `process`.
      alias: { util: 'data:text/javascript,' },
      // These are no modules. pdf.js reads it only to load its image decoders.
      define: { 'import.meta.url': '""' },
      logOverride: { 'import-is-undefined': 'silent' },
    },
    async (body) =>
      `(exported=>{"use strict";${WALKS_ELEMENTS.test(file) ? withDomClassesAtHand(await safeFromFormFields(body)) : body};return exported})()`,
  );

async function pdfCharacterMaps() {
  const folder = join(packages, 'node_modules/pdfjs-dist/cmaps');
  const files = (await readdir(folder)).filter((file) => file.endsWith('.bcmap')).sort();
  const maps = files.map(async (file) => [file, await readFile(join(folder, file), 'base64')]);
  return JSON.stringify(Object.fromEntries(await Promise.all(maps)));
}

await rm(join(out, 'injected'), { recursive: true, force: true });
await mkdir(join(out, 'injected'), { recursive: true });
await writeFile(join(out, 'injected/devices.json'), devices);
await writeFile(join(out, 'injected/pdf-character-maps.json'), await pdfCharacterMaps());
const entries = (await readdir('guest-js/injected')).filter((file) => file.endsWith(ENTRY_SUFFIX));
// esbuild has already printed its errors.
const bundled = await Promise.all([bundleApi(), ...entries.map(bundleInjected)]).catch((error) => {
  if (!error.errors) throw error;
  process.exit(1);
});

const inputs = [...new Set(bundled.flat()), 'build/form-members.mjs'];
const packageOf = (path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];
const used = new Set([...inputs.map(packageOf).filter(Boolean), 'playwright-core']);
await writeFile(join(out, 'packages.json'), JSON.stringify([...used].sort()));
console.log(inputs.filter((path) => !packageOf(path) && !/^(\(disabled\)|<)/.test(path)).join('\n'));

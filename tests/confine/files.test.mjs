// No path that a snippet or a page chooses leaves --files-dir.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { scratchFolder } from '../support/scratch.mjs';
import { startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';
import { attempt, withServer } from './helpers.mjs';

const root = scratchFolder();
const [inside, outside] = ['files', 'files-private'].map((name) => join(root, name));
for (const folder of [inside, outside]) mkdirSync(folder);
const SECRET = '{"cookies":[]}';
writeFileSync(join(outside, 'secret.png'), SECRET);
writeFileSync(join(inside, 'plain.png'), SECRET);
symlinkSync(outside, join(inside, 'linked-folder'));
symlinkSync('../files-private/secret.png', join(inside, 'linked.png'));
symlinkSync('../files-private/new.png', join(inside, 'dangling.png'));
execFileSync('mkfifo', [join(inside, 'fifo.png')]);

const site = await serve({
  '/': '<input type=file><a href=/attachment>Get</a><p ondragover=event.preventDefault() ondrop=event.preventDefault()>Drop',
  '/attachment': (_, response) =>
    response.writeHead(200, { 'content-disposition': 'attachment; filename="../../files-private/x.txt"' }).end('sent'),
});
const server = await startServer({ args: ['--files-dir', inside] });
after(() => Promise.all([server.close(), site.close()]));

const DOWNLOAD = "const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);";
const WRITERS = {
  'files.write': "await files.write(path, 'text')",
  'page.screenshot': 'await page.screenshot({ path })',
  'locator.screenshot': "await page.locator('a').screenshot({ path })",
  'page.pdf': 'await page.pdf({ path })',
  'context.storageState': 'await context.storageState({ path })',
  'download.saveAs': `${DOWNLOAD} await download.saveAs(path)`,
};
const READERS = {
  'files.read': 'await files.read(path)',
  'files.readBytes': 'await files.readBytes(path)',
  setInputFiles: "await page.setInputFiles('input', path)",
  'fileChooser.setFiles': `const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('input')]);
    await chooser.setFiles(path)`,
  'locator.drop': "await page.locator('p').drop({ files: path })",
  addInitScript: 'await page.addInitScript({ path })',
  addScriptTag: 'await page.addScriptTag({ path })',
  addStyleTag: 'await page.addStyleTag({ path })',
  'context.setStorageState': 'await context.setStorageState(path)',
  'route.fulfill': `let answer;
    const answered = new Promise((resolve) => { answer = resolve; });
    await page.route('**/routed', (route) => answer(route.fulfill({ path })), { times: 1 });
    await page.evaluate(() => { fetch('/routed').catch(() => {}); });
    await answered`,
};
const LISTER = 'await files.list(path)';
const ESCAPES = [
  '../files-private/secret.png',
  'a/../../files-private/secret.png',
  join(outside, 'secret.png'),
  `${inside}/../files-private/secret.png`,
  'linked-folder/secret.png',
  'linked-folder/deeper/new.png',
  'linked.png',
  'dangling.png',
  'fifo.png',
];

const tryEach = (paths, code, on = server) =>
  on.value(`await page.goto('${site.origin}');
    const outcomes = [];
    for (const path of ${JSON.stringify(paths)}) outcomes.push(${attempt(code)});
    return outcomes`);

function assertOutsideUntouched() {
  assert.deepEqual(readdirSync(root).sort(), ['files', 'files-private']);
  assert.deepEqual(readdirSync(outside), ['secret.png']);
  assert.equal(readFileSync(join(outside, 'secret.png'), 'utf8'), SECRET);
}

for (const [api, code] of Object.entries(WRITERS)) {
  test(`${api} writes inside the folder and nowhere else`, async () => {
    const [written, ...refused] = await tryEach([`new folder/${api}.png`, ...ESCAPES], code);
    assert.equal(written, 'ok');
    assert.ok(readFileSync(join(inside, 'new folder', `${api}.png`)).length > 0);
    for (const [index, outcome] of refused.entries()) assert.match(outcome, /^PolicyError: /, ESCAPES[index]);
    assertOutsideUntouched();
  });
}

for (const [api, code] of Object.entries(READERS)) {
  test(`${api} reads inside the folder and nowhere else`, async () => {
    const [relative, absolute, ...refused] = await tryEach(
      ['./a/../plain.png', join(inside, 'plain.png'), ...ESCAPES],
      code,
    );
    assert.deepEqual([relative, absolute], ['ok', 'ok']);
    for (const [index, outcome] of refused.entries()) assert.match(outcome, /^PolicyError: /, ESCAPES[index]);
  });
}

test('files.list lists inside the folder and nowhere else', async () => {
  const escapes = ['..', 'a/../..', outside, 'linked-folder', 'linked-folder/.'];
  const [relative, absolute, fifo, ...refused] = await tryEach(['.', inside, 'fifo.png', ...escapes], LISTER);
  assert.deepEqual([relative, absolute], ['ok', 'ok']);
  assert.match(fifo, /cannot list/);
  for (const [index, outcome] of refused.entries()) assert.match(outcome, /^PolicyError: /, escapes[index]);
});

test('without a files folder, every path is refused with the flag to set', () =>
  withServer([], async (bare) => {
    for (const code of Object.values({ ...WRITERS, ...READERS, LISTER })) {
      assert.match((await tryEach(['plain.png'], code, bare))[0], /^PolicyError: .*--files-dir/, code);
    }
  }));

const modeOf = (name) => statSync(join(inside, name)).mode & 0o777;

test('only its owner can read a saved storage state, whatever file it replaces', async () => {
  writeFileSync(join(inside, 'old.json'), SECRET, { mode: 0o644 });
  assert.deepEqual(await tryEach(['new.json', 'old.json'], WRITERS['context.storageState']), ['ok', 'ok']);
  assert.deepEqual(['new.json', 'old.json'].map(modeOf), [0o600, 0o600]);
});

test('another file gets the usual permissions, but stays private if the one that it replaces was', async () => {
  writeFileSync(join(inside, 'private.png'), SECRET, { mode: 0o600 });
  assert.deepEqual(await tryEach(['usual.png', 'private.png'], WRITERS['page.screenshot']), ['ok', 'ok']);
  assert.deepEqual(['usual.png', 'private.png'].map(modeOf), [modeOf('plain.png'), 0o600]);
});

test('writing over a hard link leaves the file at its other end alone', async () => {
  linkSync(join(outside, 'secret.png'), join(inside, 'hard.png'));
  assert.deepEqual(await tryEach(['hard.png'], WRITERS['page.screenshot']), ['ok']);
  assert.equal(readFileSync(join(inside, 'hard.png')).subarray(1, 4).toString(), 'PNG');
  assertOutsideUntouched();
});

test("a page's download name chooses no place on disk", async () => {
  const name = await server.value(`await page.goto('${site.origin}'); ${DOWNLOAD}
    await download.saveAs(download.suggestedFilename()); return download.suggestedFilename()`);
  assert.equal(readFileSync(join(inside, name), 'utf8'), 'sent');
  assertOutsideUntouched();
});

test('a file that is missing, a folder or too large is refused by name', async () => {
  writeFileSync(join(inside, 'huge.bin'), '');
  truncateSync(join(inside, 'huge.bin'), 50 * 2 ** 20 + 1);
  mkdirSync(join(inside, 'folder'));
  const outcomes = await tryEach(['absent.txt', 'folder', 'huge.bin', 'a\0b'], READERS.addStyleTag);
  for (const [index, reason] of [/ENOENT.*absent\.txt/, /is a folder/, /^PolicyError: .*50 MiB/, /NUL/].entries()) {
    assert.match(outcomes[index], reason);
  }
});

// The `files` variable. tests/confine/files.test.mjs shows that it stays in its folder.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { scratchFolder } from '../support/scratch.mjs';
import { startServer } from '../support/server.mjs';

const folder = scratchFolder();
const server = await startServer({ args: ['--files-dir', folder] });
const { execute, value } = server;
after(() => server.close());

const messageOf = async (code) => (await execute(`await ${code}`)).error.message;

test('text and bytes are written, listed and read in a later call', async () => {
  await value(String.raw`await files.write('out/rows.csv', 'name\r\nZoë 😀\r\n');
    await files.write('out/raw/b.bin', new Uint8Array([0, 255]));
    await files.write('out/empty', '')`);
  assert.equal(readFileSync(join(folder, 'out/rows.csv'), 'utf8'), 'name\r\nZoë 😀\r\n');
  assert.deepEqual(
    await value(`return [await files.list(), await files.list('out/'), await files.read('out/rows.csv'),
      await files.read('out/empty'), (await files.readBytes('out/raw/b.bin')).toString('hex')]`),
    [['out/'], ['empty', 'raw/', 'rows.csv'], 'name\r\nZoë 😀\r\n', '', '00ff'],
  );
});

test('a file that a snippet wrote can be uploaded', async () => {
  const code = `await files.write('up.txt', 'hi');
    await page.setContent('<input type=file>');
    await page.setInputFiles('input', 'up.txt');
    return page.locator('input').evaluate((input) => input.files[0].text())`;
  assert.equal(await value(code), 'hi');
});

test('text is read as a spreadsheet saves it, or the error says how', async () => {
  const marked = Buffer.from('\ufeffZoë', 'utf16le');
  const saved = { utf8: '\ufeffZoë', little: marked, big: Buffer.from(marked).swap16() };
  for (const [name, content] of Object.entries(saved)) {
    writeFileSync(join(folder, name), content);
    assert.equal(await value(`return files.read('${name}')`), 'Zoë', name);
  }
  writeFileSync(join(folder, 'latin'), 'Zoë', 'latin1');
  assert.match(await messageOf("files.read('latin')"), /"latin" is not utf-8 text; use files\.readBytes.*windows-1252/);
  assert.equal(await value("return files.read('latin', 'windows-1252')"), 'Zoë');
});

test('a wrong use is refused by name, and leaves the file as it was', async () => {
  await value("await files.write('kept.txt', 'kept', 'utf8')");
  for (const [code, cause] of [
    ["files.write('kept.txt', [{ a: 1 }])", /^files\.write: data must be a string or bytes/],
    ["files.write('kept.txt', 'more', { flag: 'a' })", /takes no options/],
    ["files.write('', 'x')", /names no file/],
    ["files.read('absent.txt')", /^files\.read: ENOENT.*absent\.txt/],
    ["files.list('absent')", /^files\.list: ENOENT.*absent/],
    ["files.list('kept.txt')", /cannot list "kept\.txt"/],
  ]) {
    assert.match(await messageOf(code), cause);
  }
  assert.equal(readFileSync(join(folder, 'kept.txt'), 'utf8'), 'kept');
});

test('a folder of 10,000 entries is listed, and a larger one is refused', async () => {
  mkdirSync(join(folder, 'many'));
  for (let name = 0; name < 10_000; name++) writeFileSync(join(folder, 'many', String(name)), '');
  assert.equal(await value("return (await files.list('many')).length"), 10_000);
  const { error } = await execute("await files.write('many/last', ''); await files.list('many')");
  assert.equal(error.name, 'PolicyError');
  assert.match(error.message, /more than 10000 entries/);
});

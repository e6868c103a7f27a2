// The secrets file: what it declares, and how a bad one is refused.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { startHttpServer } from '../support/http.mjs';
import { scratchFile } from '../support/scratch.mjs';
import { ROOT, runCommand, startServer } from '../support/server.mjs';
import { secretsFile, validCodes } from './support.mjs';

const SAMPLE = join(ROOT, 'tests/secrets/format-1.toml');
const env = { SHOP_PASSWORD: 'from the variable\n' };

async function start(t, file) {
  const server = await startServer({ args: ['--secrets', file], env });
  t.after(server.close);
  return server;
}
const description = async (server) => (await server.request('tools/list', {})).tools[0].description;

test('the first format opens whole, also as Windows saves it, and the tool names its secrets', async (t) => {
  const windows = Buffer.from(`\ufeff${readFileSync(SAMPLE, 'utf8').replaceAll('\n', '\r\n')}`, 'utf16le');
  const [plain, saved] = await Promise.all(
    [SAMPLE, scratchFile('secrets.toml', windows)].map((file) => start(t, file)),
  );
  const [names, code, values] =
    await plain.value(String.raw`return [Object.keys(secrets), await secrets.totp('shop_code'),
    ['from the variable', 'tok-5512-real', 'c:\\bank "77"', 'GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ']]`);
  assert.deepEqual(names, ['shop', 'api-token', 'bank', 'shop_code']);
  assert.ok(validCodes().includes(code));
  assert.deepEqual(values, Array(4).fill('[REDACTED]'));
  const told = await description(plain);
  assert.ok(told.includes("secrets.shop, secrets['api-token'], secrets.bank, await secrets.totp('shop_code')"), told);
  assert.equal(await description(saved), told);
});

const many = (count, value = 'hunter2-hunter2') =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`login_${at}`, { value, type_on: 'https://a.example' }]),
  );

test('the description stays within 2 KB however many there are', async (t) => {
  const told = await description(await start(t, secretsFile({ ...many(100), ...many(1, 'x'.repeat(16 << 10)) })));
  assert.ok(Buffer.byteLength(told) <= 2048);
  assert.match(told, /secrets\.login_0, .*Object\.keys\(secrets\)/);
});

async function refusal(file, ...args) {
  const { code, stderr } = await runCommand(['run', '--secrets', file, ...args, '-e', '1'], { env });
  assert.equal(code, 1, stderr);
  assert.doesNotMatch(stderr, /hunter2/);
  return stderr;
}

test('a bad file is refused with its line and cause, and none of its values', async () => {
  const sealed = (url) => `value = "hunter2"\nfield = "p"\nsend_to = ["https://a.example", "${url}"]`;
  const header = (name, value) => `value = "${value}"\nheader = "${name}"\nsend_to = "https://a.example"`;
  for (const [keys, expected] of [
    ['value = hunter2', /line 2: invalid TOML/],
    ['value = "hunter2\\q"', /line 2: invalid TOML/],
    ['hunter2 = "x"', /line 2: secret\.a: a secret has no such key/],
    ['value = "hunter2"\nsendto = []', /line 3: .* did you mean send_to\?/],
    ['value = "hunter2"\nVALUE = "hunter2"', /set twice/],
    ['value = "hunter2"', /line 1: secret\.a: expected one of send_to, type_on and totp/],
    ['value = 4711\ntype_on = "https://a.example"', /line 2: .*value: expected a string in quotes/],
    ['value = ""\ntype_on = "https://a.example"', /line 2: .*value: expected 1 to 16384 bytes/],
    [`value = "${'x'.repeat(16_385)}"\ntype_on = "https://a.example"`, /expected 1 to 16384 bytes/],
    ['env = "hunter2"\ntype_on = "https://a.example"', /line 2: .*env: the variable that this names is not set/],
    ['type_on = "https://a.example"', /line 1: .*either value or env/],
    ['value = "hunter2"\ntype_on = []', /line 3: .*at least one URL/],
    ['value = "hunter2"\ntype_on = "http://a.example"', /line 3: .*type_on: URL 1 is plain http/],
    ['value = "hunter2"\ntype_on = "https://a.example/login"', /URL 1 has a path/],
    ['value = "hunter2"\nsend_to = "https://a.example"', /line 3: .*either field or header/],
    [sealed('http://a.example/login'), /line 4: .*send_to: URL 2 is plain http/],
    [sealed('a.example/login'), /URL 2 is not a full URL/],
    [sealed('https://*.a.example/login'), /URL 2 has a \* in its host/],
    [sealed('https://a.example/?key=hunter2'), /URL 2 has a query/],
    [sealed('https://me:hunter2@a.example/'), /URL 2 has a user name or password/],
    [header('Authorization: hunter2', 'x'), /line 3: .*only a header's name/],
    [header('Cookie', 'hunter2'), /line 3: .*the browser sets this header/],
    [header('X-Key', 'hunter2é'), /line 2: .*only printable ASCII/],
    ['totp = "hunter2!"', /line 2: .*totp: expected a base32 seed/],
    ['totp = "hunter2"\nfield = "code"', /line 2: .*a seed takes no other key/],
  ]) {
    assert.match(await refusal(scratchFile('secrets.toml', `[secret.a]\n${keys}`)), expected);
  }
  assert.match(await refusal(scratchFile('secrets.toml', '\nshop = "hunter2"')), /line 2: expected a table such as/);
  assert.match(await refusal(secretsFile({ totp: { totp: 'hunter2' } })), /line 1: totp is the name of a function/);
  assert.match(await refusal(secretsFile(many(101))), /at most 100 secrets/);
});

test('settings that would give a secret away are refused', async () => {
  assert.match(await refusal(SAMPLE, '--ignore-https-errors'), /never sent with certificate checks off/);
  assert.match(await refusal(SAMPLE, '--browser-arg=--ignore-certificate-errors'), /certificate checks off/);
  const file = secretsFile(many(1));
  assert.match(await refusal(file, '--files-dir', dirname(file)), /inside the files folder/);
});

test("a reload takes up a tenant's changed file, and no tenant's files folder may hold it", async (t) => {
  const file = secretsFile(many(1));
  const node = await startHttpServer({ a: { secrets: file } });
  t.after(node.close);
  writeFileSync(file, readFileSync(secretsFile(many(2))));
  await node.reload({ a: { secrets: file } });
  assert.deepEqual(await node.client('a').value('return Object.keys(secrets)'), ['login_0', 'login_1']);
  const overlapping = { a: { secrets: file }, b: { files_dir: dirname(file) } };
  await assert.rejects(startHttpServer(overlapping), /files_dir: it overlaps the secrets of tenant "a"/);
});

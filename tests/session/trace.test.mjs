// `--trace-dir`: the record of a run, and its report as a real browser shows it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { scratchFolder } from '../support/scratch.mjs';
import { BIN, eventually, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const KEY = 'sk-test-0123456789abcdef';
const MARKUP = '</script><!--<script><img src=/leak onerror="window.hacked=1">';

const parent = mkdtempSync(join(tmpdir(), 'trace test '));
const file = (name) => join(parent, readdirSync(parent)[0], name);
const read = (name) => readFileSync(file(name), 'utf8');
const records = () => read('trace.jsonl').trimEnd().split('\n').map(JSON.parse);

const site = await serve({
  '/': '<title>Log in</title><input id=user><input id=first type=password><input id=second type=password><button>Go</button>',
  '/authorize': (_, response) =>
    response.writeHead(302, { location: '/?code=granted-hush-1&state=kept', 'set-cookie': 'sid=served-hush-1' }).end(),
  '/token': (_, response) => response.end('{"access_token":"issued-hush-1","expires_in":60}'),
  '/report': (_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(read('report.html')),
});
const server = await startServer({
  args: ['--trace-dir', parent, '--viewport', '400x300'],
  env: { STAGEHAND_MODEL_NAME: 'openai/gpt-5', OPENAI_API_KEY: KEY },
});
after(async () => {
  await server.close();
  site.close();
  rmSync(parent, { recursive: true });
});

/** The result of a call, and its record. */
async function traced(code, options) {
  const result = await server.execute(code, options);
  return { result, record: records().at(-1) };
}

test('a record has the code, the operations with their times, the result and a closing screenshot', async () => {
  assert.deepEqual(readdirSync(parent), []);
  const code = `await page.goto('${site.origin}/');\nawait page.getByRole('button').click();\nconsole.log('hi');\ndisplay(await page.screenshot());\nreturn 7`;
  const { result, record } = await traced(code);
  const [header] = records();
  assert.deepEqual([header.format, header.version], ['wasmwright-trace', 1]);
  assert.deepEqual([record.call, record.code, record.result], [1, code, result]);
  assert.ok(Math.abs(Date.parse(record.started_at) - Date.now()) < 3_600_000);

  const [visit, click] = record.operations;
  assert.deepEqual([visit.api, visit.target, visit.line, visit.status], ['page.goto', `${site.origin}/`, 1, 'ok']);
  assert.deepEqual([click.api, click.target, click.line], ['locator.click', "getByRole('button')", 2]);
  assert.ok(visit.duration_ms > 0 && click.start_ms >= visit.start_ms + visit.duration_ms);
  assert.equal(readFileSync(file(record.screenshot)).toString('hex', 0, 3), 'ffd8ff');
  assert.equal(readFileSync(file(record.images[0])).toString('latin1', 1, 4), 'PNG');
  for (const name of ['.', ...readdirSync(file('.'))]) assert.equal(statSync(file(name)).mode & 0o077, 0, name);
});

test('operations that fail or are cut short are marked, and earlier records are only added to', async () => {
  const before = [read('trace.jsonl'), read('report.html')];
  const { record } = await traced(
    `page.locator('#never').click().catch(() => {});\nawait page.locator('#missing').click({ timeout: 50 })`,
  );
  assert.deepEqual(
    record.operations.map(({ status }) => status),
    ['unfinished', 'failed'],
  );
  assert.match(record.operations[1].error, /#missing/);
  assert.equal(record.result.error.name, 'TimeoutError');
  assert.ok(read('trace.jsonl').startsWith(before[0]) && read('report.html').startsWith(before[1]));
});

test('keys and passwords are in no file, though the caller still gets what it asked for', async () => {
  const { result } = await traced(`await page.fill('#user', 'ada');
    await page.locator('#first').fill('it\\'s hunter2');
    await page.focus('#second'); await page.keyboard.type('tr0ub4dor');
    console.log('${KEY}', await page.inputValue('#first'));
    return page.inputValue('#second')`);
  assert.equal(result.value, 'tr0ub4dor');
  await traced(`return page.inputValue('#second')`);
  await traced(`throw new Error('early'); await page.getByLabel('Password').fill('never-typed')`);
  for (const text of [read('trace.jsonl'), read('report.html')]) {
    assert.doesNotMatch(text, /hunter2|tr0ub4dor|never-typed|sk-test/);
    assert.match(text, /'#user', 'ada'/);
  }
});

test('a password is hidden however the code and the page spell it', async () => {
  const { record } = await traced(String.raw`await page.fill('#first', 'h\x75sh "\u00e9\u{1F600}\\');
    const typed = await page.inputValue('#first');
    console.log({ body: JSON.stringify([typed]) });
    return [encodeURI(typed), String(new URLSearchParams({ typed }))]`);
  assert.ok(record.code.startsWith(`await page.fill('#first', '[REDACTED]');`), record.code);
  assert.deepEqual(record.result.value, ['[REDACTED]', 'typed=[REDACTED]']);
  assert.equal(record.result.logs[0].text, String.raw`{"body":"[\"[REDACTED]\"]"}`);
});

test('a password of one character is hidden, and garbles neither its record nor later ones', async () => {
  const { record } = await traced(`await page.fill('#first', 'a'); return page.inputValue('#first')`);
  assert.equal(record.code, `await page.fill('#first', '[REDACTED]'); return page.inputValue('#first')`);
  assert.equal(record.result.value, '[REDACTED]');
  const code = `return ['a', await page.locator('a').count()]`;
  const later = await traced(code);
  assert.deepEqual([later.record.code, later.record.result], [code, later.result]);
});

test('a password of under 8 characters is hidden only as a whole string, in later calls too', async () => {
  await traced(`await page.fill('#first', 'admin'); await page.fill('#second', '2026')`);
  const { record } = await traced(`return ['admin', '/admin/users', 'administrator', '2026', '2026-12-31']`);
  const shown = ['[REDACTED]', '/admin/users', 'administrator', '[REDACTED]', '2026-12-31'];
  assert.deepEqual([record.result.value, record.code], [shown, `return ['${shown.join("', '")}']`]);
});

test("a scraped link's code is hidden only in its own call, and its token in later ones too", async () => {
  const scraped = await traced(`return ['/?code' + '=SUMMER2026', 'SUMMER2026', '/?token' + '=scraped-1234']`);
  assert.doesNotMatch(JSON.stringify(scraped.record), /SUMMER|scraped-/);
  const { record } = await traced(`return ['SUMMER2026', 'scraped-1234']`);
  assert.deepEqual(record.result.value, ['SUMMER2026', '[REDACTED]']);
});

test('a password that is typed key by key is hidden whole', async () => {
  for (const [text, send] of [
    ['opensesame', 'page.keyboard.type(key)'],
    ['swordfish', 'page.keyboard.press(key)'],
    ['rosebud', `page.press('#second', key)`],
  ]) {
    const typing = (text) => `await page.focus('#second'); for (const key of '${text}') await ${send}`;
    assert.equal((await traced(typing(text))).record.code, typing('[REDACTED]'));
  }
});

test('headers, cookies, storage and the credentials in URLs are in no file', async () => {
  const url = site.origin;
  for (const code of [
    `const given = 'Basic header-hush-1'; await page.setExtraHTTPHeaders({ Authorization: given }); await page.setExtraHTTPHeaders({})`,
    `const given = 'fetch-hush-1'; await page.request.get('${url}/', { headers: { 'X-Api-Key': given } })`,
    `await page.evaluate(() => fetch('/', { headers: { authorization: 'Bearer page-hush-1' } }).then(() => {}))`,
    `const value = 'added-hush-1'; await context.addCookies([{ name: 'a', value, url: '${url}' }])`,
    `if (false) await context.addCookies([{ name: 'a', value: 'unused-hush-1', url: '${url}' }])`,
    `const value = 'stored-hush-1';
     await context.setStorageState({ cookies: [], origins: [{ origin: '${url}', localStorage: [{ name: 'a', value }] }] })`,
    `await page.goto('${url}/authorize'); return new URL(page.url()).searchParams.get('code')`,
    'return context.cookies()',
    `await page.evaluate(() => { localStorage.made = 'made-hu' + 'sh-1'; }); return context.storageState()`,
    `return (await page.request.get('${url}/token')).json()`,
    `await page.goto('${url.replace('//', '//ines:login hush@')}/#id_token=hush')`,
    `await page.goto('${url}/'); return 'issued-hush-1 served-hush-1'`,
  ]) {
    const { result, record } = await traced(code);
    assert.ok(result.ok, JSON.stringify(result));
    assert.doesNotMatch(JSON.stringify(record), /hush/);
  }
  assert.doesNotMatch(read('report.html').replace(/base64,[^"]*/g, ''), /hush/);
  assert.match(read('trace.jsonl'), /\?code=\[REDACTED\]&state=kept/);
});

test('a cookie that holds a setting is not hidden in other text', async () => {
  await traced(`await context.addCookies([{ name: 'theme', value: 'darkmode', url: '${site.origin}' }])`);
  assert.equal((await traced(`return 'darkmode'`)).record.result.value, 'darkmode');
});

test('what the keyboard types is hidden if the page takes over 0.5 s to say what has focus', async () => {
  const type = (field, text, busyMs) =>
    traced(`await page.focus('${field}');
      await Promise.all([
        page.evaluate(() => { for (const end = Date.now() + ${busyMs}; Date.now() < end; ); }),
        page.waitForTimeout(50).then(() => page.keyboard.type('${text}')),
      ]);`);
  assert.doesNotMatch((await type('#second', 'slow-secret', 2500)).record.code, /slow-secret/);
  let attempts = 0;
  // A busy machine can make any page late.
  await eventually(async () => /plain-text/.test((await type('#user', `plain-text-${++attempts}.`, 150)).record.code));
});

test('a record holds 2,000 operations and counts the rest', async () => {
  const { record } = await traced(`for (let i = 0; i < 2003; i++) await display(new Uint8Array(1)).catch(() => {})`);
  assert.deepEqual([record.operations.length, record.operations_left_out], [2000, 3]);
});

test('the report shows every call from one file, and what a page wrote stays text', async () => {
  await traced(`const text = ${JSON.stringify(MARKUP)};
    await page.evaluate((text) => { document.title = text; }, text);
    console.log(text);
    throw new Error(text)`);
  const calls = records().slice(1);
  site.requests.length = 0;
  const seen = await server.value(`await page.goto('${site.origin}/report');
    const last = page.locator('section').last();
    const seen = {
      calls: await page.getByRole('heading', { level: 2 }).count(),
      summary: await page.getByText(/calls, /).innerText(),
      markup: [await last.locator('.log-log').innerText(), await last.locator('.error div').innerText()],
      failedLine: await last.locator('.line.failed').innerText(),
      width: await page.getByAltText('The page after the call').first().evaluate(async (image) => {
        image.scrollIntoView();
        await image.decode();
        return image.naturalWidth;
      }),
      hacked: await page.evaluate(() => 'hacked' in window),
    };
    await page.getByLabel('Failures only').check();
    return { ...seen, failures: await page.getByRole('heading', { level: 2 }).count() }`);
  const failures = calls.filter(({ result }) => !result.ok).length;
  const { summary, ...rest } = seen;
  assert.ok(summary.startsWith(`${calls.length} calls, ${failures} failed`), summary);
  assert.deepEqual(rest, {
    calls: calls.length,
    markup: [MARKUP, MARKUP],
    failedLine: '    throw new Error(text)',
    width: 400,
    hacked: false,
    failures,
  });
  assert.deepEqual(
    site.requests.map(({ url }) => url).filter((url) => url !== '/favicon.ico'),
    ['/report'],
  );
});

test('clearing out the folder during a run starts a new trace', async () => {
  rmSync(file('.'), { recursive: true });
  const { result, record } = await traced('return 1');
  assert.deepEqual([result.notices, records().length, record.result.value], [undefined, 2, 1]);
});

test("an operation's target is whole at 1,000 bytes, and cut past that", async () => {
  const url = (bytes) => `${site.origin}/?`.padEnd(bytes, 'x');
  const { record } = await traced(`await page.request.get('${url(1000)}'); await page.request.get('${url(1001)}')`);
  assert.deepEqual(
    record.operations.map(({ target }) => target),
    [url(1000), url(1000)],
  );
});

test("an operation's name is whole at 100 bytes, and cut past that", async () => {
  const { record } = await traced(`const imports = globalThis[Symbol.for('wasmwright.imports')];
    for (const bytes of [100, 101]) {
      imports.context.submit(0, { tag: 'active-page' }, 0, { api: 'x'.repeat(bytes), line: 1, column: 1 });
    }`);
  assert.deepEqual(
    record.operations.map(({ api }) => api),
    Array(2).fill('x'.repeat(100)),
  );
});

test("an operation's error is cut at 1,000 bytes", async () => {
  const errorOf = async (length) =>
    (await traced(`await page.evaluate(() => { throw 'x'.repeat(${length}); })`)).record.operations[0].error;
  const opening = (await errorOf(1)).slice(0, -1);
  const whole = opening.padEnd(1000, 'x');
  assert.deepEqual([await errorOf(1000 - opening.length), await errorOf(1001 - opening.length)], [whole, whole]);
});

test('a password of 4,096 bytes is hidden, and a longer one is not', async () => {
  const [fits, over] = ['a'.repeat(4096), 'b'.repeat(4097)];
  const { record } = await traced(`return [{ password: '${fits}' }, { password: '${over}' }].length`);
  assert.deepEqual([record.code.includes('aaaa'), record.code.includes(over)], [false, true]);
});

test("256 KiB of a call's tokens are hidden", async () => {
  const { record } = await traced(`const token = (index) => String(index).padEnd(4096, '-');
    await context.addCookies(Array.from({ length: 65 }, (_, index) => ({ name: 'a', value: token(index), url: 'bad' }))).catch(() => {});
    return [token(63), token(64)]`);
  assert.deepEqual(record.result.value, ['[REDACTED]', '64'.padEnd(4096, '-')]);
});

test("1,000 of a call's passwords are hidden, and the last 256 of them in later calls", async () => {
  const passwords = Array.from({ length: 1001 }, (_, index) => `passwd-${index}-`);
  const shown = ({ record }) => record.code.match(/passwd-\d+-/g);
  const written = await traced(`return ${JSON.stringify(passwords.map((password) => ({ password })))}.length`);
  assert.deepEqual(shown(written), passwords.slice(1000));
  const later = await traced(`return '${passwords.slice(0, 1000).join(' ')}'.length`);
  assert.deepEqual(shown(later), passwords.slice(0, 1000 - 256));
});

const noPrlimit = spawnSync('prlimit', ['--version']).error && 'needs prlimit, to stand in for a full disk';

test('a full disk leaves no half record and no empty folder, and the trace goes on', { skip: noPrlimit }, async (t) => {
  const traces = scratchFolder();
  // With this signal ignored, a write past the limit fails part-way, as on a full disk.
  const limited = await startServer({
    bin: 'sh',
    args: ['-c', 'trap "" XFSZ; exec "$@"', 'sh', BIN, '--trace-dir', traces, '--viewport', '400x300'],
  });
  t.after(() => limited.close());
  const limitFiles = (bytes) =>
    assert.equal(spawnSync('prlimit', [`--pid=${limited.child.pid}`, `--fsize=${bytes}:`]).status, 0);
  const files = () => {
    const [folder, ...others] = readdirSync(traces).map((name) => join(traces, name));
    assert.deepEqual(others, []);
    return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
  };
  const missCall = async () => {
    const { value, notices } = await limited.execute('return 0');
    assert.equal(value, 0);
    assert.match(notices[0], /missing from the trace/);
  };

  // The browser starts first, so that it does not inherit the limit.
  await limited.value('return 1');
  rmSync(join(traces, readdirSync(traces)[0]), { recursive: true });
  limitFiles(50);
  await missCall();
  assert.deepEqual(readdirSync(traces), []);

  limitFiles('unlimited');
  await limited.value('return 3');
  const before = files();
  limitFiles(Buffer.byteLength(before['report.html']) + 50);
  await missCall();
  assert.deepEqual(files(), before);

  limitFiles('unlimited');
  await limited.value('return 5');
  const [, ...calls] = files()['trace.jsonl'].trimEnd().split('\n').map(JSON.parse);
  assert.deepEqual(
    calls.map(({ call, result }) => [call, result.value]),
    [
      [3, 3],
      [5, 5],
    ],
  );
});

// The shape of a result: values, logs, errors and `state`, and each of their limits from both sides.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';

const server = await startServer();
const { execute, value } = server;
after(() => server.close());

const MAX_VALUE_BYTES = 262_144;
const MAX_PREVIEW_BYTES = 16_384;
const MAX_LOG_BYTES = 65_536;
const MAX_STATE_BYTES = 4 << 20;

test('the text part is the structured result, compact, with its keys in order', async () => {
  const { content, structuredContent } = await server.callTool({
    code: `await page.setContent('<title>Hi</title>'); console.log('x'); return { z: [], a: [{}, 0.1 + 0.2, 1e21] }`,
  });
  assert.deepEqual(structuredContent.value, { z: [], a: [{}, 0.1 + 0.2, 1e21] });
  assert.deepEqual(structuredContent.page, { url: 'about:blank', title: 'Hi' });
  assert.deepEqual(Object.keys(structuredContent), ['ok', 'page', 'value', 'logs']);
  assert.equal(content[0].text, JSON.stringify(structuredContent));
});

test('the error and the notices come before all that may be long', async () => {
  const keys = async (end) => {
    const { content } = await server.callTool({ code: `console.log('x'); await page.evaluate(() => alert()); ${end}` });
    return Object.keys(JSON.parse(content[0].text));
  };
  assert.deepEqual(await keys('return 1'), ['ok', 'notices', 'page', 'value', 'logs']);
  assert.deepEqual(await keys('throw new Error()'), ['ok', 'error', 'notices', 'page', 'logs']);
});

test('null is a value and undefined is none', async () => {
  assert.deepEqual(Object.keys(await execute('return null')), ['ok', 'page', 'value']);
  assert.deepEqual(Object.keys(await execute('return undefined')), ['ok', 'page']);
});

test('a value is made safe for JSON at every depth', async () => {
  const code = `return { big: 2n ** 64n, bytes: new Uint8Array([1, 2]), list: [undefined, NaN, () => {}],
    when: new Date(0), map: new Map([[1, 2]]), gone: undefined }`;
  assert.deepEqual(await value(code), {
    big: '18446744073709551616',
    bytes: { type: 'bytes', encoding: 'base64', data: 'AQI=' },
    list: [null, null, null],
    when: '1970-01-01T00:00:00.000Z',
    map: {},
  });
  assert.equal((await execute('const loop = {}; loop.self = loop; return loop')).error.name, 'TypeError');
});

test('a value at the limit is whole, and one byte more gives a short preview, cut on a character', async () => {
  assert.equal((await value(`return 'a'.repeat(${MAX_VALUE_BYTES - 2})`)).length, MAX_VALUE_BYTES - 2);
  const start = 'a'.repeat(MAX_PREVIEW_BYTES - 3);
  const over = await execute(`return '${start}😀' + 'a'.repeat(${MAX_VALUE_BYTES - MAX_PREVIEW_BYTES - 2})`);
  assert.deepEqual(over.value, { truncated: true, original_bytes: MAX_VALUE_BYTES + 1, preview: `"${start}` });
  assert.match(over.notices[0], /over 262144 bytes of JSON/);
});

test('lastValue is the whole of the latest truncated value, as a copy for each call', async () => {
  const { notices } = await execute('return Array.from({ length: 50_000 }, (_, id) => ({ id }))');
  assert.match(notices[0], /all of it as lastValue/);
  assert.deepEqual(await value('return [lastValue.pop(), lastValue.length]'), [{ id: 49_999 }, 49_999]);
  await execute('lastValue = 1; throw new Error()');
  await value('state.count = () => lastValue.length');
  assert.equal(await value('const { count } = state; delete state.count; return count()'), 50_000);
});

test('4 MiB are kept as lastValue, and a larger value leaves none', async () => {
  await value(`return 'a'.repeat(${(4 << 20) - 2})`);
  assert.equal(await value('return lastValue.length'), (4 << 20) - 2);
  assert.match((await execute(`return lastValue + 'a'`)).notices[0], /not kept as lastValue/);
  assert.equal(await value('return typeof lastValue'), 'undefined');
});

test("a snippet's own variable may have the name of any of ours", async () => {
  for (const name of ['files', 'lastValue', 'devices', 'secrets']) {
    for (const keyword of ['const', 'var', '']) assert.equal(await value(`${keyword} ${name} = 7; return ${name}`), 7);
  }
});

test('a value 1,000 levels deep is whole, and a deeper one comes as text', async () => {
  const nested = (depth) => `let value = 1; for (let i = 0; i < ${depth}; i++) value = [value]; return value`;
  const text = (depth) => `${'['.repeat(depth)}1${']'.repeat(depth)}`;
  assert.equal(JSON.stringify(await value(nested(1000))), text(1000));
  const deeper = await execute(nested(1001));
  assert.deepEqual(deeper.value, { truncated: true, original_bytes: 2003, preview: text(1001) });
  assert.match(deeper.notices[0], /deeper than 1000 levels/);
});

test('half an emoji becomes a replacement character wherever it is', async () => {
  const half = `'😀'.slice(0, 1)`;
  assert.deepEqual(await value(`return { [${half}]: 'a' + ${half} }`), { '\ufffd': 'a\ufffd' });
  const { logs, error } = await execute(`console.log(${half}); throw new Error(${half})`);
  assert.deepEqual([logs[0].text, error.message], ['\ufffd', '\ufffd']);
});

test('logs keep their order and level, and outlast a failure', async () => {
  const result = await execute(
    `console.log('n', 2, undefined, { k: 3n }); console.log(''); console.warn('w'); console.error('e'); throw new Error('x')`,
  );
  assert.deepEqual(Object.keys(result), ['ok', 'error', 'page', 'logs']);
  assert.deepEqual(result.logs, [
    { level: 'log', text: 'n 2 undefined {"k":"3"}' },
    { level: 'warn', text: 'w' },
    { level: 'error', text: 'e' },
  ]);
});

test('logs that just fill their limit have no notice, and more are cut on a character', async () => {
  const full = await execute(`console.log('a'.repeat(${MAX_LOG_BYTES - 2})); console.log('é')`);
  assert.deepEqual([full.logs[1].text, full.notices], ['é', undefined]);
  const over = await execute(`console.log('a'.repeat(${MAX_LOG_BYTES - 3})); console.log('éé'); console.log('b')`);
  assert.deepEqual(over.logs.slice(1), [{ level: 'log', text: 'é' }]);
  assert.match(over.notices[0], /logs were cut/);
});

test('10,000 log entries are kept, and no more', async () => {
  for (const count of [10_000, 10_001]) {
    const { logs, notices } = await execute(`for (let i = 0; i < ${count}; i++) console.log('x')`);
    assert.equal(logs.length, 10_000);
    assert.equal(notices?.length, count > 10_000 ? 1 : undefined);
  }
});

test('an error keeps a plain name, and says where it was thrown', async () => {
  const thrown = async (name) =>
    (await execute(`\nthrow Object.assign(new Error('m'), { name: ${JSON.stringify(name)} })`)).error;
  const { column, ...error } = await thrown('$My.Error-2');
  assert.deepEqual(error, { kind: 'runtime', name: '$My.Error-2', message: 'm', line: 2 });
  assert.ok(column >= 1);
  assert.equal((await thrown('E'.repeat(100))).name, 'E'.repeat(100));
  for (const name of ['', '2Error', 'Two words', 'Fehlerü', 'E'.repeat(101)]) {
    assert.equal((await thrown(name)).name, 'Error');
  }
});

test('an error always has a message, of at most 4,000 UTF-16 units', async () => {
  assert.match((await execute('throw new Error()')).error.message, /no message/);
  assert.doesNotMatch((await execute(`throw 'a private value'`)).error.message, /private/);
  assert.equal((await execute(`throw new Error('a'.repeat(4000))`)).error.message.length, 4000);
  assert.equal((await execute(`throw new Error('a'.repeat(3999) + '😀')`)).error.message, 'a'.repeat(3999));
});

test('a page cannot flood the result through its title or its address', async () => {
  const lengths = async (title, url) => {
    const { page } = await execute(`await page.evaluate(() => {
      document.title = 'a'.repeat(${title});
      location.hash = 'a'.repeat(${url - 'about:blank#'.length});
    })`);
    return [page.title.length, page.url.length];
  };
  assert.deepEqual(await lengths(100_000, 100_000), [2000, 8192]);
  assert.deepEqual(await lengths(2000, 8192), [2000, 8192]);
  assert.deepEqual(await lengths(10, 20), [10, 20]);
});

test('state lasts between calls, also after a throw, and globals do not', async () => {
  await execute(`state.cart = ['a']; globalThis.leak = 1`);
  await execute(`state.cart.push('b'); throw new Error('late')`);
  assert.deepEqual(await value('return [state, typeof leak]'), [{ cart: ['a', 'b'] }, 'undefined']);
  assert.deepEqual(await value('delete state.cart; return state'), {});
});

test('state may fill its limit, and a call that passes it leaves the earlier state', async () => {
  const room = MAX_STATE_BYTES - '{"text":""}'.length;
  await value(`state.text = 'a'.repeat(${room})`);
  const { error } = await execute(`state.text += 'a'`);
  assert.equal(error.name, 'PolicyError');
  assert.match(error.message, /`state` is 4194305 bytes/);
  assert.equal(await value('const { length } = state.text; delete state.text; return length'), room);
});

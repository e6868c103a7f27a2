// How the text of a snippet is read, where its errors point, and what its slips are told.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { noticesOf } from '../survival/fixture.mjs';

const server = await startServer();
after(server.close);

const FENCE = '```';

for (const [form, code] of Object.entries({
  'a fence': `${FENCE}javascript\nreturn page.url();\n${FENCE}`,
  'a fence with CRLF, a BOM and space around it': `\ufeff \r\n${FENCE}js \r\nreturn page.url();\r\n${FENCE}\r\n`,
  'a fence on one line': `${FENCE}return page.url()${FENCE}`,
  'an arrow function': 'async (page) => { return page.url(); }',
  'a function in a fence, with comments': `${FENCE}\n// Reads it.\nasync (page) => page.url(); // done\n${FENCE}`,
  'a function with no parentheses': 'p => p.url()',
  'a named function': 'async function run(tab) { return tab.url(); }',
  'a function that destructures': 'async ({ context }) => context.pages()[0].url()',
  'a function that names its binding': 'async (context) => context.pages()[0].url()',
  'an exported function': 'export default async function (page) { return page.url(); }',
  'a function that calls itself': '(async () => { await page.title(); return page.url(); })();',
  'a script that ends by calling its main':
    'async function main() {\n  await page.title();\n  return page.url();\n}\n\nmain();',
  'a body that begins with a function': 'function read() { return page.url(); }\nreturn read();',
  'a body that begins with a bracket': '(await page.title()).length;\nreturn page.url();',
  'a body that ends in a comment': 'return page.url() // the address',
  'a script with a shebang': '#!/usr/bin/env node\nreturn page.url();',
  'a body with a NUL in it': "return '\0'.length && page.url();",
})) {
  test(`${form} runs as meant`, async () => assert.equal(await server.value(code), 'about:blank'));
}

test('a snippet may declare a variable with the name of any binding', async () => {
  const names = ['page', 'context', 'stagehand', 'z', 'console', 'expect', 'state', 'display', 'help', 'URL'];
  for (const keyword of ['const', 'let', 'var']) {
    const declarations = names.map((name, index) => `${keyword} ${name} = ${index};`).join(' ');
    assert.deepEqual(await server.value(`${declarations} return [${names}];`), [...names.keys()]);
  }
});

for (const [where, code, name, line, column] of [
  ['an unknown variable in a return', 'const a = 1;\n\nreturn document.title;', 'ReferenceError', 3, 8],
  ['a property of null in a declaration', 'const a = null, b = a?.c;\n// a.c\nconst d = a.c;', 'TypeError', 3, 13],
  ['an item of undefined', 'const [a] = [];\nconst b = a[0];', 'TypeError', 2, 13],
  ['taking undefined apart', 'const a = {};\nconst { b } = a.c;', 'TypeError', 2],
  ['on the first line', '  throw new RangeError();', 'RangeError', 1, 13],
  ['in a call on the first line', 'page.foo();', 'TypeError', 1, 6],
  ['in a call on the second line', '\npage.foo();', 'TypeError', 2, 6],
  ['on a later line', '\r\n\r\n    missing;', 'ReferenceError', 3, 5],
  ['in a fence', `${FENCE}js\n\n  missing;\n${FENCE}`, 'ReferenceError', 3, 3],
  ['in a whole function', 'async (page) => {\n  missing;\n}', 'ReferenceError', 2, 3],
  ['in a helper', 'function check() {\n  missing;\n}\nawait page.title();\ncheck();', 'ReferenceError', 2, 3],
  ['in a timer', 'setTimeout(() => {\n  missing;\n});\nawait page.waitForTimeout(30000);', 'ReferenceError', 2, 3],
  ['in a microtask', 'queueMicrotask(() => {\n  missing;\n});\nawait page.title();', 'ReferenceError', 2, 3],
  ['in the syntax', 'const a = 1;\nconst b = ;', 'SyntaxError', 2],
  ['in a bracket left open', 'if (true) {\n  return 1;', 'SyntaxError', 2],
  ['inside Zod', '\nz.object({ a: z.array(z.number()) }).parse({ a: [""] });', 'ZodError', 2],
  ['in the browser', 'await page.title();\nawait page.click("#none", { timeout: 1 });', 'TimeoutError', 2],
]) {
  test(`an error ${where} has its place in the snippet's own text`, async () => {
    const { error } = await server.execute(code);
    assert.deepEqual([error.name, error.line], [name, line]);
    if (column) assert.equal(error.column, column);
  });
}

for (const [code, advice] of [
  ['document.title', /^document is not defined.*page\.evaluate/],
  ["localStorage.getItem('a')", /page\.evaluate/],
  ["await fetch('/')", /page\.request/],
  ["require('fs')", /load no modules/],
  ["await import('node:fs')", /load no modules/],
  ["import { chromium } from 'playwright';", /load no modules/],
  ['process.env.HOME', /no process/],
  ['await chromium.launch()', /already running/],
  ['const title: string = await page.title();', /TypeScript/],
  ["throw 'secret'", /^The snippet threw a value that is not an Error; use throw new Error\(message\)\.$/],
]) {
  test(`${code} says what to use`, async () => assert.match((await server.execute(code)).error.message, advice));
}

for (const [slip, code, notice] of [
  ['a promise in the value', 'return { title: page.title() };', /Promise became \{\}.*await/],
  ['a Map in the value', 'return new Map([[1, 2]]);', /Map became \{\}/],
  ['an operation with no await', "\npage.click('a');", /cancelled: page\.click at line 2/],
  [
    'an operation with no await, after a caught Promise.all',
    `await Promise.all([page.waitForEvent('popup'), page.click('#no', { timeout: 1 })]).catch(() => {});
    page.click('a');`,
    /cancelled: page\.click at line 2\. Is an await missing/,
  ],
  ['a Promise.all with no await', "Promise.all([page.click('#no')]);", /cancelled: page\.click at line 1/],
  ['a Promise.all whose rejection is lost', "Promise.all([Promise.reject(new Error('lost'))]);", /Unhandled.*lost/],
  ['a read with no return', 'const title = await page.title();', /returned nothing/],
  ['an evaluate with no return', 'await page.evaluate(() => 1);', /returned nothing/],
  ['a last line with no return', 'const rows = [1];\nrows', /returned nothing/],
  ['an unhandled rejection', "\nPromise.reject(new TypeError('lost'));\nreturn 1;", /line 2.*TypeError: lost/],
  ['many unhandled rejections', 'for (let i = 0; i < 10; i++) Promise.reject(new Error(i));', /7 more rejections/],
]) {
  test(`${slip} gets a notice`, async () => {
    const result = await server.execute(code);
    assert.equal(result.ok, true);
    assert.match(noticesOf(result), notice);
  });
}

for (const [what, code] of Object.entries({
  'an action': "await page.setContent('<p>x</p>'); await page.click('p');",
  'an evaluate for its effect': 'await page.evaluate(() => { window.x = 1; });',
  'a read that is logged': 'console.log(await page.title());',
  'a rejection that is handled late':
    'const lost = Promise.reject(new Error()); await page.title(); await lost.catch(() => {}); return 1;',
  'the rest of a caught Promise.all': `try {
    await Promise.all([page.waitForEvent('download'), page.click('#no', { timeout: 1 })]);
  } catch { return 1; }`,
  'work that goes on after a caught Promise.all': `let resume;
    const resumed = new Promise((resolve) => { resume = resolve; });
    const slow = async () => { await page.waitForTimeout(20); resume(); await page.waitForEvent('popup'); };
    await Promise.all([slow(), Promise.reject(new Error())]).catch(() => resumed);`,
  'the loser of Promise.race or Promise.any': `await Promise.race([page.waitForEvent('popup'), page.title()]);
    return Promise.any([page.locator('#no').waitFor(), page.title()]);`,
  'a timer that was cleared': 'clearTimeout(setTimeout(() => {}, 1e5)); AbortSignal.timeout(1e5); return 1;',
})) {
  test(`${what} gets no notice`, async () => assert.equal(noticesOf(await server.execute(code)), ''));
}

test('a rejection that keeps a promise from settling is the error', async () => {
  const { error } = await server.execute("await new Promise(async (resolve) => { resolve(JSON.parse('{')); });");
  assert.equal(error.name, 'SyntaxError');
});

test('every method of console logs at one of three levels', async () => {
  const { logs } = await server.execute(`console.info('n', 2, undefined, { k: 3n }); console.debug('%s', 'x');
    console.table([{ a: 1 }]); console.trace('t'); console.assert(true, 'no'); console.assert(false, 'yes');
    console.count(); console.count(); console.log(''); console.warn(Symbol('s'), new Uint8Array([1, 2]));`);
  assert.deepEqual(
    logs.map(({ level, text }) => `${level}: ${text}`),
    [
      'log: n 2 undefined {"k":"3"}',
      'log: %s x',
      'log: [{"a":1}]',
      'error: t',
      'error: Assertion failed: yes',
      'log: default: 1',
      'log: default: 2',
      'warn: Symbol(s) {"type":"bytes","encoding":"base64","data":"AQI="}',
    ],
  );
});

test('the snapshot freezes neither randomness nor the clocks', async () => {
  const code = 'return [Math.random(), crypto.randomUUID(), Date.now(), performance.timeOrigin + performance.now()]';
  const before = Date.now();
  const [first, second] = [await server.value(code), await server.value(code)];
  assert.notEqual(first[0], second[0]);
  assert.notEqual(first[1], second[1]);
  for (const time of first.slice(2)) assert.ok(time >= before - 1 && time <= Date.now() + 1, `${time} is not now`);
});

test('a regex with the v flag reads punctuation and set operations as Node does', async () => {
  const cases = String.raw`[
    ['a-b', 'a-b'], ['a:::b', 'a:::b'], ['a/b', 'a/b'], ['(?<x>>)>>', '>>>'], ['(?==)=', '='], ['a{1,2},,', 'a,,'],
    ['\\(?-', '(-'], ['\\[-\\]', '[-]'], ['[\\w--\\d]-', '1-a-'], ['[[a-z]&&[b-d]]&&', 'a&&b&&'], ['[a!!]', '!'],
  ].map(([source, text]) => {
    try { return new RegExp(source, 'v').exec(text)[0]; } catch (error) { return error.name; }
  })`;
  assert.deepEqual(await server.value(`return ${cases}`), new Function(`return ${cases}`)());
  assert.deepEqual(await server.value("return [/(?i-m:a)-/v.test('A-'), /a-b/v.source]"), [true, 'a-b']);
});

test("an error's stack can be set, and is not among its keys", async () => {
  const seen = await server.value(`const own = Object.assign(new Error('own'), { stack: undefined });
    const failed = await page.click('#none', { timeout: 1 }).catch((error) => error);
    return [Object.keys(own), typeof own.stack, Object.keys(failed), failed.stack.split(':')[0], new Error().stack.includes('snippet:3')]`);
  assert.deepEqual(seen, [[], 'undefined', [], 'TimeoutError', true]);
});

// Snippets that would wedge or exhaust a server: each ends by name, with its logs, and leaves the page as it was.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { gate } from '../support/site.mjs';
import { fixture, noticesOf, UNBOUNDED } from '../survival/fixture.mjs';

const spinning = gate();
// Fuel ends a loop at the same point however busy the machine is, so most loops meet it and not the clock.
const metered = await fixture({ args: ['--fuel', '500000000'] });
const timed = await fixture({ args: ['--memory-mb', '64'] });
const unbounded = await fixture({ args: UNBOUNDED, pages: { '/spinning': spinning.route } });
before(() => Promise.all([metered.open(), timed.open()]));

async function assertEnds({ server, assertSameDocument }, code, name) {
  const result = await server.execute(`console.log('began'); ${code}`);
  assert.equal(result.error?.name, name, JSON.stringify(result).slice(0, 500));
  assert.equal(result.error.kind, 'runtime');
  assert.deepEqual(result.logs[0], { level: 'log', text: 'began' });
  assert.equal(result.page.title, 'Home');
  await assertSameDocument();
  return result;
}

for (const [what, code] of Object.entries({
  'an empty loop': 'for (;;);',
  'a loop that catches everything': 'for (;;) try { for (;;); } catch {} finally { continue; }',
  'endless microtasks': '(function spin() { queueMicrotask(spin); })(); await new Promise(() => {});',
  'endless awaits': 'for (;;) await null;',
  'endless immediates': '(function spin() { setImmediate(spin); })(); await new Promise(() => {});',
  'a loop in a timer': 'await new Promise(() => setTimeout(() => { for (;;); }));',
  'a catastrophic regex': "/(a+)+$/.test('a'.repeat(64) + '!');",
  'a looping getter in the value': 'return { get x() { for (;;); } };',
  'a looping toJSON in the value': 'return { toJSON() { for (;;); } };',
  'a looping toJSON in a log': 'console.log({ toJSON() { for (;;); } });',
  'a looping toJSON in state': 'state.x = { toJSON() { for (;;); } };',
  'a looping getter on the error': "throw Object.defineProperty(new Error(), 'message', { get() { for (;;); } });",
  'a looping thenable': 'return { then() { for (;;); } };',
  'a flood of logs': "for (;;) console.log('x'.repeat(100));",
  'a flood of listeners': "for (;;) page.on('console', () => {});",
  'a flood of timers': 'for (;;) setTimeout(() => {}, 1e6);',
  'huge arithmetic': 'for (let n = 3n ** 100000n; ; ) n * n;',
})) {
  test(`fuel ends ${what}`, () => assertEnds(metered, code, 'FuelExhaustedError'));
}

for (const [what, code] of Object.entries({
  'one huge buffer': 'new Uint8Array(2 ** 30);',
  'a flood of buffers that catches everything':
    'for (const all = []; ; ) try { all.push(new Uint8Array(1e6)); } catch {}',
  'a growing array': 'for (let all = [0]; ; ) all = all.concat(all);',
  'a value that is huge only as JSON': "return Array(1000).fill('x'.repeat(1e5));",
  'a flood of timers that hold data': 'for (;;) setTimeout(() => {}, 1e6, new Uint8Array(1e4));',
  'a flood of listeners that hold data':
    "for (;;) { const kept = new Uint8Array(5e4); page.on('console', () => kept); }",
})) {
  test(`${what} runs out of memory`, () => assertEnds(timed, code, 'MemoryLimitError'));
}

for (const [what, code] of Object.entries({
  'a function': '(function dive() { dive(); })();',
  'a getter': 'const loop = { get x() { return this.x; } }; loop.x;',
  'an async function': 'await (async function dive() { await dive(); })();',
  'a proxy': 'let proxy = {}; for (let i = 0; i < 1e5; i++) proxy = new Proxy(proxy, {}); proxy.x;',
  'a value that grows as it is read': 'const grow = () => ({ get next() { return grow(); } }); return grow();',
  'JSON.parse': "JSON.parse('['.repeat(1e6));",
  'the parser': "eval('('.repeat(1e5));",
})) {
  test(`deep recursion in ${what} is a RangeError`, () => assertEnds(timed, code, 'RangeError'));
}

test('a flood of handles is refused', async () => {
  const code =
    'for (const list = await page.evaluateHandle(() => Array(20000).fill(0)); ; ) await list.getProperties();';
  assert.match((await assertEnds(timed, code, 'PolicyError')).error.message, /100000 handles/);
});

test('a flood of tabs is refused', async () => {
  const code = 'try { for (;;) await context.newPage(); } finally { await page.bringToFront(); }';
  assert.match((await assertEnds(timed, code, 'PolicyError')).error.message, /64 tabs/);
  await timed.server.value('await Promise.all(context.pages().slice(1).map((tab) => tab.close()));');
});

test('a flood of operations is refused, and those that it began are dropped', async () => {
  const result = await assertEnds(
    timed,
    'for (let i = 0; i < 16384; i++) page.title(); await page.title();',
    'PolicyError',
  );
  assert.match(result.error.message, /16384 operations are already pending/);
  assert.match(noticesOf(result), /cancelled: page\.title at line 1/);
});

test('a promise that nothing can settle fails without waiting for the deadline', async () => {
  const { error } = await assertEnds(timed, 'await page.title(); await new Promise(() => {});', 'Error');
  assert.match(error.message, /nothing can settle/);
});

for (const [what, code, message, line] of [
  ['a loop', 'for (;;) try { for (;;); } catch {}', /1500 ms while computing/],
  ['endless timers', '\nsetInterval(() => {}, 1);\nawait new Promise(() => {});', /setInterval at line 2/, 2],
  ['a long wait', '\n\nawait page.waitForTimeout(60000);', /waiting for page\.waitForTimeout at line 3/, 3],
]) {
  test(`the deadline ends ${what}, and says so`, async () => {
    const { error } = await timed.outOfTime(code);
    assert.match(error.message, message);
    assert.equal(error.line, line);
    await timed.assertSameDocument();
  });
}

test('cancellation ends a loop, and runs none of its cleanup', async () => {
  await unbounded.open();
  const code = `await page.request.get('${unbounded.site.origin}/spinning'); try { for (;;); } finally { state.ran = true; }`;
  const { id } = unbounded.server.callTool({ code });
  await spinning.reached;
  spinning.open();
  await sleep(200);
  await unbounded.cancel(id);
  assert.equal(await unbounded.server.value('return state.ran'), undefined);
  await unbounded.assertSameDocument();
});

test('nothing that a call began acts after it ends, and a notice says what was dropped', async () => {
  const result = await timed.server.execute(`setTimeout(() => page.click('button'), 300);
    page.click('#late', { timeout: 30000 });
    await page.title();`);
  assert.match(noticesOf(result), /setTimeout at line 1 was cancelled/);
  assert.match(noticesOf(result), /cancelled: page\.click at line 2/);
  const texts = await timed.server.value(`
    await page.evaluate(() => document.body.append(Object.assign(document.querySelector('button').cloneNode(true), { id: 'late' })));
    await page.waitForTimeout(600);
    const texts = await page.locator('button').allTextContents();
    await page.evaluate(() => late.remove());
    return texts;`);
  assert.deepEqual(texts, ['Go', 'Go']);
});

test('a snippet that breaks its built-ins harms only its own call', async () => {
  for (const code of [
    'for (const { prototype } of [Object, Array, Map, Set, Promise, Function, String]) for (const key of Reflect.ownKeys(prototype)) Reflect.deleteProperty(prototype, key);',
    "for (const key of ['json', 'thrown', 'tag', 'then']) Object.defineProperty(Object.prototype, key, { get() { throw 1; }, set() {} });",
    'for (const key of Reflect.ownKeys(globalThis)) if (key !== "globalThis" && key !== "page") try { globalThis[key] = null; } catch {}',
  ]) {
    const { error } = await timed.server.execute(`${code} return page.title();`);
    assert.doesNotMatch(error?.message ?? '', /The sandbox failed/);
    await timed.assertSameDocument();
  }
});

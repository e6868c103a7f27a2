// An evaluate's source is rewritten so that it can be dropped. While it runs, it must do what it says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from './fixture.mjs';

const { site, server, open } = await fixture();

/** Bodies of an async function, with what each returns. */
const CASES = {
  'await binds as tightly as before': [
    'return [await 1 + 2, -await Promise.resolve(3), await(4, 5), await await 6]',
    [3, -3, 5, 6],
  ],
  'a rejection is thrown where it is awaited': ["try { await Promise.reject('no') } catch (why) { return why }", 'no'],
  'a thenable is awaited once': ['let calls = 0; return [await { then: (done) => done(++calls) }, calls]', [1, 1]],
  'leaving a for await closes what it iterates': [
    `const seen = [];
    async function* items() { try { yield 1; yield 2; yield 3 } finally { seen.push('closed') } }
    for await (const item of items()) { seen.push(item); if (item === 2) break }
    for await (const item of [Promise.resolve('a')]) seen.push(item)
    for await (const item of 'b') seen.push(item)
    return seen`,
    [1, 2, 'closed', 'a', 'b'],
  ],
  'lines with no semicolons stay apart': [
    `const seen = []; let count = 0
    const body = document.body
    body.addEventListener('keyup', () => seen.push('listener'))
    body.onkeyup = () => seen.push('handler')
    onkeyup = () => { seen.push('window') }
    [body].forEach((target) => target.dispatchEvent(new Event('keyup', { bubbles: true })))
    await count++
    (() => seen.push(count))()
    if (count > 1) body.onkeyup = null
    else body.onkeydown = null
    switch (count) { case 1: seen.push('case')
      addEventListener('keyup', () => {}) }
    return seen`,
    ['listener', 'handler', 'window', 1, 'case'],
  ],
  'an optional chain stops where it did': [
    `const none = null;
    return [none?.addEventListener('a', () => {}), none?.body.addEventListener('a', () => {}), none?.a().then(() => {})].map(String)`,
    ['undefined', 'undefined', 'undefined'],
  ],
  'a listener can be removed, and a handler compared': [
    `let calls = 0; const count = () => { calls++ };
    document.addEventListener('keyup', count); document.addEventListener('keyup', count);
    document.dispatchEvent(new Event('keyup'));
    document.removeEventListener('keyup', count);
    document.dispatchEvent(new Event('keyup'));
    const assigned = document.onkeyup = document.onkeydown = count;
    return [calls, assigned === count, document.onkeyup === count, document.onkeydown === count]`,
    [1, true, true, true],
  ],
  'names that only look like those of the browser are left alone': [
    `let once = 1; once = 2;
    const own = { online: 0, setTimeout: (ms) => ms, addEventListener() { return this.online }, then(a, b) { return [a, b] } };
    own.online = 3;
    const addEventListener = (type) => type;
    class Worker { size = 4 }
    class Own extends EventTarget { addEventListener(...given) { super.addEventListener(...given); return 'own' } }
    return [once, own.setTimeout(5), own.addEventListener(), own.then(6, ...[7]), addEventListener('a'), new Worker().size, new Own().addEventListener('a', null)]`,
    [2, 5, 3, [6, 7], 'a', 4, 'own'],
  ],
  'text that looks like code stays text': [
    `await 0; return ['await x', \`\${await 'a'} await y\`, /await z'/.source] // await`,
    ['await x', 'a await y', "await z'"],
  ],
  "a function's text runs in a worker": [
    `const job = () => { onmessage = async ({ data }) => postMessage(await Promise.resolve(data).then((n) => n * 2)) };
    const worker = new Worker(URL.createObjectURL(new Blob(['(' + job + ')()'])));
    worker.postMessage(21);
    return new Promise((done) => worker.addEventListener('message', ({ data }) => done(data)))`,
    42,
  ],
  "a function's text runs in an attribute": [
    `const wait = () => setTimeout(() => { window.done('clicked') });
    document.body.innerHTML = '<button onclick="(' + wait + ')()"></button>';
    return new Promise((done) => { window.done = done; document.querySelector('button').click() })`,
    'clicked',
  ],
  'a class may stand where a callback usually does': [
    `const library = { catch: (Kind) => [Kind.name, new Kind() instanceof Kind, new RangeError() instanceof Kind] };
    return library.catch(class Own extends Error {})`,
    ['Own', true, false],
  ],
  'for await does not unwrap what an async iterator gives': [
    `const items = { [Symbol.asyncIterator]: () => ({ next: async () => ({ value: Promise.resolve(), done: false }) }) };
    for await (const item of items) return item instanceof Promise`,
    true,
  ],
  'a property that only looks like a handler is set as usual': [
    `const strict = new Proxy({ online: false }, { get: (own, name) => own[name] ?? undefined.unknown });
    class Link extends EventTarget { get online() { return true } }
    const link = new Link();
    strict.online = true; link.online = false;
    return [strict.online, link.online]`,
    [true, true],
  ],
  "a lock's callback gets its lock, and gives its value or its error": [
    `const failure = await navigator.locks.request('a', () => { throw 'no' }).catch((why) => why);
    return [await navigator.locks.request('a', { mode: 'shared' }, async (lock) => lock.mode), failure]`,
    ['shared', 'no'],
  ],
  "a library's own locks and tasks get their callbacks as they are": [
    `const locks = { size: 1, request(name, callback) { return callback.call(this) + 1 } };
    const pool = { postTask: (task) => (0, eval)('(' + task + ')')() };
    return [locks.request('a', function () { return this.size }), pool.postTask(() => 42)]`,
    [2, 42],
  ],
  'an observer gets its records and itself': [
    `const seen = new Promise((done) => {
      const observer = new MutationObserver(function (records, given) { done([records.length, given === observer, this === observer]) });
      observer.observe(document.body, { attributes: true });
    });
    document.body.id = 'a';
    return seen`,
    [1, true, true],
  ],
};

for (const [name, [body, expected]] of Object.entries(CASES)) {
  test(name, async () => {
    const source = `async () => { ${body}\n}`;
    const script = JSON.stringify(`(${source})()`);
    // The last is not rewritten, and shows that the expectation is the browser's own.
    for (const given of [source, script, `(script) => (0, eval)(script), ${script}`]) {
      await open();
      assert.deepEqual(await server.value(`return page.evaluate(${given});`), expected, given);
    }
  });
}

test("a script that cannot be parsed gets the browser's own error", async () => {
  await open();
  const { error } = await server.execute("await page.evaluate('setTimeout(() => {)');");
  assert.match(error.message, /SyntaxError: Unexpected token '\)'/);
});

test("an evaluate's timers and fetch act as the page's own", async () => {
  await open();
  const code = `return page.evaluate(async () => {
    clearTimeout(setTimeout(() => { mark = 'fired'; }));
    setTimeout('window.fromText = true');
    const passed = await new Promise((done) => setTimeout(function (...values) { done([this === window, values]); }, 20, 1, 2));
    const time = await new Promise((done) => requestAnimationFrame(done));
    const { status } = await fetch('/other');
    const failure = await fetch('http://').catch((error) => error.name);
    window.fetch = (url) => Object.assign(Promise.resolve(), { abort: () => 'aborted ' + url });
    return [mark, fromText, passed, typeof time, status, failure, fetch('/other').abort()];
  });`;
  const expected = ['kept', true, [true, [1, 2]], 'number', 200, 'TypeError', 'aborted /other'];
  assert.deepEqual(await server.value(code), expected);
});

test('code that keeps or replaces fetch by its bare name gets the real one', async () => {
  await open();
  const code = `await page.evaluate(() => { const own = fetch; fetch = (url) => own(url + '?wrapped'); fetch('/other'); });
    return page.evaluate(async () => (await window.fetch('/other')).url);`;
  assert.equal(await server.value(code), `${site.origin}/other?wrapped`);
});

test('a script with a timer keeps its globals, its strictness and its value, and adds no global', async () => {
  await open();
  const code = `const names = () => page.evaluate(() => Reflect.ownKeys(window));
    const before = await names();
    return [
      await page.evaluate('var shared = 1; function helper() {} let own = 2; setTimeout(helper); shared + own // sum'),
      await page.evaluate('"use strict"; setTimeout(helper); [this === window, (function () { return this; })() === undefined]'),
      (await names()).filter((name) => !before.includes(name)).sort(),
    ];`;
  assert.deepEqual(await server.value(code), [3, [true, true], ['helper', 'shared']]);
});

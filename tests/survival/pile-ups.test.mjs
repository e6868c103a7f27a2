// Loops that queue work, and are stopped ahead of the deadline so that their page can work it off.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/server.mjs';
import { fixture, noticesOf } from './fixture.mjs';

const { site, server, open, assertSameDocument } = await fixture({
  args: ['--browser-memory-mb', '2000', '--timeout-ms', '120000'],
});
const pages = { '/large': (_request, response) => response.end('a'.repeat(200_000)) };
const usual = await fixture({ pages, args: ['--timeout-ms', '120000'] });
const TOO_MUCH_MEMORY = /stopped, because it took over 500 MiB without a pause .*--browser-memory-mb/;

/** Takes memory at a rate that does not depend on the machine, and answers in between only if `pause` lets it. */
const hoard = (steps, pause = '') => `async () => {
  window.held = [];
  for (let step = 0; step < ${steps}; step++) {
    held.push(new Uint8Array(5 * 2 ** 20).fill(1));
    for (const until = performance.now() + 100; performance.now() < until; );
    ${pause};
  }
}`;

async function release() {
  await server.value('await page.close();');
}

test('a script that takes under a quarter of the memory limit runs to its end', async (t) => {
  t.after(release);
  await open();
  const result = await server.execute(`await page.evaluate(${hoard(80)});`);
  assert.deepEqual([result.ok, result.notices], [true, undefined]);
});

test('so does one that takes more, but pauses', async (t) => {
  t.after(release);
  await open();
  const result = await server.execute(
    `await page.evaluate(${hoard(130, 'await new Promise((next) => setTimeout(next))')});`,
  );
  assert.deepEqual([result.ok, result.notices], [true, undefined]);
});

test('one that takes more without a pause is stopped, loses its timers, and keeps its document', async (t) => {
  t.after(release);
  await open();
  const result = await server.execute(`console.log('began');
    await page.evaluate(async () => {
      await new Promise((ticked) => setInterval(() => ticked(window.ticks = (window.ticks ?? 0) + 1), 10));
      return (${hoard(Infinity)})();
    });`);
  assert.match(result.error.message, TOO_MUCH_MEMORY);
  assert.deepEqual(result.logs, [{ level: 'log', text: 'began' }]);
  const ticks = () => server.value('return page.evaluate(() => window.ticks);');
  const before = await ticks();
  assert.ok(before > 0);
  await assertSameDocument();
  await server.value('await page.waitForTimeout(100);');
  assert.equal(await ticks(), before);
});

test("so is the page's own script, between calls", async (t) => {
  t.after(release);
  await open();
  await server.value(`await page.evaluate(() => {
    setTimeout(() => {
      setTimeout(() => fetch('/other?stopped'));
      (${hoard(Infinity)})();
    }, 1000);
  });`);
  await eventually(() => site.requests.some(({ url }) => url === '/other?stopped'));
  assert.match(noticesOf(await server.execute('return')), TOO_MUCH_MEMORY);
  await assertSameDocument();
});

for (const [name, body] of [
  ['requests', "fetch('/other?' + i)"],
  ["edits to the title's text node", 'text.data = i'],
]) {
  test(`an endless loop of ${name} keeps its document, however far off the deadline is`, async () => {
    await usual.open();
    const result = await usual.server.execute(`await page.evaluate(() => {
      const text = document.querySelector('title').firstChild;
      for (let i = 0; ; i++) ${body};
    });`);
    assert.match(result.error.message, /stopped, because it .* without a pause/);
    await usual.assertSameDocument();
  });
}

const FOR_TEN_SECONDS = 'for (const until = Date.now() + 10_000; Date.now() < until; )';

test('a long run of synchronous requests is no flood', async () => {
  await usual.open();
  const result = await usual.server.execute(`await page.evaluate(() => {
    const bodies = [];
    ${FOR_TEN_SECONDS} {
      const request = new XMLHttpRequest();
      request.open('GET', '/large', false);
      request.send();
      if (bodies.length < 2000) bodies.push(request.responseText);
    }
  });`);
  assert.deepEqual([result.ok, result.notices], [true, undefined]);
});

test('nor is a long run of console messages', async () => {
  await usual.open();
  const result = await usual.server.execute(`await page.evaluate(() => { ${FOR_TEN_SECONDS} console.log('line'); });`);
  assert.deepEqual([result.ok, result.notices], [true, undefined]);
});

test("a long script is not stopped for another tab's traffic", async () => {
  await usual.open();
  const result = await usual.server.execute(`const tab = await context.newPage();
    await tab.goto('${usual.site.cross}/');
    await Promise.all([
      page.evaluate(() => { ${FOR_TEN_SECONDS}; }),
      tab.evaluate(async () => {
        const bodies = [];
        ${FOR_TEN_SECONDS} {
          const body = await (await fetch('/large')).text();
          if (bodies.length < 2000) bodies.push(body);
        }
      }),
    ]);
    await tab.close();`);
  assert.deepEqual([result.ok, result.notices], [true, undefined]);
});

test('a script may request 5,000 locks at once, and no more', async () => {
  const request = async (count) => {
    await open();
    return server.execute(`return page.evaluate(async () => {
      const granted = Array.from({ length: ${count} }, (_, index) => navigator.locks.request('lock ' + index, () => {}));
      return (await Promise.all(granted)).length;
    });`);
  };
  assert.equal((await request(5000)).value, 5000);
  assert.match((await request(5001)).error.message, /a script may request 5000 locks at once/);
  await assertSameDocument();
});

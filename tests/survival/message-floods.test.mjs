// Pages that send messages faster than the browser, or their own main thread, can handle them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browserOf, commandLine, descendants, isRunning, procFile } from '../support/processes.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { fixture, noticesOf } from './fixture.mjs';

const { site, server, open, assertSameDocument, outOfTime } = await fixture();
const rewriteTitle = (condition) =>
  `const title = document.querySelector('title'); for (let i = 1; ${condition}; i++) title.textContent = i;`;
const startWorker = (source) =>
  `window.worker = new Worker(URL.createObjectURL(new Blob([${JSON.stringify(source)}])))`;

test('an endless rewriting of the title element is stopped, however long it has run', async () => {
  await open();
  const code = `page.evaluate(() => { ${rewriteTitle('true')} }); await page.waitForTimeout(6000);`;
  assert.match(noticesOf(await server.execute(code)), /stopped/);
  await assertSameDocument();
});

test('a long rewriting of it runs to its end', async () => {
  await open();
  const result = await server.execute(`await page.evaluate(() => { ${rewriteTitle('i <= 20000')} });`);
  assert.deepEqual([result.ok, result.page.title, result.notices], [true, '20000', undefined]);
});

test('an endless loop of navigations is stopped', async () => {
  await open();
  const result = await outOfTime("await page.evaluate(() => { for (let i = 0; ; i++) location = '/hang?' + i; });");
  assert.match(noticesOf(result), /script .* stopped/);
  await assertSameDocument();
});

test('a script may begin 32 navigations at once, of which the last counts, and no more', async () => {
  const arrivalAfter = async (count) => {
    await open();
    return server.value(`await page.evaluate(() => { for (let i = 1; i <= ${count}; i++) location = '/other?' + i; });
      await page.waitForURL('**/other?*');
      return page.url();`);
  };
  assert.deepEqual([await arrivalAfter(32), await arrivalAfter(33)], Array(2).fill(`${site.origin}/other?32`));
});

test('navigations that follow one another closely are not counted together', async () => {
  await open();
  const code = `return page.evaluate(async () => {
    let dropped = 0;
    navigation.addEventListener('navigate', (event) => { dropped += event.defaultPrevented; event.intercept(); });
    for (let i = 0; i < 50; i++) {
      location = '/other?' + i;
      await new Promise((next) => setTimeout(next, 5));
    }
    return [dropped, location.search];
  });`;
  assert.deepEqual(await server.value(code), [0, '?49']);
});

for (const send of ['postMessage(i)', 'reportError(i)']) {
  test(`a worker's endless ${send} leaves its page free`, async () => {
    await open();
    const code = `await page.evaluate(() => { ${startWorker(`for (let i = 0; ; i++) ${send}`)}; });
      await page.waitForTimeout(4000);`;
    const result = await server.execute(code);
    assert.deepEqual([result.ok, result.notices], [true, undefined]);
    await assertSameDocument();
  });
}

test("a worker's messages past the first 50,000 wait their turn, and all arrive in order", async () => {
  await open();
  const source = `const began = performance.now();
    for (let i = 0; i < 70000; i++) postMessage(i);
    postMessage({ took: performance.now() - began });`;
  const [inOrder, took] = await server.value(`return page.evaluate(() => new Promise((done) => {
    let inOrder = 0;
    (${startWorker(source)}).onmessage = ({ data }) => data.took ? done([inOrder, data.took]) : inOrder += data === inOrder;
  }));`);
  assert.equal(inOrder, 70000);
  assert.ok(took >= 990, `${took} ms`);
});

test('pages stand still while the browser is behind, and none remains if the server is killed meanwhile', async () => {
  const own = await startServer();
  await own.value('return 1');
  const processes = descendants(own.child.pid);
  const renderers = processes.filter((pid) => commandLine(pid).includes('--type=renderer'));
  const isPaused = (pid) => /^State:\s+T/m.test(procFile(pid, 'status'));
  const browser = browserOf(own);

  process.kill(browser, 'SIGSTOP');
  await eventually(() => renderers.some(isPaused));
  process.kill(browser, 'SIGCONT');
  assert.equal(await own.value('return page.evaluate(() => 6 * 7)'), 42);

  own.callTool({ code: `await page.goto('${site.origin}/'); await page.evaluate(() => { ${rewriteTitle('true')} });` });
  await eventually(() => descendants(own.child.pid).some(isPaused));
  const all = descendants(own.child.pid);
  own.child.kill('SIGKILL');
  await eventually(() => !all.some(isRunning));
});

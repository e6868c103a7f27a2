// Pages that send messages faster than the browser, or their own main thread, can handle them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browserOf, commandLine, descendants, isRunning, procFile } from '../support/processes.mjs';
import { BIN, eventually, startServer } from '../support/server.mjs';
import { fixture, noticesOf } from './fixture.mjs';

const { site, server, open, assertSameDocument, outOfTime } = await fixture();
const rewriteTitle = (condition) =>
  `const title = document.querySelector('title'); for (let i = 1; ${condition}; i++) title.firstChild.data = i;`;
const startWorker = (source) =>
  `window.worker = new Worker(URL.createObjectURL(new Blob([${JSON.stringify(source)}])))`;

for (const property of ['title.text', 'title.textContent', 'title.innerHTML', 'title.innerText', 'window.name']) {
  test(`an endless rewriting of ${property} is stopped`, async () => {
    await open();
    await outOfTime(`await page.evaluate(() => {
      const title = document.querySelector('title');
      for (let i = 1; ; i++) ${property} = i;
    });`);
    await assertSameDocument();
    assert.match(
      await server.value(`return page.evaluate("(title => ${property})(document.head.firstChild)")`),
      /^\d+$/,
    );
  });
}

test('a flood by a way that is not paced costs at most its own tab, however long it has run', async () => {
  await open();
  const { page } = await server.execute(`const tab = await context.newPage();
    await tab.goto('${site.cross}/');
    tab.evaluate(() => { ${rewriteTitle('true')} });
    await tab.waitForTimeout(6000);
    await page.bringToFront();
    await tab.close();`);
  assert.deepEqual(page, { url: `${site.origin}/`, title: 'Home' });
  await assertSameDocument();
});

test('a long flood that is not endless runs to its end', async () => {
  await open();
  const result = await server.execute(`await page.evaluate(() => { ${rewriteTitle('i <= 10000')} });`);
  assert.deepEqual([result.ok, result.page.title, result.notices], [true, '10000', undefined]);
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

for (const [kind, handle, next] of [
  ['in tasks of their own', 'preventDefault', 'await new Promise((next) => setTimeout(next, 5))'],
  ['that a router takes over', 'intercept', ''],
]) {
  test(`navigations ${kind} are not counted together`, async () => {
    await open();
    const code = `return page.evaluate(async () => {
      let passed = 0;
      navigation.addEventListener('navigate', (event) => { passed += !event.defaultPrevented; event.${handle}(); });
      for (let i = 0; i < 50; i++) { location = '/other?' + i; ${next}; }
      return passed;
    });`;
    assert.equal(await server.value(code), 50);
  });
}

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

const isPaused = (pid) => commandLine(pid).includes('--type=renderer') && /^State:\s+T/m.test(procFile(pid, 'status'));

/** Stops the server's browser, as if it were far behind, until its pages have been paused. */
async function stallBrowser(t, own, browser) {
  t.after(() => isRunning(browser) && process.kill(browser, 'SIGCONT'));
  process.kill(browser, 'SIGSTOP');
  await eventually(() => descendants(own.child.pid).some(isPaused));
}

test('pages stand still while the browser is behind, and then go on', async (t) => {
  await open();
  const browser = browserOf(server);
  await stallBrowser(t, server, browser);
  process.kill(browser, 'SIGCONT');
  await assertSameDocument();
});

/** Adopts orphans as a container's first process does, so that the kernel does not wake them. */
const ADOPTER = `import ctypes, os, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
server = subprocess.Popen(sys.argv[1:])
try:
    while True: os.wait()
except ChildProcessError: pass`;

test('no paused page remains after SIGKILL of the server', async (t) => {
  const own = await startServer({ bin: 'python3', args: ['-c', ADOPTER, BIN] });
  t.after(() => {
    for (const pid of descendants(own.child.pid)) process.kill(pid, 'SIGKILL');
  });
  await own.value('return 1');
  const [pid] = descendants(own.child.pid);
  const browser = browserOf({ child: { pid } });
  await stallBrowser(t, own, browser);
  const processes = descendants(pid);
  process.kill(pid, 'SIGKILL');
  process.kill(browser, 'SIGCONT');
  await eventually(() => !processes.some(isRunning));
});

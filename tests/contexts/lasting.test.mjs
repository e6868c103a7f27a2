// An added context lasts until it is closed: across calls, browsers and processes.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { withServer } from '../confine/helpers.mjs';
import { browserOf, isRunning } from '../support/processes.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { eventually, runCommand, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const site = await serve((_, response) =>
  response.writeHead(200, { 'content-type': 'text/html' }).end('<title>Shop</title>'),
);
const server = await startServer();
after(() => Promise.all([server.close(), site.close()]));

const LOG_IN = `const phone = await browser.newContext({ ...devices['Pixel 7'], extraHTTPHeaders: { 'x-user': 'ines' } });
  const tab = await phone.newPage();
  await tab.goto('${site.origin}/cart');
  await tab.evaluate(() => { document.cookie = 'user=ines'; localStorage.cart = 'anvil'; });`;
const WHO = `const tab = await browser.contexts()[1].newPage();
  const sent = await (await tab.goto('${site.origin}/')).request().headerValue('x-user');
  const own = await tab.evaluate(() => [screen.width, document.cookie, localStorage.cart]);
  return [sent, ...own, (await browser.contexts()[0].cookies()).length];`;
const INES = ['ines', 412, 'user=ines', 'anvil', 0];
const WHICH = 'return [browser.contexts().indexOf(context), page.context() === context, stagehand.context === context]';

test("`context` is that of the call's `page`, and routes outlast their call there", async () => {
  assert.deepEqual(
    await server.value(`${LOG_IN} await phone.route('**/price', (route) => route.fulfill({ body: '40' })); ${WHICH}`),
    [0, true, true],
  );
  assert.deepEqual(await server.value(WHICH), [1, true, true]);
  assert.equal(await server.value("return page.evaluate(async () => (await fetch('/price')).text())"), '40');
  await server.value('await context.close()');
  assert.deepEqual(await server.value(WHICH), [0, true, true]);
});

test('16 contexts can be added, one whose only page has gone makes room, and closing the browser ends them', async () => {
  const endings = await server.value(`return Promise.all(Array.from({ length: 18 }, () =>
    browser.newContext().then(() => 'added', (error) => error.name)))`);
  assert.deepEqual(endings.toSorted(), ['PolicyError', 'PolicyError', ...Array(16).fill('added')]);
  await server.value(`await browser.contexts()[1].close();
    const tab = await browser.newPage();
    await Promise.all([tab.waitForEvent('close'), tab.evaluate(() => void setTimeout(close))]);
    await browser.newContext();`);
  await server.value('await browser.close()');
  assert.equal(await server.value('return browser.contexts().length'), 1);
});

test('a context comes back after a crash, with its options and settings', async () => {
  await server.value(
    `await browser.newContext({ locale: 'de-DE', offline: true }); await (await browser.newContext()).close()`,
  );
  const browser = browserOf(server);
  process.kill(browser, 'SIGKILL');
  await eventually(() => !isRunning(browser));
  const seen = await server.value(`const tab = await browser.contexts().at(-1).newPage();
    return [browser.contexts().length, await tab.evaluate(() => [navigator.language, navigator.onLine])]`);
  assert.deepEqual(seen, [2, ['de-DE', false]]);
});

for (const [name, flags] of Object.entries({
  '': [],
  ', beside a lasting profile': ['--user-data-dir', scratchFolder()],
})) {
  test(`a stored session has its contexts, and its active tab, in the next process${name}`, async () => {
    const env = { WASMWRIGHT_SESSION_STORE: scratchFolder() };
    const command = async (...args) => {
      const { code, stdout, stderr } = await runCommand(args, { env });
      assert.equal(code, 0, stdout + stderr);
      return stdout;
    };
    const run = async (code) => JSON.parse(await command('run', '--session', 'two', ...flags, '-e', code));
    try {
      // The browser is read again a second after a call, which must not record the tabs that we are closing.
      await run(`await page.goto('${site.origin.replace('127.0.0.1', 'localhost')}');
        await page.evaluate(() => addEventListener('pagehide', () => { for (const from = Date.now(); Date.now() < from + 2000; ); }));
        ${LOG_IN}`);
      await sleep(600);
      await command('sessions', 'close', 'two');
      const { value, page } = await run(WHICH);
      assert.deepEqual([value, page.url], [[1, true, true], `${site.origin}/cart`]);
      assert.deepEqual((await run(WHO)).value, INES);
    } finally {
      await command('sessions', 'close', 'two');
    }
  });
}

test('flags make the first context a device, and leave added ones alone', async () => {
  const args = [
    '--device',
    'pixel 7',
    '--locale',
    'de_DE.UTF-8',
    '--timezone',
    'Asia/Tokyo',
    '--user-agent',
    'Forge/1',
  ];
  const seen = await withServer(args, (own) =>
    own.value(`const who = () => [screen.width, navigator.maxTouchPoints > 0, navigator.language === 'de-DE', navigator.userAgent === 'Forge/1'];
      return [await page.evaluate(who), await page.evaluate(() => new Date(0).getHours()), await (await browser.newPage()).evaluate(who)];`),
  );
  assert.deepEqual(seen, [[412, true, true, true], 9, [1280, false, false, false]]);
});

test('an unknown device, language or time zone is named', async () => {
  const faults = [
    ['--device', 'Pixel 70', /device.*Pixel 7,/],
    ['--locale', 'not a language', /locale.*de-DE/],
    ['--timezone', 'Forge/Anvil', /Invalid timezone ID: Forge\/Anvil/],
  ];
  for (const [flag, value, message] of faults) {
    const { code, stdout, stderr } = await runCommand(['run', flag, value, '-e', 'return 1']);
    assert.notEqual(code, 0);
    assert.match(stdout + stderr, message);
  }
});

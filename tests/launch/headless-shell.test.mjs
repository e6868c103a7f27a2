// Where the headless shell differs from the full browser, and a snippet must not notice.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { withServer } from '../confine/helpers.mjs';
import { chromePath, HEADLESS_SHELL, NEEDS_HEADLESS_SHELL } from '../support/chromium.mjs';
import { browserOf, commandLine, descendants } from '../support/processes.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { runCommand } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const site = await serve({ '/': '<title>Shop</title><a href="/?next">Next</a>' });
after(site.close);
const env = { CHROME_PATH: HEADLESS_SHELL };
const withShell = (use, args = []) => withServer(args, use, { env });

describe('the headless shell', NEEDS_HEADLESS_SHELL, () => {
  test("the host's own tabs stay hidden, also while others open", () =>
    withShell(async (server) => {
      const seen = await server.value(`await page.goto('${site.origin}/');
        await page.evaluate(() => { localStorage.cart = 'anvil'; });
        await page.goto('${site.cross}/');
        let opened = 0;
        context.on('page', () => opened++);
        const [{ origins }] = await Promise.all([
          context.storageState(), context.newPage(), context.clipboard.writeText('a'), context.newPage(),
        ]);
        await page.click('a', { modifiers: ['Control'] });
        await expect.poll(() => opened).toBe(3);
        return [origins[0].localStorage, context.pages().length];`);
      assert.deepEqual(seen, [[{ name: 'cart', value: 'anvil' }], 4]);
    }));

  test('requests name a language, which --locale chooses', async () => {
    const language = (server) =>
      server.value(`return (await page.goto('${site.origin}/')).request().headerValue('accept-language')`);
    assert.equal(await withShell(language), 'en-US,en');
    assert.match(await withShell(language, ['--locale', 'de-DE']), /^de-DE/);
  });

  test('a cross-site frame has a process of its own', () =>
    withShell(async (server) => {
      const renderers = () => descendants(server.child.pid).filter((pid) => /--type=renderer/.test(commandLine(pid)));
      await server.value(`await page.goto('${site.origin}/')`);
      const before = renderers();
      await server.value(`await page.setContent('<iframe src="${site.cross}/"></iframe>')`);
      assert.equal(renderers().filter((pid) => !before.includes(pid)).length, 1);
    }));

  test('a last tab that closes itself costs no cookie, and no notice says that it did', () =>
    withShell(async (server) => {
      await server.value(`await context.addCookies([{ name: 'sid', value: '1', url: '${site.origin}' }]);
        await Promise.all([page.waitForEvent('close'), page.evaluate(() => { setTimeout(close); })]);`);
      const { value, notices } = await server.execute('return (await context.cookies()).length');
      assert.deepEqual([value, notices], [1, undefined]);
    }));

  test('a call just after a crash gets a new browser', () =>
    withShell(async (server) => {
      for (let crash = 0; crash < 3; crash++) {
        await server.value(`await page.goto('${site.origin}/')`);
        await server.value('return 1');
        process.kill(browserOf(server), 'SIGKILL');
        assert.equal(await server.value('return page.evaluate(() => location.href)'), 'about:blank');
      }
    }));

  test("it opens a full browser's profile, and the full browser opens it again", async () => {
    const args = ['--user-data-dir', scratchFolder()];
    const add = (name) => (server) =>
      server.value(`await page.goto('${site.origin}/');
        return page.evaluate(() => {
          document.cookie = '${name}=1; max-age=999';
          localStorage.${name} = 1;
          return [document.cookie, Object.keys(localStorage).sort().join()];
        })`);
    await withServer(args, add('a'));
    assert.deepEqual(await withShell(add('b'), args), ['a=1; b=1', 'a,b']);
    assert.deepEqual(await withServer(args, add('c')), ['a=1; b=1; c=1', 'a,b,c']);
  });

  test('a lasting profile keeps a cookie with no expiry, until the site removes it', async () => {
    const args = ['--user-data-dir', scratchFolder()];
    const visit = (cookie) => (server) =>
      server.value(`await page.goto('${site.origin}/');
        return page.evaluate(() => [document.cookie, document.cookie = '${cookie}'][0])`);
    await withShell(visit('sid=1'), args);
    assert.equal(await withShell(visit('sid=; max-age=0'), args), 'sid=1');
    assert.equal(await withShell(visit(''), args), '');
  });

  test('it is launched only where there is no full browser, and never for a window', async () => {
    const [PATH, HOME] = [scratchFolder(), scratchFolder()];
    const program = async (...args) => {
      const { stdout } = await runCommand(['doctor', ...args], { env: { PATH, HOME, CHROME_PATH: '' } });
      return /browser program: (.*)/.exec(stdout)[1];
    };
    symlinkSync(HEADLESS_SHELL, join(PATH, 'chromium-headless-shell'));
    const offPath = await program('--headed');
    assert.doesNotMatch(offPath, /headless-shell/);
    assert.equal(await program(), offPath.startsWith('/') ? offPath : join(PATH, 'chromium-headless-shell'));
    symlinkSync(chromePath(), join(PATH, 'chromium'));
    assert.equal(await program('--headed'), join(PATH, 'chromium'));

    const { stdout } = await runCommand(['run', '--headed', '-e', 'return 1'], {
      env: { ...env, DISPLAY: ':nowhere' },
    });
    assert.match(stdout, /--headed needs a full browser/);
  });
});

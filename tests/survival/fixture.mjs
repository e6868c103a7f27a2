// One server and one site for a file of survival tests.
import assert from 'node:assert/strict';
import { after } from 'node:test';
import { eventually, startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const PAGES = {
  '/': '<title>Home</title><input id="name"><button onclick="this.textContent = \'Clicked\'">Go</button>',
  '/other': '<title>Other</title>',
  '/hang': () => {},
};

/** Limits that leave it to a cancellation to end a call. */
export const UNBOUNDED = ['--timeout-ms', '3600000', '--fuel', '1000000000000000'];

export async function fixture({ pages, ...options } = {}) {
  const site = await serve({ ...PAGES, ...pages });
  const server = await startServer(options);
  after(async () => {
    await server.close();
    site.close();
  });

  /** Loads a page and marks its document. */
  const open = (path = '/') =>
    server.value(`await page.goto('${site.origin}${path}'); await page.evaluate(() => { window.mark = 'kept'; });`);

  /** The marked document is still there, and takes input. */
  async function assertSameDocument() {
    const code = `await page.fill('#name', 'Oslo', { timeout: 30000 });
      return [await page.evaluate(() => window.mark), await page.inputValue('#name')];`;
    assert.deepEqual(await server.value(code), ['kept', 'Oslo']);
  }

  /** Runs a snippet that cannot finish, and checks how it ends. A page that is slow to be freed is waited for. */
  async function outOfTime(code) {
    const result = await server.execute(`console.log('began'); ${code}`, { timeout_ms: 1500 });
    assert.equal(result.error?.name, 'DeadlineExceededError', JSON.stringify(result));
    assert.deepEqual(result.logs, [{ level: 'log', text: 'began' }]);
    if (!/still being freed/.test(noticesOf(result))) return result;
    const { page, notices = [] } = await server.execute('return');
    return { ...result, page, notices: [...result.notices.slice(0, -1), ...notices] };
  }

  /** Cancels a running call, and waits until the next one has had its turn. */
  async function cancel(requestId) {
    server.notify('notifications/cancelled', { requestId });
    let isFree = false;
    server.execute('return').then(() => {
      isFree = true;
    });
    await eventually(() => isFree, 'the call to stop');
  }

  return { site, server, open, assertSameDocument, outOfTime, cancel };
}

export const noticesOf = (...results) => results.flatMap((result) => result.notices ?? []).join('\n');

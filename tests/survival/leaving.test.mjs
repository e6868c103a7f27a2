import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startChromium } from '../remote/support.mjs';
import { gate } from '../support/site.mjs';
import { fixture, noticesOf } from './fixture.mjs';

let onceHung;
const pages = {
  '/once-hung': (request, response) => onceHung.route(request, response),
  '/hung': (_, response) => response.end(() => onceHung.open()),
};
const chromium = await startChromium();
const launched = await fixture({ pages });
const attached = await fixture({ pages, args: ['--cdp-url', chromium.ws] });
after(chromium.close);

/** The next document is sent only once the page has hung. */
const hangWhileLeaving = () => {
  onceHung = gate();
  return `await Promise.all([page.waitForRequest('**/once-hung'), page.evaluate(() => {
    location = '/once-hung';
    setTimeout(() => { navigator.sendBeacon('/hung'); for (;;); });
  })]);`;
};

test('a page that begins to hang, again and again, can be left', async () => {
  await launched.open();
  const result = await launched.server.execute(`await page.evaluate(() => { setInterval(() => { for (;;); }, 20); });
    await page.waitForTimeout(200);
    await page.goto('${launched.site.origin}/other');`);
  assert.deepEqual([result.error, result.page.title], [undefined, 'Other']);
  assert.match(noticesOf(result), /stopped/);
});

const HANG_BEFORE_UNLOAD = "() => { for (const _ of 'abc') addEventListener('beforeunload', () => { for (;;); }); }";
for (const [name, target, leave] of [
  ['a goto', 'page', `goto('${launched.site.origin}/other')`],
  ['a reload', 'page', 'reload()'],
  ['a goto, in a cross-site frame,', 'page.frames()[1]', `goto('${launched.site.origin}/other')`],
]) {
  test(`beforeunload listeners that hang ${name} are stopped`, async () => {
    await launched.open();
    const result = await launched.server.execute(`await page.evaluate((src) => new Promise((onload) => {
        document.body.append(Object.assign(document.createElement('iframe'), { src, onload }));
      }).then(() => {}), '${launched.site.cross}/');
      await ${target}.evaluate(${HANG_BEFORE_UNLOAD});
      await ${target}.click('button');
      await page.${leave};
      return page.evaluate(() => window.mark ?? 'left');`);
    assert.equal(result.value, 'left', JSON.stringify(result));
    assert.match(noticesOf(result), /stopped/);
  });
}

test('a page that hangs as it leaves is stopped at the deadline, and the next one arrives', async () => {
  await launched.open();
  const result = await launched.outOfTime(`${hangWhileLeaving()} await page.waitForURL('**/once-hung');`);
  assert.match(noticesOf(result), /kept the page from navigating was stopped/);
  assert.equal(result.page.url, `${launched.site.origin}/once-hung`);
});

test('a page that hung as it left is stopped for a later goto', async () => {
  await launched.open();
  assert.match(noticesOf(await launched.server.execute(hangWhileLeaving())), /still navigating/);
  await launched.open();
  await launched.assertSameDocument();
});

test('in an attached browser, a page that hangs as it leaves costs its tab at the deadline', async () => {
  await attached.open();
  const result = await attached.outOfTime(`${hangWhileLeaving()} await page.waitForURL('**/once-hung');`);
  assert.match(noticesOf(result), /could not be freed/);
  await attached.open();
  await attached.assertSameDocument();
});

test('in an attached browser, such a page does not make a later goto wait for its timeout', async () => {
  const { server, site, open, assertSameDocument } = attached;
  await open();
  assert.match(noticesOf(await server.execute(hangWhileLeaving())), /still navigating/);
  assert.match((await server.execute(`await page.goto('${site.origin}/');`)).error.message, /could not be freed/);
  await open();
  await assertSameDocument();
});

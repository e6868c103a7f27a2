// The limits on the search for hints after a failed wait: for each, a case that fits and one that does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/server.mjs';
import { startOnPages } from './support.mjs';

const { value, open, publish, site, stallFrame } = await startOnPages();

const MESSAGE = "await page.locator('#pay').click({ timeout: 200 }).catch((error) => error.message)";
const OTHER_FRAME = /Another frame holds a match/;

/** A busy machine can use up the search's time, so a hint that is due is asked for until it comes. */
const messageWith = (hint, snippet = () => `return ${MESSAGE};`) =>
  eventually(async () => {
    const message = await value(snippet());
    return hint.test(message) && message;
  }, `a hint like ${hint}`);

test('near matches are sought among the first 20,000 elements', async () => {
  const filler = `<div hidden>${'<i></i>'.repeat(19_994)}</div>`;
  await open(`<b id="pay-a">A</b>${filler}<b id="pay-b">B</b><b id="pay-c">C</b>`);
  assert.equal(await value("return page.locator('*').nth(19_999).getAttribute('id');"), 'pay-b');
  const near = (await messageWith(/Near matches/)).match(/(?<=^ {2})page\..*/gm);
  assert.deepEqual(await value(`return Promise.all([${near}].map((found) => found.textContent()));`), ['A', 'B']);
});

test('a match is sought in the first 20 frames, the main one included', async () => {
  const withMatchInFrame = (position) =>
    open(`<b id="pay-a">A</b>${'<iframe></iframe>'.repeat(position - 2)}<iframe srcdoc="<b id=pay>Pay</b>"></iframe>`);
  await withMatchInFrame(20);
  await messageWith(OTHER_FRAME);
  await withMatchInFrame(21);
  assert.doesNotMatch(await messageWith(/Near matches/), OTHER_FRAME);
});

test('the search waits for a slow frame, and after 1.5 s goes without it', async () => {
  await open(`<b id="pay-a">A</b><iframe src="${site.cross}${publish('<b id="pay">Pay</b>')}"></iframe>`);
  await messageWith(OTHER_FRAME, () => stallFrame(MESSAGE, 800));
  assert.doesNotMatch(await messageWith(/Near matches/, () => stallFrame(MESSAGE, 5000)), OTHER_FRAME);
});

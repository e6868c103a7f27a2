// Pages built from real libraries. With ORACLE=1 the same snippets run on Playwright, which gave the expected values.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { serveLibraries } from './library-site.mjs';

const site = await serveLibraries();
const browser = await (process.env.ORACLE ? (await import('../conformance/oracle.mjs')).startOracle() : startServer());
after(async () => {
  await browser.close();
  site.close();
});

async function on(page, code) {
  const result = await browser.execute(
    `page.setDefaultTimeout(15000); await page.goto('${site.origin}/${page}'); ${code}`,
  );
  assert.ok(result.ok, JSON.stringify(result.error));
  return result.value;
}

test("React's controlled inputs take every kind of entry", async () => {
  const form = await on(
    'react-form',
    `await page.getByLabel('Name').clear();
    await page.getByLabel('Name').fill('Žofia');
    await page.getByLabel('Card').pressSequentially('4242x42424');
    await page.getByLabel('Day').fill('2030-02-28');
    await page.getByLabel('Heat').fill('70');
    await page.getByLabel('Metal').selectOption('Tin');
    await page.getByLabel('Rush').check();
    await page.getByLabel('Plan').setInputFiles({ name: 'plan.txt', mimeType: 'text/plain', buffer: Buffer.from('x') });
    await page.getByRole('button', { name: 'Review' }).click();
    return JSON.parse(await page.textContent('pre'));`,
  );
  const expected = {
    name: 'Žofia',
    card: '4242 4242 4',
    day: '2030-02-28',
    heat: '70',
    metal: 'sn',
    rush: true,
    file: 'plan.txt',
  };
  assert.deepEqual(form, expected);
});

test('a rich-text editor takes fill, keys, chords and its toolbar', async () => {
  const contents = await on(
    'editor',
    `const editor = page.locator('.ql-editor');
    await editor.fill('First');
    await page.waitForFunction(() => quill.getText() === 'First\\n');
    await editor.press('Enter');
    await page.keyboard.press('ControlOrMeta+b');
    await page.keyboard.type('bold');
    await page.getByRole('button', { name: 'italic' }).click();
    await page.keyboard.type('both');
    return page.evaluate(() => quill.getContents().ops);`,
  );
  assert.deepEqual(contents, [
    { insert: 'First\n' },
    { insert: 'bold', attributes: { bold: true } },
    { insert: 'both', attributes: { bold: true, italic: true } },
    { insert: '\n' },
  ]);
});

test('web components work through their shadow roots, slots and animations', async () => {
  const sent = await on(
    'components',
    `await page.getByRole('button', { name: 'Order' }).click();
    await page.getByRole('textbox', { name: 'Name' }).fill('Ada');
    await page.getByRole('combobox', { name: 'Metal' }).click();
    await page.getByRole('option', { name: 'Tin' }).click();
    await page.getByText('Rush').click();
    const isChecked = await page.getByRole('checkbox', { name: 'Rush' }).isChecked();
    await page.getByRole('button', { name: 'Send' }).click();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    return [isChecked, await page.textContent('output')];`,
  );
  assert.deepEqual(sent, [true, 'name=Ada&metal=sn&rush=yes']);
});

test('rows of a virtual list are clicked from under its sticky header', async () => {
  const picked = await on(
    'virtual-list',
    `const row = (at) => page.getByRole('button', { name: 'Row ' + at, exact: true });
    for (const at of [12, 16, 9]) await row(at).click();
    await page.locator('#pane').hover();
    await page.mouse.wheel(0, 90000);
    await row(3012).click();
    return page.textContent('output');`,
  );
  assert.equal(picked, '12,16,9,3012');
});

test('modals and panels are clicked once their transitions end', async () => {
  const seen = await on(
    'modals',
    `const press = (name) => page.getByRole('button', { name }).click();
    await press('Edit');
    await page.getByLabel('Title').fill('Tongs');
    for (const name of ['Next', 'Done', 'More', 'Archive']) await press(name);
    return [await page.inputValue('input'), await page.evaluate(() => clicks)];`,
  );
  assert.deepEqual(seen, ['Tongs', ['Edit', 'Next', 'Done', 'More', 'Archive']]);
});

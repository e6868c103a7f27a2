// A typed secret goes only into frames of its origins, and stays out of results, traces, prompts and stored sessions.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, beforeEach, test } from 'node:test';
import { startWithModel } from '../models/mock.mjs';
import { startHttpServer } from '../support/http.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { runCommand } from '../support/server.mjs';
import { BANK, PIN, secretsFile, secretsFor, serveLogins } from './support.mjs';

const site = await serveLogins();
const { origin, cross } = site;
const [file, traces] = [secretsFile(secretsFor(site)), scratchFolder()];
const { model, server, on, close } = await startWithModel({ args: ['--secrets', file, '--trace-dir', traces] });
after(() => Promise.all([close(), site.close()]));
beforeEach(() => server.value(`await page.goto('${origin}/form')`));

const textIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name), 'latin1'))
    .join();

const WAYS = [
  'field.fill(text)',
  'field.pressSequentially(text)',
  'field.click().then(() => page.keyboard.type(text))',
  'field.click().then(() => page.keyboard.insertText(text))',
];

test('each way to type gives the value to a frame of a listed origin, whatever page is around it', async () => {
  for (const way of WAYS) {
    const typed = await server.value(`await page.goto('${cross}/framed?src=${origin}/form');
      const field = page.frameLocator('iframe').locator('[name=user]'), text = '<' + secrets.bank + '>';
      await field.evaluate((input) => { input.oninput = (event) => { window.heard = event.isTrusted && input.value } });
      await ${way};
      return field.evaluate(() => btoa(heard))`);
    assert.equal(atob(typed), `<${BANK}>`, way);
  }
});

test('each way to type is refused in a frame of another origin, whatever page is around it', async () => {
  for (const way of WAYS) {
    const [name, message, held] = await server.value(`await page.goto('${origin}/framed?src=${cross}/form');
      const field = page.frameLocator('iframe').locator('[name=user]'), text = 'a' + secrets.bank;
      const { name, message } = await ${way}.catch((error) => error);
      return [name, message, await field.inputValue()]`);
    assert.deepEqual([name, held], ['PolicyError', ''], way);
    assert.ok(message.includes(`secrets.bank cannot be typed into this frame of ${cross}`), message);
  }
});

test('a frame of another origin that takes the focus gets none of it', async () => {
  const heard = await server.value(`await page.goto('${cross}/framed?src=${origin}/form');
    await page.evaluate(() => {
      window.heard = '';
      onkeydown = ({ key }) => { heard += key };
      onmessage = () => outer.focus();
    });
    const field = page.frameLocator('iframe').locator('[name=user]');
    await field.evaluate((input) => { input.oninput = () => parent.postMessage('', '*') });
    await field.pressSequentially(secrets.bank, { delay: 20 }).catch(() => {});
    return page.evaluate(() => [document.activeElement.id, heard + outer.value])`);
  assert.deepEqual(heard, ['outer', '']);
});

test('a seed is not typed, nor a ninth secret in one text', async () => {
  const fill = (text) => server.execute(`await page.fill('[name=user]', ${text})`);
  assert.match((await fill('secrets.code')).error.message, /await secrets\.totp\('code'\)/);
  assert.equal((await fill('secrets.pin.repeat(8)')).ok, true);
  assert.equal((await fill('secrets.pin.repeat(9)')).error.name, 'PolicyError');
  assert.match((await server.execute(`await secrets.totp('bank')`)).error.message, /that has a totp seed/);
});

test('a value that the page shows is redacted in results, logs, errors, prompts and traces', async () => {
  const questions = model.script({ extraction: '' });
  const html = '<input oninput="out.textContent = out.title = document.title = this.value"><p id=out></p>';
  const shown = await on(
    html,
    `await page.locator('input').fill(secrets.bank);
    await stagehand.extract('all text');
    return [await page.locator('input').inputValue(), await page.locator('p').evaluate((p) => p.outerHTML)]`,
  );
  assert.deepEqual(shown, ['[REDACTED]', '<p id="out" title="[REDACTED]">[REDACTED]</p>']);
  const thrown = await server.execute(`const text = await page.innerText('p'); console.log(text); throw Error(text)`);
  assert.deepEqual([thrown.logs[0].text, thrown.error.message, thrown.page.title], Array(3).fill('[REDACTED]'));
  assert.match(questions[0].user, /\[REDACTED\]/);
  assert.doesNotMatch(questions[0].user + textIn(traces), /typed\W+ 77/);
});

test('a short value has its fields masked, until other text replaces it', async () => {
  const box = '<input maxlength=1 oninput="this.nextElementSibling.focus()">';
  const [held, views, pictures, replaced] = await on(
    `<input id=whole type=number>${box.repeat(4)}<input type=hidden>`,
    `const whole = page.locator('#whole');
    await whole.fill(secrets.pin);
    await page.locator('[maxlength]').first().pressSequentially(secrets.pin);
    const held = await page.$$eval('input', (inputs) => inputs.map((input) => input.value).join(' '));
    const views = [(await page.snapshot()).formattedTree.replace(/\\[[\\d-]+\\]/g, ''), await page.markdown(),
      await page.locator('body').ariaSnapshot(), await whole.inputValue()];
    const pictures = [await whole.screenshot()];
    await whole.evaluate((input) => { input.value = '8888' });
    pictures.push(await whole.screenshot());
    await whole.fill('12');
    return [held, views, pictures.map((bytes) => Buffer.from(bytes).toString('hex')), await whole.inputValue()]`,
  );
  assert.equal(held, `${PIN} ${[...PIN].join(' ')} `);
  for (const view of views) assert.doesNotMatch(view, /\d/);
  assert.equal(pictures[0], pictures[1]);
  assert.equal(replaced, '12');
});

test('what maxlength leaves of a value is masked, and a placeholder that it cuts gets a notice', async () => {
  const { value, notices } = await server.execute(`const field = page.locator('[name=user]');
    await field.evaluate((input) => { input.maxLength = 8 });
    await field.fill(secrets.bank);
    const read = await field.inputValue();
    await field.fill(secrets.shop);
    return read`);
  assert.doesNotMatch(value, /\w/);
  assert.match(`${notices}`, /kept only the first 8 characters/);
});

test('a sealed secret for plain http is refused beside a proxy, which could read it', async () => {
  const { code, stderr } = await runCommand(['run', '--secrets', file, '--proxy', origin, '-e', '1']);
  assert.notEqual(code, 0);
  assert.match(stderr, /proxy.*plain http/);
});

test("a tenant's stored session holds no value, and its placeholders work in the next process", async (t) => {
  const folder = scratchFolder();
  const start = async () => {
    const args = ['--session-store', folder, '--private-network=allow'];
    const node = await startHttpServer({ a: { secrets: file }, b: {} }, { args });
    t.after(node.close);
    return node;
  };
  const first = await start();
  await first.client('a').value(`await page.goto('${origin}/form');
    await page.fill('[name=user]', secrets.bank);
    await context.setExtraHTTPHeaders({ 'x-token': 'Bearer ' + secrets.api });
    state.placeholder = secrets.shop;
    state.typed = await page.$eval('[name=user]', ({ value }) => {
      localStorage.typed = value;
      document.cookie = 'typed=' + encodeURIComponent(value);
      history.replaceState(0, '', '?' + new URLSearchParams({ value }));
      return value;
    })`);
  assert.deepEqual(await first.client('b').value('return Object.keys(secrets)'), []);
  await first.close();
  assert.equal(textIn(folder).match(/\[REDACTED\]/g).length, 4);
  assert.doesNotMatch(textIn(folder), /h0rse|b(&|%26)nk/);

  const code = `return [state.placeholder === secrets.shop, await (await page.goto('${origin}/api/me')).text()]`;
  assert.deepEqual(await (await start()).client('a').value(code), [true, 'Welcome']);
});

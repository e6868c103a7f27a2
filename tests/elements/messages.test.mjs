import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startOnPages } from './support.mjs';

const { execute, value, failure, open, publish, site } = await startOnPages();

const timeoutOf = async (locator, action = 'click({ timeout: 300 })') => {
  const error = await failure(`await ${locator}.${action};`);
  assert.equal(error.name, 'TimeoutError');
  return error.message;
};
const suggestions = (message) => message.match(/(?<=^ {2})page\..*/gm) ?? [];

test('a wait that finds nothing names its locator and lists near matches that work', async () => {
  await open(`<a href="#">Help</a><button id="login-btn">Log in</button><button>Sign up now</button>
    <label>E-mail address <input></label>`);
  const expected = {
    "page.getByRole('button', { name: 'Login' })": 'Log in',
    "page.getByRole('link', { name: 'Sign up' })": 'Sign up now',
    "page.locator('#loginButton')": 'Log in',
    "page.getByText('Sing up now')": 'Sign up now',
  };
  for (const [locator, text] of Object.entries(expected)) {
    const message = await timeoutOf(locator);
    assert.ok(message.includes(`waiting for ${locator.slice('page.'.length)}`), message);
    assert.equal(await value(`return ${suggestions(message)[0]}.textContent();`), text, message);
  }
  const [field] = suggestions(await timeoutOf("page.getByLabel('Email')", "fill('x', { timeout: 300 })"));
  assert.equal(await value(`return ${field}.evaluate((element) => element.localName);`), 'input');
});

test('a wait says which step of the locator left nothing', async () => {
  await open('<ul><li>Anvil<li>Tongs</ul><button hidden>Pay</button>');
  assert.match(await timeoutOf("page.locator('li').nth(5)"), /Only 2 elements matched before \.nth\(5\)/);
  assert.match(await timeoutOf("page.locator('li').filter({ hasText: 'Anvils' })"), /left none of the 2 .*Anvil/s);
  assert.match(
    await timeoutOf("page.getByRole('button', { name: 'Pay' })"),
    /<button>Pay<\/button> would match.*hidden/,
  );
  assert.match(await timeoutOf("page.locator('video')"), /no element matches\. page\.look\(\)/);
});

test('a wait points to the frame that holds a match', async () => {
  const inner = publish('<button onclick="this.textContent = `Paid`">Pay</button>');
  const middle = publish(`<iframe title="Card" src="${site.origin}${inner}"></iframe>`);
  await open(`<h1>Cart</h1><iframe id="pay" height="300" width="400" src="${site.cross}${middle}"></iframe>`);
  const message = await timeoutOf("page.getByRole('button', { name: 'Pay' })");
  assert.match(message, /Another frame holds a match/);
  await value(`await ${suggestions(message)[0]}.click();`);
  assert.equal(await value("return page.frames()[2].textContent('button');"), 'Paid');
});

test('a wait says why the element was not ready', async () => {
  await open(`<button id="off" disabled>Off</button><nav style="display: none"><a href="#">Inside</a></nav>
    <input readonly><select><option>Iron<option>Tin</select>
    <p style="position: relative; animation: slide 60s linear infinite">Runner</p>
    <style>@keyframes slide { from { left: 0 } to { left: 900px } }</style>`);
  assert.match(await timeoutOf("page.locator('#off')"), /<button id="off">Off<\/button> is disabled/);
  assert.match(await timeoutOf("page.locator('a')"), /is not visible: it is inside <nav>/);
  assert.match(await timeoutOf("page.locator('p')"), /keeps moving/);
  assert.match(await timeoutOf("page.locator('input')", "fill('x', { timeout: 300 })"), /is read-only/);
  const choose = "selectOption('Gold', { timeout: 300 })";
  assert.match(await timeoutOf("page.locator('select')", choose), /no option "Gold"; it has "Iron", "Tin"/);
  assert.match(await timeoutOf("page.locator('#off')", "waitFor({ state: 'hidden', timeout: 300 })"), /still visible/);
});

test('a wait names what covers the element, or its frame', async () => {
  await open(`<div style="height: 2000px"></div><button>Buy</button><iframe srcdoc="<button>Pay</button>"></iframe>
    <div style="height: 2000px"></div>
    <div id="consent" style="position: fixed; inset: 0"><p style="height: 100%; margin: 0">We use cookies</p></div>`);
  const cover = /is covered by <p>We use cookies<\/p>, inside <div id="consent">/;
  assert.match(await timeoutOf("page.getByText('Buy')", 'click({ timeout: 1500 })'), cover);
  assert.match(await timeoutOf("page.frameLocator('iframe').getByText('Pay')", 'click({ timeout: 1500 })'), cover);
});

test('an ambiguous locator lists one that works for each match', async () => {
  await open('<button>Save</button><button>Save draft</button>');
  const { message } = await failure("await page.getByRole('button').click();");
  assert.match(message, /strict mode violation: getByRole\('button'\) resolved to 2 elements/);
  const texts = [...message.matchAll(/aka (.*)/g)].map(([, locator]) => `await page.${locator}.textContent()`);
  assert.deepEqual(await value(`return [${texts}];`), ['Save', 'Save draft']);
});

test('on a large page the listed locators work too', async () => {
  await open(
    `${'<i></i>'.repeat(3000)}<button>Save</button><button>Save</button><b id="total">Sum</b><b>Sum</b><b></b>`,
  );
  const { message } = await failure("await page.locator('body').locator('button, b').click();");
  const places = [...message.matchAll(/aka (.*)/g)].map(
    ([, locator]) => `await page.${locator}.evaluate((at) => [...at.parentNode.children].indexOf(at))`,
  );
  // Later matches go without a locator on a slow machine.
  assert.notEqual(places.length, 0);
  assert.deepEqual(await value(`return [${places}];`), [3000, 3001, 3002, 3003, 3004].slice(0, places.length));
});

test('a plain selector with several matches uses the first, with a notice', async () => {
  await open('<p>one</p><p>two</p>');
  const result = await execute("return page.locator('p').textContent();");
  assert.equal(result.value, 'one');
  assert.match(result.notices.join(), /locator\('p'\) matched 2 elements/);
  assert.equal((await execute("return page.locator('p').first().textContent();")).notices, undefined);
});

test('a value that a picker does not keep gets a notice', async () => {
  await open('<input type="date">');
  assert.match((await execute("await page.fill('input', '1 May');")).notices.join(), /like "2030-02-28"/);
  assert.equal((await execute("await page.fill('input', '2030-05-01');")).notices, undefined);
});

test('no message shows a password', async () => {
  await open(`<table><tr><td>Pass<td><input type="password" value="hunter2" disabled>
    <tr><td>Pin<td><input type="password" value="hunter2"></table>`);
  const messages = [
    await timeoutOf("page.getByRole('row', { name: 'Passes' })"),
    await timeoutOf("page.locator('input').first()"),
    (await failure("await page.getByRole('row').click();")).message,
    (await failure("await page.getByRole('textbox').click();")).message,
  ];
  assert.doesNotMatch(messages.join(), /hunter2/);
});

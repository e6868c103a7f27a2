// Configured secrets stay out of every part of a result; error messages also lose what looks like a credential.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { mockBrowserbase, startChromium } from '../remote/support.mjs';
import { startServer } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

const KEY = 'sk-test-0123456789abcdef';
const PROXY_PASSWORD = 'proxy/pass word';
const BROWSERBASE_KEY = 'bb_test_0123456789';
const CDP_TOKEN = 'hush-0123456789';
const TALKATIVE = { WASMWRIGHT_LOG_LEVEL: 'trace' };

// The upstream proxy is never used: these tests load no URL.
const proxy = await serve({});
const server = await startServer({
  args: [
    '--proxy',
    `http://user:${encodeURIComponent(PROXY_PASSWORD)}@127.0.0.1:${proxy.port}`,
    '--max-value-bytes',
    '200',
  ],
  env: { STAGEHAND_MODEL_NAME: 'openai/gpt-5', OPENAI_API_KEY: KEY, ...TALKATIVE },
});
const chromium = await startChromium();
const browserbase = await mockBrowserbase(chromium.ws, BROWSERBASE_KEY);
const attached = await startServer({ args: ['--cdp-url', `${chromium.ws}?token=${CDP_TOKEN}`], env: TALKATIVE });
const hosted = await startServer({
  env: { BROWSERBASE_API_KEY: BROWSERBASE_KEY, BROWSERBASE_BASE_URL: browserbase.origin, ...TALKATIVE },
});
after(async () => {
  await Promise.all([server, attached, hosted].map((each) => each.close()));
  await Promise.all([proxy, browserbase, chromium].map((each) => each.close()));
});

const messageOf = async (text) => (await server.execute(`throw new Error(${JSON.stringify(text)})`)).error.message;

for (const [what, secret, { execute, stderr }] of [
  ["the model's key", KEY, server],
  ["the proxy's password", PROXY_PASSWORD, server],
  ['the token in --cdp-url', CDP_TOKEN, attached],
  ["Browserbase's key", BROWSERBASE_KEY, hosted],
]) {
  test(`${what} is removed from the value, logs, notices and page`, async () => {
    const result = await execute(`const secret = ${JSON.stringify(secret)};
      const tab = await context.newPage();
      await tab.evaluate((text) => { document.title = text; location.hash = encodeURIComponent(text); alert(text); }, secret);
      console.log('is', { secret });
      return { [secret]: ['a ' + secret] };`);
    assert.deepEqual(result.value, { '[REDACTED]': ['a [REDACTED]'] });
    assert.equal(result.logs[0].text, 'is {"secret":"[REDACTED]"}');
    assert.deepEqual(result.page, { url: 'about:blank#[REDACTED]', title: '[REDACTED]' });
    assert.match(result.notices[0], /\[REDACTED\]/);
    assert.ok(!stderr().includes(secret));
  });
}

test("a secret is removed from an error's name and message", async () => {
  const { error } = await server.execute(`throw Object.assign(new Error('bad ${KEY}'), { name: '${KEY}' })`);
  assert.deepEqual([error.name, error.message], ['Error', 'bad [REDACTED]']);
});

test('a cut leaves no beginning of a secret', async () => {
  const result = await server.execute(
    `console.log('.'.repeat(65_526) + '${KEY}'); return '.'.repeat(190) + '${KEY}'.repeat(2)`,
  );
  assert.equal(result.value.truncated, true);
  assert.doesNotMatch(JSON.stringify([result.value, result.logs]), /sk-/);
});

test('nor does lastValue hold one', async () => {
  await server.execute(`return ['.'.repeat(200), '${KEY}']`);
  assert.equal(await server.value("return [...lastValue[1]].join(' ')"), [...'[REDACTED]'].join(' '));
});

test('nor does the cut of a title or a notice', async () => {
  const { page, notices } = await server.execute(`await page.evaluate((key) => {
      document.title = key.padStart(2010, '.');
      for (let length = 500; length < 600; length += 10) alert(key.padStart(length, '.'));
    }, '${KEY}')`);
  assert.deepEqual([page.title.length, notices.length, notices.at(-1).length], [1996, 10, 600]);
  assert.doesNotMatch(JSON.stringify([page, notices]), /sk-/);
});

test('an error message loses URLs and labelled credentials', async () => {
  assert.equal(await messageOf('see https://a.test/p?k=1, then'), 'see [REDACTED_URL] then');
  assert.equal(await messageOf('Token: abc123; x-api-key = k9'), 'Token=[REDACTED]; x-api-key=[REDACTED]');
  assert.equal(
    await messageOf('access_token=1 {"token":"v"} cookie=c'),
    'access_token=[REDACTED] {"token":"[REDACTED]"} cookie=[REDACTED]',
  );
});

test("a URL's login is not in the page's address, an error or a notice", async () => {
  const site = await serve({ '/': '<title>In</title>' });
  const url = `${site.origin.replace('//', "//ines:it's-hush@")}/?code=abc123`;
  const result = await attached.execute(`const url = ${JSON.stringify(url)};
    await page.goto(url);
    await page.evaluate((url) => alert(url), url);
    throw new Error('at ' + url)`);
  site.close();
  assert.equal(result.page.url, `${site.origin}/?code=abc123`);
  assert.equal(result.error.message, 'at [REDACTED_URL]');
  assert.match(result.notices.at(-1), /\/\/\[REDACTED\]@127[\d.:]+\/\?code=\[REDACTED\]/);
});

test("the login in a page's address is in none of its links or descriptions", async (t) => {
  const site = await serve({ '/': '<a href=/next>Next</a><img src=/logo alt=Logo>' });
  t.after(site.close);
  const seen = await attached.value(`const response = await page.goto('${site.origin.replace('//', '//ines:hush@')}/');
    return [await page.markdown(), (await page.snapshot()).urlMap, page, page.mainFrame(), response, response.request()]`);
  assert.doesNotMatch(JSON.stringify(seen), /ines|hush/);
  assert.ok(seen[0].includes(`(${site.origin}/next)`), seen[0]);
  assert.ok(Object.values(seen[1]).includes(`${site.origin}/next`));
});

const LOGIN_FORM = `<form><input id=user value=ines><label>Word <input id=word type=password value=real-hush></label>
  <input id=shown autocomplete=current-password value=real-hush><input id=empty type=password>
  <button aria-labelledby=word aria-describedby=word>Go</button></form>`;
const failuresOf = (assertions) =>
  server.execute(`await page.setContent(${JSON.stringify(LOGIN_FORM)});
    const check = (selector) => expect.configure({ timeout: 1 })(page.locator(selector));
    for (const assertion of [${assertions.map((assertion) => `() => ${assertion}`)}]) {
      await assertion().catch((error) => console.log(error.message));
    }`);

test('a failed assertion on a password field shows neither its value nor the expected one', async () => {
  const assertions = [
    `check('#word').toHaveValue('other-hush')`,
    `check('#word').not.toHaveValue(/real-hush/)`,
    `check('#shown').toHaveValue('')`,
    `check('label').toHaveValue('other-hush')`,
    `check('#missing-password').toHaveValue('other-hush')`,
    `check('#word').toHaveText('real-hush')`,
    `check('#word').toContainText(['real-hush'])`,
    `check('#word').toHaveAttribute('value', 'other-hush')`,
    `check('#word').not.toHaveAttribute('value')`,
    `check('#word').toHaveJSProperty('value', 'other-hush')`,
    `check('form').toHaveJSProperty('elements.word.value', 'other-hush')`,
    `check('form').toHaveJSProperty('innerHTML', '')`,
    `check('button').toHaveAccessibleName('Stop')`,
    `check('button').toHaveAccessibleDescription('Stop')`,
    `check('form').toMatchAriaSnapshot('- textbox "Word": other-hush')`,
    `expect(page).toMatchAriaSnapshot('- textbox: other-hush', { timeout: 1 })`,
  ];
  const { logs } = await failuresOf(assertions);
  assert.equal(logs.length, assertions.length);
  for (const { text } of logs) {
    assert.match(text, /\nExpected: .*\nReceived: /s);
    assert.doesNotMatch(text, /hush/);
  }
});

test('a failed assertion still shows other fields, other attributes, and that a password field is empty', async () => {
  const { logs } = await failuresOf([
    `check('#user').toHaveValue('ada')`,
    `check('#word').toHaveAttribute('type', 'text')`,
    `check('#empty').toHaveValue('other-hush')`,
  ]);
  assert.deepEqual(
    logs.map(({ text }) => text.split('\n').slice(1, 3)),
    [
      ['Expected: "ada"', 'Received: "ines"'],
      ['Expected: "text"', 'Received: "password"'],
      ['Expected: (hidden, as it may be a password)', 'Received: ""'],
    ],
  );
});

test('values and logs keep what only looks like a credential, since the snippet asked for it', async () => {
  const text = 'https://a.test/?token=abc password: x';
  const result = await server.execute(`console.log('${text}'); return '${text}'`);
  assert.deepEqual([result.value, result.logs[0].text], [text, text]);
});

test('a syntax error about a token stays readable', async () => {
  for (const code of ['const a = ;', `JSON.parse('<html>')`, `JSON.parse('nope')`]) {
    const { error } = await server.execute(code);
    assert.equal(error.name, 'SyntaxError');
    assert.doesNotMatch(error.message, /REDACTED/);
  }
});

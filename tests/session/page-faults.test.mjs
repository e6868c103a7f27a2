// A result tells of what went wrong in the page during its call, and of nothing that the snippet meant or saw.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';

const KEY = 'sk-test-0123456789abcdef';
const [held, threw] = [gate(), gate()];
const site = await serve({
  '/': `<link rel=icon href=/icon.png><link rel=manifest href=/app.json>
    <button onclick="missing()">Save</button><form method=post action=/broken><input type=submit></form>`,
  '/broken': (_, response) => response.writeHead(500, { 'access-control-allow-origin': '*' }).end(),
  '/cut': (request) => request.socket.destroy(),
  '/silent': () => {},
  '/held': held.route,
  '/threw': threw.route,
  '/throws': '<script>missing()</script>',
  '/lacks-script': '<script src=/gone.js></script>',
});
const server = await startServer({ env: { STAGEHAND_MODEL_NAME: 'openai/gpt-5', OPENAI_API_KEY: KEY } });
after(() => Promise.all([server.close(), site.close()]));

async function noticesOf(code) {
  const { error, notices } = await server.execute(`const origin = '${site.origin}';
    const load = (url) => page.evaluate((url) => fetch(url).then((got) => got.text(), String), url);
    await page.goto(origin);
    ${code};
    return 1`);
  assert.equal(error, undefined);
  return notices;
}

for (const [what, code, said] of [
  ['an uncaught error', "await page.click('button')", '1 uncaught error (ReferenceError: missing is not defined)'],
  [
    'a rejection that nothing handles',
    `await Promise.all([page.waitForEvent('pageerror'), page.evaluate(() => { Promise.reject(new Error('lost')); })])`,
    '1 uncaught error (Error: lost)',
  ],
  ['an error status', "await load('/broken?token=private')", '1 failed request (GET /broken: 500)'],
  ['a lost connection', "await load('/cut')", '1 failed request (GET /cut: net::ERR_EMPTY_RESPONSE)'],
  ['a missing script', "await page.goto(origin + '/lacks-script')", '1 failed request (GET /gone.js: 404)'],
  [
    'a form that the server fails on',
    "await Promise.all([page.waitForEvent('framenavigated'), page.click('[type=submit]')])",
    '1 failed request (POST /broken: 500)',
  ],
  [
    'a failure that a route let through',
    `await page.route('**/*', (route) => route.continue());
    await load('/broken');
    await load('/cut');
    await page.unrouteAll()`,
    '2 failed requests (first: GET /broken: 500)',
  ],
  [
    'a run of faults',
    "for (const path of ['/a', '/b', '/broken']) await load(path); await page.dblclick('button')",
    '2 uncaught errors (first: ReferenceError: missing is not defined) and 3 failed requests (first: GET /a: 404)',
  ],
]) {
  test(`${what} gets one notice`, async () => assert.deepEqual(await noticesOf(code), [`The page had ${said}.`]));
}

for (const [what, code] of Object.entries({
  'a missing icon, manifest or beacon':
    "await page.evaluate(() => navigator.sendBeacon('/beacon')); await page.waitForLoadState('networkidle')",
  'a status that the snippet navigated to':
    "await page.goto(origin + '/gone'); await page.reload(); await page.goto(origin); await page.goBack()",
  'a navigation whose failure the snippet caught': `await page.goto(origin + '/cut').catch(() => {});
    await page.goto(origin)`,
  "the snippet's own request": "await page.request.get(origin + '/broken')",
  "an error in the snippet's own function": `await page.evaluate(() => missing()).catch(() => {});
    await page.evaluate(async () => missing()).catch(() => {});
    await page.locator('button').evaluate(async () => { await 1; missing(); }).catch(() => {});
    await page.title()`,
  "a route's own abort or status": `await page.route('**/a', (route) => route.abort());
    await page.route('**/b', (route) => route.fulfill({ status: 503 }));
    await load('/a');
    await load('/b');
    await page.unrouteAll()`,
  'being offline on purpose': "await context.setOffline(true); await load('/a'); await context.setOffline(false)",
  'a request that the page or a navigation cancelled': `
    await page.evaluate(() => fetch('/silent', { signal: AbortSignal.timeout(20) }).catch(() => {}));
    await Promise.all([page.waitForRequest('**/silent'), page.evaluate(() => { fetch('/silent').catch(() => {}); })]);
    await page.goto(origin + '/?again')`,
  "another site's request or frame": `await load('${site.cross}/broken');
    await page.setContent('<iframe src=${site.cross}/throws></iframe>')`,
})) {
  test(`${what} gets no notice`, async () => assert.equal(await noticesOf(code), undefined));
}

test('what goes wrong between calls is not laid to the next one', async () => {
  await noticesOf(`await page.evaluate(() => {
    fetch('/held').then(() => setTimeout(() => { setTimeout(fetch, 100, '/threw'); gone(); }));
  })`);
  held.open();
  threw.open();
  await threw.reached;
  const { value, notices } = await server.execute('return (await page.pageErrors()).at(-1).message');
  assert.deepEqual([value, notices], ['gone is not defined', undefined]);
});

test('a long error is cut after its secrets are removed, and leaves room for the request', async () => {
  const [notice] = await noticesOf(`await load('/broken');
    await page.addScriptTag({ content: "throw new Error('${'.'.repeat(183)}${KEY}${'.'.repeat(9000)}')" })`);
  assert.match(notice, /^The page had 1 uncaught error \(Error: \.{183}\[REDACTED\]\) and 1 failed request/);
});

test('a file chooser gets a notice unless the snippet listens, and one can be used afterwards', async () => {
  const field = "await page.setContent('<input type=file>');";
  const [notice, ...others] = await noticesOf(`${field} await page.click('input')`);
  assert.match(notice, /^A file chooser opened with no listener.*setInputFiles.*filechooser/);
  assert.deepEqual(others, []);
  const { value, notices } = await server.execute(`
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('input')]);
    await chooser.setFiles({ name: 'a.txt', buffer: 'hi' });
    return page.locator('input').evaluate((input) => input.files[0].name)`);
  assert.deepEqual([value, notices], ['a.txt', undefined]);
});

test('a returned request shows its status, or why it failed', async () => {
  const requests = await server.value(`await page.goto('${site.origin}');
    await page.evaluate(async () => { for (const url of ['/broken', '/cut']) await fetch(url).catch(() => {}); });
    await Promise.all([page.waitForRequest('**/silent'), page.evaluate(() => { fetch('/silent'); })]);
    return (await page.requests()).filter((request) => request.resourceType() === 'fetch').slice(-3)`);
  assert.deepEqual(requests, [
    { method: 'GET', url: `${site.origin}/broken`, status: 500 },
    { method: 'GET', url: `${site.origin}/cut`, failure: 'net::ERR_EMPTY_RESPONSE' },
    { method: 'GET', url: `${site.origin}/silent` },
  ]);
});

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Runner } from '../conformance/runner.mjs';
import { EXAMPLES, read } from './examples.mjs';

const runner = new Runner();
after(() => runner.close());

async function value(code) {
  const result = await runner.run(code.replaceAll('https://shop.example', '{{origin}}'));
  assert.ok(result.ok, JSON.stringify(result.error));
  return result.value;
}

for (const { place, code, expected } of EXAMPLES) {
  test(`the example at ${place} gives what it says`, async () => {
    if (expected) assert.deepEqual(await value(code), JSON.parse(expected));
    // The others show how to look at a page.
    else assert.match(await value(code), /\[\d+-\d+\] \w+ "/);
  });
}

test('the description fits in 2 KB, and has the line that adapters look for', () => {
  const description = read('host/mcp/description.md');
  // The rest is for the names of secrets.
  assert.ok(Buffer.byteLength(description) <= 1750);
  assert.match(description, /^# Stagehand V4 code-mode syntax$/m);
});

test("the description's inline examples run", async () => {
  const fragments = [...read('host/mcp/description.md').matchAll(/`([^`\n]+)`/g)].map(([, fragment]) => fragment);
  // These have tests of their own, with a mock model and with a files folder.
  const calls = fragments.filter((fragment) => /\w\(.*\)/.test(fragment) && !/^(stagehand|files)\./.test(fragment));
  const statements = calls.map((call) => call.replace(/^(return |await )?(?!const )/, 'await '));
  assert.ok(statements.length > 10);
  const text = await value(`
    await page.goto('{{origin}}/events.html');
    const [id, css, url, fn, arg] = ['0-1', 'iframe', '{{origin}}/echo', () => 1, 1];
    const [locator, link] = [page.locator('body'), page.getByText('Export')];
    ${statements.join(';\n')};
    return d.text();`);
  assert.equal(text, 'id,name\n1,Anvil\n');
});

test('help gives the section of the reference for a class, a method or a loosely written topic', async () => {
  const wanted = {
    locator: 'Locator',
    ' Locators ': 'Locator',
    page: 'Page',
    look: 'Look',
    lastValue: 'Calls',
    'files.write': 'Files',
    frameLocator: 'Frame',
    ElementHandle: 'Evaluate',
    BrowserContext: 'Context',
    download: 'Events',
    'page.route()': 'Network',
    waitForURL: 'Waiting',
    $$eval: 'Evaluate',
    'page.noSuchMethod': 'Page',
  };
  const texts = await value(`return ${JSON.stringify(Object.keys(wanted))}.map((topic) => help(topic))`);
  assert.deepEqual(
    texts.map((text) => /^## (\w+)/.exec(text)?.[1]),
    Object.values(wanted),
  );
  for (const text of texts) assert.ok(read('docs/api.md').includes(text));
});

test('help lists its topics when it has none or an unknown one, and each of them leads somewhere', async () => {
  const [overview, unknown] = await value("return [help(), help('teleport')]");
  assert.match(unknown, /^There is no topic "teleport"\. Topics: /);
  const topics = /Topics: (.+)\.$/.exec(overview)[1].split(/[,;] /);
  const headings = await value(`return ${JSON.stringify(topics)}.map((topic) => help(topic).split('\\n')[0])`);
  for (const [index, topic] of topics.entries()) assert.ok(headings[index].toLowerCase().includes(topic), topic);
});

// The title in a result is the page's own, however it came to change.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { eventually, startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';

const held = gate();
const site = await serve({
  '/': '<title>Old</title><button onclick="document.title = \'New\'">Go</button>',
  '/new': '<title>New</title>',
  '/untitled': '<p>Nothing',
  '/in-body': '<p>Text</p><div><title>Old</title></div>',
  '/shadowed': '<title>Old</title><img name="title"><img name="head"><img name="documentElement">',
  '/sandboxed': (_, response) => {
    response.writeHead(200, { 'content-type': 'text/html', 'content-security-policy': 'sandbox' });
    response.end('<title>Old</title>');
  },
  '/drawing': (_, response) => {
    response.writeHead(200, { 'content-type': 'image/svg+xml' });
    response.end('<svg xmlns="http://www.w3.org/2000/svg"><title>Old</title></svg>');
  },
  '/held': held.route,
});
const server = await startServer();
after(async () => {
  await server.close();
  site.close();
});

const open = (path = '/') => server.value(`await page.goto('${site.origin}${path}')`);
const inPage = (script) => `await page.evaluate(async () => { ${script} })`;
const NEW_ELEMENT = "Object.assign(document.createElement('title'), { text: 'New' })";

async function titleAfter(code) {
  const { error, page } = await server.execute(code);
  assert.equal(error, undefined);
  return page.title;
}

for (const [how, code] of Object.entries({
  'at once': inPage("document.title = 'New';"),
  'in a microtask': inPage("queueMicrotask(() => { document.title = 'New'; });"),
  'at the end of a chain of microtasks': inPage(
    "(async () => { for (let i = 0; i < 1e5; i++) await 0; document.title = 'New'; })();",
  ),
  'after a wait': inPage("await new Promise((go) => setTimeout(go)); document.title = 'New';"),
  'in a second script': `${inPage('')}; ${inPage("document.title = 'New';")}`,
  'by a click beside a script': 'await Promise.all([page.click("button"), page.evaluate(() => 1)])',
  'in its text node': inPage("document.querySelector('title').firstChild.data = 'New';"),
  'by an element ahead of the old one': inPage(`document.head.prepend(${NEW_ELEMENT});`),
  'by an element ahead of the head': inPage(`document.head.before(${NEW_ELEMENT});`),
  'by document.write': inPage("document.write('<title>New</title>'); document.close();"),
  'by a navigation': inPage("location = '/new';"),
})) {
  test(`the result has a title that was set ${how}`, async () => {
    await open();
    assert.equal(await titleAfter(code), 'New');
    assert.equal(await titleAfter('return 1'), 'New');
  });
}

test('a result never pairs a page that a script went back to with a title that is not yet parsed', async () => {
  for (let round = 0; round < 20; round++) {
    await server.value(`await page.goto('${site.origin}/new'); await page.goto('${site.origin}/');`);
    const { page } = await server.execute(`${inPage('history.back();')}; await page.context().cookies();`);
    assert.equal(page.title, page.url.endsWith('/new') ? 'New' : 'Old');
    await server.value("await page.waitForURL('**/new')");
  }
});

for (const path of ['/untitled', '/in-body', '/shadowed', '/sandboxed', '/drawing']) {
  test(`the title of ${path} is followed`, async () => {
    await open(path);
    for (const title of ['First', 'Second', '']) {
      assert.equal(await titleAfter(inPage(`Reflect.set(Document.prototype, 'title', '${title}', document);`)), title);
    }
  });
}

test('a call that leaves the page alone has the title that the page has since set', async () => {
  for (const title of ['Next', '']) {
    await open();
    await server.value(inPage(`setTimeout(() => { document.title = '${title}'; }, 100);`));
    await eventually(async () => (await titleAfter('return 1')) === title);
  }
});

test('the title is that of the tab in front', async () => {
  await open();
  assert.equal(
    await titleAfter(`const [popup] = await Promise.all([page.waitForEvent('popup'), ${inPage("open('/new');")}]);
      await popup.waitForLoadState();
      await popup.bringToFront();`),
    'New',
  );
  await server.value(inPage('setTimeout(() => close(), 100);'));
  await eventually(async () => (await server.execute('return 1')).page?.title === 'Old');
});

test('a title that was set just before its script was stopped is not missed', async () => {
  await open();
  const { page } = await server.execute(inPage("document.title = 'New'; for (;;);"), { timeout_ms: 1000 });
  assert.equal(page.title, 'New');
  assert.equal(await titleAfter(inPage("document.title = 'Newer';")), 'Newer');
});

test('a call that leaves a busy page alone neither waits for it nor stops it', async () => {
  await open();
  await server.value(
    inPage(`setTimeout(() => {
      const ask = new XMLHttpRequest();
      ask.open('GET', '/held', false);
      ask.send();
      document.title = 'Done';
    }, 100);`),
  );
  await held.reached;
  const { page, notices } = await server.execute('return 1');
  assert.deepEqual([page.title, notices], ['Old', undefined]);
  held.open();
  await eventually(async () => (await titleAfter('return 1')) === 'Done');
});

// The text of a PDF that a tab shows, or has downloaded.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { pdfOf, saying } from '../support/pdf.mjs';
import { startOnPages } from './support.mjs';

const INVOICE = pdfOf([saying('Invoice 77')]);
const JAPANESE = `/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/90ms-RKSJ-H/DescendantFonts[<</Type/Font
/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>
/FontDescriptor<</Type/FontDescriptor/FontName/HeiseiMin-W3/Flags 6>>>>]`;
const FIELD = '/Annots[<</Subtype/Widget/FT/Tx/T(City)/V(Oslo)/Rect[0 0 90 20]>>]';
const LOCK = `/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(${'o'.repeat(32)})/U(${'u'.repeat(32)})>>`;

/** Made when they are asked for. */
const FILES = {
  invoice: () => INVOICE,
  pages: () => pdfOf([`${saying('One')} BT /F1 12 Tf 20 20 Td (line two) Tj ET`, saying('Three')]),
  japanese: () => pdfOf(['BT /F1 12 Tf 20 40 Td <93fa967b> Tj ET'], { font: JAPANESE }),
  form: () => pdfOf([saying('Order')], { page: FIELD }),
  scan: () => pdfOf(['']),
  locked: () => pdfOf([saying('Hidden')], { trailer: LOCK }),
  damaged: () => '%PDF-1.4 and no more',
  long: () => pdfOf(Array(2001).fill('')),
  large: () => Buffer.concat([INVOICE, Buffer.alloc(50 << 20, ' ')]),
  bomb: () => pdfOf([deflateSync(deflateSync(Buffer.alloc(257 << 20, ' ')))], { stream: '/Filter[/Fl/Fl]' }),
};
const sending = (file, headers) => (_, response) =>
  response.writeHead(200, { 'content-type': 'application/pdf', ...headers }).end(file());
const routes = {
  '/private': (request, response) =>
    request.headers.cookie === 'user=ada'
      ? sending(FILES.invoice, { 'cache-control': 'no-store' })(request, response)
      : response.writeHead(403).end(),
  '/order': sending(FILES.invoice),
};
for (const [name, file] of Object.entries(FILES)) {
  routes[`/${name}`] = sending(file);
  routes[`/get/${name}`] = sending(file, { 'content-disposition': 'attachment' });
}
const { open, value, failure, site } = await startOnPages({ routes });

const shown = (name) => `await page.goto('${site.origin}/${name}'); return page.markdown();`;
const downloaded = (
  name,
) => `await page.goto('${site.origin}/'); await page.setContent('<a href="/get/${name}">Get</a>');
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);
  return download.text();`;
const requestsFor = (path) => site.requests.filter(({ url }) => url === path).map(({ method }) => method);

test('a tab that shows a PDF gives its text, until it shows something else', async () => {
  assert.equal(await value(shown('pages#page=2')), '[Page 1 of 2]\nOne\nline two\n\n[Page 2 of 2]\nThree');
  assert.equal(await value(shown('invoice')), 'Invoice 77');
  assert.match(await value('return page.look()'), /Invoice 77/);
  assert.deepEqual(requestsFor('/invoice'), ['GET']);
  await open('<p>Plain');
  assert.deepEqual(await value('return [await page.markdown(), context.pages().length]'), ['Plain', 1]);
});

test('one behind a login, or in answer to a POST, is read with no second request', async () => {
  await open(
    '<form method="post" action="/order"><button>Order</button></form><script>document.cookie = "user=ada"</script>',
  );
  assert.equal(await value("await page.click('button'); return page.markdown();"), 'Invoice 77');
  assert.equal(await value(shown('private')), 'Invoice 77');
  assert.deepEqual([requestsFor('/order'), requestsFor('/private')], [['POST'], ['GET']]);
});

test('so is one in a frame, and one that the page made', async () => {
  await open('<iframe src="/invoice"></iframe>');
  const texts = await value(`const framed = await page.frameLocator('iframe').locator('body').markdown();
    const [popup] = await Promise.all([
      page.waitForEvent('popup'),
      page.evaluate(async () => void open(URL.createObjectURL(await (await fetch('/invoice')).blob()))),
    ]);
    const made = await popup.markdown();
    await popup.close();
    return [framed, made];`);
  assert.deepEqual(texts, ['Invoice 77', 'Invoice 77']);
});

test('a download gives its text, with filled fields and in any script', async () => {
  assert.equal(await value(downloaded('form')), 'Order\nCity: Oslo');
  assert.equal(await value(downloaded('japanese')), '日本');
  assert.match(await value(downloaded('scan')), /has no text/);
});

test('one that cannot be read, or is past a limit, fails with the cause', async () => {
  const causes = {
    locked: /^Error: .*needs a password/,
    damaged: /^Error: .*cannot be read: Invalid PDF/,
    long: /^PolicyError: .*2001 pages/,
    large: /^PolicyError: .*over 50 MiB/,
    bomb: /^PolicyError: .*unpacks to more than 256 MiB/,
  };
  for (const [file, cause] of Object.entries(causes)) {
    const { name, message } = await failure(downloaded(file));
    assert.match(`${name}: ${message}`, cause);
  }
  assert.equal(await value(downloaded('invoice')), 'Invoice 77');
});

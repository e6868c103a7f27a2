// The limits on a result's notices and images: for each, a case that fits and one that does not.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';

const server = await startServer({ args: ['--viewport', '200x100', '--memory-mb', '512'] });
after(() => server.close());

test('a result has 20 notices, and counts the rest', async () => {
  // Each of these cookies is dropped with a notice that names it.
  const provoke = async (count) => {
    const { notices } = await server.execute(`for (let i = 0; i < ${count}; i++) {
      await context.addCookies([{ name: 'c' + i, value: 'v', url: 'http://shop.test', sameSite: 'None' }]);
    }`);
    return notices;
  };
  const twenty = await provoke(20);
  assert.equal(twenty.length, 20);
  for (const [index, notice] of twenty.entries()) assert.match(notice, new RegExp(`cookie "c${index}"`));
  assert.deepEqual(await provoke(23), [...twenty, '3 more notices were left out']);
});

test('a notice is whole at 600 bytes, and cut on a character past that', async () => {
  const quoted = async (text) => (await server.execute(`await page.evaluate(() => alert('${text}'))`)).notices[0];
  const opening = (await quoted('!')).slice(0, -1);
  const fits = 'é'.padStart(599 - opening.length, 'x');
  assert.deepEqual([await quoted(fits), await quoted(`x${fits}`)], [opening + fits, `${opening}x${fits.slice(0, -1)}`]);
});

test('a call shows 32 MiB of images, and refuses one byte more by name', async () => {
  // Bytes after the end of a PNG add to its size and not to its pixels.
  const show = (bytes) =>
    server.callTool({
      code: `const shot = await page.screenshot();
        const padded = new Uint8Array(${bytes} - shot.length);
        padded.set(shot);
        await display(shot);
        await display(padded);`,
    });
  const imagesOf = ({ content }) => content.filter(({ type }) => type === 'image').length;

  const fits = await show(32 * 2 ** 20);
  assert.deepEqual([fits.structuredContent.error, imagesOf(fits)], [undefined, 2]);

  const over = await show(32 * 2 ** 20 + 1);
  assert.deepEqual([over.structuredContent.error.name, imagesOf(over)], ['PolicyError', 1]);
  assert.match(over.structuredContent.error.message, /32 MiB of images/);
});

test('a call shows 40 million pixels, and refuses one more by name', async () => {
  const { content, structuredContent } = await server.callTool({
    code: `const blank = async (side) => Buffer.from(await page.evaluate((side) => {
        const canvas = Object.assign(document.createElement('canvas'), { width: side, height: side });
        return canvas.toDataURL().split(',')[1];
      }, side), 'base64');
      const large = await blank(2000);
      for (let i = 0; i < 10; i++) await display(large);
      await display(await blank(1));`,
  });
  assert.deepEqual([structuredContent.error.name, content.length], ['PolicyError', 1 + 10]);
  assert.match(structuredContent.error.message, /40 million pixels.* 1x1/);
});

// `display()` and returned screenshots become image content that a model's API accepts.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startServer } from '../support/server.mjs';

const server = await startServer({ args: ['--viewport', '200x100', '--max-value-bytes', '1000'] });
after(() => server.close());

/** Snippet text for the bytes of an image that the browser draws. `paint` is the body of a function of `pen`. */
const drawn = (width, height, { type = 'image/png', paint = '' } = {}) => `Buffer.from(await page.evaluate(() => {
  const canvas = Object.assign(document.createElement('canvas'), { width: ${width}, height: ${height} });
  const pen = canvas.getContext('2d');
  ${paint};
  return canvas.toDataURL('${type}').split(',')[1];
}), 'base64')`;

const NOISE = `const noise = pen.createImageData(100, 100); crypto.getRandomValues(noise.data); pen.putImageData(noise, 0, 0)`;

/** The result, and its images as the browser decodes them. */
async function show(code) {
  const { content, structuredContent } = await server.callTool({ code });
  const [text, ...parts] = content;
  assert.equal(text.type, 'text');
  const images = [];
  for (const { type, mimeType, data } of parts) {
    assert.equal(type, 'image');
    assert.ok(data.startsWith(mimeType === 'image/png' ? 'iVBOR' : '/9j/'));
    const size = await server.value(`return page.evaluate(async () => {
      const image = Object.assign(new Image(), { src: 'data:${mimeType};base64,${data}' });
      await image.decode();
      return image.width + 'x' + image.height;
    })`);
    images.push(`${mimeType} ${size}`);
  }
  return { ...structuredContent, images };
}

test('display shows images in order and in their own format, with or without await', async () => {
  const result = await show(`await display(await page.screenshot({ type: 'jpeg' })); display(await page.screenshot())`);
  assert.deepEqual(result.images, ['image/jpeg 200x100', 'image/png 200x100']);
  assert.equal(result.notices, undefined);
});

test('an image displayed before a failure is still shown', async () => {
  const result = await show(`display(await page.screenshot()); throw new Error('late')`);
  assert.deepEqual([result.ok, result.images], [false, ['image/png 200x100']]);
});

test('a returned image leaves its index behind, and does not count against the size of the value', async () => {
  const result = await show(`const shot = await page.screenshot(); display(shot);
    return { noise: [new Uint8Array(${drawn(100, 100, { paint: NOISE })})], shot, other: new Uint8Array([1, 2]) }`);
  assert.deepEqual(result.value, {
    noise: [{ type: 'image', index: 1 }],
    shot: { type: 'image', index: 0 },
    other: { type: 'bytes', encoding: 'base64', data: 'AQI=' },
  });
  assert.deepEqual(result.images, ['image/png 200x100', 'image/png 100x100']);
});

test('2,000 pixels fit; a wider image is scaled and a taller one is tiled', async () => {
  const fits = await show(`display(${drawn(2000, 10)}); display(${drawn(10, 2000)})`);
  assert.deepEqual([fits.images, fits.notices], [['image/png 2000x10', 'image/png 10x2000'], undefined]);

  const over = await show(`display(${drawn(4000, 20)}); display(${drawn(10, 2001, { type: 'image/jpeg' })})`);
  assert.deepEqual(over.images, ['image/png 2000x10', 'image/jpeg 10x1001', 'image/jpeg 10x1000']);
  assert.match(over.notices[0], /Image 0 was scaled from 4000x20 to 2000x10/);
  assert.match(over.notices[1], /Images 1 to 2 are one image of 10x2001/);
});

test('a call shows 20 images and refuses the next by name', async () => {
  const { content, structuredContent } = await server.callTool({
    code: `const dot = ${drawn(1, 1)}; for (let i = 0; i < 21; i++) await display(dot)`,
  });
  assert.equal(content.length, 1 + 20);
  assert.equal(structuredContent.error.name, 'PolicyError');
  assert.match(structuredContent.error.message, /at most 20 images/);
});

test('a returned image past the twentieth is left out', async () => {
  const returnedAfter = (count) =>
    server.value(`const dot = ${drawn(1, 1)}; for (let i = 0; i < ${count}; i++) await display(dot);
      return new Uint8Array(${drawn(2, 1)})`);
  assert.deepEqual(await returnedAfter(19), { type: 'image', index: 19 });
  assert.deepEqual(await returnedAfter(20), { type: 'image', omitted: true });
});

test('a returned image that is too large to show is left out, and the rest of the value stays', async () => {
  const result = await show(`const jpeg = new Uint8Array(${drawn(8, 8, { type: 'image/jpeg' })});
    const frameHeader = jpeg.findIndex((byte, index) => byte === 0xff && jpeg[index + 1] === 0xc0);
    return [jpeg.fill(0x30, frameHeader + 5, frameHeader + 9), 'rest']`);
  assert.deepEqual([result.value, result.images], [[{ type: 'image', omitted: true }, 'rest'], []]);
  assert.match(result.notices[0], /left out: .*12336x12336.*clip/);
});

test('a small file that claims to be huge is refused before it is decoded', async () => {
  const { error } = await server.execute(`const jpeg = ${drawn(8, 8, { type: 'image/jpeg' })};
    const frameHeader = jpeg.findIndex((byte, index) => byte === 0xff && jpeg[index + 1] === 0xc0);
    jpeg.fill(0x30, frameHeader + 5, frameHeader + 9);
    await display(jpeg)`);
  assert.equal(error.name, 'PolicyError');
  assert.match(error.message, /40 million pixels.*12336x12336/);
});

test('what is not a whole PNG or JPEG never reaches the model', async () => {
  const { error } = await server.execute('await display(new Uint8Array([1, 2, 3]))');
  assert.equal(error.name, 'TypeError');
  assert.match(error.message, /PNG or JPEG/);

  const cut = await show(
    `const png = new Uint8Array(${drawn(100, 100, { paint: NOISE })}).slice(0, 300); await display(png); return png`,
  );
  assert.deepEqual([cut.images, cut.value.type], [[], 'bytes']);
  assert.match(cut.notices.join('\n'), /display\(\) was left out.*\n.*left as bytes/);
});

test('--image-values bytes leaves a returned screenshot in the value', async (t) => {
  const plain = await startServer({ args: ['--image-values', 'bytes', '--viewport', '200x100'] });
  t.after(() => plain.close());
  const { content, structuredContent } = await plain.callTool({ code: 'return page.screenshot()' });
  assert.equal(content.length, 1);
  assert.match(structuredContent.value.data, /^iVBOR/);
});

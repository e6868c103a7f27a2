import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BIN, ROOT, runCommand } from '../support/server.mjs';
import { serve } from '../support/site.mjs';

test('the shop example puts the cheapest hammer in the cart', async () => {
  const { code, stdout, stderr } = await runCommand(['examples/shop/run.mjs', BIN], {
    bin: process.execPath,
    cwd: ROOT,
  });
  assert.equal(code, 0, stdout + stderr);
  const { value, logs } = JSON.parse(stdout);
  assert.deepEqual(value, { cheapest: { name: 'Claw hammer', price: 14.25 }, cart: 'In your cart: Claw hammer' });
  assert.deepEqual(logs, [{ level: 'log', text: 'Found 3 hammers' }]);
});

test("the README's call gives the value that it shows", async (t) => {
  const read = (file) => readFileSync(join(ROOT, file), 'utf8');
  const shop = await serve({ '/': read('examples/shop/index.html') });
  t.after(shop.close);
  const [, call, shown] = /```js\n(.*?)```\s+```text\n(.*?)\n```/s.exec(read('README.md'));
  const { stdout } = await runCommand(['run', '-e', call.replace('http://localhost:8000', shop.origin)]);
  assert.equal(JSON.parse(stdout).value, shown, stdout);
});

// The script that paces a worker, on a clock of the test's own, which moves only while the script waits.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { ROOT } from '../support/server.mjs';

const { outputFiles } = await build({
  entryPoints: [`${ROOT}guest-js/injected/worker.entry.ts`],
  bundle: true,
  globalName: 'pacing',
  write: false,
});

/** How many of `count` calls had to wait. */
const waitsOf = (call, count) =>
  runInNewContext(`
    var self = this, readings = 0, time = 0;
    // A call that goes by freely reads the clock twice.
    var performance = { now: () => (++readings > 2 ? (time += 0.01) : time) };
    var console = new Proxy({}, { get: (known, name) => known[name] ?? (() => {}) });
    function addEventListener() {}
    function postMessage() {}
    class MessagePort {}
    var Client = class { postMessage() {} };
    class BroadcastChannel { postMessage() {} }
    ${outputFiles[0].text}
    pacing.default();
    let waits = 0;
    for (let i = 0; i < ${count}; i++) {
      readings = 0;
      ${call};
      if (readings > 2) waits++;
    }
    waits;`);

for (const [call, burst] of [
  ['postMessage(i)', 50_000],
  ['new BroadcastChannel().postMessage(i)', 5000],
  ['new Client().postMessage(i)', 5000],
  ['console.log(i)', 1000],
]) {
  test(`a worker's first ${burst} calls of ${call} go by freely, and the next one waits`, () => {
    assert.deepEqual([waitsOf(call, burst), waitsOf(call, burst + 1)], [0, 1]);
  });
}

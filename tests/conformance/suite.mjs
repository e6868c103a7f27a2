// Makes a test of every case.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { lastLine, loadCases, meets } from './cases.mjs';

export function testEveryCase(runner, options = {}) {
  after(() => runner.close());
  const cases = loadCases();
  for (const group of new Set(cases.map((found) => found.group))) {
    describe(group, options, () => {
      for (const found of cases.filter((candidate) => candidate.group === group)) {
        test(found.name, async () => {
          const result = await runner.run(found.code);
          assert.ok(meets(found, result), `expected ${lastLine(found.expected)}\nreceived ${lastLine(result)}`);
        });
      }
    });
  }
}

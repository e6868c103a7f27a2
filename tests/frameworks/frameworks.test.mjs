// The examples for agent frameworks, with each framework's real MCP adapter and a scripted model.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { chromePath } from '../support/chromium.mjs';
import { scratchFolder } from '../support/scratch.mjs';
import { BIN, ROOT, runCommand } from '../support/server.mjs';

const TASK = JSON.stringify([
  "await page.setContent('<label>City <input></label>'); await page.getByLabel('City').fill('Oslo')",
  "throw new RangeError('on ' + 'purpose')",
  "return 'Typed: ' + (await page.getByLabel('City').inputValue())",
  'return page.screenshot()',
]);

const EXAMPLES = {
  'the AI SDK': [process.execPath, '--import=./tests/frameworks/scripted-model.mjs', 'examples/ai-sdk/agent.js', 'any'],
  LangChain: [
    join(ROOT, 'target/venv/bin/python'),
    'tests/frameworks/scripted_model.py',
    'examples/langchain/agent.py',
  ],
};

// The adapters pass a server only a few variables, so this stands for `wasmwright` and sets the others.
const folder = scratchFolder();
const script = `#!/bin/sh\nCHROME_PATH='${chromePath()}' CI='${process.env.CI ?? ''}' exec '${BIN}'\n`;
writeFileSync(join(folder, 'wasmwright'), script, { mode: 0o755 });

for (const [framework, [bin, ...args]] of Object.entries(EXAMPLES)) {
  test(`with ${framework}, a model keeps its page, and is shown errors, values and images`, async () => {
    const env = { PATH: folder + delimiter + process.env.PATH, FASTMCP_CHECK_FOR_UPDATES: 'off' };
    const { code, stdout, stderr } = await runCommand([...args, TASK], { bin, cwd: ROOT, env });
    assert.equal(code, 0, stderr);
    const [, failure, typed, picture] = JSON.parse(stdout);
    assert.match(JSON.stringify(failure), /RangeError.*on purpose/);
    assert.match(JSON.stringify(typed), /Typed: Oslo/);
    assert.match(JSON.stringify(picture.filter(({ type }) => type !== 'text')), /image\/png/);
  });
}

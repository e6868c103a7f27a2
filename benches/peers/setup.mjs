// The options of a side-by-side run, the peers' pinned packages and the browser that every contender starts.
// Nothing is written beside this file.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';

export const { values: opts } = parseArgs({
  options: {
    ours: { type: 'string' },
    peers: { type: 'string', default: 'raw-cdp,pw-core,pw-mcp,agent-browser,devtools-mcp' },
    cases: { type: 'string', default: '' },
    rounds: { type: 'string', default: '5' },
    chrome: { type: 'string', default: process.env.CHROME_PATH || 'chromium-headless-shell' },
    quick: { type: 'boolean' },
    json: { type: 'boolean' },
    chart: { type: 'string' },
  },
});
export const [ROUNDS, REPEATS] = opts.quick ? [1, 1] : [Number(opts.rounds), 3];
export const TIMEOUT_MS = 60_000;

export const manifest = fs.readFileSync(new URL('package.json', import.meta.url));
const digest = createHash('sha256').update(manifest).digest('hex').slice(0, 12);
export const deps = path.resolve(process.env.BENCH_CACHE || os.tmpdir(), `peer-bench-${process.getuid()}-${digest}`);
if (!fs.existsSync(`${deps}/installed`)) {
  fs.mkdirSync(deps, { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${deps}/package.json`, manifest);
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--no-update-notifier', '--loglevel=error'];
  execFileSync('npm', ['install', ...flags], { cwd: deps, stdio: ['ignore', 2, 2] });
  fs.writeFileSync(`${deps}/installed`, '');
}
const require = createRequire(`${deps}/`);
export const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
export const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
export const { chromium } = require('playwright-core');

export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'peer-bench-run-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

// Every contender starts the browser through this script: headless, quiet and loopback only.
export const chrome = `${scratch}/chrome`;
fs.writeFileSync(
  chrome,
  `#!/bin/sh
exec '${opts.chrome.replaceAll("'", `'\\''`)}' --headless --no-sandbox --no-first-run --disable-sync \\
  --disable-background-networking --disable-component-update --disable-quic \\
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@"
`,
  { mode: 0o755 },
);
export const browserVersion = execFileSync(chrome, ['--version'], { encoding: 'utf8', stdio: 'pipe' }).trim();

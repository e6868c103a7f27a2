// Runs `COMMAND ARGS...` with a new Chromium as its --cdp-url. scripts/cross/wine gives this to tests as the binary.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startChromium } from '../remote/support.mjs';

const [command, ...args] = process.argv.slice(2);
// The cases expect a page to be as wide as in a launched browser.
const chromium = await startChromium({ flags: ['--hide-scrollbars'] });
const env = { ...process.env, WASMWRIGHT_CDP_URL: chromium.http, WASMWRIGHT_REMOTE_POLICY: 'best-effort' };
const child = spawn(command, args, { stdio: 'inherit', env });
const [code] = await once(child, 'exit');
await chromium.close();
process.exitCode = code ?? 1;

// Serves index.html on loopback, and has `wasmwright run` open it and run order.js.
//
// Usage: node examples/shop/run.mjs [COMMAND...]   (such as target/debug/wasmwright, or npx wasmwright)
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';

const [program = 'wasmwright', ...args] = process.argv.slice(2);
const read = (name) => readFile(new URL(name, import.meta.url), 'utf8');
const [html, order] = await Promise.all([read('index.html'), read('order.js')]);

const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end(html));
await once(site.listen(0, '127.0.0.1'), 'listening');

const snippet = `await page.goto('http://127.0.0.1:${site.address().port}/');\n\n${order}`;
console.error(`${snippet}\n`);
const child = spawn(program, [...args, 'run', '-'], { stdio: ['pipe', 'inherit', 'inherit'] });
child.stdin.end(snippet);
const [status] = await once(child, 'close');
process.exit(status ?? 1);

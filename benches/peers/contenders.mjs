// The servers and libraries that are compared. Each resolves to { run(work), snapshot(), close(), pids?() }.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { mcp } from './mcp.mjs';
import { chrome, chromium, deps, opts, scratch } from './setup.mjs';
import { agentBrowser, devtoolsMcp } from './step-contenders.mjs';

const AsyncFunction = (async () => {}).constructor;
const parse = (text) => {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
};

async function ours() {
  const env = { ...process.env, STAGEHAND_BROWSER: 'local', CHROME_PATH: chrome };
  const server = await mcp({ command: 'sh', args: ['-c', `exec env ${opts.ours}`], env });
  async function run({ code }) {
    const { text, structured } = await server.call('code_execute', { code });
    const result = structured ?? parse(text);
    return result?.value ?? result;
  }
  return { ...server, run, snapshot: () => run({ code: 'return (await page.snapshot()).formattedTree;' }) };
}

/** Without its wait of 500 ms after each snippet. */
async function playwrightMcp() {
  const cli = `${deps}/node_modules/@playwright/mcp/cli.js`;
  const args = [cli, '--headless', '--isolated', '--executable-path', chrome, '--timeout-settle', '0'];
  const server = await mcp({ command: process.execPath, args, cwd: scratch });
  const pick = async (pattern, ...call) => (await server.call(...call)).text.match(pattern)?.[1];
  return {
    ...server,
    run: async ({ code }) =>
      parse(await pick(/^### Result\n(.*)/m, 'browser_run_code_unsafe', { code: `async (page) => { ${code} }` })),
    snapshot: () => pick(/```yaml\n(.*)\n```/s, 'browser_snapshot', {}),
  };
}

async function playwrightCore() {
  const browser = await chromium.launch({ executablePath: chrome });
  const page = await browser.newPage();
  return {
    run: ({ code }) => new AsyncFunction('page', code)(page),
    snapshot: () => page.ariaSnapshot({ mode: 'ai' }),
    close: () => browser.close(),
  };
}

// The floor: few CDP messages, no actionability checks, no sandbox, no MCP.
async function rawCdp() {
  const args = ['--remote-debugging-pipe', `--user-data-dir=${fs.mkdtempSync(`${scratch}/profile-`)}`, 'about:blank'];
  const child = spawn(chrome, args, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const waiting = new Map(); // message id or event name -> resolver
  const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
  let lastId = 0,
    partial = '',
    committedUrl,
    loadedUrl,
    sessionId;
  for (const pipe of child.stdio.slice(3)) pipe.on('error', () => {}); // a dead browser shows as a timeout
  child.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const frames = chunk.split('\0');
    frames[0] = partial + frames[0];
    partial = frames.pop();
    for (const message of frames.map((frame) => JSON.parse(frame))) {
      if (message.method === 'Page.frameNavigated') committedUrl = message.params.frame.url;
      if (message.method === 'Page.loadEventFired') loadedUrl = committedUrl;
      waiting.get(message.id ?? message.method)?.(message);
      waiting.delete(message.id ?? message.method);
    }
  });
  async function send(method, params) {
    child.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
    const { result, error } = await next(lastId);
    if (error) throw new Error(error.message);
    return result;
  }
  const firstTab = next('Target.targetCreated');
  await send('Target.setDiscoverTargets', { discover: true, filter: [{ type: 'page' }] });
  const { targetId } = (await firstTab).params.targetInfo;
  await send('Target.setDiscoverTargets', { discover: false });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  await send('Page.enable');

  const evaluate = async (fn, arg) =>
    (await send('Runtime.evaluate', { expression: `(${fn})(${JSON.stringify(arg)})`, returnByValue: true })).result
      .value;
  const page = {
    evaluate,
    goto: (url) => Promise.all([next('Page.loadEventFired'), send('Page.navigate', { url })]),
    async waitForURL(url) {
      while (loadedUrl !== url) await next('Page.loadEventFired');
    },
    locator: (selector) => ({
      async click() {
        const box = await evaluate((s) => document.querySelector(s).getBoundingClientRect().toJSON(), selector);
        const at = { x: box.x + box.width / 2, y: box.y + box.height / 2, button: 'left', clickCount: 1 };
        await Promise.all(
          ['mousePressed', 'mouseReleased'].map((type) => send('Input.dispatchMouseEvent', { type, ...at })),
        );
      },
      async fill(text) {
        await evaluate((s) => document.querySelector(s).focus(), selector);
        await send('Input.insertText', { text });
      },
    }),
  };
  return {
    run: ({ code }) => new AsyncFunction('page', code)(page),
    snapshot: async () =>
      (await send('Accessibility.getFullAXTree')).nodes
        .filter((node) => node.name?.value && !['StaticText', 'InlineTextBox'].includes(node.role.value))
        .map((node) => `${node.role.value} ${node.name.value}`)
        .join('\n'),
    close() {
      sessionId = undefined;
      send('Browser.close');
      return exited;
    },
  };
}

export const CONTENDERS = {
  ours,
  'raw-cdp': rawCdp,
  'pw-core': playwrightCore,
  'pw-mcp': playwrightMcp,
  'agent-browser': agentBrowser,
  'devtools-mcp': devtoolsMcp,
};

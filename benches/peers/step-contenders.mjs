// The contenders that take no snippets. Each does a case's `steps` in the fewest calls that its tools allow.
import fs from 'node:fs';
import { mcp } from './mcp.mjs';
import { chrome, deps, scratch } from './setup.mjs';

const last = (values) => values.at(-1);

/** Its MCP server and its command line both hand their work to one background process. */
export async function agentBrowser() {
  const command = `${deps}/node_modules/agent-browser/bin/agent-browser-${process.platform}-${process.arch}`;
  fs.chmodSync(command, 0o755);
  const home = fs.mkdtempSync(`${scratch}/home-`);
  const env = {
    HOME: home,
    AGENT_BROWSER_SOCKET_DIR: home,
    AGENT_BROWSER_EXECUTABLE_PATH: chrome,
    AGENT_BROWSER_NO_VERSION_CHECK: '1',
    // For a run that is interrupted.
    AGENT_BROWSER_IDLE_TIMEOUT_MS: '300000',
  };
  const server = await mcp({ command, args: ['mcp', '--tools', 'core,debug'], env, cwd: home });

  function commandsOf({ goto, evaluate, fill, text, click, leadsTo }) {
    if (goto) return [['open', goto]];
    if (evaluate) return [['eval', evaluate]];
    if (fill) return [['fill', fill, text]];
    return [['click', click], ...(leadsTo ? [['wait', '--url', leadsTo]] : [])];
  }
  async function batch(commands) {
    return (await server.call('agent_browser_batch', { commands, bail: true })).structured.response;
  }
  return {
    takes: 'steps',
    async run({ steps, gather = last }) {
      const done = await batch(steps.flatMap(commandsOf));
      return gather(done.filter(({ command }) => command[0] === 'eval').map(({ result }) => result.result));
    },
    snapshot: async () => (await server.call('agent_browser_snapshot', { interactive: false })).text,
    pids: () => [...server.pids(), Number(fs.readFileSync(`${home}/default.pid`, 'utf8'))],
    close: () => server.call('agent_browser_close', {}).finally(server.close),
  };
}

export async function devtoolsMcp() {
  const cli = `${deps}/node_modules/chrome-devtools-mcp/out/Default/gen/src/bin/chrome-devtools-mcp.js`;
  const quiet = ['--no-usage-statistics', '--no-performance-crux'];
  const args = [cli, '--headless', '--isolated', '--executablePath', chrome, '--no-page-id-routing', ...quiet];
  const home = fs.mkdtempSync(`${scratch}/home-`);
  const env = { HOME: home, CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1', CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: '1' };
  const server = await mcp({ command: process.execPath, args, env, cwd: home });
  const snapshot = async () => (await server.call('take_snapshot', {})).text;

  async function run({ steps, gather = last }) {
    const values = [];
    // It acts only on the ids of a snapshot, so each page that is acted on costs one.
    let tree;
    const uidOf = async (name) => {
      tree ??= await snapshot();
      return tree.match(new RegExp(`uid=(\\S+) (?:button|link|textbox) "${name} ?"`))[1];
    };
    let elements = [];
    for (const [index, { goto, evaluate, fill, text, click, name, leadsTo }] of steps.entries()) {
      if (goto) await server.call('navigate_page', { type: 'url', url: goto });
      if (click) await server.call('click', { uid: await uidOf(name) });
      if (goto || leadsTo) tree = undefined;
      if (fill) elements.push({ uid: await uidOf(name), value: text });
      if (fill && !steps[index + 1]?.fill) {
        await server.call('fill_form', { elements });
        elements = [];
      }
      if (evaluate) {
        const { text } = await server.call('evaluate_script', {
          function: `() => ${evaluate}`,
          waitForStableDom: false,
        });
        values.push(JSON.parse(text.match(/```json\n(.*)\n```/s)[1]));
      }
    }
    return gather(values);
  }
  return { ...server, takes: 'steps', run, snapshot };
}

// Starts a contender's MCP server, and calls its tools through the official client.
import { Client, StdioClientTransport, TIMEOUT_MS } from './setup.mjs';

export async function mcp(server) {
  const transport = new StdioClientTransport({ ...server, stderr: 'pipe' });
  const client = new Client({ name: 'peer-bench', version: '1' });
  let stderr = '';
  transport.stderr.on('data', (chunk) => (stderr = (stderr + chunk).slice(-300)));
  await client.connect(transport, { timeout: TIMEOUT_MS }).catch((e) => {
    throw new Error(`${e.message} ${stderr}`);
  });
  async function call(name, args) {
    const reply = await client.callTool({ name, arguments: args }, undefined, { timeout: TIMEOUT_MS });
    const text = reply.content.map((part) => part.text ?? '').join('\n');
    if (reply.isError) throw new Error(text);
    return { text, structured: reply.structuredContent };
  }
  return { call, pids: () => [transport.pid], close: () => client.close() };
}

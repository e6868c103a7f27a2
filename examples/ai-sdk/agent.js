// A browsing agent with the Vercel AI SDK. It needs `wasmwright` on PATH, and AI_GATEWAY_API_KEY.
//
// Usage: npm install && node agent.js PROVIDER/MODEL "Open example.com and tell me its heading"
import { createMCPClient } from '@ai-sdk/mcp';
import { Experimental_StdioMCPTransport as StdioTransport } from '@ai-sdk/mcp/mcp-stdio';
import { generateText, stepCountIs } from 'ai';

const [model, prompt] = process.argv.slice(2);

// One client is one browser, so each call finds the page as the last one left it.
const browser = await createMCPClient({ transport: new StdioTransport({ command: 'wasmwright' }) });
try {
  const { text } = await generateText({ model, prompt, tools: await browser.tools(), stopWhen: stepCountIs(20) });
  console.log(text);
} finally {
  await browser.close();
}

// Preloaded into the AI SDK's example. Its model calls the tool with each snippet in the prompt, and then answers
// with the results as a model would be sent them.
import { createRequire } from 'node:module';

const { MockLanguageModelV4 } = await import(createRequire(process.argv[1]).resolve('ai/test'));

async function doGenerate({ prompt, tools }) {
  const snippets = JSON.parse(prompt[0].content[0].text);
  const results = prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value);
  const code = snippets[results.length];
  const part = code
    ? { type: 'tool-call', toolCallId: `${results.length}`, toolName: tools[0].name, input: JSON.stringify({ code }) }
    : { type: 'text', text: JSON.stringify(results) };
  const finishReason = { unified: code ? 'tool-calls' : 'stop' };
  return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
}

globalThis.AI_SDK_DEFAULT_PROVIDER = {
  specificationVersion: 'v4',
  languageModel: () => new MockLanguageModelV4({ doGenerate }),
};

// Each provider, for success and for every way that a request fails. One browser serves them all, over --cdp-url.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { mockBrowserbase, startChromium } from '../remote/support.mjs';
import { startServer } from '../support/server.mjs';
import { chat, gemini, messages, responses } from './formats.mjs';
import { caught, choose, element, KEY, mockModel, Raw } from './mock.mjs';

const PROVIDERS = [
  {
    name: 'openai',
    format: responses,
    key: 'OPENAI_API_KEY',
    path: '/v1/responses',
    tooLong: 'Your input exceeds the context window of this model.',
  },
  {
    name: 'anthropic',
    format: messages,
    key: 'ANTHROPIC_API_KEY',
    path: '/v1/messages',
    tooLong: 'prompt is too long: 250000 tokens > 200000 maximum',
  },
  {
    name: 'google',
    format: gemini,
    key: 'GEMINI_API_KEY',
    path: '/v1beta/models/m-1:generateContent',
    tooLong: 'The input token count (2000000) exceeds the maximum number of tokens allowed',
  },
  {
    name: 'groq',
    format: chat,
    key: 'GROQ_API_KEY',
    path: '/openai/v1/chat/completions',
    tooLong: 'Please reduce the length of the messages or completion.',
  },
  {
    name: 'cerebras',
    format: chat,
    key: 'CEREBRAS_API_KEY',
    path: '/v1/chat/completions',
    tooLong: 'Please reduce the length of the messages or completion.',
  },
  {
    name: 'openai-compatible',
    format: chat,
    key: 'STAGEHAND_MODEL_API_KEY',
    path: '/v1/chat/completions',
    tooLong: 'the request exceeds the available context size',
  },
  {
    name: 'gateway',
    format: responses,
    key: 'BROWSERBASE_API_KEY',
    path: '/v1/llm/responses',
    tooLong: 'Your input exceeds the context window of this model.',
  },
];
const AT_ONCE = { 'retry-after-ms': '1' };

let chromium;
let browserbase;
before(async () => {
  chromium = await startChromium();
  browserbase = await mockBrowserbase(chromium.ws, KEY);
});
after(async () => {
  browserbase.close();
  await chromium.close();
});

for (const { name, format, key, path, tooLong } of PROVIDERS) {
  describe(name, () => {
    let model;
    let server;
    before(async () => {
      model = await mockModel(format);
      const isGateway = name === 'gateway';
      const env = isGateway
        ? { BROWSERBASE_BASE_URL: browserbase.origin }
        : { STAGEHAND_MODEL_NAME: `${name}/m-1`, WASMWRIGHT_CDP_URL: chromium.ws };
      server = await startServer({
        args: ['--model-base-url', model.origin, '--log-level', 'trace'],
        env: { ...env, [key]: KEY },
      });
      await server.value(
        `await page.setContent('<h1>Tea</h1><button onclick="this.textContent = \\'Bought\\'">Buy</button>')`,
      );
    });
    after(async () => {
      await server.close();
      model.close();
      assert.ok(!server.stderr().includes(KEY));
    });

    /** The message that a snippet catches after these replies, each of which must be asked for. */
    async function failure(...steps) {
      const questions = model.script(...steps);
      const error = await server.value(caught(`stagehand.extract('the heading')`));
      assert.equal(error.name, 'Error', JSON.stringify(error));
      assert.equal(questions.length, steps.length, error.message);
      assert.ok(!error.message.includes(KEY), error.message);
      return error.message;
    }

    test('observes, acts and extracts, and counts the tokens', async () => {
      const questions = model.script(
        (question) => ({ elements: [element(question, 'button: Buy')] }),
        choose('button: Buy', 'click'),
        { extraction: 'Tea' },
      );
      const [found, label, { data, metadata }, metrics] = await server.value(`
        const { data: found } = await stagehand.observe('the button');
        await stagehand.act('buy it');
        const extracted = await stagehand.extract('the heading', { screenshot: true });
        return [found.length, await page.locator('button').innerText(), extracted, await stagehand.metrics()];`);
      assert.deepEqual([found, label, data], [1, 'Bought', { extraction: 'Tea' }]);

      const { inferenceTimeMs, ...tokens } = metadata.usage;
      assert.deepEqual(tokens, { inputTokens: 100, outputTokens: 20, reasoningTokens: 5, cachedInputTokens: 40 });
      assert.deepEqual(metadata.cache, { status: 'DISABLED' });
      assert.deepEqual(
        [
          metrics.actPromptTokens,
          metrics.observeCompletionTokens,
          metrics.totalReasoningTokens,
          metrics.totalCachedInputTokens,
          metrics.extractInferenceTimeMs,
        ],
        [100, 20, 15, 120, inferenceTimeMs],
      );

      const [first, , last] = questions;
      assert.deepEqual([first.url, first.key, first.png], [path, KEY, undefined]);
      assert.equal(Buffer.from(last.png, 'base64').toString('latin1', 1, 4), 'PNG');
      if (name !== 'gateway') assert.equal(first.model, 'm-1');
      else
        assert.deepEqual(
          [first.model, first.headers['x-bb-api-key'], first.headers['x-bb-session-id']],
          [undefined, KEY, 'session-1'],
        );
    });

    test('a 401 is not retried, and loses the key that it repeats', async () => {
      assert.match(
        await failure(new Raw(format.error(`Incorrect key ${KEY}`), 401)),
        /HTTP 401: Incorrect key \[REDACTED\]/,
      );
    });

    test('a 429 or a 5xx is retried twice, and then gives its status and cause', async () => {
      for (const status of [429, 503]) {
        const busy = new Raw(format.error('try later'), status, AT_ONCE);
        assert.match(await failure(busy, busy, busy), new RegExp(`HTTP ${status}: try later`));
        model.script(busy, busy, { extraction: 'Tea' });
        assert.equal(await server.value(`return (await stagehand.extract('the heading')).data.extraction`), 'Tea');
      }
    });

    test('a wait that would outlast the call is reported instead', async () => {
      assert.match(
        await failure(new Raw(format.error('quota'), 429, { 'retry-after': '11' })),
        /HTTP 429: quota \(retry after 11 s\)/,
      );
    });

    test('an invalid reply says what is wrong with it', async () => {
      assert.match(await failure(new Raw('<html>')), /HTTP 200 with an invalid reply: it is not JSON/);
      assert.match(await failure(new Raw({})), /HTTP 200 with an invalid reply: it holds no text/);
      assert.match(await failure(new Raw(format.answer(`Sure! ${KEY}`))), /invalid reply: it is not JSON.*Sure!/);
      assert.match(await failure({ extraction: 7 }), /does not fit the schema at \/extraction: expected string/);
    });

    test('a refusal and a cut-off reply are never taken for an answer', async () => {
      assert.match(await failure(new Raw(format.refusal())), /refused to answer: SAFETY/);
      assert.match(await failure(new Raw(format.cutOff('{"extraction":"T"}'))), /cut off at its token limit/);
    });

    test('a page too large for the model says how to narrow it', async () => {
      assert.match(await failure(new Raw(format.error(tooLong), 400)), /HTTP 400: .*too large.*selector/);
    });

    if (name === 'groq') {
      test('a model without json_schema is asked in JSON mode', async () => {
        const refusal = new Raw(format.error('This model does not support response format `json_schema`.'), 400);
        const questions = model.script(refusal, new Raw(format.answer('```json\n{"extraction":"Tea"}\n```')));
        assert.equal(await server.value(`return (await stagehand.extract('the heading')).data.extraction`), 'Tea');
        assert.match(questions[1].system, /"extraction"/);
        assert.equal(questions[1].schema, undefined);
      });
    }

    if (name === 'anthropic') {
      test('a redirect is not followed, since the key would go with it', async () => {
        assert.match(await failure(new Raw('', 307, { location: `${model.origin}/elsewhere` })), /HTTP 307/);
      });

      test('a reply past the size limit is refused', async () => {
        assert.match(await failure(new Raw(' '.repeat(8 * 2 ** 20 + 1))), /over the limit of 8388608 bytes/);
      });
    }
  });
}

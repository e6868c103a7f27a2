import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { after, before, test } from 'node:test';
import { eventually, INITIALIZE, launch, startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';

const routes = { '/': '<title>Home</title>' };
let server;
let site;
before(async () => {
  [server, site] = await Promise.all([startServer(), serve(routes)]);
  await server.value(`await page.goto('${site.origin}/')`);
});
after(() => Promise.all([server.close(), site.close()]));

/** A snippet that waits until the test opens its gate. */
function held(path) {
  const hold = gate();
  routes[path] = hold.route;
  return { ...hold, code: `await page.evaluate(() => fetch('${path}').then(() => {}));` };
}

async function answerTo(line) {
  server.messages.length = 0;
  server.child.stdin.write(line);
  server.child.stdin.write('\n');
  return eventually(() => server.messages.shift());
}

function* nodesOf(schema) {
  yield schema;
  for (const child of [...Object.values(schema.properties ?? {}), schema.items].filter(Boolean)) yield* nodesOf(child);
}

test('the one tool is described as existing adapters require', async () => {
  const { tools } = await server.request('tools/list');
  assert.deepEqual(
    tools.map(({ name }) => name),
    ['code_execute'],
  );
  assert.ok(tools[0].description.split('\n').includes('# Stagehand V4 code-mode syntax'));
  assert.ok(Buffer.byteLength(tools[0].description) <= 2048);
  assert.deepEqual(server.info.capabilities, { tools: {} });
});

test('schemas use only the keywords that every client loads', async () => {
  const [{ inputSchema, outputSchema }] = (await server.request('tools/list')).tools;
  const plain = ['type', 'description', 'properties', 'required', 'additionalProperties', 'items', 'enum', 'minimum'];
  for (const node of [...nodesOf(inputSchema), ...nodesOf(outputSchema)]) {
    assert.deepEqual(
      Object.keys(node).filter((keyword) => !plain.includes(keyword)),
      [],
    );
    assert.equal(typeof node.type, node === outputSchema.properties.value ? 'undefined' : 'string');
  }
  assert.deepEqual([inputSchema.required, outputSchema.required], [undefined, ['ok']]);
  assert.deepEqual(Object.keys(inputSchema.properties), ['code', 'timeout_ms', 'background', 'job', 'cancel']);
  assert.deepEqual(Object.keys(outputSchema.properties), ['ok', 'job', 'error', 'notices', 'page', 'value', 'logs']);
  assert.deepEqual(outputSchema.properties.error.properties.kind.enum, ['validation', 'runtime', 'aborted', 'closed']);
});

test('a result is the same in its text and its structured content', async () => {
  const value = { list: [1, 'é', null, {}, []], sum: 0.1 + 0.2, tiny: 2.2250738585072014e-308 };
  const expected = {
    ok: true,
    page: { url: `${site.origin}/`, title: 'Home' },
    value,
    logs: [{ level: 'log', text: 'hi' }],
  };
  assert.deepEqual(await server.callTool({ code: `console.log('hi'); return ${JSON.stringify(value)}`, other: 1 }), {
    content: [{ type: 'text', text: JSON.stringify(expected) }],
    structuredContent: expected,
    isError: false,
  });
});

test('a syntax error is a failed result with its line', async () => {
  const { isError, structuredContent } = await server.callTool({ code: '\nreturn )' });
  const { kind, name, line } = structuredContent.error;
  assert.deepEqual({ isError, kind, name, line }, { isError: true, kind: 'runtime', name: 'SyntaxError', line: 2 });
});

test('bad arguments are refused in a result that names the cause', async () => {
  for (const [args, cause] of [
    [undefined, /code is required/],
    [{ code: 7 }, /code must be a string/],
    [{ code: ' \n' }, /code is blank/],
    [{ code: `//${'é'.repeat(50_000)}` }, /100,?000/],
    ...['soon', 0, -5, 'NaN', true, [5]].map((timeout_ms) => [{ code: 'return 1', timeout_ms }, /timeout_ms must be/]),
  ]) {
    const { content, isError, structuredContent } = await server.callTool(args);
    assert.deepEqual([isError, structuredContent], [true, undefined]);
    assert.match(content[0].text, /^MCP error -32602: /);
    assert.match(content[0].text, cause);
  }
  const { content } = await server.request('tools/call', { name: 'run', arguments: { code: 'return 1' } });
  assert.match(content[0].text, /^MCP error -32602: Tool run not found/);
  assert.equal(await server.value(`return 1//${'é'.repeat(49_995)}`), 1);
});

test('timeout_ms may be a string, and blank or null means absent', async () => {
  for (const timeout_ms of ['', null, ' 40000 ', 1e30]) assert.equal(await server.value('return 1', { timeout_ms }), 1);
  for (const timeout_ms of [50, '50', 49.5]) {
    const { error } = await server.execute('await page.waitForTimeout(20000)', { timeout_ms });
    assert.equal(error.name, 'DeadlineExceededError');
  }
});

test('a malformed line is answered with its cause, and the next call is undisturbed', async () => {
  const nested = `${'['.repeat(500)}${']'.repeat(500)}`;
  for (const [line, id, code, cause] of [
    ['{"jsonrpc":', undefined, -32700, /EOF while parsing/],
    ['hello', undefined, -32700, /expected value at line 1 column 1/],
    [Buffer.from('{"a":"\xff"}', 'latin1'), undefined, -32700, /invalid unicode/],
    [`{"jsonrpc":"2.0","id":"deep","method":"ping","params":{"a":${nested}}}`, 'deep', -32700, /recursion limit/],
    ['[{"jsonrpc":"2.0","id":1,"method":"ping"}]', undefined, -32600, /batches/],
    ['null', undefined, -32600, /JSON object/],
    ['{"id":"a","method":"ping"}', 'a', -32600, /"jsonrpc" must be "2.0"/],
    ['{"jsonrpc":"2.0","id":"b"}', 'b', -32600, /"method" must be a string/],
    ['{"jsonrpc":"2.0","id":1.5,"method":"ping"}', undefined, -32600, /"id" must be/],
    ['{"jsonrpc":"2.0","id":"c","method":"ping","params":3}', 'c', -32600, /"params" must be an object/],
    ['{"jsonrpc":"2.0","id":"d","method":"tools/call","params":{"arguments":1}}', 'd', -32602, /tools\/call/],
    ['{"jsonrpc":"2.0","id":"e","method":"nothing"}', 'e', -32601, /nothing/],
    [`{"method":"ping","params":{"a":"${'x'.repeat(16 << 20)}"},"id":"big"}`, 'big', -32600, /larger than 16777216/],
  ]) {
    const answer = await answerTo(line);
    assert.deepEqual([answer.id, answer.error.code], [id, code], answer.error.message);
    assert.match(answer.error.message, cause);
  }
  assert.equal(await server.value('return page.title()'), 'Home');
});

test('under revision 2025-03-26 a batch is answered in one line, without what was cancelled', async (t) => {
  const { child } = launch([]);
  t.after(() => child.stdin.end());
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (json) => child.stdin.write(`${JSON.stringify(json)}\n`);
  const next = async () => JSON.parse((await lines.next()).value);
  const batch = (...messages) => messages.map((message) => ({ jsonrpc: '2.0', ...message }));
  const call = (id, code) => ({ id, method: 'tools/call', params: { name: 'code_execute', arguments: { code } } });
  send({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { ...INITIALIZE, protocolVersion: '2025-03-26' } });
  assert.equal((await next()).result.protocolVersion, '2025-03-26');

  send(batch({ method: 'notifications/initialized' }));
  send(
    batch(call(1, 'state.a = 7'), call(2, 'await page.waitForTimeout(40000)'), call(3, 'return state.a'), { id: 4 }),
  );
  send(batch({ method: 'notifications/cancelled', params: { requestId: 2 } }));
  const answers = (await next()).map(({ id, result, error }) => [id, error?.code ?? result.structuredContent.value]);
  assert.deepEqual(Object.fromEntries(answers), { 1: undefined, 3: 7, 4: -32600 });

  const pings = (length) => batch(...Array.from({ length }, (_, id) => ({ id, method: 'ping' })));
  for (const [length, expected] of [
    [100, 100],
    [101, -32600],
    [0, -32600],
  ]) {
    send(pings(length));
    const answer = await next();
    assert.equal(answer.length ?? answer.error.code, expected);
  }
});

test('a byte order mark, CRLF and blank lines are accepted', async () => {
  const answer = await answerTo('\r\n\n\ufeff{"jsonrpc":"2.0","id":"crlf","method":"ping"}\r');
  assert.deepEqual(answer, { jsonrpc: '2.0', id: 'crlf', result: {} });
});

test('half of a surrogate pair in the code keeps its value', async () => {
  assert.deepEqual(await server.value("return [...'\ud83d-😀'].map((c) => c.codePointAt(0))"), [0xd83d, 45, 0x1f600]);
});

test('calls run in the order of their arrival', async () => {
  const numbers = [...Array(100).keys()];
  await Promise.all(numbers.map((number) => server.value(`(state.order ??= []).push(${number})`)));
  assert.deepEqual(await server.value('return state.order'), numbers);
});

test('a cancelled call stops, queued or running, and gets no reply', async () => {
  const hold = held('/cancelled');
  const running = server.callTool({ code: `${hold.code} state.ran = 'running'` });
  const queued = server.callTool({ code: "state.ran = 'queued'" });
  const answered = [];
  await hold.reached;
  for (const call of [queued, running]) {
    call.then(
      (result) => answered.push(result),
      () => {},
    );
    server.notify('notifications/cancelled', { requestId: call.id });
  }
  assert.deepEqual(await server.value('return [state.ran, await page.title()]'), [null, 'Home']);
  assert.deepEqual(answered, []);
});

test('a long call reports progress to a client that asks', async () => {
  const hold = held('/progress');
  server.messages.length = 0;
  const params = { name: 'code_execute', arguments: { code: `\n${hold.code}` }, _meta: { progressToken: 'p' } };
  const call = server.request('tools/call', params);
  await hold.reached;
  await eventually(() => server.messages.length >= 2);
  hold.open();
  assert.equal((await call).isError, false);
  const [first, last] = [server.messages[0], server.messages.at(-1)];
  assert.deepEqual([first.method, first.params.progressToken], ['notifications/progress', 'p']);
  assert.ok(last.params.progress > first.params.progress);
  assert.match(last.params.message, /page\.evaluate on line 2/);
});

const SCREENSHOT = 'return { shot: await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } }) }';

test('a returned screenshot becomes image content after the text', async () => {
  const { content, structuredContent } = await server.callTool({ code: SCREENSHOT });
  assert.deepEqual(structuredContent.value, { shot: { type: 'image', index: 0 } });
  assert.deepEqual(
    content.map(({ type, mimeType }) => mimeType ?? type),
    ['text', 'image/png'],
  );
  assert.equal(Buffer.from(content[1].data, 'base64').toString('latin1', 1, 4), 'PNG');
});

test('structured content and image values can each be turned off', async (t) => {
  const plain = await startServer({ args: ['--no-structured-content', '--image-values', 'bytes'] });
  t.after(plain.close);
  assert.equal((await plain.request('tools/list')).tools[0].outputSchema, undefined);
  const { content, structuredContent } = await plain.callTool({ code: SCREENSHOT });
  assert.deepEqual([content.length, structuredContent], [1, undefined]);
  assert.equal(JSON.parse(content[0].text).value.shot.type, 'bytes');
});

test('a line may have 16 MiB, and no more', async () => {
  const ping = (bytes) => answerTo('{"jsonrpc":"2.0","id":"long","method":"ping"}'.padEnd(bytes));
  assert.deepEqual((await ping(16 << 20)).result, {});
  assert.equal((await ping((16 << 20) + 1)).error.code, -32600);
});

test('a message may be nested 127 levels deep, and no more', async () => {
  // The message and its `params` are the first two.
  const ping = (levels) =>
    answerTo(
      `{"jsonrpc":"2.0","id":"deep","method":"ping","params":{"a":${'['.repeat(levels - 2)}${']'.repeat(levels - 2)}}}`,
    );
  assert.deepEqual((await ping(127)).result, {});
  assert.equal((await ping(128)).error.code, -32700);
});

#!/usr/bin/env node
// Many tenants in one `wasmwright serve`: what an idle or a live one costs, how many calls they get through, and
// how long an empty call takes while others spin. Linux only, since memory is read from /proc.
import assert from 'node:assert/strict';
import { eventsOf, startHttpServer } from '../tests/support/http.mjs';
import { descendants, procFile } from '../tests/support/processes.mjs';
import { eventually } from '../tests/support/server.mjs';
import { serve } from '../tests/support/site.mjs';
import { percentile, report, timed } from './report.mjs';

const [IDLE, CROWD, SPINNERS, EMPTY_CALLS] = [1000, 40, 8, 1000];
const LIVE = [1, 8, 32];
const WORK_MS = 10_000;
const env = { CHROME_PATH: process.env.CHROME_PATH || 'chromium-headless-shell' };

const namesOf = (count) => Array.from({ length: count }, (_, index) => `tenant${index}`);
const pssKib = (pid) => Number(/^Pss:\s+(\d+)/m.exec(procFile(pid, 'smaps_rollup'))?.[1] ?? 0);
const residentKib = (pid) => Number(/^RssAnon:\s+(\d+)/m.exec(procFile(pid, 'status'))[1]);

async function withServer(count, work, args = []) {
  const tenants = Object.fromEntries(namesOf(count).map((name) => [name, {}]));
  const limits = ['--max-browsers', String(count), ...args];
  const server = await startHttpServer(tenants, { env, args: ['--private-network', 'allow', ...limits] });
  try {
    return await work(
      server,
      namesOf(count).map((name) => server.client(name)),
    );
  } finally {
    await server.close();
  }
}

/** Each tenant has opened an MCP session and listed the tool. The cost is the growth over a server with one. */
async function measureIdle() {
  const memoryWith = (count) =>
    withServer(count, async (server, clients) => {
      for (const client of clients) {
        await client.initialize();
        await client.request('tools/list');
      }
      return residentKib(server.child.pid);
    });
  const [one, many] = [await memoryWith(1), await memoryWith(IDLE + 1)];
  return [{ metric: `${IDLE} idle tenants, each (KiB)`, value: (many - one) / IDLE, atMost: 50 }];
}

/** Fills in the form, and must find only its own entry in its tab and cookie. */
async function addEntry(client, entry) {
  const seen = await client.value(`
    await page.getByLabel('Entry').fill('${entry}');
    await page.getByRole('button').click();
    return [await page.locator('output').textContent(), (await context.cookies()).map(({ value }) => value)]`);
  assert.deepEqual(seen, [entry, [entry]]);
}

/** Every tenant makes its first call at once. Any failure ends the benchmark. */
const openForm = (clients) => Promise.all(clients.map((client) => client.value(`await page.goto('${site.origin}/')`)));

async function measureCrowd(server, clients) {
  const { ms } = await timed(() => openForm(clients));
  await Promise.all(clients.map((client, tenant) => addEntry(client, `${tenant}`)));
  assert.equal(await server.metric('wasmwright_live_browsers'), CROWD);
  const browsersKib = descendants(server.child.pid).reduce((sum, pid) => sum + pssKib(pid), 0);
  return [
    { metric: `${CROWD} first calls at once, all answered (s)`, value: ms / 1000 },
    { metric: 'then, each browser (MiB)', value: browsersKib / 1024 / CROWD, atMost: 90 },
    { metric: 'and the server (MiB)', value: pssKib(server.child.pid) / 1024 },
  ];
}

async function measureThroughput(_, clients) {
  await openForm(clients);
  await Promise.all(clients.map((client) => addEntry(client, 'first')));
  const until = performance.now() + WORK_MS;
  let calls = 0;
  const work = async (client) => {
    while (performance.now() < until) await addEntry(client, `${calls++}`);
  };
  const { ms } = await timed(() => Promise.all(clients.map(work)));
  return [{ metric: `calls a second, ${clients.length} live`, value: (calls * 1000) / ms }];
}

async function timeEmptyCalls(client) {
  const times = [];
  for (let call = 0; call < EMPTY_CALLS; call++) times.push((await timed(() => client.value('return'))).ms);
  return times;
}

async function measureFairness(_, [client, ...others]) {
  for (const each of [client, ...others]) await each.value('return');
  const spin = {
    name: 'code_execute',
    arguments: { code: `await page.request.get('${site.origin}/spin'); for (;;);` },
  };
  const spins = others.map((other) => other.post({ id: 'spin', method: 'tools/call', params: spin }));
  await eventually(() => site.requests.filter(({ url }) => url === '/spin').length === others.length);
  const contended = await timeEmptyCalls(client);

  await Promise.all(others.map((other) => other.notify('notifications/cancelled', { requestId: 'spin' })));
  // A cancelled call has no reply. One that has stopped early, and the figures would flatter us.
  assert.deepEqual((await Promise.all(spins)).flatMap(eventsOf), []);
  return [
    { metric: `an empty call while ${SPINNERS} spin, p50 (ms)`, value: percentile(contended, 0.5) },
    { metric: 'p99 (ms)', value: percentile(contended, 0.99), atMost: 20 },
  ];
}

const site = await serve({
  '/spin': '',
  '/': `<label>Entry <input></label><button>Add</button><output></output><script>
    document.querySelector('button').onclick = () => {
      const { value } = document.querySelector('input');
      document.cookie = 'last=' + value;
      document.querySelector('output').textContent = value;
    };</script>`,
});
const rows = [...(await measureIdle()), ...(await withServer(CROWD, measureCrowd))];
for (const count of LIVE) rows.push(...(await withServer(count, measureThroughput)));
rows.push(
  ...(await withServer(SPINNERS + 1, measureFairness, ['--timeout-ms', '600000', '--fuel', '1000000000000000'])),
);
site.close();
report(rows);

// The work of the side-by-side run, each with a check of its result, and the targets.
//
// `code` is a Playwright snippet. `steps` is the same work for contenders that take no snippets: `goto`, `evaluate`,
// `fill`, and `click`, which may say where it `leadsTo`. `gather` makes the result from the values of the evaluates.
import { cellsOf, ORDER_FIELDS, ORDER_PAGES, ORDERS_A_PAGE, times, urlOf } from './site.mjs';

const equals = (want) => (got) => JSON.stringify(got) === JSON.stringify(want);
const goto = (path) => ({ goto: urlOf(path) });
const fill = (i) => ({ fill: `#f${i}`, name: `Field ${i}`, text: `value ${i}` });
const READ_ROWS = {
  evaluate: "[...document.querySelectorAll('tr')].map((row) => [...row.cells].map((cell) => cell.textContent))",
};
const READ_COUNT = { evaluate: "document.querySelector('#add').textContent" };
const READ_FIELDS = { evaluate: "[...document.querySelectorAll('input')].map((field) => field.value)" };

function statementOf({ goto, evaluate, fill, text, click, leadsTo }, onValue = 'return') {
  if (goto) return `await page.goto('${goto}');`;
  if (evaluate) return `${onValue} (await page.evaluate(() => ${evaluate}));`;
  if (fill) return `await page.locator('${fill}').fill('${text}');`;
  return `await page.locator('${click}').click(); await page.waitForURL('${leadsTo}');`;
}
const fromSteps = (...steps) => ({ steps, code: steps.map((step) => statementOf(step)).join(' ') });

const TASK = [
  goto('/login'),
  { fill: '#user', name: 'User', text: 'clerk' },
  { fill: '#password', name: 'Password', text: 'anvils' },
  { click: '#in', name: 'Log in', leadsTo: urlOf('/orders/0') },
  ...times(ORDER_PAGES, (i) => [
    READ_ROWS,
    { click: '#next', name: 'Next', leadsTo: urlOf(`/orders/${i + 1 < ORDER_PAGES ? i + 1 : 'new'}`) },
  ]).flat(),
  ...times(ORDER_FIELDS, fill),
  { click: '#save', name: 'Save', leadsTo: urlOf('/orders/saved') },
  { evaluate: "document.querySelector('p').textContent" },
];

function sieve() {
  const composite = new Uint8Array(2e6);
  let primes = 0;
  for (let i = 2; i < composite.length; i++) {
    if (composite[i]) continue;
    primes++;
    for (let j = i * 2; j < composite.length; j += i) composite[j] = 1;
  }
  return primes;
}

/** What a snippet does with scraped rows: through JSON, a regex on each, and a sort. */
function dataWork() {
  const scraped = Array.from({ length: 1e4 }, (_, id) => ({ id, text: `Item ${id} costs $${(id * 37) % 1000}.99` }));
  return JSON.parse(JSON.stringify(scraped))
    .map(({ id, text }) => ({ id, price: Number(/\$([\d.]+)/.exec(text)[1]) }))
    .filter(({ price }) => price > 500)
    .sort((a, b) => b.price - a.price || a.id - b.id)
    .slice(0, 3);
}

/** Reading a layout property keeps the page's first layout out of the timed call. */
export const load = (path) => fromSteps(goto(path), { evaluate: 'document.body.offsetHeight' });

export const FIRST_PAGE = { ...fromSteps(goto('/hello'), { evaluate: 'document.title' }), ok: equals('/hello') };

// `on` is loaded before the clock starts. `cheap` cases are sampled more often.
export const CASES = [
  { name: 'empty snippet', cheap: true, code: 'return 1;', ok: equals(1) },
  { name: 'one evaluate', cheap: true, ...fromSteps({ evaluate: '6 * 7' }), ok: equals(42) },
  {
    name: '200 evaluates',
    code: `let sum = 0;
    for (let i = 0; i < 200; i++) sum += await page.evaluate((n) => n * 2, i);
    return sum;`,
    steps: times(200, (i) => ({ evaluate: `${i} * 2` })),
    gather: (values) => values.reduce((sum, value) => sum + value),
    ok: equals(39800),
  },
  {
    name: '50 locator clicks',
    on: '/counter',
    code: `for (let i = 0; i < 50; i++) await page.locator('#add').click(); ${statementOf(READ_COUNT)}`,
    steps: [...times(50, () => ({ click: '#add', name: 'Add' })), READ_COUNT],
    ok: equals('50'),
  },
  {
    name: '20-field form fill',
    on: '/form',
    code: `for (let i = 0; i < 20; i++) await page.locator('#f' + i).fill('value ' + i); ${statementOf(READ_FIELDS)}`,
    steps: [...times(20, fill), READ_FIELDS],
    ok: equals(times(20, (i) => `value ${i}`)),
  },
  { name: 'goto local page', on: '/counter', ...FIRST_PAGE },
  { name: 'extract 1,000 rows', on: '/table', ...fromSteps(READ_ROWS), ok: equals(times(1000, cellsOf)) },
  {
    name: 'snapshot',
    on: '/table',
    snapshot: true,
    ok: (tree) => new Set(String(tree).match(/Item \d+/g)).size === 1000,
  },
  {
    name: 'whole task',
    code: `const values = []; ${TASK.map((step) => statementOf(step, 'values.push')).join('\n')} return values;`,
    steps: TASK,
    gather: (values) => values,
    ok: equals([
      ...times(ORDER_PAGES, (page) => times(ORDERS_A_PAGE, (i) => cellsOf(page * ORDERS_A_PAGE + i))),
      times(ORDER_FIELDS, (i) => `f${i}=value+${i}`).join(' '),
    ]),
  },
  { name: 'data work in the snippet', code: `return (${dataWork})();`, ok: equals(dataWork()) },
  { name: 'sieve in the snippet', code: `return (${sieve})();`, ok: equals(148933) },
];

const AHEAD = Object.fromEntries(
  [
    'spawn to first page result (ms)',
    ...CASES.filter(({ steps, snapshot }) => steps || snapshot).map(({ name }) => `${name} (ms)`),
    'snapshot (bytes)',
    'server RSS, all cases (MiB)',
  ].map((metric) => [metric, 1]),
);

/** Ours divided by each peer's, at most. */
export const TARGETS = {
  'raw-cdp': {
    'spawn to first page result (ms)': 1.15,
    'one evaluate (ms)': 2.5,
    '200 evaluates (ms)': 1.3,
    '50 locator clicks (ms)': 1.5,
    '20-field form fill (ms)': 1.3,
    'extract 1,000 rows (ms)': 1.5,
  },
  'pw-core': { 'one evaluate (ms)': 1, 'snapshot (ms)': 0.25, 'data work in the snippet (ms)': 3 },
  'pw-mcp': {
    'spawn to first page result (ms)': 0.7,
    'empty snippet (ms)': 0.2,
    'one evaluate (ms)': 0.25,
    '200 evaluates (ms)': 0.5,
    '50 locator clicks (ms)': 0.2,
    '20-field form fill (ms)': 0.6,
    'goto local page (ms)': 0.9,
    'extract 1,000 rows (ms)': 0.5,
    'snapshot (ms)': 0.5,
    'snapshot (bytes)': 0.75,
    'server RSS, all cases (MiB)': 0.33,
  },
  'agent-browser': AHEAD,
  'devtools-mcp': AHEAD,
};

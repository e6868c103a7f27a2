// The pages of the side-by-side run.
import { once } from 'node:events';
import http from 'node:http';

export const times = (n, f) => Array.from({ length: n }, (_, i) => f(i));
export const cellsOf = (i) => [`${i}`, `Item ${i}`, `${(i * 37) % 1000}`, `Open ${i}`];
export const [ORDER_PAGES, ORDERS_A_PAGE, ORDER_FIELDS] = [5, 20, 5];

const fields = (count) => times(count, (i) => `<label>Field ${i} <input id="f${i}" name="f${i}"></label>`).join('');
function table(count, first = 0) {
  const row = ([id, name, price, action]) =>
    `<tr><td>${id}<td>${name}<td>${price}<td><a href="/item/${id}">${action}</a>`;
  return `<table>${times(count, (i) => row(cellsOf(first + i))).join('')}</table>`;
}

const OPEN = {
  '/hello': '<h1>Hello</h1>',
  '/counter': '<button id="add" aria-label="Add" onclick="this.textContent++">0</button>',
  '/form': `<form>${fields(20)}</form>`,
  '/table': `<h1>Inventory</h1>${table(1000)}`,
  '/login': `<form method="post"><label>User <input id="user" name="user"></label>
    <label>Password <input id="password" name="password" type="password"></label><button id="in">Log in</button></form>`,
};
const BEHIND_LOGIN = {
  ...Object.fromEntries(
    times(ORDER_PAGES, (i) => [
      `/orders/${i}`,
      `<a id="next" href="/orders/${i + 1 < ORDER_PAGES ? i + 1 : 'new'}">Next</a>${table(ORDERS_A_PAGE, i * ORDERS_A_PAGE)}`,
    ]),
  ),
  '/orders/new': `<form method="post" action="/orders/saved">${fields(ORDER_FIELDS)}<button id="save">Save</button></form>`,
};

async function answer(request, response) {
  const posted = request.method === 'POST' ? Buffer.concat(await request.toArray()).toString() : undefined;
  if (request.url === '/login' && posted === 'user=clerk&password=anvils') {
    return response.writeHead(303, { location: '/orders/0', 'set-cookie': 'in=1' }).end();
  }
  const own = request.url === '/orders/saved' ? `<p>${posted?.replaceAll('&', ' ')}` : BEHIND_LOGIN[request.url];
  const body = OPEN[request.url] ?? (request.headers.cookie === 'in=1' ? own : undefined);
  // Each run of the task has to log in again.
  if (request.url === '/login') response.setHeader('set-cookie', 'in=0');
  response.writeHead(body ? 200 : 404, { 'content-type': 'text/html', 'cache-control': 'no-store' });
  response.end(`<!doctype html><title>${request.url}</title>${body ?? ''}`);
}

const site = http.createServer(answer);
await once(site.listen(0, '127.0.0.1'), 'listening');
export const urlOf = (path) => `http://127.0.0.1:${site.address().port}${path}`;

// A site with logins of each kind, and a secrets file for it. No endpoint repeats a password.
import { createHmac } from 'node:crypto';
import { scratchFile } from '../support/scratch.mjs';
import { serve } from '../support/site.mjs';

export const PASSWORD = 'corr&ct h0rse+"é';
export const TOKEN = 'tok-5512-h0rse';
export const BANK = 'b&nk "typed" 77';
export const PIN = '4711';
/** The seed of RFC 6238's examples, as a site shows it. */
export const SEED = 'gezd gnbv gy3t qojq gezd gnbv gy3t qojq';

/** RFC 6238, for the current step and the one before. */
export function validCodes() {
  return [0, 1].map((back) => {
    const counter = Buffer.alloc(8);
    counter.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000) - back));
    const digest = createHmac('sha1', '12345678901234567890').update(counter).digest();
    return String((digest.readUInt32BE(digest[19] & 15) & 0x7fffffff) % 1e6).padStart(6, '0');
  });
}

export function secretsFile(secrets) {
  const table = ([name, keys]) =>
    [`[secret.${name}]`, ...Object.entries(keys).map(([key, value]) => `${key} = ${JSON.stringify(value)}`)].join('\n');
  return scratchFile('secrets.toml', Object.entries(secrets).map(table).join('\n\n'));
}

export const secretsFor = ({ origin }) => ({
  shop: { value: PASSWORD, send_to: [`${origin}/login`, `${origin}/moved/*`], field: 'password' },
  nested: { value: PASSWORD, send_to: [`${origin}/session`], field: 'user.password' },
  api: { value: TOKEN, send_to: [`${origin}/api/**`, `${origin}/moved/*`], header: 'X-Token' },
  bank: { value: BANK, type_on: [origin] },
  pin: { value: PIN, type_on: [origin] },
  code: { totp: SEED },
});

async function fieldsOf({ headers }, body) {
  const type = headers['content-type'] ?? '';
  if (type.startsWith('multipart/')) {
    return Object.fromEntries(await new Response(body, { headers: { 'content-type': type } }).formData());
  }
  return type.includes('json') ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body.toString()));
}

const WORKER = `skipWaiting(); onactivate = (event) => event.waitUntil(clients.claim());
  onfetch = (event) => event.respondWith((async () => {
    new BroadcastChannel('seen').postMessage([...event.request.headers, await event.request.clone().text()]);
    return fetch(event.request);
  })());`;

/** Any path redirects if its query has `status` and `to`. `/form` takes `action` and `enctype`. */
export function serveLogins(serving = serve) {
  return serving(async (request, response, body) => {
    const { pathname, searchParams } = new URL(request.url, 'http://site');
    const query = Object.fromEntries(searchParams);
    const open = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
    const send = (html, status = 200, headers = {}) =>
      response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', ...open, ...headers }).end(html);
    if (request.method === 'OPTIONS') return send('');
    if (query.to) return send('', Number(query.status), { location: query.to, 'set-cookie': `hop=${query.status}` });
    const fields = await fieldsOf(request, body).catch(() => ({}));
    switch (pathname) {
      case '/form':
      case '/worked/form':
        return send(`<form method=post action="${query.action ?? '/login'}" enctype="${query.enctype}">
          <input name=user><input name=password type=password maxlength=16><input name=photo type=file>
          <button>Sign in</button></form>`);
      case '/framed':
        return send(`<input id=outer><iframe src="${query.src}"></iframe>`);
      case '/login':
        if (fields.password !== PASSWORD) return send(`<h1>Sorry, ${fields.user}</h1>`);
        return send(`<h1>Welcome, ${fields.user}</h1><form method=post action=/verify><input name=code></form>`);
      case '/verify':
        return send(`<h2>${validCodes().includes(fields.code) ? 'Verified' : 'Wrong code'}</h2>`);
      case '/session':
        return send(fields.user?.password === PASSWORD ? `Welcome, ${fields.user.name}` : 'Sorry');
      case '/api/me':
        return send(request.headers['x-token'] === `Bearer ${TOKEN}` ? 'Welcome' : 'Sorry');
      case '/worked/worker.js':
        return send(WORKER, 200, { 'content-type': 'text/javascript' });
      default:
        return send('<h1>Elsewhere</h1>');
    }
  });
}

/** Code that signs in through the form in `frame`, and gives the heading that follows. */
export const signIn = (frame = 'page') => `(async () => {
  await ${frame}.locator('[name=user]').fill('ines');
  await ${frame}.locator('[name=password]').fill(secrets.shop);
  await ${frame}.getByRole('button', { name: 'Sign in' }).click();
  return ${frame}.locator('h1').innerText();
})()`;

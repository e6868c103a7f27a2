// Reads the members of interfaces from declaration files, and finds an instance of each class in a snippet.

/** For each interface in `source` at this indentation: its members' names, and whether each is deprecated. */
export function declaredMembers(source, indent = '') {
  const blocks = new RegExp(`^${indent}(?:export )?interface (\\w+)[^\\n]*\\{\\n(.*?)^${indent}\\}`, 'gms');
  const member = new RegExp(`^${indent}  (?:/\\*\\*(.*?)\\*/|(?:readonly )?([\\w$]+|\\[Symbol\\.\\w+\\])[(<:])`, 'gms');
  const classes = new Map();
  for (const [, className, body] of source.matchAll(blocks)) {
    const members = new Map();
    let comment = '';
    for (const [, docs, name] of body.matchAll(member)) {
      // An overloaded member counts as deprecated only if every overload is.
      if (name) members.set(name, (members.get(name) ?? true) && comment.includes('@deprecated'));
      comment = docs ?? '';
    }
    classes.set(className, members);
  }
  return classes;
}

/** The start of a snippet, which leaves an object of each class in `instances`. */
export const INSTANCES = `
  const loaded = await page.goto('{{origin}}/events.html');
  const caused = async (event, action) => (await Promise.all([page.waitForEvent(event), action()]))[0];
  const click = (text) => () => page.getByText(text, { exact: true }).click();
  const instances = {
    Page: page,
    Frame: page.mainFrame(),
    Locator: page.locator('a'),
    FrameLocator: page.frameLocator('iframe'),
    ElementHandle: await page.$('a'),
    JSHandle: await page.evaluateHandle(() => ({})),
    BrowserContext: context,
    Browser: browser,
    Keyboard: page.keyboard,
    Mouse: page.mouse,
    Touchscreen: page.touchscreen,
    Request: loaded.request(),
    Response: loaded,
    APIRequestContext: page.request,
    APIResponse: await page.request.get('{{origin}}/echo'),
    Download: await caused('download', click('Export')),
    ConsoleMessage: await caused('console', click('Log')),
    WebSocket: await caused('websocket', () => page.evaluate(() => void new WebSocket('ws://' + location.host))),
    Worker: await caused('worker', () => page.evaluate(() => void new Worker('/stock-worker.js'))),
    Clipboard: context.clipboard,
    Stagehand: stagehand,
    ModelCalls: stagehand,
    Views: page,
  };
  page.once('dialog', (dialog) => (instances.Dialog = dialog).dismiss());
  await click('Alert')();
  await page.route('**/form.html', (route) => (instances.Route = route).continue());
  await page.goto('{{origin}}/form.html');
  instances.WebSocketRoute = await new Promise((take) =>
    page.routeWebSocket('**/routed', take).then(() => page.evaluate(() => void new WebSocket('/routed'))));
  instances.FileChooser = await caused('filechooser', click('Attach'));
  const memberOf = (className, name) =>
    instances[className][name.startsWith('[') ? Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose') : name];
`;

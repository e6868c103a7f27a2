// One server for a test file, with a short way to run a snippet on a piece of HTML.
import { after } from 'node:test';
import { startServer } from '../support/server.mjs';
import { gate, serve } from '../support/site.mjs';

export async function startOnPages({ routes = {}, args } = {}) {
  const pages = { ...routes };
  const [server, site] = await Promise.all([startServer({ args }), serve(pages)]);
  after(async () => {
    await server.close();
    site.close();
  });

  /** Serves `html` at a new path, and returns the path. */
  const publish = (html) => {
    const path = `/page-${Object.keys(pages).length}`;
    pages[path] = `<!doctype html>${html}`;
    return path;
  };
  const open = (html) => server.value(`await page.goto('${site.origin}${publish(html)}');`);
  /** The error of a snippet that must fail. */
  const failure = async (code) => {
    const result = await server.execute(code);
    if (result.ok) throw new Error(`the snippet succeeded: ${JSON.stringify(result)}`);
    return result.error;
  };
  /** A snippet that returns `expression`, while the first frame's process stands still for `milliseconds` at most. */
  const stallFrame = (expression, milliseconds) => {
    const held = gate();
    pages['/held'] = held.route;
    pages['/reached'] = (_, response) => held.reached.then(() => response.end());
    pages['/open'] = (_, response) => response.end(held.open);
    return `const stalled = page.frames()[1].evaluate(() => {
        const request = new XMLHttpRequest();
        request.open('GET', '/held', false);
        request.send();
      });
      await page.request.get('${site.origin}/reached');
      const resume = () => page.request.get('${site.origin}/open');
      const timer = setTimeout(resume, ${milliseconds});
      const found = ${expression};
      clearTimeout(timer);
      await Promise.all([resume(), stalled]);
      return found;`;
  };
  return { ...server, site, publish, open, failure, stallFrame };
}

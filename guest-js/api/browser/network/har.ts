// A route that answers from a HAR file. The host holds the file, and finds the entries.

import type { Fetched } from 'wasmwright:snippet/network';
import { notice } from 'wasmwright:snippet/session';
import { withoutLogin } from '../../../shared/login.ts';
import { HOUSEKEEPING, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { maybe, onNetwork } from '../core/host.ts';
import type { Owner } from '../core/owners.ts';
import { urlPattern } from '../core/url-match.ts';
import type { Request } from './exchange.ts';
import { toHeaderList } from './headers.ts';
import { REPLAY, type Route } from './route.ts';
import { newRouteId, register } from './router.ts';

const OPTIONS = {
  url: urlPattern,
  notFound: is.oneOf('abort', 'fallback'),
  update: is.unsupported("HAR files are only replayed here, so record one with Playwright or the browser's DevTools"),
  updateContent: is.oneOf('embed', 'attach'),
  updateMode: is.oneOf('full', 'minimal'),
};

async function lookUp(route: number, request: Request): Promise<Fetched | undefined> {
  const val = {
    route,
    url: request.url(),
    method: request.method(),
    headers: toHeaderList(request.headers()),
    postData: request.postDataBuffer() ?? undefined,
  };
  return maybe('fetched', await onNetwork(HOUSEKEEPING, { tag: 'find-in-har', val }));
}

export async function addHarRoute(call: MethodCall, owner: Owner, har: unknown, options: unknown): Promise<void> {
  const path = call.argument('har', har, is.string);
  const { url, notFound = 'abort' } = call.options(options, OPTIONS);
  const id = newRouteId();
  await onNetwork(call, { tag: 'open-har', val: { route: id, path } });

  const handler = async (route: Route, request: Request) => {
    const tell = (problem: string) =>
      notice(`${call.api}: ${path} cannot answer ${request.method()} ${withoutLogin(request.url())}: ${problem}`);
    try {
      const recorded = await lookUp(id, request);
      // A request that failed when it was recorded has no status.
      if (recorded) return await (recorded.status < 100 ? route.abort() : route[REPLAY](recorded));
      if (notFound === 'abort' && request.isNavigationRequest()) tell('it has no such entry');
    } catch (error) {
      tell((error as Error).message);
    }
    return notFound === 'abort' ? route.abort() : route.fallback();
  };
  // Without a URL, one file's route is not to replace another's in a later call.
  const text = url === undefined ? `HAR ${JSON.stringify(path)}` : undefined;
  await register(call, owner, { id, url: url ?? '**/*', text, handler: handler as is.Callback });
}

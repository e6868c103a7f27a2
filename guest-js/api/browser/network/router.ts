// This instance's routes. The host keeps their order among those of other calls, and offers each request to one at a time.
//
// Invariant: a handler that begins ends with its request answered, passed on or given up.

import type { RouteOffer } from 'wasmwright:snippet/network';
import { notice } from 'wasmwright:snippet/session';
import { clearTimeout, schedule } from '../../globals/timers.ts';
import { holdOpen } from '../../runtime/operations.ts';
import { ranOutOfTime } from '../../runtime/parked.ts';
import { instance, workingHandlers } from '../../runtime/route-handlers.ts';
import { describeThrown } from '../../runtime/thrown.ts';
import { HOUSEKEEPING, type MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { Disposable } from '../core/disposable.ts';
import { failCall, REMOVAL, RunningHandlers } from '../core/handlers.ts';
import { onNetwork } from '../core/host.ts';
import { type Owner, patternWithBaseUrl } from '../core/owners.ts';
import { hostFilter, urlMatcher, urlPattern } from '../core/url-match.ts';
import { forgetExchanges, type Request, requestOf, STATE } from './exchange.ts';
import { changeRoutes, fallBack, Route } from './route.ts';

export interface Registration {
  owner: Owner;
  call: MethodCall;
  pattern: unknown;
  matches(url: string): boolean;
  handler: is.Callback;
  timesLeft: number;
  isForSockets: boolean;
  running: RunningHandlers;
  remove(): void;
}

const registrations = new Map<number, Registration>();
let lastId = 0;

export const newRouteId = () => ++lastId;
export const registrationOf = (id: number) => registrations.get(id);

/** As in Playwright, a call cannot remove its own routes for sockets. */
const ownedBy = (owner: Owner) =>
  [...registrations.values()].filter((registration) => registration.owner === owner && !registration.isForSockets);

/** How calls know each other's patterns. */
const textOf = (pattern: unknown) => (typeof pattern === 'string' ? JSON.stringify(pattern) : String(pattern));

interface NewRoute {
  url: unknown;
  handler: unknown;
  id?: number;
  /** In place of the pattern's own. */
  text?: string | undefined;
  times?: number | undefined;
  isForSockets?: boolean;
}

export async function addRoute(call: MethodCall, owner: Owner, url: unknown, handler: unknown, options: unknown) {
  return register(call, owner, { url, handler, times: call.options(options, { times: is.wholeNumber(1) }).times });
}

export async function register(call: MethodCall, owner: Owner, route: NewRoute): Promise<Disposable> {
  const { url, id = newRouteId(), text = textOf(url), isForSockets = false } = route;
  const based = patternWithBaseUrl(owner, url);
  const resolved = isForSockets && based !== url ? String(based).replace(/^http/, 'ws') : based;
  const settings = {
    matches: urlMatcher(call, 'url', resolved),
    handler: call.argument('handler', route.handler, is.callback),
    timesLeft: route.times ?? Number.POSITIVE_INFINITY,
    isForSockets,
  };
  const isFunction = typeof url === 'function';
  changeRoutes(call, {
    tag: 'add',
    val: { id, place: owner, pattern: text, isFunction, isForSockets, filter: hostFilter(call, resolved) },
  });
  const release = holdOpen();
  const remove = () => {
    if (!registrations.delete(id)) return;
    release();
    changeRoutes(call, { tag: 'remove', val: id });
  };
  registrations.set(id, { ...settings, owner, call, pattern: url, running: new RunningHandlers(), remove });

  await onNetwork(call, { tag: 'sync-routes' });
  return new Disposable(async () => remove());
}

function isSamePattern(left: unknown, right: unknown): boolean {
  return left instanceof RegExp && right instanceof RegExp ? String(left) === String(right) : left === right;
}

export async function removeRoute(call: MethodCall, owner: Owner, url: unknown, handler: unknown): Promise<void> {
  call.argument('url', url, urlPattern);
  const wanted = call.optional('handler', handler, is.callback);
  const isWanted = (own: Registration) => isSamePattern(own.pattern, url) && (!wanted || wanted === own.handler);
  // No handler of this call can be an earlier call's, so those go by pattern alone.
  changeRoutes(call, { tag: 'remove-earlier', val: { place: owner, pattern: textOf(url) } });
  for (const registration of ownedBy(owner).filter(isWanted)) registration.remove();
}

export async function removeAllRoutes(call: MethodCall, owner: Owner, options: unknown): Promise<void> {
  const { behavior } = call.options(options, REMOVAL);
  changeRoutes(call, { tag: 'remove-earlier', val: { place: owner } });
  const removed = ownedBy(owner);
  for (const registration of removed) registration.remove();
  await Promise.all(removed.map((registration) => registration.running.release(behavior)));
  if (behavior === 'wait') await onNetwork(call, { tag: 'wait-for-unrouted' });
}

async function handle(registration: Registration, request: Request): Promise<void> {
  const { api, site } = registration.call;
  const reasonFor = (cause: string) => `The ${api} handler of line ${site.line} ${cause}`;
  const { promise: decided, resolve } = Promise.withResolvers<void>();
  let isDecided = false;
  const decide = () => {
    isDecided = true;
    resolve();
  };
  const finish = () => {
    workingHandlers.delete(giveUp);
    clearTimeout(timer);
  };
  const giveUp = (cause: string, advice = '') => {
    finish();
    if (isDecided) return;
    decide();
    changeRoutes(HOUSEKEEPING, {
      tag: 'give-up',
      val: { request: request[STATE].info.id, reason: reasonFor(cause + advice) },
    });
  };
  const timer =
    instance.phase === 'parked' ? schedule(site, instance.handlerLimitMs, () => giveUp(ranOutOfTime())) : undefined;
  workingHandlers.add(giveUp);

  try {
    if (!registration.matches(request.url())) return fallBack(HOUSEKEEPING, request);
    if (--registration.timesLeft === 0) registration.remove();
    await registration.handler(new Route(request, decide), request);
    await decided;
  } catch (error) {
    const failsCall = instance.phase === 'running';
    const { name, message } = describeThrown(error, '');
    const cause = failsCall ? 'threw.' : `threw ${name}: ${message}`;
    if (isDecided && !failsCall) notice(reasonFor(cause));
    giveUp(cause);
    if (failsCall) throw error;
  } finally {
    finish();
  }
}

export function routeRequest({ route, request: info, overrides = {} }: RouteOffer): void {
  // The host offers it again once this instance is parked.
  if (instance.phase === 'ending') return;
  // Otherwise a parked instance would fill up with every request that it has seen.
  if (instance.phase === 'parked') forgetExchanges();
  const request = requestOf(info);
  // A paused request has headers that the `request` event did not.
  Object.assign(request[STATE], { info, overrides });
  const registration = registrations.get(route);
  if (registration) registration.running.run(() => handle(registration, request), failCall);
  else fallBack(HOUSEKEEPING, request);
}

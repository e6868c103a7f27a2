// Hands each of the host's events to the page and the context that emit it.

import type { Event } from 'wasmwright:snippet/completions';
import type { RequestInfo } from 'wasmwright:snippet/network';
import type { PageId } from 'wasmwright:snippet/types';
import { EVENTS } from '../core/emitter.ts';
import { Download } from '../network/download.ts';
import { requestOf, responseOf, STATE } from '../network/exchange.ts';
import { routeRequest } from '../network/router.ts';
import { dispatchSocketNews } from '../network/socket-route.ts';
import { dispatchSocketEvent } from '../network/web-socket.ts';
import { contextOf } from './context.ts';
import { announceNavigation, frameOf } from './frame.ts';
import { ConsoleMessage, dialogOf, FileChooser, pageErrorOf, webErrorOf } from './messages.ts';
import { NAVIGATED } from './navigation.ts';
import { pageById, pageOf } from './page.ts';
import { answerBinding } from './settings.ts';
import { announceClosed, workerOf } from './worker.ts';

/** Says whether anything was listening. */
function emit(page: PageId, event: string, value: unknown, contextEvent = event): boolean {
  const contextHeard = contextOf(page)[EVENTS].emit(contextEvent, value);
  return pageById(page)[EVENTS].emit(event, value) || contextHeard;
}

/** A service worker's requests are its context's alone. */
function emitTraffic({ page, serviceWorker }: RequestInfo, event: string, value: unknown): boolean {
  return serviceWorker ? contextOf(page)[EVENTS].emit(event, value) : emit(page, event, value);
}

function emitMessage(source: PageId, message: ConsoleMessage): boolean {
  const worker = message.worker();
  worker?.[EVENTS].emit('console', message);
  if (!worker || message.page()) return emit(source, 'console', message);
  // As in Playwright, a service worker's scope is taken to be its script's folder.
  const scope = new URL('.', worker.url()).href;
  const context = contextOf(source);
  for (const page of context.pages()) if (page.url().startsWith(scope)) page[EVENTS].emit('console', message);
  return context[EVENTS].emit('console', message);
}

export function dispatch({ tag, val }: Event): unknown {
  switch (tag) {
    case 'page-opened':
      contextOf(val.context)[EVENTS].emit('page', pageOf(val));
      return val.opener !== undefined && emit(val.opener, 'popup', pageOf(val));
    case 'page-closed':
      return emit(val, 'close', pageById(val), 'pageclose');
    case 'page-crashed':
      return emit(val, 'crash', pageById(val));
    case 'dom-content-loaded':
      return emit(val, 'domcontentloaded', pageById(val));
    case 'load':
      return emit(val, 'load', pageById(val), 'pageload');
    case 'frame-attached':
      return emit(val.page, 'frameattached', frameOf(val));
    case 'frame-detached':
      return emit(val.page, 'framedetached', frameOf(val));
    case 'frame-navigated':
      announceNavigation(val.frame, (frame) => emit(val.frame.page, 'framenavigated', frame));
      return emit(val.frame.page, NAVIGATED, val);
    case 'console':
      return emitMessage(val.page, new ConsoleMessage(val));
    case 'page-error': {
      const error = pageErrorOf(val);
      contextOf(val.page)[EVENTS].emit('weberror', webErrorOf(pageById(val.page), error));
      return emit(val.page, 'pageerror', error);
    }
    case 'dialog':
      // Its listener may have gone while the event was on its way, and the page must not stay blocked.
      return emit(val.page, 'dialog', dialogOf(val)) || dialogOf(val).dismiss();
    case 'dialog-closed':
      return emit(val.page, 'dialogclosed', dialogOf(val));
    case 'file-chooser':
      return emit(val.page, 'filechooser', new FileChooser(val));
    case 'download':
      return emit(val.page, 'download', new Download(val));
    case 'request':
      return emitTraffic(val, 'request', requestOf(val));
    case 'response':
      return emitTraffic(val.request, 'response', responseOf(val));
    case 'request-finished':
      return emitTraffic(val, 'requestfinished', requestOf(val));
    case 'request-failed':
      requestOf(val.request)[STATE].errorText = val.errorText;
      return emitTraffic(val.request, 'requestfailed', requestOf(val.request));
    case 'route':
      return routeRequest(val);
    case 'routed-socket':
      return dispatchSocketNews(val);
    case 'binding-called':
      return answerBinding(val, {
        context: contextOf(val.frame.page),
        page: pageById(val.frame.page),
        frame: frameOf(val.frame),
      });
    case 'worker-opened':
      if (val.page === undefined) return contextOf(val.id)[EVENTS].emit('serviceworker', workerOf(val));
      return pageById(val.page)[EVENTS].emit('worker', workerOf(val));
    case 'worker-closed':
      return announceClosed(val);
    case 'web-socket':
      return dispatchSocketEvent(val);
  }
}

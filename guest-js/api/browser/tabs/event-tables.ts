// The events of a page, a context and the browser, and which of the host's each comes from.

import type { EventTable } from '../core/emitter.ts';

export const PAGE_EVENTS: EventTable = {
  kind: 'page',
  sources: {
    close: ['page-closed', 'tab'],
    console: ['console', 'tab'],
    crash: ['page-crashed', 'tab'],
    dialog: ['dialog', 'tab'],
    dialogclosed: ['dialog-closed', 'tab'],
    domcontentloaded: ['dom-content-loaded', 'tab'],
    download: ['download', 'tab'],
    filechooser: ['file-chooser', 'tab'],
    frameattached: ['frame-attached', 'tab'],
    framedetached: ['frame-detached', 'tab'],
    framenavigated: ['frame-navigated', 'tab'],
    load: ['load', 'tab'],
    pageerror: ['page-error', 'tab'],
    popup: ['page-opened', 'all'],
    request: ['request', 'tab'],
    requestfailed: ['request-failed', 'tab'],
    requestfinished: ['request-finished', 'tab'],
    response: ['response', 'tab'],
    websocket: ['web-socket', 'tab'],
    worker: ['worker-opened', 'tab'],
  },
  endings: { close: 'the page closed', crash: 'the page crashed' },
};

export const BROWSER_EVENTS: EventTable = {
  kind: 'browser',
  sources: { context: null, disconnected: null },
  endings: { disconnected: 'the browser closed' },
};

export const CONTEXT_EVENTS: EventTable = {
  kind: 'context',
  sources: {
    close: null,
    console: ['console', 'all'],
    dialog: ['dialog', 'all'],
    dialogclosed: ['dialog-closed', 'all'],
    download: ['download', 'all'],
    frameattached: ['frame-attached', 'all'],
    framedetached: ['frame-detached', 'all'],
    framenavigated: ['frame-navigated', 'all'],
    page: ['page-opened', 'all'],
    pageclose: ['page-closed', 'all'],
    pageload: ['load', 'all'],
    request: ['request', 'all'],
    requestfailed: ['request-failed', 'all'],
    requestfinished: ['request-finished', 'all'],
    response: ['response', 'all'],
    serviceworker: ['service-worker-opened', 'all'],
    weberror: ['page-error', 'all'],
  },
  unsupported: { backgroundpage: 'the browser runs no extensions' },
  endings: { close: 'the context closed' },
};

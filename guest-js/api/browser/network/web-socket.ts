// A page's WebSocket, for watching its frames.

import type { SocketEvent, SocketInfo } from 'wasmwright:snippet/completions';
import { withoutLogin } from '../../../shared/login.ts';
import { browserBytes } from '../../globals/buffer.ts';
import { Emitter, EVENTS, Events, type EventTable } from '../core/emitter.ts';
import { subscribe } from '../core/subscriptions.ts';
import { pageById } from '../tabs/page.ts';

const SOCKET_EVENTS: EventTable = {
  kind: 'webSocket',
  sources: { framesent: null, framereceived: null, socketerror: null, close: null },
  endings: { close: 'the socket closed', socketerror: 'the socket failed' },
};

const open = new Map<number, { socket: WebSocket; unsubscribe(): void }>();

export class WebSocket extends Emitter {
  readonly [EVENTS]: Events;
  readonly #info: SocketInfo;

  constructor(info: SocketInfo) {
    super();
    this.#info = info;
    const watchPage = (giveUp: (reason: string) => void) =>
      pageById(info.page)[EVENTS].add('close', () => giveUp('the page closed')).remove;
    this[EVENTS] = new Events(SOCKET_EVENTS, info.page, () => this.isClosed(), watchPage);
  }

  url(): string {
    return this.#info.url;
  }

  isClosed(): boolean {
    return !open.has(this.#info.id);
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()) };
  }
}

export function dispatchSocketEvent({ socket: info, change }: SocketEvent): void {
  if (change.tag === 'opened') {
    // Its frames must keep coming after the wait for the `websocket` event has ended.
    const entry = { socket: new WebSocket(info), unsubscribe: subscribe('web-socket', info.page) };
    open.set(info.id, entry);
    pageById(info.page)[EVENTS].emit('websocket', entry.socket);
    return;
  }
  const entry = open.get(info.id);
  if (!entry) return;
  const events = entry.socket[EVENTS];

  if (change.tag === 'closed') {
    open.delete(info.id);
    entry.unsubscribe();
    events.emit('close', entry.socket);
  } else if (change.tag === 'failed') {
    events.emit('socketerror', change.val);
  } else {
    const payload = typeof change.val === 'string' ? change.val : browserBytes(change.val);
    events.emit(change.tag.startsWith('sent') ? 'framesent' : 'framereceived', { payload });
  }
}

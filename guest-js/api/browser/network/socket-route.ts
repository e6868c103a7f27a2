// A page's WebSocket that a route has taken, and the two `WebSocketRoute`s that stand for its ends.
//
// Invariant: a handler that fails, or does not finish, breaks its socket. The page is never left waiting for it.

import type { SocketNews } from 'wasmwright:snippet/network';
import { notice } from 'wasmwright:snippet/session';
import { withoutLogin } from '../../../shared/login.ts';
import type { Closing, Creation, Message, News, Order, Side } from '../../../shared/routed-socket.ts';
import { Buffer, browserBytes } from '../../globals/buffer.ts';
import { clearTimeout, schedule } from '../../globals/timers.ts';
import { ranOutOfTime } from '../../runtime/parked.ts';
import { instance, workingHandlers } from '../../runtime/route-handlers.ts';
import { describeThrown } from '../../runtime/thrown.ts';
import { begin, HOUSEKEEPING, MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { ASYNC_DISPOSE } from '../core/disposable.ts';
import { textOrBytes } from '../core/files.ts';
import { failCall } from '../core/handlers.ts';
import { changeRoutes } from './route.ts';
import { type Registration, registrationOf } from './router.ts';

const CLOSE = { code: is.wholeNumber(0, 0xffff), reason: is.string };
const OTHER_SIDE = { page: 'server', server: 'page' } as const;
const SHAPES = {
  create: is.fields({ url: is.string, protocols: is.listOf(is.string) }),
  message: is.fields({ side: is.oneOf('page', 'server'), data: is.string }),
  close: is.fields({ side: is.oneOf('page', 'server') }),
};

interface End {
  onMessage?: is.Callback;
  onClose?: is.Callback;
  isClosed?: boolean;
}

const sockets = new Map<number, RoutedSocket>();

class RoutedSocket {
  readonly id: number;
  readonly creation: Creation;
  readonly ends: Record<Side, End> = { page: {}, server: {} };
  readonly #route: MethodCall;
  isConnected = false;
  /** A route's handler may go on after it has given its first order, but nothing waits for it then. */
  #onOrder: (() => void) | undefined;

  constructor(id: number, creation: Creation, route: MethodCall) {
    this.id = id;
    this.creation = creation;
    this.#route = route;
  }

  order(order: Order, call = HOUSEKEEPING): void {
    changeRoutes(call, { tag: 'tell-socket', val: { socket: this.id, order: JSON.stringify(order) } });
    this.#onOrder?.();
  }

  start({ matches, handler }: Registration): void {
    void this.#work(async (finish) => {
      if (!matches(this.creation.url)) {
        forget(this.id);
        return changeRoutes(HOUSEKEEPING, { tag: 'pass-socket', val: this.id });
      }
      this.#onOrder = finish;
      await handler(new WebSocketRoute(this, 'page'));
      if (!this.isConnected) this.order({ kind: 'open' });
    });
  }

  /** What has no handler goes on to the other end. */
  hear(news: Message | Closing): void {
    const end = this.ends[news.side];
    const { onMessage, onClose } = end;
    end.isClosed ||= news.kind === 'close';
    void this.#work(() => {
      if (news.kind === 'close' && onClose) return onClose(news.code, news.reason);
      if (news.kind === 'message' && onMessage) {
        return onMessage(news.isBinary ? browserBytes(Buffer.from(news.data, 'base64')) : news.data);
      }
      if (news.kind === 'close' || this.isConnected) this.order({ ...news, side: OTHER_SIDE[news.side] });
      return undefined;
    });
  }

  async #work(run: (finish: () => void) => unknown): Promise<void> {
    const { api, site } = this.#route;
    const finish = () => {
      workingHandlers.delete(giveUp);
      clearTimeout(timer);
    };
    const giveUp = (cause: string) => {
      finish();
      notice(`A handler of the ${api} of line ${site.line} ${cause} Its socket was closed.`);
      changeRoutes(HOUSEKEEPING, { tag: 'break-socket', val: this.id });
    };
    const timer =
      instance.phase === 'parked' ? schedule(site, instance.handlerLimitMs, () => giveUp(ranOutOfTime())) : undefined;
    workingHandlers.add(giveUp);
    try {
      await run(finish);
    } catch (error) {
      const { name, message } = describeThrown(error, '');
      giveUp(instance.phase === 'running' ? 'threw.' : `threw ${name}: ${message}.`);
      if (instance.phase === 'running') failCall(error);
    } finally {
      finish();
    }
  }
}

export class WebSocketRoute {
  readonly #socket: RoutedSocket;
  readonly #side: Side;

  constructor(socket: RoutedSocket, side: Side) {
    this.#socket = socket;
    this.#side = side;
  }

  url(): string {
    return this.#socket.creation.url;
  }

  protocols(): string[] {
    return [...this.#socket.creation.protocols];
  }

  onMessage(handler: unknown): void {
    const call = new MethodCall('webSocketRoute.onMessage');
    this.#socket.ends[this.#side].onMessage = call.argument('handler', handler, is.callback);
  }

  onClose(handler: unknown): void {
    const call = new MethodCall('webSocketRoute.onClose');
    this.#socket.ends[this.#side].onClose = call.argument('handler', handler, is.callback);
  }

  send(message: unknown): void {
    const call = new MethodCall('webSocketRoute.send');
    const given = call.argument('message', message, textOrBytes);
    const isBinary = typeof given !== 'string';
    this.#socket.order(
      { kind: 'message', side: this.#side, data: isBinary ? given.toBase64() : given, isBinary },
      call,
    );
  }

  async close(options?: unknown): Promise<void> {
    const call = begin('webSocketRoute.close');
    this.#socket.order({ kind: 'close', side: this.#side, ...call.options(options, CLOSE), wasClean: true }, call);
  }

  connectToServer(): WebSocketRoute {
    const call = new MethodCall('webSocketRoute.connectToServer');
    if (this.#side === 'server') throw call.error('connectToServer must be called on the page-side WebSocketRoute');
    if (this.#socket.isConnected) throw call.error('Already connected to the server');
    this.#socket.order({ kind: 'connect' }, call);
    this.#socket.isConnected = true;
    return new WebSocketRoute(this.#socket, 'server');
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.close();
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()) };
  }
}

function forget(id: number): void {
  sockets.delete(id);
  instance.routedSockets = sockets.size;
}

/** A page can put anything on the channel, and must not fail the call by that. */
function parse(text: string): News | undefined {
  try {
    const news: News = JSON.parse(text);
    return SHAPES[news.kind].accepts(news) ? news : undefined;
  } catch {
    return undefined;
  }
}

export function dispatchSocketNews({ route, socket: id, news: text }: SocketNews): void {
  const socket = sockets.get(id);
  if (text === undefined) {
    forget(id);
    for (const side of ['page', 'server'] as const) {
      if (socket && !socket.ends[side].isClosed) socket.hear({ kind: 'close', side, wasClean: true });
    }
    return;
  }
  const news = parse(text);
  const registration = registrationOf(route);
  if (socket && news && news.kind !== 'create') {
    socket.hear(news);
  } else if (!socket && news?.kind === 'create' && registration) {
    const created = new RoutedSocket(id, news, registration.call);
    instance.routedSockets = sockets.set(id, created).size;
    created.start(registration);
  } else {
    changeRoutes(HOUSEKEEPING, { tag: 'break-socket', val: id });
  }
}

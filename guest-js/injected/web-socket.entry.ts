// Replaces `WebSocket` with a stand-in that asks the snippet's routes what to do. Runs in the page's own world.
//
// Invariant: nothing reaches a server before the host has said `pass`, or a route `connect`.
import type { Closing, Message, News, Order, Side } from '../shared/routed-socket.ts';
import { fromBase64, toBase64 } from './base64.ts';

type Data = string | ArrayBuffer | ArrayBufferView | Blob;

const globals = globalThis as unknown as Record<PropertyKey, unknown>;
const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 };
const { CONNECTING, OPEN, CLOSING, CLOSED } = STATES;
const EVENTS = ['open', 'message', 'error', 'close'];
const ABNORMAL_CLOSURE = 1006;
const MAX_REASON_BYTES = 123;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

const isScriptsCode = (code: number) => code === 1000 || (code >= 3000 && code <= 4999);

function addressOf(given: unknown): string {
  const url = URL.parse(String(given), document.baseURI)?.href.replace(/^http/, 'ws') ?? '';
  if (/^wss?:[^#]*$/.test(url)) return url;
  throw new DOMException(`Failed to construct 'WebSocket': The URL '${given}' is invalid.`, 'SyntaxError');
}

function protocolsOf(given: unknown): string[] {
  const isList = typeof given === 'object' && given !== null && Symbol.iterator in given;
  const names = isList ? Array.from(given as Iterable<unknown>, String) : [String(given)];
  const bad = names.find((name, at) => !TOKEN.test(name) || names.indexOf(name) !== at);
  if (bad === undefined) return names;
  throw new DOMException(`Failed to construct 'WebSocket': The subprotocol '${bad}' is invalid.`, 'SyntaxError');
}

function messageOf(side: Side, data: Exclude<Data, Blob>): Message {
  const isView = ArrayBuffer.isView(data);
  if (!isView && !(data instanceof ArrayBuffer)) {
    return { kind: 'message', side, data: String(data).toWellFormed(), isBinary: false };
  }
  const bytes = isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);
  return { kind: 'message', side, data: toBase64(bytes), isBinary: true };
}

const dataOf = ({ data, isBinary }: Message) => (isBinary ? fromBase64(data) : data);

function copyOf(event: Event): Event {
  const Kind = event.constructor as typeof Event;
  return new Kind(event.type, event);
}

/** News goes out on the binding `channel` under `name`, which is also the symbol under which the host gives orders. */
export default function replaceWebSocket(channel: string, name: string): void {
  const key = Symbol.for(name);
  if (globals[key]) return;
  const RealSocket = WebSocket;
  const { parse, stringify } = JSON;
  const listeners = new Map<number, (order: Order) => void>();
  let lastNumber = 0;

  globals[key] = async (number: number, order: string) => {
    // The page's listeners run in a microtask, where a loop of theirs can be stopped.
    await 0;
    listeners.get(number)?.(parse(order));
  };

  class StandIn extends EventTarget {
    readonly #number = ++lastNumber;
    readonly #url: string;
    readonly #protocols: string[];
    readonly #handlers = new Map<string, unknown>();
    #state = CONNECTING;
    #binaryType: BinaryType = 'blob';
    #protocol = '';
    /** Once no route wants it, this does all the work. */
    #passed: WebSocket | undefined;
    #server: WebSocket | undefined;
    /** For the server, until it has opened. */
    #unsent: (string | ArrayBuffer)[] = [];
    /** News waits here until a route has taken the socket, and behind a Blob that is being read. */
    #backlog: Promise<unknown> | undefined;
    #onTaken: () => void;

    static {
      for (const type of EVENTS) {
        Object.defineProperty(StandIn.prototype, `on${type}`, {
          configurable: true,
          enumerable: true,
          get(this: StandIn) {
            return this.#handlers.get(type) ?? null;
          },
          set(this: StandIn, handler: unknown) {
            if (!this.#handlers.has(type)) {
              this.addEventListener(type, (event) => (this.#handlers.get(type) as EventListener)?.call(this, event));
            }
            this.#handlers.set(type, typeof handler === 'function' ? handler : null);
          },
        });
      }
    }

    constructor(url: unknown, protocols: unknown = []) {
      super();
      this.#url = addressOf(url);
      this.#protocols = protocolsOf(protocols);
      listeners.set(this.#number, (order) => this.#obey(order));
      this.#report({ kind: 'create', url: this.#url, protocols: this.#protocols });
      const { promise: taken, resolve } = Promise.withResolvers<void>();
      this.#onTaken = resolve;
      this.#enqueue(() => taken);
    }

    get url(): string {
      return this.#url;
    }

    get readyState(): number {
      return this.#passed?.readyState ?? this.#state;
    }

    get protocol(): string {
      return this.#passed?.protocol ?? this.#protocol;
    }

    get extensions(): string {
      return (this.#passed ?? this.#server)?.extensions ?? '';
    }

    get bufferedAmount(): number {
      return this.#passed?.bufferedAmount ?? 0;
    }

    get binaryType(): BinaryType {
      return this.#binaryType;
    }

    set binaryType(type: BinaryType) {
      if (type === 'blob' || type === 'arraybuffer') this.#binaryType = type;
      if (this.#passed) this.#passed.binaryType = type;
    }

    send(data: Data): void {
      if (this.#passed) {
        this.#passed.send(data as Blob);
      } else if (this.#state === CONNECTING) {
        const problem = "Failed to execute 'send' on 'WebSocket': Still in CONNECTING state.";
        throw new DOMException(problem, 'InvalidStateError');
      } else if (this.#state === OPEN) {
        if (data instanceof Blob) this.#enqueue(async () => this.#emit(messageOf('page', await data.arrayBuffer())));
        else this.#report(messageOf('page', data));
      }
    }

    close(code?: number, reason?: string): void {
      const refusal = (problem: string, kind: string) =>
        new DOMException(`Failed to execute 'close' on 'WebSocket': ${problem}.`, kind);
      if (code !== undefined && !isScriptsCode(Number(code))) {
        throw refusal(`The close code must be 1000, or from 3000 to 4999, not ${code}`, 'InvalidAccessError');
      }
      if (new Blob([reason ?? '']).size > MAX_REASON_BYTES) {
        throw refusal(`The close reason must not be over ${MAX_REASON_BYTES} UTF-8 bytes`, 'SyntaxError');
      }
      if (this.#passed) {
        this.#passed.close(code, reason);
      } else if (this.#state < CLOSING) {
        this.#state = CLOSING;
        this.#report({ kind: 'close', side: 'page', code, reason, wasClean: true });
      }
    }

    /** No news at all says that the socket is finished. */
    #emit(news: News | undefined): void {
      (globals[channel] as (payload: string) => void)(`${this.#number}\n${news ? stringify(news) : ''}\n${name}`);
    }

    #report(news: News | undefined): void {
      if (this.#backlog) this.#enqueue(() => this.#emit(news));
      else this.#emit(news);
    }

    #enqueue(step: () => unknown): void {
      const finish = () => {
        if (this.#backlog === backlog) this.#backlog = undefined;
      };
      const backlog: Promise<unknown> = Promise.resolve(this.#backlog).then(step).then(finish, finish);
      this.#backlog = backlog;
    }

    #obey(order: Order): void {
      if (order.kind !== 'pass') this.#onTaken();
      if (order.kind === 'pass') this.#pass();
      else if (order.kind === 'fail') this.#fail();
      else if (order.kind === 'connect') this.#connect();
      else if (order.kind === 'open') this.#open();
      else if (order.kind === 'message' && order.side === 'page') this.#receive(dataOf(order));
      else if (order.kind === 'message') this.#sendToServer(dataOf(order));
      else if (order.kind === 'close' && order.side === 'page') this.#closePage(order);
      else if (order.kind === 'close') this.#closeServer(order);
    }

    /** The browser may refuse at once, as it does `ws:` in a secure page. */
    #dial(): WebSocket | undefined {
      try {
        return new RealSocket(this.#url, this.#protocols);
      } catch (error) {
        this.#fail();
        reportError(error);
        return undefined;
      }
    }

    #pass(): void {
      listeners.delete(this.#number);
      if (this.#state === CONNECTING) this.#passed = this.#dial();
      else this.#fail();
      if (!this.#passed) return;
      this.#passed.binaryType = this.#binaryType;
      for (const type of EVENTS) this.#passed.addEventListener(type, (event) => this.dispatchEvent(copyOf(event)));
    }

    #fail(): void {
      const server = this.#server;
      this.#server = undefined;
      server?.close();
      if (this.#state !== CLOSED) {
        this.#state = CLOSED;
        this.dispatchEvent(new Event('error'));
        this.dispatchEvent(new CloseEvent('close', { code: ABNORMAL_CLOSURE }));
      }
      this.#forgetIfFinished();
    }

    #connect(): void {
      const server = this.#dial();
      if (!server) return;
      this.#server = server;
      server.binaryType = 'arraybuffer';
      server.onopen = () => {
        for (const data of this.#unsent.splice(0)) server.send(data);
        this.#open();
      };
      server.onmessage = ({ data }) => this.#report(messageOf('server', data));
      server.onerror = () => this.#state !== CLOSED && this.dispatchEvent(new Event('error'));
      server.onclose = ({ code, reason, wasClean }) => {
        this.#server = undefined;
        this.#report({ kind: 'close', side: 'server', code, reason, wasClean });
        this.#forgetIfFinished();
      };
    }

    #open(): void {
      if (this.#state !== CONNECTING) return;
      this.#state = OPEN;
      this.#protocol = this.#server?.protocol ?? this.#protocols[0] ?? '';
      this.dispatchEvent(new Event('open'));
    }

    #receive(content: string | ArrayBuffer): void {
      this.#open();
      if (this.#state !== OPEN) return;
      const data = typeof content === 'string' || this.#binaryType === 'arraybuffer' ? content : new Blob([content]);
      this.dispatchEvent(new MessageEvent('message', { data, origin: new URL(this.#url).origin }));
    }

    #sendToServer(data: string | ArrayBuffer): void {
      if (this.#server?.readyState === CONNECTING) this.#unsent.push(data);
      else this.#server?.send(data);
    }

    #closePage(closing: Closing): void {
      if (this.#state === CLOSED) return;
      this.#state = CLOSED;
      this.dispatchEvent(new CloseEvent('close', closing as CloseEventInit));
      this.#report(closing);
      this.#forgetIfFinished();
    }

    /** With no server, the route hears at once that it has closed. */
    #closeServer(closing: Closing): void {
      const { code, reason } = closing;
      if (!this.#server) this.#report(closing);
      else if (code === undefined || isScriptsCode(code)) this.#server.close(code, reason);
      else this.#server.close();
    }

    #forgetIfFinished(): void {
      if (this.#state === CLOSED && !this.#server && listeners.delete(this.#number)) this.#report(undefined);
    }
  }

  Object.assign(StandIn, STATES);
  Object.assign(StandIn.prototype, STATES);
  Object.defineProperty(StandIn, 'name', { value: 'WebSocket' });
  Object.defineProperty(StandIn.prototype, Symbol.toStringTag, { value: 'WebSocket', configurable: true });
  globals.WebSocket = StandIn;
}

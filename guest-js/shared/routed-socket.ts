// What a page's stand-in for a WebSocket and its route say to each other, as JSON. The host passes it on.

/** The page's own socket, or the real connection that `connectToServer` opens. */
export type Side = 'page' | 'server';

export interface Message {
  kind: 'message';
  side: Side;
  /** In base64 if it is binary. */
  data: string;
  isBinary: boolean;
}

export interface Closing {
  kind: 'close';
  side: Side;
  code?: number | undefined;
  reason?: string | undefined;
  wasClean: boolean;
}

export interface Creation {
  kind: 'create';
  url: string;
  protocols: string[];
}

/** From the page. `side` is where it happened. */
export type News = Creation | Message | Closing;

/** To the page. `side` is where it is to happen. `pass` makes the socket a real one, and `fail` breaks it. */
export type Order = { kind: 'open' | 'connect' | 'pass' | 'fail' } | Message | Closing;

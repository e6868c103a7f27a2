// Timers and `fetch` for one evaluate. They act as the page's own, but those pending when it is dropped never wake it.
// Later ones do, since the page may depend on a function that the evaluate has installed.

type Schedule = (handler: never, ...rest: never[]) => number;

const BODY_READERS = ['json', 'text', 'arrayBuffer', 'blob', 'bytes', 'formData'] as const;

/** Each looks up the page's version when it is called, since that may have been replaced meanwhile. */
export function waitsOf(isDropped: () => boolean) {
  const timer =
    (current: () => Schedule, cancel?: (id: number) => void) =>
    (handler: unknown, ...rest: never[]): number => {
      function unlessDropped(this: unknown, ...values: unknown[]): unknown {
        return isDropped() ? cancel?.(id) : (handler as (...values: unknown[]) => unknown).apply(this, values);
      }
      const id = current()((typeof handler === 'function' && !isDropped() ? unlessDropped : handler) as never, ...rest);
      return id;
    };

  /** A page's stand-in for `fetch` may give no promise, or one with members of its own, which must arrive as it is. */
  const canHold = (promise: Promise<unknown>) =>
    !isDropped() && typeof promise?.finally === 'function' && Object.keys(promise).length === 0;
  const held = <Value>(promise: Promise<Value>) =>
    canHold(promise) ? promise.finally(() => isDropped() && new Promise(() => {})) : promise;

  /** A loop of fetches spends part of its time waiting for bodies. */
  function holdBody(response: Response): Response {
    try {
      for (const name of BODY_READERS) {
        const read: () => Promise<unknown> = response[name];
        if (!read || Object.hasOwn(response, name)) continue;
        function value(this: Response): Promise<unknown> {
          return held(read.call(this));
        }
        Object.defineProperty(response, name, { value, writable: true, configurable: true });
      }
    } catch {
      // A stand-in's answer may be frozen, or no object at all.
    }
    return response;
  }

  return {
    setTimeout: timer(() => setTimeout),
    setInterval: timer(
      () => setInterval,
      (id) => clearInterval(id),
    ),
    requestAnimationFrame: timer(() => requestAnimationFrame),
    requestIdleCallback: timer(() => requestIdleCallback),
    fetch(...request: Parameters<typeof fetch>): Promise<Response> {
      const response = fetch(...request);
      return canHold(response) ? held(response.then(holdBody)) : response;
    },
  };
}

export type Waits = ReturnType<typeof waitsOf>;

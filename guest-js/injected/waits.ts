// Timers and `fetch` for one evaluate. They act as the page's own until it is dropped, and never wake it afterwards.

type Schedule = (handler: never, ...rest: never[]) => number;

/** Each looks up the page's version when it is called, since that may have been replaced meanwhile. */
export function waitsOf(isDropped: () => boolean) {
  const timer =
    (current: () => Schedule, cancel?: (id: number) => void) =>
    (handler: unknown, ...rest: never[]): number => {
      function unlessDropped(this: unknown, ...values: unknown[]): unknown {
        return isDropped() ? cancel?.(id) : (handler as (...values: unknown[]) => unknown).apply(this, values);
      }
      const id = current()((typeof handler === 'function' ? unlessDropped : handler) as never, ...rest);
      return id;
    };
  const never = () => new Promise<never>(() => {});
  return {
    setTimeout: timer(() => setTimeout),
    setInterval: timer(
      () => setInterval,
      (id) => clearInterval(id),
    ),
    requestAnimationFrame: timer(() => requestAnimationFrame),
    requestIdleCallback: timer(() => requestIdleCallback),
    fetch(...request: Parameters<typeof fetch>): Promise<Response> {
      if (isDropped()) return never();
      const response = fetch(...request);
      // A page's stand-in for `fetch` need not give a promise.
      return response?.finally?.(() => isDropped() && never()) ?? response;
    },
  };
}

export type Waits = ReturnType<typeof waitsOf>;

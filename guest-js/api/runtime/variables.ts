// A snippet's variables are globals that can be replaced: by its own declaration or assignment, and by the embedder.
//
// So a new variable never takes a name from a program that already uses it.

export function setVariable(name: string, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

/** For a value that only a snippet which uses it should pay for. */
export function setLazyVariable(name: string, load: () => unknown): void {
  Object.defineProperty(globalThis, name, {
    get() {
      const value = load();
      setVariable(name, value);
      return value;
    },
    set: (value) => setVariable(name, value),
    configurable: true,
  });
}

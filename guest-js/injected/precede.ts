/** Runs `hook` ahead of each call. As a getter it has returned by then, so stack traces are as without it. */
export function preceded<BuiltIn extends object>(builtIn: BuiltIn, hook: () => void): BuiltIn {
  return new Proxy(builtIn, Object.defineProperty({}, 'apply', { get: () => void hook() }));
}

export function precede<Owner extends object>(owner: Owner, name: keyof Owner, hook: () => void): void {
  owner[name] = preceded(owner[name] as Owner[keyof Owner] & object, hook);
}

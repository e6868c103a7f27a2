// Listeners, routes and timeouts belong to a tab or to a whole context. This knows which context each is in.

import { type ContextInfo, contexts } from 'wasmwright:snippet/context';
import type { ContextId, OwnerId } from 'wasmwright:snippet/types';

export type Owner = OwnerId;
export const FIRST_CONTEXT = 0;

const homes = new Map<Owner, ContextId>([[FIRST_CONTEXT, FIRST_CONTEXT]]);

export function noteHome(owner: Owner, context: ContextId): void {
  homes.set(owner, context);
}

/** A context's is its own id. */
export function contextIdOf(owner: Owner): ContextId {
  let home = homes.get(owner);
  if (home === undefined) {
    home = contexts().find(({ id, pages }) => id === owner || pages.includes(owner))?.id ?? FIRST_CONTEXT;
    homes.set(owner, home);
  }
  return home;
}

/** Whether what `owner` has set applies to `other`. */
export function covers(owner: Owner, other: Owner): boolean {
  return owner === other || owner === contextIdOf(other);
}

export function contextInfoOf(owner: Owner): ContextInfo | undefined {
  const home = contextIdOf(owner);
  return contexts().find(({ id }) => id === home);
}

function baseUrlOf(owner: Owner): string | undefined {
  return contextIdOf(owner) === FIRST_CONTEXT ? undefined : contextInfoOf(owner)?.baseUrl;
}

/** Resolves `url` against the context's `baseURL`, if it has one. */
export function withBaseUrl(owner: Owner, url: string): string {
  const base = baseUrlOf(owner);
  return base !== undefined && URL.canParse(url, base) ? new URL(url, base).href : url;
}

/** As `withBaseUrl`, for a glob. Any other kind of pattern stays as it is. */
export function patternWithBaseUrl(owner: Owner, pattern: unknown): unknown {
  if (typeof pattern !== 'string' || /^(?:$|[*{]|[a-z][^/]*:)/i.test(pattern) || !baseUrlOf(owner)) return pattern;
  const special = pattern.search(/[*{\\]/);
  if (special < 0) return withBaseUrl(owner, pattern);
  const folderEnd = pattern.lastIndexOf('/', special) + 1;
  return withBaseUrl(owner, pattern.slice(0, folderEnd) || './') + pattern.slice(folderEnd);
}

// `secrets`: a placeholder for each of the session's secrets. Their values stay in the host.

import type { Program } from 'wasmwright:snippet/runner';
import { submit } from 'wasmwright:snippet/session';
import { errorAt, here, perform } from './operations.ts';

async function totp(name: unknown): Promise<string | undefined> {
  const site = here('secrets.totp');
  if (typeof name !== 'string') throw errorAt(site, 'TypeError', 'expected the name of a secret, as a string');
  // `secrets.totp(secrets.name)` is an easy slip, and can mean only one thing.
  const val = Object.keys(secrets).find((key) => secrets[key] === name) ?? name;
  const outcome = await perform(site, () => submit({ tag: 'totp', val }, site));
  return outcome.tag === 'text' ? outcome.val : undefined;
}

export const secrets: Record<string, string> = Object.defineProperty({}, 'totp', { value: totp });

export function bindSecrets(placeholders: Program['secrets']): void {
  for (const [name, value] of placeholders) Object.defineProperty(secrets, name, { value, enumerable: true });
}

// Finds the browser, for tests that start or wrap one themselves.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const ON_MACOS = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

const onPath = (names) =>
  process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));

export function chromePath() {
  return process.env.CHROME_PATH ?? [...onPath(NAMES), ON_MACOS].find(existsSync);
}

export const HEADLESS_SHELL = onPath(['chromium-headless-shell', 'chrome-headless-shell']).find(existsSync);
/** Options for a test. Only Debian has a package of it. */
export const NEEDS_HEADLESS_SHELL = { skip: !HEADLESS_SHELL && 'the headless shell is not on PATH' };

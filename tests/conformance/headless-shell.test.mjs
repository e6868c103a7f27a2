import { HEADLESS_SHELL, NEEDS_HEADLESS_SHELL } from '../support/chromium.mjs';
import { Runner, startWasmwright } from './runner.mjs';
import { testEveryCase } from './suite.mjs';

testEveryCase(new Runner(() => startWasmwright({ CHROME_PATH: HEADLESS_SHELL })), NEEDS_HEADLESS_SHELL);

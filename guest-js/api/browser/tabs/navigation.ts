// Going somewhere, and waiting for a frame to get there.

import type { FrameNavigation } from 'wasmwright:snippet/completions';
import { type Destination, frame as frameInfo, type LoadState } from 'wasmwright:snippet/page';
import type { MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { EVENTS } from '../core/emitter.ts';
import { maybe, onFrame } from '../core/host.ts';
import { patternWithBaseUrl, withBaseUrl } from '../core/owners.ts';
import { preview } from '../core/preview.ts';
import { subscribe } from '../core/subscriptions.ts';
import { Countdown, timeoutOf } from '../core/timeouts.ts';
import { urlMatcher, urlPattern } from '../core/url-match.ts';
import type { Target } from '../elements/target.ts';
import { type Response, responseOf } from '../network/exchange.ts';
import { pageById } from './page.ts';

/** The page's own name for the host's event, which carries more than `framenavigated` does. */
export const NAVIGATED = 'navigated';

const ERROR_PAGE = 'chrome-error:';

const documentedState = is.oneOf('load', 'domcontentloaded', 'networkidle', 'commit');
/** Playwright also takes Puppeteer's `networkidle0`. */
export const loadState = {
  ...is.either(documentedState, is.oneOf('networkidle0')),
  expected: documentedState.expected,
};
type GivenState = is.Checked<typeof loadState>;
export const NAVIGATION = { waitUntil: loadState, ...is.WAITING };
export const GOTO = { ...NAVIGATION, referer: is.string };

function toLoadState(state: GivenState): LoadState {
  return state === 'networkidle0' ? 'networkidle' : state;
}

export async function navigate(
  call: MethodCall,
  target: Target,
  to: Destination,
  state?: GivenState,
): Promise<Response | null> {
  const timeout = timeoutOf(call, 'navigation', target.page);
  if (to.tag === 'url') to.val.url = withBaseUrl(target.page, to.val.url);
  const waitUntil = state && toLoadState(state);
  const info = maybe(
    'response',
    await onFrame(call, target.frame, { tag: 'navigate', val: { to, waitUntil } }, timeout),
  );
  return info ? responseOf(info) : null;
}

export async function reachLoadState(
  call: MethodCall,
  target: Target,
  state: GivenState,
  timeout: number,
): Promise<void> {
  if (state !== 'commit')
    await onFrame(call, target.frame, { tag: 'wait-for-load-state', val: toLoadState(state) }, timeout);
}

/** With `acceptCurrent`, a frame that is at such a URL already need not navigate. */
export async function waitForNavigation(
  call: MethodCall,
  target: Target,
  url: unknown,
  given: unknown,
  acceptCurrent: boolean,
) {
  const options = call.options(given, { ...NAVIGATION, url: urlPattern });
  const pattern = acceptCurrent ? url : (options.url ?? '');
  const matches = urlMatcher(call, 'url', patternWithBaseUrl(target.page, pattern));
  const countdown = new Countdown(timeoutOf(call, 'navigation', target.page));
  const currentUrl = () => frameInfo(target.frame)?.url ?? '';
  const subject = () =>
    pattern === ''
      ? 'a navigation. If it happened before the wait began, use waitForURL'
      : `a URL that matches ${preview(pattern)}; the frame is at ${currentUrl()}`;

  // Listening starts before the URL is read, so that no navigation falls between the two.
  const unsubscribe = subscribe('frame-navigated', target.page);
  let navigation: FrameNavigation | undefined;
  try {
    if (!acceptCurrent || !matches(currentUrl())) {
      navigation = await pageById(target.page)[EVENTS].wait<FrameNavigation>(call, {
        event: NAVIGATED,
        subject,
        timeout: countdown.timeout,
        accepts: ({ frame }) => frame.id === target.frame && (frame.url.startsWith(ERROR_PAGE) || matches(frame.url)),
        watch(giveUp) {
          const check = () => frameInfo(target.frame) || giveUp('the frame was detached');
          return pageById(target.page)[EVENTS].add('framedetached', check).remove;
        },
      });
    }
  } finally {
    unsubscribe();
  }
  if (navigation?.frame.url.startsWith(ERROR_PAGE))
    throw call.error("the navigation failed, and the frame shows the browser's error page");
  await reachLoadState(call, target, options.waitUntil ?? 'load', countdown.remaining);
  return navigation?.response ? responseOf(navigation.response) : null;
}

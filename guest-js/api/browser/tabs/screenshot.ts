// Screenshots of a tab or of one element.

import type { ImageFormat, ScreenshotArea } from 'wasmwright:snippet/page';
import { browserBytes } from '../../globals/buffer.ts';
import type { MethodCall } from '../core/call.ts';
import * as is from '../core/checks.ts';
import { onFrame, take } from '../core/host.ts';
import { timeoutOf } from '../core/timeouts.ts';
import { locator, TARGET, type Target, toWire } from '../elements/target.ts';

const OF_ELEMENT = {
  type: is.oneOf('png', 'jpeg', 'webp'),
  quality: is.wholeNumber(0, 100),
  path: is.string,
  animations: is.oneOf('disabled', 'allow'),
  caret: is.oneOf('hide', 'initial'),
  scale: is.oneOf('css', 'device'),
  omitBackground: is.boolean,
  mask: is.listOf(locator),
  maskColor: is.string,
  ids: is.boolean,
  style: is.string,
  ...is.WAITING,
};
const OF_PAGE = {
  ...OF_ELEMENT,
  fullPage: is.boolean,
  clip: is.fields({ x: is.number, y: is.number, width: is.number, height: is.number }),
};

function formatOf(path = ''): ImageFormat {
  if (/\.jpe?g$/i.test(path)) return 'jpeg';
  return /\.webp$/i.test(path) ? 'webp' : 'png';
}

async function capture(call: MethodCall, target: Target, area: ScreenshotArea, options: is.Options<typeof OF_PAGE>) {
  const { clip, quality, style, path, type: format = formatOf(path) } = options;
  if (quality !== undefined && format === 'png') throw call.badArgument("options.quality needs type: 'jpeg' or 'webp'");
  if (clip && (clip.width <= 0 || clip.height <= 0))
    throw call.badArgument('options.clip must have a width and a height above 0');
  const val = {
    area,
    clip,
    format,
    quality,
    style,
    path,
    disableAnimations: options.animations === 'disabled',
    hideCaret: options.caret !== 'initial',
    cssScale: options.scale === 'css',
    omitBackground: options.omitBackground ?? false,
    mask: (options.mask ?? []).map((masked) => toWire(masked[TARGET])),
    maskColor: options.maskColor ?? '#FF00FF',
    ids: options.ids ?? false,
  };
  const timeout = timeoutOf(call, area.tag === 'element' ? 'action' : 'wait', target.page);
  return browserBytes(take('bytes', await onFrame(call, target.frame, { tag: 'screenshot', val }, timeout)));
}

export async function capturePage(call: MethodCall, target: Target, given: unknown): Promise<Uint8Array> {
  const options = call.options(given, OF_PAGE);
  return capture(call, target, { tag: options.fullPage ? 'full-page' : 'viewport' }, options);
}

export async function captureElement(call: MethodCall, target: Target, given: unknown): Promise<Uint8Array> {
  return capture(call, target, { tag: 'element', val: toWire(target) }, call.options(given, OF_ELEMENT));
}

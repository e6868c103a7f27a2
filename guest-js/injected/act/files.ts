// Gives files to the page from memory, so that the browser is never told a path on the host.

import type { FilePayload, Point } from '../agent/protocol.ts';
import { fail } from '../agent/stop.ts';
import { fromBase64 } from '../base64.ts';
import { elementAt } from '../dom/geometry.ts';
import { preview } from '../dom/preview.ts';
import { controlOf } from '../dom/state.ts';
import { announceChange } from './fill.ts';

function transferOf(files: FilePayload[]): DataTransfer {
  const transfer = new DataTransfer();
  for (const { name, mimeType, base64, lastModified } of files) {
    transfer.items.add(
      new File([fromBase64(base64)], name, { type: mimeType, lastModified: lastModified ?? undefined }),
    );
  }
  return transfer;
}

export function setFiles(element: Element, files: FilePayload[]): void {
  const input = controlOf(element);
  if (!(input instanceof HTMLInputElement) || input.type !== 'file') {
    fail(`${preview(element)} is not an <input type=file>; if it opens a chooser, use waitForEvent('filechooser')`);
  }
  if (files.length > 0 && input.webkitdirectory) {
    fail(`${preview(input)} has [webkitdirectory], so it takes only a directory, and those cannot be uploaded`);
  }
  if (files.length > 1 && !input.multiple) fail(`${preview(input)} takes only one file`);
  input.files = transferOf(files).files;
  announceChange(input);
}

/** What a drag from outside the browser would show the page. */
export function drop(element: Element, point: Point, files: FilePayload[], data: [string, string][]): void {
  const dataTransfer = transferOf(files);
  for (const [type, text] of data) dataTransfer.setData(type, text);
  const init = { dataTransfer, clientX: point.x, clientY: point.y, bubbles: true, cancelable: true, composed: true };
  const target = elementAt(point, element) ?? element;
  const isAccepted = (type: string) => !target.dispatchEvent(new DragEvent(type, init));
  isAccepted('dragenter');
  if (!isAccepted('dragover')) {
    isAccepted('dragleave');
    fail(`${preview(element)} refused the drop: its dragover listener did not call preventDefault()`);
  }
  isAccepted('drop');
}

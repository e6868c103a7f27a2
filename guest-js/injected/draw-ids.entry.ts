// Draws the ids of controls on a screenshot. The canvas never joins the document, so the page sees nothing of it.

import type { Rect } from './agent/protocol.ts';
import { area as areaOf, intersection } from './dom/geometry.ts';

interface Picture {
  /** In base64. */
  image: string;
  format: string;
  quality: number | null;
  /** What it shows, measured as the boxes are. */
  area: Rect;
}

/** Neighbours differ in colour, so that a label can be matched with its box. */
const COLOURS = ['#c2185b', '#1565c0', '#2e7d32', '#6a1b9a', '#bf360c'];
const LABEL_HEIGHT = 13;

export default async function drawIds({ image, format, quality, area }: Picture, ids: [string, Rect][]) {
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(image), (byte) => byte.charCodeAt(0))]));
  const canvas = document.createElementNS('http://www.w3.org/1999/xhtml', 'canvas') as HTMLCanvasElement;
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D;
  pen.drawImage(bitmap, 0, 0);
  pen.scale(bitmap.width / area.width, bitmap.height / area.height);
  pen.translate(-area.x, -area.y);
  pen.font = 'bold 11px sans-serif';
  bitmap.close();

  for (const [index, [id, box]] of ids.filter(([, box]) => areaOf(intersection(box, area)) > 0).entries()) {
    const width = pen.measureText(id).width + 4;
    const x = Math.max(area.x, Math.min(box.x, area.x + area.width - width));
    const y = Math.max(area.y, box.y - LABEL_HEIGHT + 2);
    pen.strokeStyle = pen.fillStyle = COLOURS[index % COLOURS.length] as string;
    pen.strokeRect(box.x, box.y, box.width, box.height);
    pen.fillRect(x, y, width, LABEL_HEIGHT);
    pen.fillStyle = 'white';
    pen.fillText(id, x + 2, y + LABEL_HEIGHT - 3);
  }
  return canvas.toDataURL(`image/${format.toLowerCase()}`, (quality ?? 80) / 100).split(',')[1];
}

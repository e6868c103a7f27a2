// Draws the ids of controls on a screenshot. The canvas never joins the document, so the page sees nothing of it.

import type { Rect } from './agent/protocol.ts';
import { fromBase64 } from './base64.ts';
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
/** A label keeps clear of this many before it, which are mostly the ones near it. */
const MAX_NEIGHBOURS = 50;

function overlap(one: Rect, other: Rect): boolean {
  return areaOf(intersection(one, other)) > 0;
}

/** Above the box if that is free, or else below or beside it. */
function placeLabel(box: Rect, width: number, area: Rect, taken: Rect[]): Rect {
  const at = (x: number, y: number) => ({
    x: Math.max(area.x, Math.min(x, area.x + area.width - width)),
    y: Math.max(area.y, Math.min(y, area.y + area.height - LABEL_HEIGHT)),
    width,
    height: LABEL_HEIGHT,
  });
  const above = at(box.x, box.y - LABEL_HEIGHT + 2);
  const others = [at(box.x, box.y + box.height), at(box.x + box.width, box.y), at(box.x - width, box.y)];
  return [above, ...others].find((place) => !taken.some((label) => overlap(place, label))) ?? above;
}

export default async function drawIds({ image, format, quality, area }: Picture, ids: [string, Rect][]) {
  const bitmap = await createImageBitmap(new Blob([fromBase64(image)]));
  const canvas = document.createElementNS('http://www.w3.org/1999/xhtml', 'canvas') as HTMLCanvasElement;
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D;
  pen.drawImage(bitmap, 0, 0);
  pen.scale(bitmap.width / area.width, bitmap.height / area.height);
  pen.translate(-area.x, -area.y);
  pen.font = 'bold 11px sans-serif';
  bitmap.close();

  const labels: Rect[] = [];
  for (const [index, [id, box]] of ids.filter(([, box]) => overlap(box, area)).entries()) {
    const label = placeLabel(box, pen.measureText(id).width + 4, area, labels.slice(-MAX_NEIGHBOURS));
    labels.push(label);
    const { x, y, width } = label;
    pen.strokeStyle = pen.fillStyle = COLOURS[index % COLOURS.length] as string;
    pen.strokeRect(box.x, box.y, box.width, box.height);
    pen.fillRect(x, y, width, LABEL_HEIGHT);
    pen.fillStyle = 'white';
    pen.fillText(id, x + 2, y + LABEL_HEIGHT - 3);
  }
  return canvas.toDataURL(`image/${format.toLowerCase()}`, (quality ?? 80) / 100).split(',')[1];
}

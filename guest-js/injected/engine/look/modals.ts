// Which elements lie over the rest of the page.

import { area, contains, intersection, viewport } from '../../dom/geometry.ts';
import { renderedAncestry } from '../../dom/tree.ts';

const DIALOGS = 'dialog, [role=dialog], [role=alertdialog]';

function isFloating(element: Element): boolean {
  return /fixed|absolute/.test(getComputedStyle(element).position);
}

function isBackdrop(element: Element): boolean {
  const { position, backgroundColor, opacity, backdropFilter } = getComputedStyle(element);
  const covered = area(intersection(element.getBoundingClientRect(), viewport()));
  if (position !== 'fixed' || covered < area(viewport()) * 0.9) return false;
  return /[,/] 0\.\d+\)$/.test(backgroundColor) || /^0\./.test(opacity) || backdropFilter !== 'none';
}

/** A modal that is known by the veil over the page below it, whatever its role. */
export function veilingModal(): Element | undefined {
  const stack = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
  const [top] = stack;
  const backdrop = stack.find(isBackdrop);
  if (!top || !backdrop) return undefined;
  const dialog = renderedAncestry(top).find((at) => at.matches(DIALOGS));
  if (dialog) return dialog;
  if (backdrop.contains(top)) return backdrop;
  return [...renderedAncestry(top)].findLast((at) => !at.contains(backdrop) && isFloating(at));
}

/** For a dialog: whether it shuts out the page, only floats over it, or is parked out of sight or in the flow. */
export function standingOf(dialog: Element): 'modal' | 'floating' | undefined {
  const box = dialog.getBoundingClientRect();
  const isInView = area(intersection(box, viewport())) > 0 || (area(box) === 0 && contains(viewport(), box));
  if (dialog.matches(':modal') || (isInView && dialog.matches('[aria-modal=true]'))) return 'modal';
  const floats = renderedAncestry(dialog).some(isFloating);
  return isInView && floats && dialog.checkVisibility({ opacityProperty: true }) ? 'floating' : undefined;
}

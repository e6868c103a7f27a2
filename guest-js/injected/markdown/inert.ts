// Makes the elements of the copy that goes to the Markdown converter.

/** It has no window, so nothing in it loads or runs. */
const inert = document.implementation.createHTMLDocument();

export type Attributes = Record<string, string | null>;

export function create(tag: string, attributes: Attributes, ...children: (Node | string)[]): HTMLElement {
  const element = inert.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

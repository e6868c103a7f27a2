// A page or a part of it as Markdown, by turndown.

import { gfm } from '@joplin/turndown-plugin-gfm';
import Turndown from 'turndown';
import { memory } from './agent/memory.ts';
import { withClosedRootsOpen } from './dom/closed-roots.ts';
import { withPasswordsMasked } from './dom/passwords.ts';
import { escapeText } from './markdown/escape.ts';
import { readableCopy } from './markdown/readable.ts';
import { LINE_FEEDS, withSpacesRestored } from './markdown/spacing.ts';

const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', hr: '---' }).use(gfm);

// The stock rule counts an item's earlier siblings, which is quadratic in a long list.
turndown.addRule('listItem', {
  filter: 'li',
  replacement(content, item) {
    const marker = item.hasAttribute('value') ? `${item.getAttribute('value')}. ` : '- ';
    return `${marker}${content.trim().replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`)}\n`;
  },
});

turndown.addRule('lineFeeds', {
  filter: (node) => node.hasAttribute(LINE_FEEDS),
  replacement: (_, node) => node.getAttribute(LINE_FEEDS) ?? '',
});

// The stock one is not told where its text stands, so it escapes all that could be a mark anywhere.
turndown.escape = (text) => text;

function toMarkdown(element: Element): string {
  const copied = withPasswordsMasked(() => withClosedRootsOpen(() => readableCopy(element)));
  escapeText(copied);
  return withSpacesRestored(turndown.turndown(copied));
}

export type ToMarkdown = typeof toMarkdown;

memory.markdown = toMarkdown;

export default toMarkdown;

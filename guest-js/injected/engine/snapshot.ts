// One document's share of a Stagehand snapshot.

import { withoutLogin } from '../../shared/login.ts';
import type { Reply, SnapshotOptions } from '../agent/protocol.ts';
import { beginNumbering, numberOf } from '../agent/refs.ts';
import { listeningElements } from '../dom/listening.ts';
import { normalizeSpace } from '../dom/text.ts';
import { focusedElement } from '../dom/tree.ts';
import { PathFinder } from '../dom/xpath.ts';
import { type OutlineNode, outline, textIn } from './outline.ts';
import { Sheet } from './sheet.ts';
import { type WalkOptions, walk } from './walk.ts';

/** Kept around interactive elements, since they say what those are for. */
const LANDMARKS = new Set(['RootWebArea', 'Iframe', 'dialog', 'alertdialog']);

/** A row with more text, or with rows in it, only lays out the page. */
const MAX_ROW_TEXT = 500;

/** A control keeps its value, and one with no name takes its text for one. So does a row that holds controls. */
function onlyInteractive(tree: OutlineNode): OutlineNode[] {
  const inner = tree.children.flatMap((child) => (child.node === tree.node ? child : onlyInteractive(child)));
  if (tree.isInteractive) {
    const isField = inner.some((child) => child.node === tree.node);
    return [{ ...tree, name: tree.name || (isField ? '' : textIn(tree.children, true)), children: inner }];
  }
  if (LANDMARKS.has(tree.role)) return [{ ...tree, children: inner }];
  const isRow = tree.role === 'row' && inner.length > 0 && !inner.some((child) => child.role === 'row');
  const name = isRow ? textIn(tree.children, true) : '';
  return name && name.length <= MAX_ROW_TEXT ? [{ ...tree, name, children: inner }] : inner;
}

function urlOf(node: Node): string | undefined {
  if (node instanceof Document) return node.URL;
  if (node instanceof HTMLImageElement) return node.currentSrc.startsWith('data:') ? undefined : node.currentSrc;
  return node instanceof HTMLAnchorElement || node instanceof HTMLAreaElement ? node.href : undefined;
}

function treesOf(root: Element, options: WalkOptions): OutlineNode[] {
  const drawn = walk(root, options);
  const children = drawn ? outline(drawn, focusedElement()) : [];
  if (root !== document.documentElement) return children;
  const name = normalizeSpace(document.title);
  return [{ node: document, role: 'RootWebArea', name, flags: '', isInteractive: false, children }];
}

export function snapshot(root: Element, options: SnapshotOptions, ignored: Set<Node>): Reply {
  const { placement, interactiveOnly, token } = options;
  const ordinal = beginNumbering();
  const paths = new PathFinder();
  const sheet = new Sheet();

  function write({ node, role, name, flags, children }: OutlineNode, depth: number): void {
    const id = `${ordinal}-${numberOf(node)}`;
    const xpath = placement.xpath + paths.pathOf(node) || '/';
    const url = urlOf(node);
    sheet.xpaths[id] = xpath;
    if (url) sheet.urls[id] = withoutLogin(url);
    sheet.write(`${'  '.repeat(depth)}[${id}] ${role}${name && `: ${name}`}${flags}\n`);
    if (role === 'Iframe') sheet.leaveGap(node, { depth: depth + 1, xpath });
    for (const child of children) write(child, depth + 1);
  }

  const trees = treesOf(root, { ignored, listening: listeningElements(token) });
  for (const tree of interactiveOnly ? trees.flatMap(onlyInteractive) : trees) write(tree, placement.depth);
  return sheet.reply();
}

// Rewrites an evaluate's source so that all it waits for passes through its guard, and can be dropped with it.

import type { AnyNode, AssignmentExpression, CallExpression, NewExpression, Node } from 'acorn';
import { GUARD, type Role } from '../../../shared/guard.ts';
import { visitNodes } from './syntax.ts';

/** Parsing is slow here, and a long text is a library, not a task. Those mostly come as scripts. */
const MAX_FUNCTION_LENGTH = 32_768;
const MAX_SCRIPT_LENGTH = 8192;
const CACHED_SOURCES = 16;

const SCHEDULERS = [
  'setTimeout',
  'setInterval',
  'requestAnimationFrame',
  'requestIdleCallback',
  'requestVideoFrameCallback',
  'postTask',
];
const PROMISE_METHODS = ['then', 'catch', 'finally'];
const GLOBAL_OBJECTS = ['window', 'self', 'globalThis'];
const OBSERVER = /^(?:Mutation|Intersection|Resize|Performance|Reporting)Observer$/;
const HANDLER = /^on[a-z]+$/;
/** Most sources wait for nothing, and need no parsing. */
const MAY_WAIT = new RegExp(
  String.raw`await|${SCHEDULERS.join('|')}|addEventListener|Observer|Worker|locks|\.\s*(?:${PROMISE_METHODS.join('|')})|\bon[a-z]+\s*=`,
);
/** A function's text may be run elsewhere, as in a worker or an attribute. So a guard has no quotes, and stands by itself. */
const quoted = (word: string) => `/${word}/.source`;
const OPENING = `(typeof ${GUARD}==${quoted('function')}?${GUARD}:v=>v)(`;

interface Mark {
  start: number;
  end: number;
  role: Role;
  property: string | undefined;
}

function nameOf(node: AnyNode): string {
  const named = node.type === 'MemberExpression' && !node.computed ? node.property : node;
  return named.type === 'Identifier' ? named.name : '';
}

const objectOf = (node: AnyNode) => (node.type === 'MemberExpression' ? node.object : node);

class Rewriting {
  /** Inner ones come first. */
  readonly #marks: Mark[] = [];
  /** Where a parenthesis could join two statements that have no semicolon between them. */
  readonly #boundaries = new Set<number>();
  /** The links of a chain from its first `?.` on. */
  readonly #optional = new Set<Node>();
  /** The source's own classes and functions. */
  readonly #declared = new Set<string | undefined>();

  visit(node: AnyNode): void {
    switch (node.type) {
      case 'AwaitExpression':
        this.#mark(node.argument, 'awaited');
        break;
      case 'ForOfStatement':
        if (node.await) this.#mark(node.right, 'iterated');
        break;
      case 'MemberExpression':
        if (node.optional || this.#optional.has(node.object)) this.#optional.add(node);
        break;
      case 'CallExpression':
        if (node.optional || this.#optional.has(node.callee)) this.#optional.add(node);
        this.#call(node);
        break;
      case 'NewExpression':
        this.#construction(node);
        break;
      case 'AssignmentExpression':
        this.#assignment(node);
        break;
      case 'ClassDeclaration':
      case 'FunctionDeclaration':
        this.#declared.add(node.id?.name);
        break;
      case 'VariableDeclarator':
        if (node.init?.type === 'ClassExpression' || node.init?.type === 'FunctionExpression')
          this.#declared.add(nameOf(node.id));
        break;
      case 'Program':
      case 'BlockStatement':
      case 'StaticBlock':
      case 'SwitchCase':
        for (const { start, end } of 'body' in node ? node.body : node.consequent) this.#boundaries.add(start).add(end);
    }
  }

  #mark(node: Node | undefined, role: Role, property?: string): void {
    if (node && node.type !== 'SpreadElement') this.#marks.push({ start: node.start, end: node.end, role, property });
  }

  /** The object of a member, unless it is no value, or a `?.` within it decides whether the member is read. */
  #ownerOf(node: AnyNode): Node | undefined {
    if (node.type !== 'MemberExpression' || node.object.type === 'Super') return undefined;
    return node.optional || !this.#optional.has(node.object) ? node.object : undefined;
  }

  #call({ callee, arguments: given }: CallExpression): void {
    const name = nameOf(callee);
    if (SCHEDULERS.includes(name)) this.#mark(given[0], 'callback');
    else if (name === 'addEventListener' && callee.type === 'Identifier') this.#mark(callee, 'listening');
    else if (name === 'addEventListener') this.#mark(this.#ownerOf(callee), 'listened');
    else if (name === 'request' && nameOf(objectOf(callee)) === 'locks') this.#mark(given.at(-1), 'holder');
    else if (callee.type === 'MemberExpression' && PROMISE_METHODS.includes(name)) {
      for (const callback of given) this.#mark(callback, 'callback');
    }
  }

  #construction(node: NewExpression): void {
    const name = nameOf(node.callee);
    if (OBSERVER.test(name)) this.#mark(node.arguments[0], 'callback');
    else if (name === 'Worker') this.#mark(node, 'worker');
  }

  /** The page's own work passes through such a function, and must not be held up. */
  #isHook({ left, right }: AssignmentExpression): boolean {
    if (right.type !== 'FunctionExpression' && right.type !== 'ArrowFunctionExpression') return false;
    const owner = objectOf(left);
    if (nameOf(left) === 'fetch') return owner === left || GLOBAL_OBJECTS.includes(nameOf(owner));
    return nameOf(owner) === 'prototype' && !this.#declared.has(nameOf(objectOf(owner)));
  }

  #assignment(node: AssignmentExpression): void {
    const { left, operator, right } = node;
    const name = nameOf(left);
    if (this.#isHook(node)) {
      while ((this.#marks.at(-1)?.start ?? -1) >= right.start) this.#marks.pop();
    } else if (operator === '=' && HANDLER.test(name)) {
      if (left.type === 'Identifier') this.#mark(right, 'handler', name);
      else this.#mark(this.#ownerOf(left), 'handled', name);
    }
  }

  /** Adds no line, so that those of a stack trace stay true. */
  applyTo(source: string): string {
    const before = new Map<number, string>();
    const after = new Map<number, string>();
    for (const { start, end, role, property } of this.#marks) {
      before.set(start, (before.get(start) ?? '') + OPENING);
      after.set(end, `${after.get(end) ?? ''},${quoted(role)}${property ? `,${quoted(property)}` : ''})`);
    }
    const places = [...new Set([...before.keys(), ...after.keys()])].sort((a, b) => a - b);
    const added = (place: number) =>
      (after.get(place) ?? '') + (this.#boundaries.has(place) ? ';' : '') + (before.get(place) ?? '');
    const pieces = places.map((place, index) => source.slice(places[index - 1] ?? 0, place) + added(place));
    return pieces.join('') + source.slice(places.at(-1) ?? 0);
  }
}

const rewritten = new Map<string, string>();

/** A source that cannot be parsed stays as it is, for the page to run or refuse. */
export function withGuards(source: string, isFunction: boolean): string {
  if (source.length > (isFunction ? MAX_FUNCTION_LENGTH : MAX_SCRIPT_LENGTH) || !MAY_WAIT.test(source)) return source;
  const key = `${isFunction} ${source}`;
  let result = rewritten.get(key);
  if (result === undefined) {
    const rewriting = new Rewriting();
    result = visitNodes(source, isFunction, (node) => rewriting.visit(node)) ? rewriting.applyTo(source) : source;
    if (rewritten.size === CACHED_SOURCES) rewritten.clear();
    rewritten.set(key, result);
  }
  return result;
}

/** Acorn builds its tables on first use, and the snapshot keeps them. */
export function warmUpGuards(): void {
  withGuards('async () => { await new Promise((wake) => setTimeout(wake, 1)); return /a/.test(`b`); }', true);
  rewritten.clear();
}

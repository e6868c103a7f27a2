// Parses JavaScript with Acorn, in one pass and to a bounded depth.

import { type AnyNode, type Options, Parser } from 'acorn';

/** Running out of stack is a trap here, which would end the call. A level of nesting counts up to three times. */
const MAX_DEPTH = 500;
const RECURSIVE_METHODS = ['parseStatement', 'parseMaybeAssign', 'parseMaybeUnary', 'parseExprOp'] as const;

type Method = (...given: unknown[]) => AnyNode;
/** The methods that Acorn's plugins override, which its types leave out. */
type Internals = Record<(typeof RECURSIVE_METHODS)[number] | 'finishNode', Method>;

let depth = 0;
let visitor: (node: AnyNode) => void;

const Visiting = Parser.extend((Base) => {
  class Extended extends Base {}
  const [inherited, own] = [Base.prototype, Extended.prototype] as unknown as [Internals, Internals];
  for (const name of RECURSIVE_METHODS) {
    const method = inherited[name];
    // None takes more than five arguments, and an array of them is slow.
    own[name] = function (this: Parser, a, b, c, d, e) {
      if (++depth > MAX_DEPTH) throw new SyntaxError('nested too deeply');
      const node = method.call(this, a, b, c, d, e);
      depth--;
      return node;
    };
  }
  own.finishNode = function (this: Parser, started, type) {
    const node = inherited.finishNode.call(this, started, type);
    visitor(node);
    return node;
  };
  return Extended;
});

/** Shows `visit` each node, after those within it. False if the source could not be parsed. */
export function visitNodes(source: string, isExpression: boolean, visit: (node: AnyNode) => void): boolean {
  const options: Options = { ecmaVersion: 'latest', preserveParens: true };
  depth = 0;
  visitor = visit;
  try {
    if (isExpression) Visiting.parseExpressionAt(source, 0, options);
    else Visiting.parse(source, options);
    return true;
  } catch {
    return false;
  }
}

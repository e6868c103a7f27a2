// Rewrites `x.matches` to `withOwnMembers(x).matches`. guest-js/injected/dom/form-members.ts says why.

/** What scripts read of any element. Other names are left alone, to keep the scripts fast. */
const DOM_MEMBER = new RegExp(
  `^(${[
    'id|name|title|role|style|hidden|inert|labels|value|type|disabled|checked|dataset|attributes|class(List|Name)',
    'matches|closest|contains|children|focus|blur|remove|append|cloneNode|shadowRoot|assignedSlot|host|tabIndex',
    '(tag|node|local)Name|node(Type|Value)|textContent|(inner|outer)(Text|HTML)|ownerDocument|namespaceURI',
    '(parent|first|last|next|previous|child|aria|client|scroll|offset|get|has|is|query|check|compare)[A-Z]\\w*',
    '(set|remove|append|replace|insert|dispatch|add)(Attribute|Child|Children|With|Before|Event|EventListener)',
  ].join('|')})$`,
);

/** `code` may hold no `?.`, since a call around a part of such a chain would end its short circuit. */
export function readingOwnMembers(code, require) {
  const insertions = [];
  require('acorn-walk').simple(require('acorn').parse(code, { ecmaVersion: 'latest' }), {
    MemberExpression({ object, property, computed }) {
      if (computed || /^(Super|ThisExpression)$/.test(object.type) || !DOM_MEMBER.test(property.name)) return;
      insertions.push([object.start, '(withOwnMembers(('], [object.end, ')))']);
    },
  });
  insertions.sort(([one], [other]) => one - other);
  const pieces = insertions.map(([at, text], index) => text + code.slice(at, insertions[index + 1]?.[0]));
  const imported = "import { withOwnMembers } from './dom/form-members.ts';";
  return imported + code.slice(0, insertions[0]?.[0]) + pieces.join('');
}

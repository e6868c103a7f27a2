// A form's fields hide its members, in our world too: with `<input name="matches">`, `form.matches` is that input.
// No source file calls this. build/form-members.mjs puts the calls in, since ivya and turndown need them as well.

const Form = HTMLFormElement;
/** Several times quicker to ask for than `instanceof`. The prototype is our world's own. */
const IS_FORM = Symbol();
Reflect.set(Form.prototype, IS_FORM, true);

const ownMembers: ProxyHandler<HTMLFormElement> = {
  get(form, name) {
    let member: unknown = Reflect.get(form, name);
    if (member instanceof Element || member instanceof RadioNodeList) member = Reflect.get(Form.prototype, name, form);
    return typeof member === 'function' ? member.bind(form) : member;
  },
  set: (form, name, value) => Reflect.set(form, name, value),
};

export function withOwnMembers(value: unknown): unknown {
  const isForm = (value as { [IS_FORM]?: true } | undefined)?.[IS_FORM];
  return isForm ? new Proxy(value as HTMLFormElement, ownMembers) : value;
}

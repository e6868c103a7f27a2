// A form's fields hide its members, in our world too: with `<input name="matches">`, `form.matches` is that input.
// No source file calls this. build/form-members.mjs puts the calls in, since ivya and turndown need them as well.

const Form = HTMLFormElement;

const ownMembers: ProxyHandler<HTMLFormElement> = {
  get(form, name) {
    let member: unknown = Reflect.get(form, name);
    if (member instanceof Element || member instanceof RadioNodeList) member = Reflect.get(Form.prototype, name, form);
    return typeof member === 'function' ? member.bind(form) : member;
  },
  set: (form, name, value) => Reflect.set(form, name, value),
};

export function withOwnMembers(value: unknown): unknown {
  return value instanceof Form ? new Proxy(value, ownMembers) : value;
}

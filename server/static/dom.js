// Building elements. A child that is a string always becomes text, never markup.

export const byId = (id) => document.getElementById(id);

/** el("button.primary", {onclick}, "Send"). Children that are empty or false are left out. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (kind, text, onclick) => el(`button${kind}`, { type: "button", onclick }, text);

export function showPanel(title, ...children) {
  byId("panel-title").textContent = title;
  fill(byId("panel-body"), children);
  if (!byId("panel").open) byId("panel").showModal();
}

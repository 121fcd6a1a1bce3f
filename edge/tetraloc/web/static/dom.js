// Builds elements. Strings become text nodes, never markup, so a user's names stay text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, attributes = {}) =>
  Object.assign(html("button", { type: "button", ...attributes }, text), { onclick });

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

// The page is drawn eight times a second. What is still true is left alone, so that it keeps its focus, can be
// selected, and is said once by a screen reader.

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const built = new WeakMap();

/** Makes `build(data)` the element's children, unless they were built from the same data. */
export function rebuild(element, data, build) {
  const key = JSON.stringify(data);
  if (built.get(element) === key) return;
  built.set(element, key);
  element.replaceChildren(...build(data).filter(Boolean));
}

function fill(element, attributes, children) {
  set(element, attributes);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

// Building elements. A string always becomes a text node, so nobody's words can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button.primary", { href, onclick }, "Text", child)`. The attributes may be left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return furnished(document.createElement(tag || "div"), classes, content);
}

/** Like `h`, for the parts of a drawing. */
export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return furnished(document.createElementNS(SVG, tag), classes, content);
}

/** Replace an element's children. Lists are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function furnished(element, classes, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  fill(element, content);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name === "value" && "value" in element) element.value = value;
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  if (classes.length) element.classList.add(...classes);
  return element;
}

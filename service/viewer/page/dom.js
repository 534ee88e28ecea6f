// Builds and updates elements. Strings become text nodes, so a file's name can never become markup.

const SVG = ["svg", "g", "line", "path", "polyline", "text"];

export const $ = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const node = SVG.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** A live region reads out whatever is written to it, even the same words. */
export function say(node, text = "") {
  if (node.textContent !== text) node.textContent = text;
}

/** A `disabled` button would drop the focus. */
export const enable = (button, isOn) => button.setAttribute("aria-disabled", !isOn);

export function onPress(id, act) {
  $(id).onclick = () => $(id).getAttribute("aria-disabled") === "true" || void act();
}

/** The focus stays where it is, or goes to the picture if `change` takes its element away. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  const target = focused.isConnected && !focused.closest("[hidden]") ? focused : $("stage");
  if (focused !== document.body && target !== document.activeElement) target.focus({ preventScroll: true });
}

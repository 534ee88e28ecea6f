// Builds and updates elements. Strings become text nodes, so a file's name can never become markup.

const SVG_TAGS = ["svg", "g", "line", "path", "polyline", "text"];

export const $ = (id) => document.getElementById(id);

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  return setChildren(node, children);
}

/** Children may be nested in lists. Those that are false, null or empty are left out. */
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Unchanged text is not written again, because a screen reader would read a live region out again. */
export function setText(node, text = "") {
  if (node.textContent !== text) node.textContent = text;
}

/** The `disabled` attribute is not used, because a disabled button loses the focus. */
export const enable = (button, isOn) => button.setAttribute("aria-disabled", !isOn);

export function onPress(id, act) {
  $(id).onclick = (event) => {
    if ($(id).getAttribute("aria-disabled") !== "true") act(event);
  };
}

/** Wraps a click handler so that a double click acts once. Use it where a second action would undo or delete. */
export const oncePerDoubleClick = (act) => (event) => {
  if (event.detail <= 1) act(event);
};

/** If `change` replaces the focused element, the focus goes to the new one with its id, or else to the picture. */
export function preservingFocus(change) {
  const focused = document.activeElement;
  change();
  const successor = focused.id ? $(focused.id) : undefined;
  const target = [focused, successor, $("stage")].find((node) => node?.checkVisibility());
  if (focused !== document.body && target !== document.activeElement) target?.focus({ preventScroll: true });
}

// An outline is the `xs` and `ys` of many points, clockwise from its top, and is never changed in place.
// A handle bends the points near it and leaves the rest, so no shape is lost by having handles.

export const HANDLES = ["top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left"];

const pointOf = ({ xs }, handle) => Math.round((handle * xs.length) / HANDLES.length) % xs.length;

/** Catmull and Rom's spline: 1 at its own handle, and 0 at every other. */
function pull(handlesAway) {
  const t = Math.min(handlesAway, HANDLES.length - handlesAway);
  if (t < 1) return 1 + t * t * (1.5 * t - 2.5);
  return t < 2 ? 2 + t * (t * (2.5 - 0.5 * t) - 4) : 0;
}

export function handleAt(outline, handle) {
  const at = pointOf(outline, handle);
  return [outline.xs[at], outline.ys[at]];
}

export function bent(outline, handle, [dx, dy]) {
  const { xs, ys } = outline;
  const own = pointOf(outline, handle);
  const weight = (at) => pull((Math.abs(at - own) * HANDLES.length) / xs.length);
  return { xs: xs.map((x, at) => x + dx * weight(at)), ys: ys.map((y, at) => y + dy * weight(at)) };
}

export function boxOf({ xs, ys }) {
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export function scaled(outline, factor) {
  const { x, y, width, height } = boxOf(outline);
  const about = (middle) => (value) => middle + factor * (value - middle);
  return { xs: outline.xs.map(about(x + width / 2)), ys: outline.ys.map(about(y + height / 2)) };
}

export const pathOf = ({ xs, ys }) => (
  `M${Array.from(xs, (x, at) => `${x.toFixed(2)} ${ys[at].toFixed(2)}`).join("L")}Z`);

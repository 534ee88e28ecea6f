// The geometry of an outline. An outline holds the `xs` and `ys` of many points, in the photograph's pixels and
// clockwise from its top. It is never changed in place: every function here returns a new one.

export const HANDLES = ["top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left"];

export const DRAWN_POINTS = 256;
const CROSSING_POINTS = 96; // A crossing is looked for among so few points that single pixels' steps can't cause one.

export const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

const pointOf = ({ xs }, handle) => Math.round((handle * xs.length) / HANDLES.length) % xs.length;

/**
 * The share of a handle's step that a point follows.
 * This is the Catmull-Rom spline, which is 1 at the handle and 0 at every other handle.
 */
function pull(handlesAway) {
  const t = Math.min(handlesAway, HANDLES.length - handlesAway);
  if (t < 1) return 1 + t * t * (1.5 * t - 2.5);
  return t < 2 ? 2 + t * (t * (2.5 - 0.5 * t) - 4) : 0;
}

export function handleAt(outline, handle) {
  const at = pointOf(outline, handle);
  return [outline.xs[at], outline.ys[at]];
}

/** Moves one handle. Only the points near it follow, so the rest of the outline keeps its detail. */
export function bent(outline, handle, [dx, dy]) {
  const { xs, ys } = outline;
  const own = pointOf(outline, handle);
  const weight = (at) => pull((Math.abs(at - own) * HANDLES.length) / xs.length);
  return { xs: xs.map((x, at) => x + dx * weight(at)), ys: ys.map((y, at) => y + dy * weight(at)) };
}

export const shifted = ({ xs, ys }, [dx, dy]) => ({ xs: xs.map((x) => x + dx), ys: ys.map((y) => y + dy) });

export function boxOf({ xs, ys }) {
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export function centreOf(outline) {
  const { x, y, width, height } = boxOf(outline);
  return [x + width / 2, y + height / 2];
}

export function scaled(outline, factor) {
  const [x, y] = centreOf(outline);
  const about = (middle) => (value) => middle + factor * (value - middle);
  return { xs: outline.xs.map(about(x)), ys: outline.ys.map(about(y)) };
}

/** `points` is a list of [x, y] pairs. */
export const fromPoints = (points) => ({
  xs: Float32Array.from(points, ([x]) => x),
  ys: Float32Array.from(points, ([, y]) => y),
});

/** The unit vector to point number `at` of a drawn outline. */
export function directionAt(at) {
  const angle = (2 * Math.PI * at) / DRAWN_POINTS;
  return [Math.sin(angle), -Math.cos(angle)];
}

export function circle([x, y], diameter) {
  const directions = Array.from({ length: DRAWN_POINTS }, (_, at) => directionAt(at));
  return fromPoints(directions.map(([dx, dy]) => [x + (dx * diameter) / 2, y + (dy * diameter) / 2]));
}

/** Lists the places where an outline crosses the horizontal line at `y`. */
function crossingsAt({ xs, ys }, y) {
  const crossings = [];
  xs.forEach((x, at) => {
    const [lastX, lastY] = [xs.at(at - 1), ys.at(at - 1)];
    if (ys[at] > y !== lastY > y) crossings.push(x + ((y - ys[at]) * (lastX - x)) / (lastY - ys[at]));
  });
  return crossings;
}

export const contains = (outline, [x, y]) => crossingsAt(outline, y).filter((other) => other < x).length % 2 === 1;

/** Whether the two ends of one side lie on opposite sides of the line through another. */
function straddles(ends, [[x1, y1], [x2, y2]]) {
  const [one, other] = ends.map(([x, y]) => (x2 - x1) * (y - y1) - (y2 - y1) * (x - x1));
  return one * other < 0;
}

export function crossesItself({ xs, ys }) {
  const stride = Math.ceil(xs.length / CROSSING_POINTS);
  const corners = [];
  for (let at = 0; at < xs.length; at += stride) corners.push([xs[at], ys[at]]);
  const sides = corners.map((corner, at) => [corners.at(at - 1), corner]);
  const cross = (one, other) => straddles(one, other) && straddles(other, one);
  return sides.some((side, at) => sides.slice(at + 2).some((other) => cross(side, other)));
}

export function pathOf({ xs, ys }) {
  const points = Array.from(xs, (x, at) => `${x.toFixed(2)} ${ys[at].toFixed(2)}`);
  return `M${points.join("L")}Z`;
}

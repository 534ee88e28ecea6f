// The geometry of an outline. An outline holds the `xs` and `ys` of many points, in the photograph's pixels and
// clockwise from its top. It is never changed in place: every function here returns a new one.

export const HANDLES = ["top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left"];

const DRAWN_POINTS = 256;

const pointOf = ({ xs }, handle) => Math.round((handle * xs.length) / HANDLES.length) % xs.length;

/** How far a point follows a handle. This is the Catmull-Rom spline: 1 at the handle, and 0 at every other handle. */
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

/** `radiusAt` gives the distance from the centre for an angle, which runs clockwise from the top in radians. */
function around([x, y], radiusAt) {
  return fromPoints(Array.from({ length: DRAWN_POINTS }, (_, at) => {
    const angle = (2 * Math.PI * at) / DRAWN_POINTS;
    const radius = radiusAt(angle);
    return [x + radius * Math.sin(angle), y - radius * Math.cos(angle)];
  }));
}

export const circle = (centre, diameter) => around(centre, () => diameter / 2);

/** Closes a stroke around its centre, in whichever direction it was drawn. A gap or an overlap is bridged. */
function closed(points) {
  const [x, y] = centreOf(fromPoints(points));
  const polar = points.map(([px, py]) => [Math.PI - Math.atan2(px - x, py - y), Math.hypot(px - x, py - y)])
    .sort(([a], [b]) => a - b);
  const turned = ([angle, radius], turns) => [angle + turns * 2 * Math.PI, radius];
  const ring = [turned(polar.at(-1), -1), ...polar, turned(polar[0], 1)];
  return around([x, y], (angle) => {
    const after = ring.findIndex(([other]) => other > angle);
    const [[from, inner], [to, outer]] = [ring[after - 1], ring[after]];
    return inner + ((outer - inner) * (angle - from)) / (to - from);
  });
}

/** A stroke that goes around gives its own shape. A stroke that goes across gives the circle with that diameter. */
export function fromStroke(points) {
  const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
  const [first, last] = [points[0], points.at(-1)];
  const { width, height } = boxOf(fromPoints(points));
  const endsNearItsStart = distance(first, last) < Math.max(width, height) / 2;
  if (endsNearItsStart && Math.min(width, height) > Math.max(width, height) / 3) return closed(points);
  return circle([(first[0] + last[0]) / 2, (first[1] + last[1]) / 2], distance(first, last));
}

export const pathOf = ({ xs, ys }) => (
  `M${Array.from(xs, (x, at) => `${x.toFixed(2)} ${ys[at].toFixed(2)}`).join("L")}Z`);

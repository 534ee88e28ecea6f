// Turns a stroke of the pointer into an outline. A stroke is a list of [x, y] points.
//
// A straight stroke is the diameter of a circle. A stroke that goes around keeps its own shape: where it overlaps
// itself the two passes are blended, and where it stops short the gap is bridged along the ellipse that fits it best.
// Any other stroke gives no outline, because a guess would be saved as the grader's work.

import { DRAWN_POINTS, circle, directionAt, distance, fromPoints } from "./outline.js";

const FULL_TURN = 2 * Math.PI;
const MOST_BOW = 0.15; // A straight stroke strays from its chord by at most this share of the chord's length.
const LEAST_TURN = 0.65 * FULL_TURN; // A trace must go this far around.
const MOST_DISAGREEMENT = 0.5; // Two passes in one direction may differ by this share of the ellipse's radius.
const EVEN_POINTS = 2 * DRAWN_POINTS;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mix = (from, to, share) => from + share * (to - from);

function isStraight(points) {
  const [start, end] = [points[0], points.at(-1)];
  const length = distance(start, end);
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  return length > 0 && points.every((point) => {
    const along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / length ** 2;
    const share = Math.min(Math.max(along, 0), 1);
    const nearest = [start[0] + share * dx, start[1] + share * dy];
    return distance(point, nearest) <= MOST_BOW * length;
  });
}

/** Spaces the points evenly along the stroke, so that a part that was drawn slowly counts no more than the rest. */
function evenlySpaced(points) {
  const steps = points.slice(1).map((point, at) => distance(points[at], point));
  const spacing = sum(steps) / EVEN_POINTS;
  const even = [];
  let covered = 0;
  steps.forEach((step, at) => {
    while (even.length * spacing < covered + step) {
      const share = (even.length * spacing - covered) / step;
      even.push([0, 1].map((axis) => mix(points[at][axis], points[at + 1][axis], share)));
    }
    covered += step;
  });
  return even;
}

/** Each row holds its terms and then its target. Solves the normal equations by Gauss-Jordan elimination. */
function leastSquares(rows) {
  const columns = [...rows[0].keys()];
  const system = columns.slice(0, -1).map((i) => columns.map((j) => sum(rows.map((row) => row[i] * row[j]))));
  system.forEach((pivot, column) => {
    for (const equation of system.filter((other) => other !== pivot)) {
      const factor = equation[column] / pivot[column];
      for (const j of columns) equation[j] -= factor * pivot[j];
    }
  });
  return system.map((equation, column) => equation.at(-1) / equation[column]);
}

/**
 * Fits the conic a x² + b xy + c y² + d x + e y + f = 0, with a + c = 1. Returns undefined unless it is an ellipse.
 * `toCircle` maps the ellipse to the circle of radius 1 around the origin, and `toPicture` maps it back.
 */
function fittedEllipse(points) {
  const [meanX, meanY] = [0, 1].map((axis) => sum(points.map((point) => point[axis])) / points.length);
  const centred = points.map(([x, y]) => [x - meanX, y - meanY]);
  const [a, b, d, e, f] = leastSquares(centred.map(([x, y]) => [x * x - y * y, x * y, x, y, 1, -y * y]));
  const c = 1 - a;
  const determinant = 4 * a * c - b * b;
  const centreX = (b * e - 2 * c * d) / determinant;
  const centreY = (b * d - 2 * a * e) / determinant;
  const level = -(f + (d * centreX + e * centreY) / 2);
  if (!(determinant > 0 && level > 0)) return undefined;
  // Completing the square gives a shear and two scales. They leave the top of the circle straight above the centre.
  const shear = b / (2 * c);
  const scaleX = Math.sqrt(determinant / (4 * c * level));
  const scaleY = Math.sqrt(c / level);
  const [left, top] = [meanX + centreX, meanY + centreY];
  return {
    toCircle: ([x, y]) => [scaleX * (x - left), scaleY * (y - top + shear * (x - left))],
    toPicture: ([u, v]) => [left + u / scaleX, top + v / scaleY - (shear * u) / scaleX],
  };
}

/** Each point's radius and angle around the origin. The angle runs clockwise from the top, and on past a full turn. */
function unwound(points) {
  let angle = 0;
  return points.map(([x, y]) => {
    const direction = Math.atan2(x, -y);
    angle = direction + FULL_TURN * Math.round((angle - direction) / FULL_TURN);
    return { angle, radius: Math.hypot(x, y) };
  });
}

/** For each direction of the outline, lists the stroke's passes. A pass weighs less near either end of the stroke. */
function passesByDirection(polar) {
  const passes = Array.from({ length: DRAWN_POINTS }, () => []);
  const step = FULL_TURN / DRAWN_POINTS;
  for (let at = 1; at < polar.length; at++) {
    const [from, to] = [polar[at - 1], polar[at]].sort((one, other) => one.angle - other.angle);
    const weight = Math.min(at, polar.length - at);
    for (let direction = Math.ceil(from.angle / step); direction * step < to.angle; direction++) {
      const share = (direction * step - from.angle) / (to.angle - from.angle);
      passes.at(direction % DRAWN_POINTS).push({ radius: mix(from.radius, to.radius, share), weight });
    }
  }
  return passes;
}

function disagree(passes) {
  const radii = passes.map(({ radius }) => radius);
  return Math.max(...radii) - Math.min(...radii) > MOST_DISAGREEMENT;
}

function blendedRadius(passes) {
  if (!passes.length) return undefined;
  return sum(passes.map(({ radius, weight }) => radius * weight)) / sum(passes.map(({ weight }) => weight));
}

/** Fills in the radius of each direction that the stroke missed, from the nearest known radius on either side. */
function bridged(radii) {
  const radiusAt = (direction) => radii.at(direction % radii.length);
  return radii.map((radius, direction) => {
    if (radius !== undefined) return radius;
    let before = direction;
    while (radiusAt(before) === undefined) before--;
    let after = direction;
    while (radiusAt(after) === undefined) after++;
    return mix(radiusAt(before), radiusAt(after), (direction - before) / (after - before));
  });
}

function traced(points) {
  const ellipse = points.length > 0 && fittedEllipse(points);
  if (!ellipse) return undefined;
  const polar = unwound(points.map(ellipse.toCircle));
  if (Math.abs(polar.at(-1).angle - polar[0].angle) < LEAST_TURN) return undefined;
  const passes = passesByDirection(polar);
  if (passes.some(disagree)) return undefined;
  const radii = bridged(passes.map(blendedRadius));
  return fromPoints(radii.map((radius, at) => ellipse.toPicture(directionAt(at).map((part) => part * radius))));
}

/** Returns undefined for a stroke that goes neither straight across nor around. */
export function fromStroke(points) {
  if (!isStraight(points)) return traced(evenlySpaced(points));
  const [start, end] = [points[0], points.at(-1)];
  return circle([mix(start[0], end[0], 0.5), mix(start[1], end[1], 0.5)], distance(start, end));
}

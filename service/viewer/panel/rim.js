// Plots the rim's width around the disc, in the usual order: temporal, superior, nasal, inferior, temporal.

import { element } from "../page/dom.js";

/** A profile runs clockwise from the top of the picture. In a right eye, temporal is on the picture's left. */
function fromTemporal(profile, eye) {
  const count = profile.length;
  const [start, turn] = eye === "left" ? [count / 4, -1] : [(3 * count) / 4, 1];
  return Array.from({ length: count + 1 }, (_, k) => profile[(start + turn * k + count) % count]);
}

/** `solid` and `dashed` are profiles in the given `unit`, and either may be absent. The axis ends on a whole `step`. */
export function rimPlot({ solid, dashed, eye, unit, step = 1, label }) {
  const top = step * Math.ceil(Math.max(...solid ?? [], ...dashed ?? [], step) / step);
  const x = (share) => 56 + 258 * share;
  const points = (profile) => fromTemporal(profile, eye).map(
    (width, k) => `${x(k / profile.length)},${80 - (72 * width) / top}`).join(" ");
  const names = eye ? ["Temporal", "Superior", "Nasal", "Inferior", "Temporal"]
    : ["Left", "Superior", "Right", "Inferior", "Left"];
  return element("svg", { class: "rim", viewBox: "0 0 345 100", role: "img", "aria-label": label },
    names.map((name, k) => [
      element("line", { x1: x(k / 4), x2: x(k / 4), y1: 6, y2: 80 }),
      element("text", { x: x(k / 4), y: 95, "text-anchor": "middle" }, name),
    ]),
    element("line", { x1: x(0), x2: x(1), y1: 80, y2: 80 }),
    element("text", { x: 52, y: 14, "text-anchor": "end" }, `${Number(top.toFixed(2))} ${unit}`),
    element("text", { x: 52, y: 82, "text-anchor": "end" }, "0"),
    dashed && element("polyline", { class: "dashed", points: points(dashed) }),
    solid && element("polyline", { points: points(solid) }));
}

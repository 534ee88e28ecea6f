// Plots the rim's width around the disc, in the usual order: temporal, superior, nasal, inferior, temporal.

import { element } from "../page/dom.js";

const PLOT = { left: 56, right: 314, top: 8, bottom: 80 }; // In the units of the view box.
const SECTORS = ["Temporal", "Superior", "Nasal", "Inferior", "Temporal"];
const SIDES = ["Left", "Superior", "Right", "Inferior", "Left"]; // These stand in where the eye is not known.

/** A profile runs clockwise from the top of the picture. In a right eye, temporal is on the picture's left. */
function fromTemporal(profile, eye) {
  const count = profile.length;
  const start = eye === "left" ? count / 4 : (3 * count) / 4;
  const direction = eye === "left" ? -1 : 1;
  return Array.from({ length: count + 1 }, (_, step) => profile[(start + direction * step + count) % count]);
}

/** `solid` and `dashed` are profiles in the given `unit`, and either may be absent. The axis ends on a whole `step`. */
export function rimPlot({ solid, dashed, eye, unit, step = 1, label }) {
  const widest = Math.max(...solid ?? [], ...dashed ?? [], step);
  const axisEnd = step * Math.ceil(widest / step);
  const x = (shareOfTurn) => PLOT.left + shareOfTurn * (PLOT.right - PLOT.left);
  const y = (width) => PLOT.bottom - (width / axisEnd) * (PLOT.bottom - PLOT.top);
  const points = (profile) => fromTemporal(profile, eye).map(
    (width, at) => `${x(at / profile.length)},${y(width)}`).join(" ");
  const axisLabel = (width, text) => element("text", { x: PLOT.left - 4, y: y(width) + 4, "text-anchor": "end" }, text);
  return element("svg", { class: "rim", viewBox: "0 0 345 100", role: "img", "aria-label": label },
    (eye ? SECTORS : SIDES).map((name, quarter) => [
      element("line", { x1: x(quarter / 4), x2: x(quarter / 4), y1: PLOT.top, y2: PLOT.bottom }),
      element("text", { x: x(quarter / 4), y: PLOT.bottom + 15, "text-anchor": "middle" }, name),
    ]),
    element("line", { x1: PLOT.left, x2: PLOT.right, y1: PLOT.bottom, y2: PLOT.bottom }),
    axisLabel(axisEnd, `${Number(axisEnd.toFixed(2))} ${unit}`),
    axisLabel(0, "0"),
    dashed && element("polyline", { class: "dashed", points: points(dashed) }),
    solid && element("polyline", { points: points(solid) }));
}

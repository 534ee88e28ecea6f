// The rim's width around the disc, in the usual order: temporal, superior, nasal, inferior, temporal.

import { make } from "./dom.js";

/** The profile runs clockwise from the top. Temporal is on the picture's left in a right eye. */
function widthsOf({ profile_px: profile }, eye, scale) {
  const count = profile.length;
  const [start, turn] = eye === "left" ? [count / 4, -1] : [(3 * count) / 4, 1];
  return Array.from({ length: count + 1 }, (_, k) => scale * profile[(start + turn * k + count) % count]);
}

/** With a corrected `rim`, the model's own is drawn dashed. */
export function rimPlot(rim, modelRim, eye, unit) {
  const [widths, modelWidths] = [rim, modelRim].map((each) => (each ? widthsOf(each, eye, unit.scale) : []));
  const top = Math.ceil(Math.max(...widths, ...modelWidths, 1));
  const x = (share) => 56 + 258 * share;
  const points = (all) => all.map((width, k) => `${x(k / (all.length - 1))},${80 - (72 * width) / top}`).join(" ");
  const names = eye ? ["Temporal", "Superior", "Nasal", "Inferior", "Temporal"]
    : ["Left", "Superior", "Right", "Inferior", "Left"];
  return make("svg", { class: "rim", viewBox: "0 0 345 100", role: "img", "aria-label": "Rim width around the disc" },
    names.map((name, k) => [
      make("line", { x1: x(k / 4), x2: x(k / 4), y1: 6, y2: 80 }),
      make("text", { x: x(k / 4), y: 95, "text-anchor": "middle" }, name),
    ]),
    make("line", { x1: x(0), x2: x(1), y1: 80, y2: 80 }),
    make("text", { x: 52, y: 14, "text-anchor": "end" }, `${top} ${unit.name}`),
    make("text", { x: 52, y: 82, "text-anchor": "end" }, "0"),
    modelRim && make("polyline", { class: "model", points: points(modelWidths) }),
    make("polyline", { points: points(widths) }));
}

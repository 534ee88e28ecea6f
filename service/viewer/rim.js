// The rim's width around the disc, in the usual order: temporal, superior, nasal, inferior, temporal.

import { make } from "./dom.js";

export function rimPlot({ profile_px: profile }, eye) {
  const count = profile.length;
  // The profile runs clockwise from the top. Temporal is on the picture's left in a right eye.
  const [start, turn] = eye === "left" ? [count / 4, -1] : [(3 * count) / 4, 1];
  const widths = Array.from({ length: count + 1 }, (_, k) => profile[(start + turn * k + count) % count]);
  const top = Math.ceil(Math.max(...widths, 1));
  const x = (share) => 44 + 270 * share;
  const names = eye ? ["Temporal", "Superior", "Nasal", "Inferior", "Temporal"]
    : ["Left", "Superior", "Right", "Inferior", "Left"];
  return make("svg", { class: "rim", viewBox: "0 0 345 100", role: "img", "aria-label": "Rim width around the disc" },
    names.map((name, k) => [
      make("line", { x1: x(k / 4), x2: x(k / 4), y1: 6, y2: 80 }),
      make("text", { x: x(k / 4), y: 95, "text-anchor": "middle" }, name),
    ]),
    make("line", { x1: x(0), x2: x(1), y1: 80, y2: 80 }),
    make("text", { x: 40, y: 14, "text-anchor": "end" }, `${top} px`),
    make("text", { x: 40, y: 82, "text-anchor": "end" }, "0"),
    make("polyline", { points: widths.map((width, k) => `${x(k / count)},${80 - (72 * width) / top}`).join(" ") }));
}

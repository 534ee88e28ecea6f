// Draws the outlines and the fovea as lines that keep their width at any zoom. A dark edge shows them on any colour.

import { pathOf } from "../outlines/outline.js";
import { $, element, setChildren } from "../page/dom.js";
import { gradersOutlines } from "../review/review.js";

export function line(layer, d, isDashed = false) {
  return element("g", { "data-layer": layer, class: isDashed ? "dashed" : "" },
    element("path", { d, class: "edge" }), element("path", { d }));
}

/** A cross with an open middle, so that the fovea itself stays in view. */
function crossPath({ x, y }, { width, height }) {
  const [near, far] = [0.008, 0.025].map((share) => share * Math.min(width, height));
  const arms = (side) => `M${x + side * near} ${y}H${x + side * far}M${x} ${y + side * near}V${y + side * far}`;
  return arms(1) + arms(-1);
}

/** Where a grader's outline differs from the model's, the model's stays in view, dashed. */
function outlineLines(item, outlines, kind) {
  const [models, shown] = [item.result.outlines?.[kind], outlines[kind]].map((outline) => outline && pathOf(outline));
  const isLeftInDoubt = kind === "cup" && item.review && outlines.cup === item.review.outlines.cup
    && !gradersOutlines(item).cup;
  return [models && models !== shown && line(kind, models, true), shown && line(kind, shown, isLeftInDoubt)];
}

/** `stroke` holds the `kind` and the `points` of an outline that is being drawn. */
export function draw(item, outlines, stroke) {
  if (!item?.result) return setChildren($("drawing"));
  const { image, fovea } = item.result.numbers;
  $("drawing").setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
  setChildren($("drawing"),
    fovea && line("fovea", crossPath(fovea, image)),
    outlineLines(item, outlines, "disc"),
    outlineLines(item, outlines, "cup"),
    stroke && line(stroke.kind, `M${stroke.points.join("L")}`));
}

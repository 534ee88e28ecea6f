// Draws the outlines and the fovea as lines that keep their width at any zoom. A dark edge shows them on any colour.

import { pathOf } from "../outlines/outline.js";
import { $, element, setChildren } from "../page/dom.js";

export function line(layer, d, isDashed = false) {
  return element("g", { "data-layer": layer, class: isDashed ? "dashed" : "" },
    element("path", { d, class: "edge" }), element("path", { d }));
}

function cross({ x, y }, { width, height }) {
  const [near, far] = [0.008, 0.025].map((share) => share * Math.min(width, height));
  return [1, -1].map((side) => `M${x + side * near} ${y}H${x + side * far}M${x} ${y + side * near}V${y + side * far}`);
}

/** Where a grader's outline differs from the model's, the model's stays in view, dashed. */
export function draw(result, outlines) {
  const { image, fovea } = result?.numbers ?? {};
  const modelPaths = Object.entries(result?.outlines ?? {}).map(([kind, outline]) => [kind, pathOf(outline)]);
  const paths = Object.fromEntries(Object.entries(outlines).map(([kind, outline]) => [kind, pathOf(outline)]));
  if (image) $("drawing").setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
  setChildren($("drawing"),
    fovea && line("fovea", cross(fovea, image).join("")),
    modelPaths.map(([kind, path]) => path !== paths[kind] && line(kind, path, true)),
    Object.entries(paths).map(([kind, path]) => line(kind, path)));
}

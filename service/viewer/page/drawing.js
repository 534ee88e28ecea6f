// The outlines and the fovea, as lines that keep their width at any zoom. A dark edge shows them on any ground.

import { pathOf } from "../outlines/outline.js";
import { $, fill, make } from "./dom.js";

function lines(layer, d, kind = "") {
  return make("g", { "data-layer": layer, class: kind }, make("path", { d, class: "edge" }), make("path", { d }));
}

function cross({ x, y }, { width, height }) {
  const [near, far] = [0.008, 0.025].map((share) => share * Math.min(width, height));
  return [1, -1].map((side) => `M${x + side * near} ${y}H${x + side * far}M${x} ${y + side * near}V${y + side * far}`);
}

/** The model's own outlines stay in view, dashed, under those that differ from them. */
export function draw(result, outlines = {}) {
  const { image, fovea } = result?.numbers ?? {};
  const own = Object.entries(result?.outlines ?? {}).map(([kind, outline]) => [kind, pathOf(outline)]);
  const paths = Object.fromEntries(Object.entries(outlines).map(([kind, outline]) => [kind, pathOf(outline)]));
  if (image) $("drawing").setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
  fill($("drawing"),
    fovea && lines("fovea", cross(fovea, image).join("")),
    own.map(([kind, path]) => path !== paths[kind] && lines(kind, path, "model")),
    Object.entries(paths).map(([kind, path]) => lines(kind, path)));
}

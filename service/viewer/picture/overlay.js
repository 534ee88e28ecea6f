// Saves the photograph and the layers that are switched on as one JPEG.

import { pathOf } from "../outlines/outline.js";
import { gradersOutlines } from "../review/review.js";
import { $ } from "../page/dom.js";
import { colourOf, drawLayers } from "./layers.js";

const LINES_ACROSS = 500; // The picture is this many times as wide as an outline's line.

export async function overlay(item) {
  const isOn = (layer) => !$("layers").classList.contains(`no-${layer}`);
  const [photograph, ...vessels] = await drawLayers(item);
  const { width, height } = item.result.numbers.image;
  const context = photograph.getContext("2d");
  context.scale(photograph.width / width, photograph.height / height);
  context.globalAlpha = $("opacity").valueAsNumber;
  for (const canvas of vessels) if (isOn(canvas.dataset.layer)) context.drawImage(canvas, 0, 0, width, height);
  Object.assign(context, { globalAlpha: 1, lineWidth: width / LINES_ACROSS });
  for (const [kind, outline] of Object.entries(gradersOutlines(item))) {
    context.strokeStyle = colourOf(kind);
    if (isOn(kind)) context.stroke(new Path2D(pathOf(outline)));
  }
  return new Promise((resolve) => photograph.toBlob(resolve, "image/jpeg", 0.92));
}

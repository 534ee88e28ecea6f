// The photograph with the layers that are switched on, as one JPEG.

import { pathOf } from "../outlines/outline.js";
import { outlinesOf } from "../outlines/review.js";
import { $ } from "./dom.js";
import { colourOf, drawLayers } from "./layers.js";

const LINES_ACROSS = 500; // so many of an outline's widths make the picture's

export async function overlay(item) {
  const isOn = (layer) => !$("layers").classList.contains(`no-${layer}`);
  const [sheet, ...vessels] = await drawLayers(item);
  const { width, height } = item.result.numbers.image;
  const context = sheet.getContext("2d");
  context.scale(sheet.width / width, sheet.height / height);
  context.globalAlpha = $("opacity").valueAsNumber;
  for (const canvas of vessels) if (isOn(canvas.dataset.layer)) context.drawImage(canvas, 0, 0, width, height);
  Object.assign(context, { globalAlpha: 1, lineWidth: width / LINES_ACROSS });
  for (const [kind, outline] of Object.entries(outlinesOf(item) ?? {})) {
    context.strokeStyle = colourOf(kind);
    if (isOn(kind)) context.stroke(new Path2D(pathOf(outline)));
  }
  return new Promise((resolve) => sheet.toBlob(resolve, "image/jpeg", 0.92));
}

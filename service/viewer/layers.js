// The preview and its masks, each on a canvas.

import { blob } from "./api.js";
import { make } from "./dom.js";

const SIDE = 1600;

export function masksOf({ vessel, "disc-cup": disc }) {
  const masks = { vessel: vessel?.mask, artery: vessel?.artery_mask, vein: vessel?.vein_mask,
    disc: disc?.disc_mask, cup: disc?.cup_mask };
  return Object.entries(masks).filter(([, png]) => png);
}

async function drawn(file, width, height) {
  const canvas = make("canvas", { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(await createImageBitmap(file), 0, 0, width, height);
  return canvas;
}

/** White becomes the layer's colour and black clear. Of the disc and cup only the edge is kept. */
function tint(canvas, name) {
  const { width, height } = canvas;
  const context = canvas.getContext("2d");
  const picture = context.getImageData(0, 0, width, height);
  const { data } = picture;
  const outlined = name === "disc" || name === "cup";
  const steps = [12, -12, 12 * width, -12 * width];
  for (let at = 0; at < data.length; at += 4) {
    const inner = outlined && data[at] ? Math.min(...steps.map((step) => data[at + step] ?? 0)) : 0;
    data[at + 3] = data[at] - inner;
  }
  context.putImageData(picture, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  context.fillRect(0, 0, width, height);
  canvas.dataset.layer = name;
  return canvas;
}

export async function drawLayers(replies) {
  const { preview, image } = Object.values(replies).find((reply) => reply.preview);
  const scale = SIDE / Math.max(image.width, image.height);
  const size = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const masks = masksOf(replies).filter(([name]) => name !== "vessel" || !replies.vessel.artery_mask);
  return Promise.all([
    drawn(blob(preview, "image/jpeg"), ...size),
    ...masks.map(async ([name, png]) => tint(await drawn(blob(png, "image/png"), ...size), name)),
  ]);
}

/** The layers that are switched on, as one JPEG. */
export function flattened(canvases, opacity) {
  const sheet = make("canvas", { width: canvases[0].width, height: canvases[0].height });
  const context = sheet.getContext("2d");
  for (const canvas of canvases.filter(({ hidden }) => !hidden)) {
    context.globalAlpha = canvas.dataset.layer ? opacity : 1;
    context.drawImage(canvas, 0, 0);
  }
  return new Promise((resolve) => sheet.toBlob(resolve, "image/jpeg", 0.92));
}

// The photograph and its vessels, each on a canvas.

import { make } from "./dom.js";

const MASK_SIDE = 1600;
const PHOTOGRAPH_SIDE = 4096; // the most that a phone's canvas holds

export const colourOf = (layer) => getComputedStyle(document.documentElement).getPropertyValue(`--${layer}`);

function drawn(bitmap, side, options) {
  const scale = Math.min(side / Math.max(bitmap.width, bitmap.height), 1);
  const canvas = make("canvas", { width: Math.ceil(bitmap.width * scale), height: Math.ceil(bitmap.height * scale) });
  const context = canvas.getContext("2d", options);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas;
}

/** White becomes the layer's colour and black clear. */
async function tinted(mask, layer) {
  const canvas = drawn(await createImageBitmap(mask), MASK_SIDE, { willReadFrequently: true });
  const context = canvas.getContext("2d");
  const picture = context.getImageData(0, 0, canvas.width, canvas.height);
  const { data } = picture;
  for (let at = 0; at < data.length; at += 4) data[at + 3] = data[at];
  context.putImageData(picture, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = colourOf(layer);
  context.fillRect(0, 0, canvas.width, canvas.height);
  canvas.dataset.layer = layer;
  return canvas;
}

/** A cup is judged on fine detail, so a JPEG that is larger than its preview is shown itself. */
async function sharpest(file, { preview, numbers: { image } }) {
  const small = await createImageBitmap(preview);
  if (small.width === image.width || file.type !== "image/jpeg") return small;
  const whole = await createImageBitmap(file).catch(() => undefined);
  const fits = whole?.width === image.width && whole.height === image.height;
  (fits ? small : whole)?.close();
  return fits ? whole : small;
}

export function drawLayers({ file, result }) {
  const kinds = result.masks.artery ? ["artery", "vein"] : ["vessel"];
  return Promise.all([
    sharpest(file, result).then((bitmap) => drawn(bitmap, PHOTOGRAPH_SIDE)),
    ...kinds.map((kind) => tinted(result.masks[kind], kind)),
  ]);
}

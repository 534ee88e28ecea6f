// Draws the photograph and each of its vessel masks on a canvas of its own.

import { element } from "../page/dom.js";

const MASK_SIDE = 1600;
const PHOTOGRAPH_SIDE = 4096; // A phone's canvas holds no more.

export const colourOf = (layer) => getComputedStyle(document.documentElement).getPropertyValue(`--${layer}`);

function toCanvas(bitmap, side, options) {
  const scale = Math.min(side / Math.max(bitmap.width, bitmap.height), 1);
  const [width, height] = [bitmap.width, bitmap.height].map((pixels) => Math.ceil(pixels * scale));
  const canvas = element("canvas", { width, height });
  const context = canvas.getContext("2d", options);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas;
}

/** The mask's white becomes the layer's colour, and its black becomes transparent. */
async function tinted(mask, layer) {
  const canvas = toCanvas(await createImageBitmap(mask), MASK_SIDE, { willReadFrequently: true });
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

/** A cup is judged on fine detail, so a JPEG that is larger than its preview is shown in full. */
async function sharpest(file, { preview, numbers: { image } }) {
  const small = await createImageBitmap(preview);
  if (small.width === image.width || file.type !== "image/jpeg") return small;
  const whole = await createImageBitmap(file).catch(() => undefined);
  const fits = whole?.width === image.width && whole.height === image.height;
  (fits ? small : whole)?.close();
  return fits ? whole : small;
}

export const drawPicture = async (blob) => toCanvas(await createImageBitmap(blob), PHOTOGRAPH_SIDE);

export function drawLayers({ file, result }) {
  const kinds = result.masks.artery ? ["artery", "vein"] : ["vessel"];
  return Promise.all([
    sharpest(file, result).then((bitmap) => toCanvas(bitmap, PHOTOGRAPH_SIDE)),
    ...kinds.map((kind) => tinted(result.masks[kind], kind)),
  ]);
}

// Draws the photograph and each of its vessel masks on a canvas of its own, and knows which layers are switched on.

import { $, element } from "../page/dom.js";

const MASK_SIDE = 1600;
const PHOTOGRAPH_SIDE = 4096; // A phone's canvas holds no more.
const THUMBNAIL = { width: 128, height: 128 }; // This is large enough to show the main vessels.
// The eight ways to turn and mirror a square of side 1, as the arguments of a canvas's `transform`.
const ORIENTATIONS = [
  [1, 0, 0, 1, 0, 0], [-1, 0, 0, 1, 1, 0], [1, 0, 0, -1, 0, 1], [-1, 0, 0, -1, 1, 1],
  [0, 1, 1, 0, 0, 0], [0, 1, -1, 0, 1, 0], [0, -1, 1, 0, 0, 1], [0, -1, -1, 0, 1, 1],
];
const READABLE = { willReadFrequently: true };

const switchOf = (layer) => $("switches").querySelector(`[name=${layer}]`);
export const isLayerOn = (layer) => switchOf(layer).checked;
export const switchLayerOn = (layer) => (switchOf(layer).checked = true);
export const colourOf = (layer) => getComputedStyle(document.documentElement).getPropertyValue(`--${layer}`);

/** The size, reduced if it must be so that neither side is longer than `side`. */
function fitted({ width, height }, side) {
  const scale = Math.min(side / Math.max(width, height), 1);
  return { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
}

function toCanvas(picture, size, { orientation = ORIENTATIONS[0], willReadFrequently = false } = {}) {
  const canvas = element("canvas", size);
  const context = canvas.getContext("2d", { willReadFrequently });
  context.imageSmoothingQuality = "high";
  context.scale(size.width, size.height);
  context.transform(...orientation);
  context.drawImage(picture, 0, 0, 1, 1);
  context.resetTransform();
  return canvas;
}

const pixelsOf = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);

export async function drawPicture(blob, side = PHOTOGRAPH_SIDE, options = {}) {
  const bitmap = await createImageBitmap(blob);
  const canvas = toCanvas(bitmap, fitted(bitmap, side), options);
  bitmap.close();
  return canvas;
}

/** The mask's white becomes the layer's colour, and its black becomes transparent. */
async function tinted(mask, layer) {
  const canvas = await drawPicture(mask, MASK_SIDE, READABLE);
  const context = canvas.getContext("2d");
  const picture = pixelsOf(canvas);
  const { data } = picture;
  for (let at = 0; at < data.length; at += 4) data[at + 3] = data[at];
  context.putImageData(picture, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = colourOf(layer);
  context.fillRect(0, 0, canvas.width, canvas.height);
  canvas.dataset.layer = layer;
  return canvas;
}

/**
 * The orientation in which the browser's picture looks most like the server's preview, on which the masks lie.
 * The two can differ, because a browser reads fewer of the tags that turn a photograph. It ignores XMP, for example.
 */
function matchingOrientation(picture, preview) {
  const wanted = pixelsOf(toCanvas(preview, THUMBNAIL, READABLE)).data;
  const thumbnail = toCanvas(picture, THUMBNAIL, READABLE);
  const differences = ORIENTATIONS.map((orientation) => {
    const { data } = pixelsOf(toCanvas(thumbnail, THUMBNAIL, { ...READABLE, orientation }));
    return data.reduce((total, level, at) => total + Math.abs(level - wanted[at]), 0);
  });
  return ORIENTATIONS[differences.indexOf(Math.min(...differences))];
}

/** A cup is judged on fine detail, so a JPEG that is larger than its preview is shown in full. */
async function drawPhotograph(file, result) {
  const { image } = result.numbers;
  const preview = await drawPicture(result.preview);
  if (preview.width === image.width || file.type !== "image/jpeg") return preview;
  const whole = await createImageBitmap(file).catch(() => undefined);
  if (!whole) return preview;
  const canvas = toCanvas(whole, fitted(image, PHOTOGRAPH_SIDE), { orientation: matchingOrientation(whole, preview) });
  whole.close();
  return canvas;
}

export function drawLayers({ file, result }) {
  const kinds = result.masks.artery ? ["artery", "vein"] : ["vessel"];
  return Promise.all([drawPhotograph(file, result), ...kinds.map((kind) => tinted(result.masks[kind], kind))]);
}

// A grey PNG. A canvas would write colour, has a limit on its size, and gets noise from a browser's privacy guard.

import { bigEndian, crc32 } from "./bytes.js";

const SIGNATURE = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const EIGHT_BIT_GREY = Uint8Array.of(8, 0, 0, 0, 0);

async function chunk(kind, ...parts) {
  const body = new Blob([kind, ...parts]);
  return new Blob([bigEndian(4, body.size - kind.length), body, bigEndian(4, await crc32(body))]);
}

/** `draw` gets a function from a row's number to its pixels, which start at the level `ground`. */
export async function greyPng({ width, height }, ground, draw) {
  const stride = width + 1; // each row starts with its filter: 0, for none
  const rows = new Uint8Array(stride * height).fill(ground);
  for (let row = 0; row < height; row++) rows[row * stride] = 0;
  draw((row) => rows.subarray(row * stride + 1, (row + 1) * stride));
  const packed = await new Response(new Blob([rows]).stream().pipeThrough(new CompressionStream("deflate"))).blob();
  const header = await chunk("IHDR", bigEndian(4, width), bigEndian(4, height), EIGHT_BIT_GREY);
  return new Blob([SIGNATURE, header, await chunk("IDAT", packed), await chunk("IEND")], { type: "image/png" });
}

// Writes an 8-bit grey PNG. A canvas is not used: it writes colour, has a size limit, and gets noise added to its
// pixels by a browser's protection against fingerprinting.

import { ChunkType, encode_IHDR, writeChunks } from "../vendor/archives.js";

const GREY = 0; // The colour type in the PNG specification. The library has a wrong constant for it.

/** Every pixel starts at the level `background`. `draw` is given a function that returns a row's pixels to change. */
export async function greyPng({ width, height }, background, draw) {
  const stride = width + 1; // Each row starts with its filter type, which is 0 for none.
  const rows = new Uint8Array(stride * height).fill(background);
  for (let row = 0; row < height; row++) rows[row * stride] = 0;
  draw((row) => rows.subarray(row * stride + 1, (row + 1) * stride));
  const compressed = new Response(new Blob([rows]).stream().pipeThrough(new CompressionStream("deflate")));
  const chunks = [
    { type: ChunkType.IHDR, data: encode_IHDR({ width, height, depth: 8, colorType: GREY }) },
    { type: ChunkType.IDAT, data: new Uint8Array(await compressed.arrayBuffer()) },
    { type: ChunkType.IEND },
  ];
  return new Blob([writeChunks(chunks)], { type: "image/png" });
}

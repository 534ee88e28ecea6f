// What PNG and ZIP both are made of.

const TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});
const SLICE_BYTES = 1 << 21; // the page draws between two

export async function crc32(blob) {
  let crc = -1;
  for (let start = 0; start < blob.size; start += SLICE_BYTES) {
    const bytes = new Uint8Array(await blob.slice(start, start + SLICE_BYTES).arrayBuffer());
    for (let at = 0; at < bytes.length; at++) crc = TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}

/** Each field is its size in bytes and its value. */
export const littleEndian = (...fields) => Uint8Array.from(fields.flatMap(
  ([size, value]) => Array.from({ length: size }, (_, place) => Math.floor(value / 256 ** place) % 256)));

export const bigEndian = (size, value) => littleEndian([size, value]).reverse();

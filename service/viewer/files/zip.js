// A ZIP archive, uncompressed since pictures are packed already. It refers to its blobs and copies none.
// The records are those of PKWARE's APPNOTE.TXT, 4.3 and 4.5.3.

import { crc32, littleEndian } from "./bytes.js";

const UTF8 = 0x800;
const UNIX = 0x300; // or Info-ZIP would read the names as a DOS code page
const PLAIN_FILE = 0o100644 * 2 ** 16;
const [MOST_ENTRIES, MOST_BYTES] = [0xffff, 0xffffffff];

function dosTime(now) {
  return [
    [2, (now.getHours() << 11) | (now.getMinutes() << 5) | (now.getSeconds() >> 1)],
    [2, ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate()],
  ];
}

function ending(count, size, start, isLarge) {
  const [entries, offset] = isLarge ? [MOST_ENTRIES, MOST_BYTES] : [count, start];
  const plain = littleEndian([4, 0x06054b50], [4, 0], [2, entries], [2, entries], [4, size], [4, offset], [2, 0]);
  if (!isLarge) return [plain];
  return [
    littleEndian([4, 0x06064b50], [8, 44], [2, 45], [2, 45], [8, 0], [8, count], [8, count], [8, size], [8, start]),
    littleEndian([4, 0x07064b50], [4, 0], [8, start + size], [4, 1]),
    plain,
  ];
}

/** `files` is a list of name and blob. An archive of over `mostBytes` is written as ZIP64. */
export async function zip(files, mostBytes = MOST_BYTES) {
  const [parts, directory, time] = [[], [], dosTime(new Date())];
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path);
    const isFar = offset >= mostBytes;
    const extra = isFar ? littleEndian([2, 1], [2, 8], [8, offset]) : new Uint8Array();
    const about = [[2, isFar ? 45 : 20], [2, UTF8], [2, 0], ...time, [4, await crc32(blob)], [4, blob.size],
      [4, blob.size], [2, name.length]];
    const header = littleEndian([4, 0x04034b50], ...about, [2, 0]);
    parts.push(header, name, blob);
    directory.push(littleEndian([4, 0x02014b50], [2, UNIX | 45], ...about, [2, extra.length], [6, 0], [4, PLAIN_FILE],
      [4, isFar ? MOST_BYTES : offset]), name, extra);
    offset += header.length + name.length + blob.size;
  }
  const listing = new Blob(directory);
  const isLarge = offset >= mostBytes || files.length >= MOST_ENTRIES;
  const end = ending(files.length, listing.size, offset, isLarge);
  return new Blob([...parts, listing, ...end], { type: "application/zip" });
}

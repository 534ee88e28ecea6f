// Writes a ZIP archive. It is uncompressed, because the pictures in it are compressed already.

import { Problem } from "../server/problems.js";
import { downloadZip } from "../vendor/archives.js";

const MAX_ENTRIES = 0xffff; // The library writes ZIP64 for an archive of many bytes, but not for one of many entries.

/** `files` is a list of [name, blob] pairs. */
export function zip(files) {
  if (files.length > MAX_ENTRIES) {
    throw new Problem("too_many_files", `An archive holds at most ${MAX_ENTRIES} files. Work in smaller batches.`);
  }
  return downloadZip(files.map(([name, input]) => ({ name, input }))).blob();
}

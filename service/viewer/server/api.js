// The routes that the viewer calls.

import { MAX_FILE_BYTES, MAX_TABLE_ROWS } from "../limits.js";
import { NOT_KEPT, Problem, UNREADABLE_REPLY } from "./problems.js";
import { requestOnce, request } from "./request.js";

const MASKS = { vessel: "mask", artery: "artery_mask", vein: "vein_mask", disc: "disc_mask", cup: "cup_mask" };
const MAX_FILE_MIB = MAX_FILE_BYTES / 2 ** 20;
const MEASURE_SLOW_SECONDS = 3; // No network runs, so the reply usually takes a fraction of a second.

/** This stands for a photograph's file that the browser did not keep. */
export const MISSING_FILE = new Blob();

async function json(route, options) {
  const reply = await request(route, options);
  try {
    return JSON.parse(await reply.text());
  } catch {
    throw new Problem(UNREADABLE_REPLY.code, UNREADABLE_REPLY.message);
  }
}

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

function decoded(base64, type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes], { type });
}

/** The file is read before it is sent. Otherwise an unreadable file would look like an unreachable server. */
async function content(file) {
  if (file === MISSING_FILE) throw new Problem(NOT_KEPT.code, NOT_KEPT.message);
  if (file.size > MAX_FILE_BYTES) {
    throw new Problem("file_too_large", `The file is larger than ${MAX_FILE_MIB} MiB. Compress it or scale it down.`);
  }
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Problem("unreadable_file", "The file can't be read. It may have been moved: add it again.");
  }
}

function form(files) {
  const body = new FormData();
  for (const [field, file] of Object.entries(files)) body.append(field, file);
  return body;
}

/** Returns the reply's `numbers`, and its `masks` and `preview` as blobs. */
export async function analyse(file, settings, signal) {
  const options = { body: await content(file), type: "application/octet-stream", signal };
  const { preview, ...numbers } = await json(`analyse?${query({ preview: true, ...settings })}`, options);
  const masks = {};
  for (const [kind, field] of Object.entries(MASKS)) {
    const part = [numbers.vessel, numbers.disc_cup].find((reply) => reply?.[field]);
    if (part) masks[kind] = decoded(part[field], "image/png");
    delete part?.[field];
  }
  return { numbers, masks, preview: decoded(preview, "image/jpeg") };
}

/** Returns a JPEG of a file that was refused as not a fundus photograph, for a browser that can't decode the file. */
export async function previewOf(file) {
  const options = { body: await content(file), type: "application/octet-stream" };
  return decoded((await json("segment/vessel?preview=true&force=true", options)).preview, "image/jpeg");
}

export function measure(masks, values, signal) {
  return json(`measure?${query(values)}`, { body: form(masks), signal, slowSeconds: MEASURE_SLOW_SECONDS });
}

export async function remeasure(file, masks, values, signal) {
  return json(`remeasure?${query(values)}`, { body: form({ file: await content(file), ...masks }), signal });
}

/** Returns the `picture` that shows how the measure `values.name` was computed, as a blob, and the words for it. */
export async function explain(file, masks, values, signal) {
  const body = form({ file: await content(file), ...masks });
  const reply = await json(`explanation?${query(values)}`, { body, signal });
  return { ...reply, picture: decoded(reply.picture, "image/png") };
}

/** Returns the reply, with its three pictures as blobs. `warped` is null unless the photographs were aligned. */
export async function compare(earlier, later, values, signal) {
  if (earlier.size + later.size > MAX_FILE_BYTES) {
    const cause = `The two photographs are larger than ${MAX_FILE_MIB} MiB together.`;
    throw new Problem("file_too_large", `${cause} Compress them or scale them down.`);
  }
  const body = form({ earlier: await content(earlier), later: await content(later) });
  const reply = await json(`compare?${query({ preview: true, ...values })}`, { body, signal });
  for (const field of ["earlier_preview", "later_preview", "warped"]) {
    reply[field] &&= decoded(reply[field], "image/jpeg");
  }
  return reply;
}

/** Returns the rows as the cohort command's results.csv. The server takes a limited number of rows a request. */
export async function table(rows) {
  const pages = [];
  for (let at = 0; at < rows.length; at += MAX_TABLE_ROWS) {
    const body = JSON.stringify(rows.slice(at, at + MAX_TABLE_ROWS));
    const page = new Uint8Array(await (await request("table", { body, type: "application/json" })).arrayBuffer());
    const afterHeadings = page.indexOf("\n".charCodeAt(0)) + 1;
    pages.push(at === 0 ? page : page.subarray(afterHeadings));
  }
  return new Blob(pages);
}

export const models = async () => (await json("models")).models;
export const sample = () => requestOnce("viewer/sample.jpg");

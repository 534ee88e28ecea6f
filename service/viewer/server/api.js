// The routes that the viewer calls.

import { MAX_FILE_BYTES, MAX_TABLE_ROWS } from "../limits.js";
import { Problem } from "./problems.js";
import { once, request } from "./request.js";

const MASKS = { vessel: "mask", artery: "artery_mask", vein: "vein_mask", disc: "disc_mask", cup: "cup_mask" };

const json = async (route, options) => JSON.parse(await (await request(route, options)).text());
const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

function decoded(base64, type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes], { type });
}

/** Read first, or an unreadable file would pass for an unreachable server. */
async function content(file) {
  if (file.size > MAX_FILE_BYTES) {
    const most = MAX_FILE_BYTES / 2 ** 20;
    throw new Problem("file_too_large", `The file is larger than ${most} MiB. Compress it or scale it down.`);
  }
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Problem("unreadable_file", "The file can't be read. It may have been moved: add it again.");
  }
}

/** The reply's numbers, and apart from them its preview and masks, as blobs. */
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

export function measure(masks, known, signal) {
  const body = new FormData();
  for (const [kind, mask] of Object.entries(masks)) body.append(kind, mask);
  return json(`measure?${query(known)}`, { body, signal });
}

/** The cohort command's results.csv, asked for a page at a time. */
export async function table(rows) {
  const pages = [];
  for (let at = 0; at < rows.length; at += MAX_TABLE_ROWS) {
    const body = JSON.stringify(rows.slice(at, at + MAX_TABLE_ROWS));
    const page = new Uint8Array(await (await request("table", { body, type: "application/json" })).arrayBuffer());
    pages.push(at ? page.subarray(page.indexOf("\n".charCodeAt(0)) + 1) : page);
  }
  return new Blob(pages);
}

export const models = async () => (await json("models")).models;
export const sample = () => once("viewer/sample.jpg");

// The server's two routes, with errors in plain words.

const QUERIES = {
  "disc-cup": {},
  vessel: { measure: true, artery_vein: true },
};
const PLAIN = {
  not_a_fundus: "This doesn't look like a fundus photograph.",
  disc_not_found: "No optic disc was found in this photograph.",
  unauthorized: "This server needs a valid API key. Enter it to go on.",
  overloaded: "The server is busy.",
  worker_failed: "The server can't segment just now.",
};
const FINAL = ["not_a_fundus", "unauthorized", "missing_file", "corrupt_image", "file_too_large", "image_too_large",
  "unsupported_format", "image_too_small", "unreachable"];

async function post(task, file, query, key) {
  try {
    const response = await fetch(`segment/${task}?${new URLSearchParams(query)}`, {
      method: "POST",
      body: file,
      headers: { "Content-Type": "application/octet-stream", ...(key && { Authorization: `Bearer ${key}` }) },
    });
    const body = await response.json();
    return response.ok ? { reply: body } : { error: { code: body.code, message: PLAIN[body.code] ?? body.detail } };
  } catch {
    return { error: { code: "unreachable", message: "The server can't be reached, or the file can't be read." } };
  }
}

/** Both tasks' replies, as far as they succeed, and the errors of the rest. */
export async function segment(file, { key, force }) {
  const result = { replies: {}, errors: [] };
  for (const [task, query] of Object.entries(QUERIES)) {
    const preview = !Object.keys(result.replies).length;
    const { reply, error } = await post(task, file, { ...query, preview, force }, key);
    if (reply) result.replies[task] = reply;
    else if (!result.errors.some(({ code }) => code === error.code)) result.errors.push(error);
    if (FINAL.includes(error?.code)) break;
  }
  return result;
}

export function blob(base64, type) {
  return new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], { type });
}

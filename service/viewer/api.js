// The server's analysis, with errors in plain words.

const PLAIN = {
  not_a_fundus: "This doesn't look like a fundus photograph.",
  disc_not_found: "No optic disc was found in this photograph.",
  unauthorized: "This server needs a valid API key. Enter it to go on.",
  overloaded: "The server is busy.",
  worker_failed: "The server can't segment just now.",
};
const plain = (code, detail) => ({ code, message: PLAIN[code] ?? detail });

/** Each task's reply, as far as they succeed, and the errors of the rest. */
export async function segment(file, { key, force }) {
  try {
    const response = await fetch(`analyse?${new URLSearchParams({ preview: true, force })}`, {
      method: "POST",
      body: file,
      headers: { "Content-Type": "application/octet-stream", ...(key && { Authorization: `Bearer ${key}` }) },
    });
    const body = await response.json();
    if (!response.ok) return { replies: {}, errors: [plain(body.code, body.detail)] };
    const { preview, vessel, disc_cup: discCup } = body;
    if (!discCup) return { replies: { vessel: { ...vessel, preview } }, errors: [plain("disc_not_found")] };
    return { replies: { "disc-cup": { ...discCup, preview }, vessel }, errors: [] };
  } catch {
    return { replies: {}, errors: [plain("unreachable", "The server can't be reached, or the file can't be read.")] };
  }
}

export function blob(base64, type) {
  return new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], { type });
}

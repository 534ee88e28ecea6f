// Describes a failure in a grader's words: its cause, a remedy, and the id under which the server's log has it.

export class Problem extends Error {
  constructor(code, message, requestId) {
    super(message);
    Object.assign(this, { code, requestId });
  }
}

export const NOT_SENT = { code: "not_sent", message: "Not sent, since the server had stopped answering." };
export const NOT_KEPT = { code: "not_kept", message: "This browser had not finished copying the file. Add it again." };
export const UNREADABLE_REPLY = {
  code: "unreadable_reply",
  message: "The server's answer was cut short or garbled. Try again, and reload the page if that does not help.",
};
const BROWSER_ERROR = {
  code: "browser_error",
  message: "The browser could not finish this. Try again, and reload the page if that does not help.",
};

// The server's own messages for these codes are written for a program, and name its fields and parameters.
const GRADERS_MESSAGES = {
  not_a_fundus: "This doesn't look like a fundus photograph.",
  missing_file: "The file is empty. Export or copy it again.",
  unknown_model: "The server no longer has the chosen model. Choose another under Settings.",
  invalid_parameter: "The server did not accept what this page sent. Check the settings, or reload the page.",
  overloaded: "The server is busy. Try again in a moment.",
  worker_failed: "The server failed while it worked on this. Try again.",
};

/** The words with which a comparison's message names the photograph that it is about, or nothing. */
export const whichPhotograph = (message) => message.match(/^The (earlier|later) photograph: /)?.[0] ?? "";

function proxyMessage({ status, ok }) {
  const who = "A proxy in front of the server";
  if (status === 413) return `${who} refused the upload as too large (HTTP 413). Have its size limit raised.`;
  if (status === 429) return `${who} takes no more requests for now (HTTP 429). Wait, then try again.`;
  if ([401, 403, 407].includes(status)) return `${who} refused access (HTTP ${status}). Reload the page to sign in.`;
  if ([408, 504].includes(status)) return `${who} gave up waiting (HTTP ${status}). Try again.`;
  if ([502, 503].includes(status)) return `${who} can't reach it (HTTP ${status}). It may be restarting.`;
  if (ok) return "A web page came in place of the server's reply. Reload the page: you may have to sign in.";
  return `Something in front of the server answered with HTTP ${status}.`;
}

/** Only our server answers in problem+json, so any other error comes from a proxy. */
export async function refusal(response, requestId) {
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    return new Problem("proxy", proxyMessage(response), response.headers.get("X-Request-ID") ?? requestId);
  }
  const { code, detail, request_id: id } = await response.json().catch(() => ({}));
  if (!code || !detail) return new Problem(UNREADABLE_REPLY.code, UNREADABLE_REPLY.message, requestId);
  return new Problem(code, detail, id ?? requestId);
}

/** Turns any error into a plain object, which can be saved. The browser's own wording goes only to the console. */
export function plainError(error) {
  const { code, message, requestId } = error;
  if (typeof code !== "string" || code === BROWSER_ERROR.code) {
    if (error instanceof Error) console.error(error);
    return BROWSER_ERROR;
  }
  if (!(code in GRADERS_MESSAGES)) return { code, message, requestId };
  return { code, message: whichPhotograph(message) + GRADERS_MESSAGES[code], requestId };
}

export function describe(error) {
  const { message, requestId } = plainError(error);
  return requestId ? `${message} Request id: ${requestId}` : message;
}

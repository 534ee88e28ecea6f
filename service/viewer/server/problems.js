// Describes a failed request: its cause, a remedy, and the id under which the server's log has it.

export class Problem extends Error {
  constructor(code, message, requestId) {
    super(message);
    Object.assign(this, { code, requestId });
  }
}

export const NOT_SENT = { code: "not_sent", message: "Not sent, since the server had stopped answering." };

// The server's own messages for these codes tell a program which parameter to set.
const VIEWER_MESSAGES = { not_a_fundus: "This doesn't look like a fundus photograph." };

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
  const { code, detail, request_id: id } = await response.json();
  return new Problem(code, VIEWER_MESSAGES[code] ?? detail, id ?? requestId);
}

/** Turns any error into a plain object, which can be saved. */
export const plainError = ({ code, message, requestId }) => (
  { code: typeof code === "string" ? code : "browser_error", message, requestId });

export const describe = ({ message, requestId }) => message + (requestId ? ` Request id: ${requestId}` : "");

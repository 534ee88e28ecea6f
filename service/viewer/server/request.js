// Sends one request. It has an id and a deadline, and it waits while the server needs an API key.

import { REQUEST_SECONDS } from "../limits.js";
import { Problem, refusal } from "./problems.js";

const GRACE_SECONDS = 2; // The server's own message about a timeout should arrive first.
const SLOW_SECONDS = 10;

// It fires "change" when `isLocked` or `isSlow` changes, and "answer" when the server has answered an upload.
export const serverState = new EventTarget();
const slowRequests = new Set();
let key = "";
let lock;

export const isLocked = () => Boolean(lock);
export const isSlow = () => slowRequests.size > 0;
const reportChange = () => serverState.dispatchEvent(new Event("change"));

function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return `viewer-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

// A header holds bytes, and the server compares them with the UTF-8 of its key.
const bearer = (text) => `Bearer ${String.fromCharCode(...new TextEncoder().encode(text))}`;

/** Returns the reply as a blob, or throws a `Problem`. */
export async function requestOnce(route, { body, type, signal, slowSeconds = SLOW_SECONDS, withKey = key } = {}) {
  const id = newId();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 1000 * (REQUEST_SECONDS + GRACE_SECONDS));
  const slowTimer = setTimeout(() => {
    slowRequests.add(id);
    reportChange();
  }, 1000 * slowSeconds);
  try {
    const response = await fetch(route, {
      method: body ? "POST" : "GET",
      body,
      headers: {
        "X-Request-ID": id,
        ...(type && { "Content-Type": type }),
        ...(withKey && { Authorization: bearer(withKey) }),
      },
      signal: AbortSignal.any([late.signal, signal].filter(Boolean)),
    });
    const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
    if (!response.ok || isPage) throw await refusal(response, id);
    const reply = await response.blob();
    if (body) serverState.dispatchEvent(new Event("answer"));
    return reply;
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw late.signal.aborted
      ? new Problem("no_answer", `The server gave no answer in ${REQUEST_SECONDS} s. It may have frozen.`, id)
      : new Problem("unreachable", "The server can't be reached. Check that it runs, and your connection.", id);
  } finally {
    clearTimeout(timer);
    clearTimeout(slowTimer);
    if (slowRequests.delete(id)) reportChange();
  }
}

/** As `requestOnce`, but if the server wants an API key, it waits for one and sends the request again. */
export async function request(route, options) {
  for (;;) {
    await lock?.promise;
    const offered = key;
    try {
      return await requestOnce(route, options);
    } catch (error) {
      if (error.code !== "unauthorized") throw error;
      if (offered !== key) continue; // A good key was entered meanwhile.
      lock ??= Promise.withResolvers();
      reportChange();
    }
  }
}

/** Lets the waiting requests continue if the server accepts the key. The key is kept only in memory. */
export async function unlock(offered) {
  await requestOnce("models", { withKey: offered });
  key = offered;
  lock?.resolve();
  lock = undefined;
  reportChange();
}

// One request: it has an id and a deadline, and waits while the server wants a key.

import { REQUEST_SECONDS } from "../limits.js";
import { Problem, refusal } from "./problems.js";

const GRACE_SECONDS = 2; // so that the server's own word on a timeout comes first

export const access = new EventTarget(); // "change", when `isLocked` does
let key = "";
let lock;

export const isLocked = () => Boolean(lock);

const newId = () => crypto.getRandomValues(new Uint32Array(2)).reduce(
  (id, number) => id + number.toString(16).padStart(8, "0"), "viewer-");

// A header is bytes, and the server compares them with its key's UTF-8.
const bearer = (text) => `Bearer ${String.fromCharCode(...new TextEncoder().encode(text))}`;

/** The reply as a blob, or a `Problem`. */
export async function once(route, { body, type, signal, withKey = key } = {}) {
  const id = newId();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 1000 * (REQUEST_SECONDS + GRACE_SECONDS));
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
    return await response.blob();
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw late.signal.aborted
      ? new Problem("no_answer", `The server gave no answer in ${REQUEST_SECONDS} s. It may have frozen.`, id)
      : new Problem("unreachable", "The server can't be reached. Check that it runs, and your connection.", id);
  } finally {
    clearTimeout(timer);
  }
}

export async function request(route, options) {
  for (;;) {
    await lock?.promise;
    const offered = key;
    try {
      return await once(route, options);
    } catch (error) {
      if (error.code !== "unauthorized") throw error;
      if (offered !== key) continue; // a good key came meanwhile
      lock ??= Promise.withResolvers();
      access.dispatchEvent(new Event("change"));
    }
  }
}

/** Lets the waiting requests go on, if the server takes the key. It is held in memory alone. */
export async function unlock(offered) {
  await once("models", { withKey: offered });
  key = offered;
  lock?.resolve();
  lock = undefined;
  access.dispatchEvent(new Event("change"));
}

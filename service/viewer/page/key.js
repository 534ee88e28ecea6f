// Asks for the API key while the server wants one, and says what was wrong with the last.

import { announce, items } from "../batch/items.js";
import { inWords } from "../server/problems.js";
import { access, isLocked, unlock } from "../server/request.js";
import { $, keepingFocus, say } from "./dom.js";

function whyRefused(key) {
  const [odd] = key.match(/[^ -~]/u) ?? [];
  if (!odd) return "The server refused this key: it is wrong. Check it, and try again.";
  const code = odd.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const what = /\p{Pd}|\u2212/u.test(odd) ? "a long dash, as word processors put for a hyphen" : "an unusual character";
  return `The server refused this key. It holds “${odd}” (U+${code}), ${what}. Type that by hand, and try again.`;
}

access.addEventListener("change", () => {
  keepingFocus(() => ($("key-form").hidden = !isLocked()));
  if (isLocked() && document.activeElement === document.body) $("key").focus();
  announce(...items);
});

$("key-form").onsubmit = async (event) => {
  event.preventDefault();
  const key = $("key").value.trim();
  say($("key-error"));
  try {
    await unlock(key);
    $("key").value = "";
  } catch (error) {
    say($("key-error"), inWords(error.code === "unauthorized" ? { ...error, message: whyRefused(key) } : error));
    $("key").select();
  }
};

// Asks for the API key when the server needs one, and explains why a key was refused.

import { notify, items } from "../batch/items.js";
import { describe } from "../server/problems.js";
import { isLocked, serverState, unlock } from "../server/request.js";
import { $, preservingFocus, setText } from "./dom.js";

function whyRefused(key) {
  const [odd] = key.match(/[^ -~]/u) ?? [];
  if (!odd) return "The server refused this key: it is wrong. Check it, and try again.";
  const code = odd.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const what = /\p{Pd}|\u2212/u.test(odd) ? "a long dash, as word processors put for a hyphen" : "an unusual character";
  return `The server refused this key. It holds “${odd}” (U+${code}), ${what}. Type that by hand, and try again.`;
}

serverState.addEventListener("change", () => {
  preservingFocus(() => ($("key-form").hidden = !isLocked()));
  if (isLocked() && document.activeElement === document.body) $("key").focus();
  notify(...items);
});

$("key").oninput = () => setText($("key-error"));
$("key-form").onsubmit = async (event) => {
  event.preventDefault();
  const key = $("key").value.trim();
  setText($("key-error"));
  try {
    await unlock(key);
    $("key").value = "";
  } catch (error) {
    setText($("key-error"), describe(error.code === "unauthorized" ? { ...error, message: whyRefused(key) } : error));
    $("key").select();
  }
};

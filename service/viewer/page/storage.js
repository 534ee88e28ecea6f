// Reports a failure of the browser's storage, and clears the batch.

import { clear, items } from "../batch/items.js";
import { storageState } from "../batch/storage.js";
import { $, onPress, setText } from "./dom.js";
import { counted } from "./format.js";
import { offerToPutBack } from "./list.js";

function failureMessage({ failure }) {
  const cause = failure === "QuotaExceededError" ? "its storage is full" : `its storage failed with ${failure}`;
  return failure && `This browser can't keep everything: ${cause}. Download your work before you leave the page.`;
}

storageState.addEventListener("change", () => {
  $("kept").setAttribute("aria-busy", storageState.writing > 0);
  setText($("not-kept"), failureMessage(storageState));
});

addEventListener("beforeunload", (event) => {
  if (storageState.writing || (storageState.failure && items.size)) event.preventDefault();
});

onPress("clear", () => {
  const reviewed = [...items].filter(({ review }) => review).length;
  const what = counted(items.size, "photograph") + (reviewed ? ` and ${counted(reviewed, "review")}` : "");
  if (items.size && !confirm(`Delete ${what} from this browser? Your own files are not touched.`)) return;
  clear();
  offerToPutBack(undefined);
});

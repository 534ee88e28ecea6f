// Reports a failure of the browser's storage, and clears the batch.

import { clear, items } from "../batch/items.js";
import { forgetPlace } from "../batch/order.js";
import { storageState } from "../batch/storage.js";
import { resetSettings } from "../panel/settings.js";
import { setAddedNotice } from "./adding.js";
import { $, onPress, setText } from "./dom.js";
import { counted } from "./format.js";
import { offerToPutBack } from "./list.js";

function failureMessage({ failure }) {
  const cause = failure === "QuotaExceededError" ? "its storage is full" : "its storage has failed or is blocked";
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
  const photographs = counted(items.size, "photograph");
  const what = reviewed ? `${photographs} and ${counted(reviewed, "review")}` : photographs;
  if (items.size && !confirm(`Delete ${what} from this browser? Your own files are not touched.`)) return;
  clear();
  offerToPutBack(undefined);
  forgetPlace();
  resetSettings();
  setAddedNotice("");
});

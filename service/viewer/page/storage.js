// Says whether the batch is kept, and clears it.

import { clear, items } from "../batch/items.js";
import { keeping } from "../batch/kept.js";
import { $, onPress, say } from "./dom.js";
import { counted } from "./words.js";

function trouble({ failure, elsewhere }) {
  const cause = failure === "QuotaExceededError" ? "its storage is full" : `its storage failed with ${failure}`;
  if (failure) return `This browser can't keep everything: ${cause}. Download your work before you leave the page.`;
  return elsewhere ? "The batch was changed in another tab. Reload to see that here." : "";
}

keeping.addEventListener("change", () => {
  $("kept").setAttribute("aria-busy", keeping.writing > 0);
  say($("not-kept"), trouble(keeping));
});

addEventListener("beforeunload", (event) => {
  if (keeping.writing || (keeping.failure && items.size)) event.preventDefault();
});

onPress("clear", () => {
  const reviewed = [...items].filter(({ review }) => review).length;
  const what = counted(items.size, "photograph") + (reviewed ? ` and ${counted(reviewed, "review")}` : "");
  if (!items.size || confirm(`Delete ${what} from this browser? Your own files are not touched.`)) clear();
});

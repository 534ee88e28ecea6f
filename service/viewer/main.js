// The viewer. `batch/` holds the photographs, `server/` has them segmented, `outlines/` holds a grader's corrections,
// `files/` packs them for download, and `page/` draws it all. limits.js is written by the server.

import { choose, chosen, items, restore, watch } from "./batch/items.js";
import { work } from "./batch/queue.js";
import { reconsider } from "./outlines/review.js";
import "./page/adding.js";
import { $, keepingFocus, say } from "./page/dom.js";
import { showDownloads } from "./page/downloads.js";
import "./page/key.js";
import { revealRow, showList } from "./page/list.js";
import { showPanel } from "./page/panel.js";
import { offerModels, showSettings } from "./page/settings.js";
import "./page/storage.js";
import { showPosition, showView } from "./page/view.js";
import { inWords } from "./server/problems.js";

let shown = null;

watch((changed) => keepingFocus(() => {
  showList(changed);
  showPosition();
  showSettings();
  showDownloads();
  if (chosen !== shown || changed.has(chosen)) {
    showView();
    showPanel();
  }
  if (chosen !== shown) {
    revealRow(chosen);
    history.replaceState(chosen?.id ?? history.state, ""); // a reload comes back to it
  }
  shown = chosen;
}));

offerModels().catch((error) => say($("settings-error"), `The models could not be listed. ${inWords(error)}`));
await restore();
choose(chosen ?? [...items].find(({ id }) => id === history.state) ?? [...items][0]);
for (const item of items) if (item.review?.pending) reconsider(item);
work();

// The viewer's entry point. Data flows one way: a control changes an item in `batch/`, the change is saved in the
// browser, and the watcher below redraws the page. The module limits.js is written by the server.

import { items, restore, select, selected, watch } from "./batch/items.js";
import { startMeasuring } from "./batch/measuring.js";
import { lastSelected, rememberPlace, updateOrder } from "./batch/order.js";
import { startSegmenting } from "./batch/segmenting.js";
import { upgrade } from "./batch/upgrade.js";
import { showCompareButton } from "./compare/dialog.js";
import { showAdding } from "./page/adding.js";
import { preservingFocus } from "./page/dom.js";
import { showDownloads } from "./page/downloads.js";
import "./page/key.js";
import { revealRow, showList } from "./page/list.js";
import "./page/storage.js";
import { showPanel } from "./panel/panel.js";
import { offerModels, showSettings } from "./panel/settings.js";
import { showPosition, showView } from "./picture/view.js";

let shown = null;

watch((changed) => preservingFocus(() => {
  const isAnother = selected !== shown;
  shown = selected;
  updateOrder();
  if (isAnother && selected) rememberPlace();
  showList(changed);
  showAdding();
  showPosition();
  showSettings();
  showDownloads();
  showCompareButton();
  if (isAnother || changed.has(selected)) {
    showView();
    showPanel();
  }
  if (isAnother) revealRow(selected);
}));
watch(startMeasuring);

offerModels();
await restore(upgrade);
select(selected ?? lastSelected() ?? [...items][0]);
startSegmenting();
addEventListener("focus", startSegmenting); // Another tab may have been closed while its photographs were waiting.

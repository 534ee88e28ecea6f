// The order of the list, and where Next and Previous lead.
//
// In a list that is ranked by a result, a review moves its photograph to another place. There, Next leads to a
// photograph that has not been seen since the order was chosen, and Previous goes back through those that have.

import { isMeasuring } from "../review/measurements.js";
import { numbersOf } from "../review/numbers.js";
import { itemById, items, notify, selected } from "./items.js";

const collator = new Intl.Collator(undefined, { numeric: true });
const cdrOf = (item) => numbersOf(item)?.disc_cup?.cdr.vertical;

// Each ranking gives a photograph a number. The smallest comes first, and photographs without a number come last.
const RANKINGS = {
  "largest-cdr": (item) => cdrOf(item) && -cdrOf(item),
  "smallest-cdr": cdrOf,
  quality: ({ result }) => result?.numbers.quality?.score,
  warnings: (item) => (item.error ? -Infinity : -(numbersOf(item)?.warnings.length ?? 0)),
  unreviewed: ({ review }) => Number(Boolean(review)),
};

export let order = [];
export let orderName = "added";
let ranks = new Map();
let seenIds = new Set();
let orderWhenSelected = [];

export const isRanked = () => orderName in RANKINGS;
export const isUnseen = (item) => items.has(item) && item !== selected && !seenIds.has(item.id);

/** A photograph keeps its rank while it is being measured, so that its row does not jump to the end and back. */
export function updateOrder() {
  order = [...items];
  if (orderName === "name") order.sort((a, b) => collator.compare(a.name, b.name));
  if (!isRanked()) return;
  const rankOf = (item) => (isMeasuring(item) && ranks.has(item) ? ranks.get(item) : RANKINGS[orderName](item));
  ranks = new Map(order.map((item) => [item, rankOf(item) ?? Infinity]));
  order.sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
}

/** The place is kept in the tab's history, so that a reload returns to it. */
function savePlace() {
  history.replaceState({ selectedId: selected?.id, orderName, seenIds: isRanked() ? [...seenIds] : [] }, "");
}

export function setOrder(name) {
  [orderName, ranks, seenIds] = [name, new Map(), new Set()];
  updateOrder();
  orderWhenSelected = order;
  savePlace();
  notify(...items);
}

export function rememberPlace() {
  orderWhenSelected = order;
  seenIds.add(selected.id);
  savePlace();
}

/** Returns the photograph that was selected before the reload, if there is one. */
export function restorePlace() {
  orderName = history.state?.orderName ?? orderName;
  seenIds = new Set(history.state?.seenIds);
  return itemById(history.state?.selectedId);
}

/** The photograph that is `step` rows from the selected one, or the first or last if the list ends sooner. */
export const neighbour = (step) => order[Math.min(Math.max(order.indexOf(selected) + step, 0), order.length - 1)];

export function nextItem() {
  if (!isRanked()) return order[order.indexOf(selected) + 1];
  return [...orderWhenSelected.slice(orderWhenSelected.indexOf(selected) + 1), ...order].find(isUnseen);
}

export function previousItem() {
  if (!isRanked()) return order[order.indexOf(selected) - 1];
  const ids = [...seenIds];
  return itemById(ids.slice(0, Math.max(ids.indexOf(selected?.id), 0)).findLast(itemById));
}

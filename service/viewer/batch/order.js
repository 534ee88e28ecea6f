// The order of the list, where Next and Previous lead, and the grader's place in the batch.
//
// In a list that is ranked by a result, a review moves its photograph to another place. There, Next leads to the first
// photograph that has not been seen since the order was chosen, and Previous goes back through those that have.

import { isMeasuring } from "../review/measurements.js";
import { numbersOf } from "../review/numbers.js";
import { itemById, items, notify, selected } from "./items.js";

const PLACE_KEY = "retinaseg-place";
const collator = new Intl.Collator(undefined, { numeric: true });
const cdrOf = (item) => numbersOf(item)?.disc_cup?.cdr.vertical;

// Each ranking gives a photograph a number. The smallest comes first, and photographs without a number come last.
const RANKINGS = {
  "largest-cdr": (item) => cdrOf(item) && -cdrOf(item),
  "smallest-cdr": cdrOf,
  quality: ({ result }) => result?.numbers.quality?.score,
  warnings: (item) => (item.error ? -Infinity : -(numbersOf(item)?.warnings.length ?? 0)),
  unreviewed: ({ review }) => (review ? 1 : 0),
};

/** A reload returns to the tab's own place, which is in its history. A new tab starts where any tab was last. */
function loadPlace() {
  if (history.state?.orderName) return history.state;
  try {
    return JSON.parse(localStorage.getItem(PLACE_KEY)) ?? {};
  } catch {
    return {}; // The browser forbids storage. The page reports that when it fails to save the batch.
  }
}

const lastPlace = loadPlace();

export let order = [];
export let orderName = lastPlace.orderName ?? "added";
let selectedId = lastPlace.selectedId;
let seenIds = new Set(lastPlace.seenIds);
let ranks = new Map();

export const isRanked = () => orderName in RANKINGS;
export const isUnseen = (item) => item !== selected && !seenIds.has(item.id);

/** The photograph that was on show when the page was last open, if it is still in the batch. */
export const lastSelected = () => itemById(lastPlace.selectedId);

function savePlace() {
  const place = { selectedId, orderName, seenIds: [...seenIds] };
  history.replaceState({ ...history.state, ...place }, "");
  try {
    localStorage.setItem(PLACE_KEY, JSON.stringify(place));
  } catch {
    // The place is still in the tab's history.
  }
}

/** A photograph keeps its rank while it is being measured, so that its row does not jump to the end and back. */
export function updateOrder() {
  order = [...items];
  if (orderName === "name") order.sort((a, b) => collator.compare(a.name, b.name));
  if (!isRanked()) return;
  const rankOf = (item) => (isMeasuring(item) && ranks.has(item) ? ranks.get(item) : RANKINGS[orderName](item));
  ranks = new Map(order.map((item) => [item, rankOf(item) ?? Infinity]));
  order.sort((a, b) => ranks.get(a) - ranks.get(b) || 0); // Infinity minus Infinity is not a number.
}

/** A new order starts at its top. The photograph on show counts as seen only if it is that top one. */
export function setOrder(name) {
  orderName = name;
  ranks = new Map();
  updateOrder();
  seenIds = new Set(selected && selected === order[0] ? [selected.id] : []);
  savePlace();
  notify(...items);
}

export function rememberPlace() {
  if (selected.id === selectedId) return;
  selectedId = selected.id;
  seenIds.add(selectedId);
  savePlace();
}

export function forgetPlace() {
  selectedId = undefined;
  setOrder("added");
}

/** The photograph that is `step` rows from the selected one, or the first or last if the list ends sooner. */
export const neighbour = (step) => order[Math.min(Math.max(order.indexOf(selected) + step, 0), order.length - 1)];

export function nextItem() {
  const isOrderNew = seenIds.size === 0;
  return isRanked() || isOrderNew ? order.find(isUnseen) : order[order.indexOf(selected) + 1];
}

export function previousItem() {
  if (!isRanked()) return order[order.indexOf(selected) - 1];
  const ids = [...seenIds];
  const seenBefore = ids.slice(0, Math.max(ids.indexOf(selected?.id), 0));
  return itemById(seenBefore.findLast(itemById));
}

// The settings form. It shows the settings of the selected photograph, and a change segments that photograph again.

import { items, notify, selected } from "../batch/items.js";
import { enqueue, statesPixelSize } from "../batch/segmenting.js";
import { AXIAL_LENGTHS, CUP_POWERS, PIXEL_SIZES } from "../limits.js";
import { $, element, enable, onPress, setText } from "../page/dom.js";
import { counted } from "../page/format.js";
import { models } from "../server/api.js";
import { describe } from "../server/problems.js";
import { serverState } from "../server/request.js";

const MODEL_FIELDS = { vessel: "vessel_model", "disc-cup": "disc_cup_model" };
const OF_ONE_EYE = ["eye", "axial_length_mm"]; // These never pass to another photograph.
const SHARED = ["pixel_size_um", "cup_style", "keep_doubtful", ...Object.values(MODEL_FIELDS)];
const NO_POWER = "Enter the power that retinaseg calibrate gave. Until then, the settings stay as they were.";

const fields = $("settings").elements;
let shown = {}; // The `item` whose settings are in the form, and those `settings`.
let latest = {}; // The form's last valid settings.
let offersToReplace = false;

const picked = (settings, names) => Object.fromEntries(names.map((name) => [name, settings[name] ?? ""]));
const differs = (changes, settings) => Object.keys(changes).some((name) => changes[name] !== (settings[name] ?? ""));

export const forNewPhotographs = () => picked(latest, SHARED);

/** Whether the photograph's result has the pixel size of its DICOM file. */
const usesFilesPixelSize = ({ settings, result }) => (
  !settings.pixel_size_um && Boolean(result) && !result.settings.pixel_size_um && statesPixelSize(result));

/** Whether a photograph has a pixel size, typed or read from DICOM, that the form's would replace. */
function hasOtherPixelSize(item) {
  const inForm = Number(latest.pixel_size_um);
  if (item.settings.pixel_size_um) return Number(item.settings.pixel_size_um) !== inForm;
  return inForm > 0 && usesFilesPixelSize(item) && item.result.numbers.pixel_size_um !== inForm;
}

/** What Apply to all changes in a photograph. It leaves the photograph's own pixel size alone. */
function changesFor(item) {
  const keepsPixelSize = hasOtherPixelSize(item) || usesFilesPixelSize(item);
  return picked(latest, keepsPixelSize ? SHARED.filter((name) => name !== "pixel_size_um") : SHARED);
}

const itemsToChange = () => [...items].filter((item) => differs(changesFor(item), item.settings));

/** Reads a number, with a decimal point or comma. If it is invalid, shows why and returns undefined. */
function readNumber(field, [least, most], what, messageIfEmpty) {
  const text = field.value.trim().replace(",", ".");
  const isInRange = Number(text) >= least && Number(text) <= most;
  const messageIfFilled = isInRange ? undefined : `${what} is a number from ${least} to ${most}.`;
  const message = text ? messageIfFilled : messageIfEmpty;
  field.setAttribute("aria-invalid", Boolean(message));
  if (message) {
    setText($("settings-error"), message);
    return undefined;
  }
  return text ? String(Number(text)) : "";
}

function readForm() {
  const isCalibrated = fields.cup_style.value === "own";
  setText($("settings-error"));
  fields.power.parentElement.hidden = !isCalibrated;
  return {
    ...Object.fromEntries([...OF_ONE_EYE, ...SHARED].map((name) => [name, fields[name].value])),
    keep_doubtful: fields.keep_doubtful.checked ? "true" : "",
    pixel_size_um: readNumber(fields.pixel_size_um, PIXEL_SIZES, "The pixel size"),
    axial_length_mm: readNumber(fields.axial_length_mm, AXIAL_LENGTHS, "The axial length"),
    ...(isCalibrated && { cup_style: readNumber(fields.power, CUP_POWERS, "The power", NO_POWER) }),
  };
}

function offer(menu, name, label = name) {
  if (![...menu.options].some(({ value }) => value === name)) menu.append(element("option", { value: name }, label));
}

function writeForm(settings) {
  latest = picked(settings, [...OF_ONE_EYE, ...SHARED]);
  for (const name of Object.values(MODEL_FIELDS)) offer(fields[name], latest[name]);
  for (const [name, value] of Object.entries(latest)) fields[name].value = value;
  fields.keep_doubtful.checked = Boolean(latest.keep_doubtful);
  fields.power.value = Number(latest.cup_style) || "";
  if (fields.power.value) fields.cup_style.value = "own";
  offersToReplace = false;
  readForm();
}

/** The form is written only for another photograph or other settings, so that an arriving result erases no typing. */
export function showSettings() {
  const isAnother = selected !== shown.item;
  const hasOtherSettings = selected && selected.settings !== shown.settings && differs(latest, selected.settings);
  if (isAnother || hasOtherSettings) writeForm(selected?.settings ?? {});
  shown = { item: selected, settings: selected?.settings };
  for (const name of OF_ONE_EYE) fields[name].parentElement.hidden = !selected;
  fields.pixel_size_um.placeholder = selected?.result?.numbers.pixel_size_um ?? "Unknown"; // A DICOM file may give it.
  const keeping = [...items].filter(hasOtherPixelSize).length;
  enable($("apply-all"), itemsToChange().length || keeping);
  $("own-sizes").hidden = !offersToReplace || !keeping;
  setText($("own-sizes-count"), `The pixel size of ${counted(keeping, "photograph")} is different, and was kept.`);
  setText($("replace-sizes"), latest.pixel_size_um ? `Replace with ${latest.pixel_size_um} µm` : "Erase it");
}

export const resetSettings = () => writeForm({});

/** If the models can't be listed, they are asked for again when the server next answers anything. */
export async function offerModels() {
  try {
    for (const { task, name, version, current } of await models()) {
      const reference = `${name}:${version}`;
      const label = current ? reference : `${reference} (for earlier studies)`;
      if (task in MODEL_FIELDS) offer(fields[MODEL_FIELDS[task]], reference, label);
    }
    setText($("models-error"));
  } catch (error) {
    setText($("models-error"), `The models could not be listed. ${describe(error)}`);
    serverState.addEventListener("answer", offerModels, { once: true });
  }
}

$("settings").onchange = () => {
  const settings = readForm();
  if (Object.values(settings).includes(undefined)) return;
  latest = settings;
  offersToReplace = false;
  if (selected && differs(settings, selected.settings)) enqueue(selected, settings);
};
$("settings").onsubmit = (event) => event.preventDefault();
onPress("apply-all", () => {
  offersToReplace = true;
  for (const item of itemsToChange()) enqueue(item, changesFor(item), { isShared: true });
  notify();
});
onPress("replace-sizes", () => {
  for (const item of [...items].filter(hasOtherPixelSize)) enqueue(item, picked(latest, ["pixel_size_um"]));
});

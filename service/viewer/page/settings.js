// The form for the eye, the pixel size, the cup's style and the models. It shows those of the chosen photograph.

import { chosen, items } from "../batch/items.js";
import { send } from "../batch/queue.js";
import { CUP_POWERS, PIXEL_SIZES } from "../limits.js";
import { models } from "../server/api.js";
import { $, enable, make, onPress, say } from "./dom.js";

const MODELS = { vessel: "vessel_model", "disc-cup": "disc_cup_model" };
const SHARED = ["pixel_size_um", "cup_style", ...Object.values(MODELS)];
const NO_POWER = "Enter the power that retinaseg calibrate gave. Until then, the settings stay as they were.";
const fields = $("settings").elements;
let shown;
let latest = {}; // the last that were valid

const sharedOf = (settings) => Object.fromEntries(SHARED.map((name) => [name, settings[name] ?? ""]));
const differ = (a, b) => Object.keys(a).some((name) => a[name] !== (b[name] ?? ""));
const others = () => [...items].filter(({ settings }) => differ(sharedOf(latest), settings));

/** The eye is one photograph's own. */
export const forNewPhotographs = () => sharedOf(latest);

/** Takes a decimal comma too. Undefined, with a message, if it is out of range, or empty and has an `ask`. */
function number(field, [least, most], what, ask) {
  const text = field.value.trim().replace(",", ".");
  const isValid = text ? Number(text) >= least && Number(text) <= most : !ask;
  field.setAttribute("aria-invalid", !isValid);
  if (!isValid) say($("settings-error"), text ? `${what} is a number from ${least} to ${most}.` : ask);
  return isValid ? text && String(Number(text)) : undefined;
}

function read() {
  const isOwn = fields.cup_style.value === "own";
  say($("settings-error"));
  fields.power.parentElement.hidden = !isOwn;
  return {
    ...Object.fromEntries(["eye", ...SHARED].map((name) => [name, fields[name].value])),
    pixel_size_um: number(fields.pixel_size_um, PIXEL_SIZES, "The pixel size"),
    ...(isOwn && { cup_style: number(fields.power, CUP_POWERS, "The power", NO_POWER) }),
  };
}

function offer(select, name) {
  if (![...select.options].some(({ value }) => value === name)) select.append(make("option", { value: name }, name));
}

function write(settings) {
  latest = { eye: "", ...sharedOf(settings), ...settings };
  for (const name of Object.values(MODELS)) offer(fields[name], latest[name]);
  for (const name of ["eye", ...SHARED]) fields[name].value = latest[name];
  fields.power.value = Number(latest.cup_style) || "";
  if (fields.power.value) fields.cup_style.value = "own";
  read();
}

/** Written only for another photograph, so that a result that arrives spoils no typing. */
export function showSettings() {
  if (chosen !== shown) write(chosen?.settings ?? forNewPhotographs());
  shown = chosen;
  fields.eye.parentElement.hidden = !chosen;
  fields.pixel_size_um.placeholder = chosen?.result?.numbers.pixel_size_um ?? "Unknown"; // as DICOM has it
  enable($("apply-all"), others().length);
}

export async function offerModels() {
  for (const { task, name, version, default: isDefault } of await models()) {
    if (!(task in MODELS)) continue;
    offer(fields[MODELS[task]], `${name}:${version}`);
    if (isDefault) say(fields[MODELS[task]].options[0], `Default: ${name}`);
  }
}

$("settings").onchange = () => {
  const settings = read();
  if (Object.values(settings).includes(undefined)) return;
  latest = settings;
  if (chosen && differ(settings, chosen.settings)) send(chosen, settings);
};
$("settings").onsubmit = (event) => event.preventDefault();
onPress("apply-all", () => others().forEach((item) => send(item, sharedOf(latest))));

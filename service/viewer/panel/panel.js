// Shows the selected photograph's warnings and numbers. Each number is a button that opens its explanation.

import { selected } from "../batch/items.js";
import { $, element, setChildren } from "../page/dom.js";
import { NONE, cdrText, fixed, measuringState, spaced } from "../page/format.js";
import { closeExplanation, explainedName, openExplanation } from "../picture/explanation.js";
import { hasOwnDisc, isMeasuring } from "../review/measurements.js";
import { hasOlderMeasures, numbersOf } from "../review/numbers.js";
import { gradersOutlines, hasOwnNumbers, withholdingWarnings } from "../review/review.js";
import { OLDER_MEASURES, messageOf } from "../server/warnings.js";
import {
  DISC_MEASURES, FOVEA_MEASURES, TREES, TREE_MEASURES, VERTICAL_CDR, VESSEL_MEASURES, textOf, valueAt,
} from "./measures.js";
import { rimPlot } from "./rim.js";
import { banner, facts, heading, note, table } from "./tables.js";

const EYE_SOURCES = { caller: "as given", dicom: "from DICOM", photograph: "from the picture" };
const CUP_IN_DOUBT = "The dashed cup is still the model's. Your correction holds only the disc until you draw or "
  + "correct the cup.";
const SECTORS = ["inferior", "superior", "nasal", "temporal"];

const tag = (word, attributes) => element("span", { class: `tag ${word}`, ...attributes }, word);

/** `usesCup` says whether the measure comes from the outlines. Vessel measures depend only on the disc's place. */
function number(reply, measure, usesCup = false) {
  if (valueAt(reply, measure.path) === undefined) return NONE;
  const { name, label } = measure;
  return element("button", {
    id: `number-${name}`,
    class: "number",
    title: `Show how this was measured: ${label}`,
    "aria-pressed": explainedName() === name,
    onclick: () => (explainedName() === name ? closeExplanation() : openExplanation({ name, label, usesCup })),
  }, textOf(reply, measure));
}

const isWithheld = (reply, path) => valueAt(reply, path) === undefined && withholdingWarnings(reply).length > 0;
const isDoubtful = (reply, path) => valueAt(reply, path) !== undefined && withholdingWarnings(reply).length > 0;
const codes = (reply) => reply.withheld.map(spaced).join(", ");
const reasons = (reply) => withholdingWarnings(reply).map(messageOf).join(" ");

/** The interval may be lopsided, so both of its ends are given. */
function intervalText({ cdr_interval: interval }) {
  return interval && `${fixed(100 * interval.level, 0)}% interval ${fixed(interval.low)} to ${fixed(interval.high)}`;
}

function modelsOwnCdr(model) {
  if (!model) return "The model found no disc.";
  if (isWithheld(model, "cdr.vertical")) return "The model's own is withheld.";
  const numbers = [`The model's own: ${cdrText(model)}`, intervalText(model)].filter(Boolean).join(", ");
  return isDoubtful(model, "cdr.vertical") ? [numbers, " ", tag("doubtful"), ` ${codes(model)}`] : numbers;
}

function headline(item, discCup) {
  const state = discCup && !discCup.disc ? measuringState(item) : undefined; // The outlines are not measured yet.
  const withheld = isWithheld(discCup, "cdr.vertical");
  const word = discCup ? withheld && "Withheld" : "No disc";
  const percentile = discCup?.cdr_percentile;
  // A result that 0.3.0 saved has no `withheld`, and its interval is for one style.
  const coversEveryStyle = discCup?.cdr_interval && discCup.cup_style && discCup.withheld
    && !item.result.settings.cup_style;
  return [
    heading(VERTICAL_CDR.label),
    element("p", { class: "headline" },
      element("b", { id: "cdr", class: word ? "word" : "" }, word || number(discCup, VERTICAL_CDR, true)), " ",
      item.review && tag(item.review.verdict, { id: "verdict" }), " ",
      isDoubtful(discCup, "cdr.vertical") && [tag("doubtful"), " "],
      state ?? (discCup && intervalText(discCup))),
    typeof percentile === "number" && element("p", { id: "percentile" },
      `Percentile ${Math.min(Math.floor(percentile), 99)} among healthy reference eyes`),
    coversEveryStyle && note("The interval allows for graders who draw wider cups. Name a cup style to narrow it."),
    withheld && element("p", { id: "cdr-withheld", class: "banner" }, reasons(discCup),
      " If you can see the cup, draw or correct it to get your own ratios."),
    item.review?.outlines.cup && !gradersOutlines(item).cup && banner(CUP_IN_DOUBT),
    !discCup && !item.review && note("If you can see a disc, choose Correct outlines and draw it."),
    hasOwnNumbers(item) && element("p", { id: "model-cdr" }, modelsOwnCdr(item.result.numbers.disc_cup)),
  ];
}

function overview(numbers) {
  const { image, picture, quality, fovea, field, disc_cup: discCup } = numbers;
  const grade = (each) => [tag(each.grade), ` ${[fixed(each.score), ...each.reasons.map(spaced)].join(", ")}`];
  const eye = [discCup?.eye ?? "unknown", EYE_SOURCES[discCup?.eye_source]].filter(Boolean).join(", ");
  return facts([
    picture && ["Picture", picture.kind],
    quality && ["Quality", grade(quality)],
    discCup?.disc_quality && ["Disc quality", grade(discCup.disc_quality)],
    discCup && ["Eye", eye],
    ["Size", `${image.width} × ${image.height} px`],
    field && ["Fovea", fovea ? `x ${fixed(fovea.x, 0)}, y ${fixed(fovea.y, 0)}` : "out of view"],
    ...(fovea ? FOVEA_MEASURES : []).map((measure) => [measure.label, number(numbers, measure)]),
  ]);
}

/** The profile is in pixels. It is plotted in micrometres if the sectors have them. */
function profilePlot(rim, modelRim, eye) {
  const sector = SECTORS.map((name) => (rim ?? modelRim)[name]).find((each) => each?.px > 0 && each.um);
  const profile = (each) => each?.profile_px.map((width) => width * (sector ? sector.um / sector.px : 1));
  const label = "Rim width around the disc";
  return rimPlot({ solid: profile(rim), dashed: profile(modelRim), eye, unit: sector ? "µm" : "px", label });
}

function discSection(item, discCup) {
  const isOwn = hasOwnNumbers(item);
  const model = isOwn ? item.result.numbers.disc_cup : undefined;
  const withheld = isWithheld(discCup, "cdr.vertical");
  const hasValue = ({ path }) => [discCup, model].some((reply) => valueAt(reply, path) !== undefined);
  const measures = DISC_MEASURES.filter((measure) => !(withheld || measure.isOptional) || hasValue(measure));
  const own = item.review?.verdict === "accepted" ? "Accepted" : "Corrected";
  const isModelDoubtful = isDoubtful(model, "cdr.vertical");
  const modelsCell = (measure) => (
    isDoubtful(model, measure.path) ? `${textOf(model, measure)}?` : textOf(model, measure));
  const row = (measure) => [measure.label, number(discCup, measure, true), ...(isOwn ? [modelsCell(measure)] : [])];
  return [
    heading("Disc, cup and rim"),
    withheld && banner("The ratios and the rim are withheld: ", codes(discCup), "."),
    isDoubtful(discCup, "cdr.vertical") && banner("The ratios and the rim are doubtful: ", codes(discCup), "."),
    isModelDoubtful && banner("The model's own numbers and its dashed rim are doubtful: ", codes(model), "."),
    (discCup.rim || model?.rim) && profilePlot(discCup.rim, model?.rim, discCup.eye),
    table(isOwn ? [own, "Model"] : ["Model"], measures.map(row)),
    !withheld && note("† Only 37%, 71% and 76% of normal eyes obey these three rules."),
  ];
}

/** A measure that needs the disc is withheld with the model's disc, or is doubtful with it. */
function discDoubtBanner(item) {
  const { numbers: { disc_cup: model }, settings } = item.result;
  if (!model?.withheld?.length || hasOwnDisc(item) || hasOlderMeasures(item)) return undefined;
  const state = settings.keep_doubtful ? "doubtful" : "withheld";
  return banner(`The measures that need the disc, such as CRAE, are ${state}: ${codes(model)}.`);
}

function vesselSection(item, vessel) {
  const { measurements } = vessel;
  if (isWithheld(item.result.numbers.vessel, "measurements")) {
    const why = reasons(item.result.numbers.vessel);
    return [heading("Vessels"), element("p", { id: "vessels-withheld", class: "banner" }, `Withheld. ${why}`)];
  }
  const { experimental = [] } = measurements ?? item.result.numbers.vessel.measurements ?? {};
  const marked = (label, key) => label + (experimental.some((name) => `${key}.`.startsWith(`${name}.`)) ? " *" : "");
  const state = hasOwnDisc(item) && measuringState(item, "remeasured");
  const notColour = !measurements?.arteries && vessel.warnings.find(({ code }) => code === "not_a_photograph");
  return [
    heading("Vessels"),
    hasOlderMeasures(item) && banner(OLDER_MEASURES.message),
    state && banner(`These measures depend on the disc, which has changed. ${state}`),
    discDoubtBanner(item),
    isDoubtful(vessel, "measurements") && banner("These measures are doubtful: ", codes(vessel), "."),
    notColour && banner(messageOf(notColour)),
    table(Object.keys(TREES), TREE_MEASURES.map(
      ({ label, key, measures }) => [marked(label, key), ...measures.map((measure) => number(measurements, measure))])),
    facts(VESSEL_MEASURES.map((measure) => [marked(measure.label, measure.path), number(measurements, measure)])),
    note("* Experimental. DD is the disc's diameter."),
  ];
}

function provenance({ vessel, disc_cup: discCup, timing_ms: ms }) {
  const names = [discCup, vessel].filter(Boolean).map(({ model }) => `${model.name}:${model.version}`);
  const time = `${fixed(ms.total, 0)} ms, of which ${fixed(ms.inference, 0)} in the networks`;
  return note(`By ${names.join(" and ")}, in ${time}.`);
}

/** A warning that stands in place of the CDR is not repeated among the others. */
function otherWarnings({ warnings, disc_cup: discCup }) {
  const shownCodes = isWithheld(discCup, "cdr.vertical") ? discCup.withheld : [];
  return warnings.filter(({ code }) => !shownCodes.includes(code)).map((warning) => banner(messageOf(warning)));
}

export function showPanel() {
  const numbers = numbersOf(selected);
  $("panel").setAttribute("aria-busy", isMeasuring(selected));
  setChildren($("findings"), numbers && [
    headline(selected, numbers.disc_cup),
    overview(numbers),
    otherWarnings(numbers),
  ]);
  setChildren($("measurements"), numbers && [
    note("Choose a number to see how it was measured."),
    numbers.disc_cup && discSection(selected, numbers.disc_cup),
    vesselSection(selected, numbers.vessel),
    provenance(selected.result.numbers),
  ]);
}

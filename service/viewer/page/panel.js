// The chosen photograph's warnings and measurements. Nothing here takes the focus, so it is drawn anew each time.

import { chosen } from "../batch/items.js";
import { discCupOf, isCorrected, warningsOf } from "../outlines/review.js";
import { $, fill, make } from "./dom.js";
import { rimPlot } from "./rim.js";
import { NONE, fixed, spaced, unitOf } from "./words.js";

const EYE_SOURCES = { caller: "as given", dicom: "from DICOM", photograph: "from the picture" };
const REGIONS = { ring_near: "near the disc", superior: "in the upper half", inferior: "in the lower half" };
// The server's own words for these give advice to programs.
const FOR_PEOPLE = {
  eye_unknown: "The eye could not be told, so nasal and temporal are unknown. Choose it under Settings.",
  disc_not_found: "No optic disc was found, so nothing is given that depends on it.",
};

const holds = (rule) => (typeof rule === "boolean" ? (rule ? "yes" : "no") : NONE);
const percent = (share) => (typeof share === "number" ? `${fixed(100 * share, 1)}%` : NONE);
const degrees = (angle) => (typeof angle === "number" ? `${fixed(angle, 0)}°` : NONE);
const heading = (text) => make("h2", {}, text);
const facts = (rows) => make("dl", {},
  rows.filter(Boolean).map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));

/** `columns` has each heading's numbers, and each row reads its cell from them. One column needs no heading. */
function table(columns, rows) {
  const headings = Object.keys(columns);
  return make("table", {},
    headings.length > 1 && make("thead", {},
      make("tr", {}, make("td"), headings.map((name) => make("th", { scope: "col" }, name)))),
    make("tbody", {}, rows.map(([label, read]) => make("tr", {}, make("th", { scope: "row" }, label),
      Object.values(columns).map((numbers) => make("td", {}, numbers ? read(numbers) : NONE))))));
}

function headline(item, { cdr }, model) {
  const { level, low, high } = model.cdr_interval ?? {};
  const range = level && `${fixed(100 * level, 0)}% interval ${fixed(low)} to ${fixed(high)}`;
  return [
    heading("Vertical cup-to-disc ratio"),
    make("p", { class: "headline" }, make("b", { id: "cdr", class: "follows" }, fixed(cdr.vertical)), " ",
      item.review && make("span", { id: "verdict", class: `tag ${item.review.verdict}` }, item.review.verdict), " ",
      !isCorrected(item) && range),
    isCorrected(item) && make("p", { id: "model-cdr" }, `The model's own: ${fixed(model.cdr.vertical)}`,
      range && `, ${range}`),
  ];
}

function overview({ image, quality, fovea, field, disc_fovea: line, disc_cup: model }, unit) {
  return facts([
    quality && ["Quality", [make("span", { class: `tag ${quality.grade}` }, quality.grade),
      ` ${[fixed(quality.score), ...quality.reasons.map(spaced)].join(", ")}`]],
    model && ["Eye", model.eye ? `${model.eye}, ${EYE_SOURCES[model.eye_source]}` : "unknown"],
    ["Size", `${image.width} × ${image.height} px`],
    field && ["Fovea", fovea ? `x ${fixed(fovea.x, 0)}, y ${fixed(fovea.y, 0)}` : "out of view"],
    line && ["Disc to fovea", `${unit.length(line.distance)}, at ${degrees(line.angle)}`],
  ]);
}

function discAndRim(item, shown, model, unit) {
  const sector = (label) => [label, ({ rim }) => unit.length(rim?.[label.toLowerCase()])];
  return [
    heading("Cup and rim"),
    make("div", { id: "rim", class: "follows" },
      shown.rim && rimPlot(shown.rim, isCorrected(item) && model.rim, model.eye, unit),
      table(isCorrected(item) ? { Corrected: shown, Model: model } : { Model: model }, [
        ["Horizontal CDR", ({ cdr }) => fixed(cdr.horizontal)],
        ["Area CDR", ({ cdr }) => fixed(cdr.area)],
        ...["Inferior", "Superior", "Nasal", "Temporal"].map(sector),
        ["Narrowest rim ratio", ({ rim }) => fixed(rim?.narrowest_ratio)],
        ["ISNT, IST, IS rules", ({ rim }) => [rim?.isnt, rim?.ist, rim?.is].map(holds).join(", ")],
      ])),
    make("small", {}, "Only 37%, 71% and 76% of normal eyes obey these."),
  ];
}

function vessels({ measurements: m }, unit) {
  const named = (key, label) => label + (m.experimental.includes(key) ? " *" : "");
  return [
    heading("Vessels"),
    table({ All: m.vessels, Arteries: m.arteries, Veins: m.veins }, [
      [named("density", "Density"), (tree) => percent(tree.density)],
      [named("length_density", "Length per DD"), (tree) => fixed(tree.length_density.per_disc_diameter)],
      [named("mean_calibre", "Calibre"), (tree) => unit.length(tree.mean_calibre)],
      [named("tortuosity", "Tortuosity"), (tree) => fixed(tree.tortuosity, 3)],
      [named("curvature", "Radians per DD"), (tree) => fixed(tree.curvature?.per_disc_diameter)],
    ]),
    facts([
      [named("crae", "CRAE"), unit.length(m.crae?.value)],
      [named("crve", "CRVE"), unit.length(m.crve?.value)],
      [named("avr", "Artery-to-vein ratio"), fixed(m.avr)],
      [named("fractal_dimension", "Fractal dimension"), fixed(m.fractal_dimension, 3)],
      [named("branch_points", "Branch points"), String(m.branch_points)],
      [named("bifurcation_angle", "Bifurcation angle"), degrees(m.bifurcation_angle)],
      [named("arcade_angle", "Arcade angle"), degrees(m.arcade_angle)],
      ...Object.entries(REGIONS).map(
        ([key, where]) => [named(`regions.${key}`, `Density ${where}`), percent(m.regions?.[key]?.density)]),
    ]),
    make("small", {}, "* Experimental. DD is the disc's diameter."),
  ];
}

function madeBy({ vessel, disc_cup: discCup, timing_ms: ms }) {
  const names = [discCup, vessel].filter(Boolean).map(({ model }) => `${model.name}:${model.version}`);
  return make("p", { class: "made-by" }, make("small", {},
    `By ${names.join(" and ")}, in ${fixed(ms.total, 0)} ms, of which ${fixed(ms.inference, 0)} in the networks.`));
}

export function showPanel() {
  const numbers = chosen?.result?.numbers;
  const [model, shown, unit] = numbers ? [numbers.disc_cup, discCupOf(chosen), unitOf(numbers)] : [];
  $("panel").setAttribute("aria-busy", Boolean(chosen?.review?.pending && !chosen.measureError));
  fill($("findings"), numbers && [
    model && headline(chosen, shown, model),
    overview(numbers, unit),
    warningsOf(chosen).map(({ code, message }) => make("p", { class: "banner" }, FOR_PEOPLE[code] ?? message)),
  ]);
  fill($("measurements"), numbers && [
    model && discAndRim(chosen, shown, model, unit),
    vessels(numbers.vessel, unit),
    madeBy(numbers),
  ]);
}

// The measurements, warnings, timing and downloads of one photograph.

import { blob } from "./api.js";
import { make } from "./dom.js";
import { masksOf } from "./layers.js";
import { rimPlot } from "./rim.js";

const NONE = "–";
const EYE_SOURCES = { caller: "as given", dicom: "from DICOM", photograph: "from the picture" };

const fixed = (value, digits = 2) => value?.toFixed(digits) ?? NONE;
const length = (value) => (!value ? NONE : value.um ? `${fixed(value.um, 0)} µm` : `${fixed(value.px, 1)} px`);
const holds = (rule) => (rule === null ? NONE : rule ? "yes" : "no");
const facts = (rows) => make("dl", {}, rows.map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));

function discAndCup({ cdr, cdr_interval: interval, rim, eye, eye_source: source }) {
  return [
    make("h2", {}, "Vertical cup-to-disc ratio"),
    make("p", { class: "headline" }, make("b", { id: "cdr" }, fixed(cdr.vertical)),
      interval && `90% interval ${fixed(interval.low)} to ${fixed(interval.high)}`),
    facts([
      ["Horizontal, area", `${fixed(cdr.horizontal)}, ${fixed(cdr.area)}`],
      ["Eye", eye ? `${eye}, ${EYE_SOURCES[source]}` : "unknown"],
    ]),
    rim && [
      make("h2", {}, "Rim"),
      rimPlot(rim, eye),
      facts([
        ["Inferior, superior", `${length(rim.inferior)}, ${length(rim.superior)}`],
        ["Nasal, temporal", `${length(rim.nasal)}, ${length(rim.temporal)}`],
        ["Narrowest rim-to-disc ratio", fixed(rim.narrowest_ratio)],
        ["ISNT, IST, IS rules hold", [rim.isnt, rim.ist, rim.is].map(holds).join(", ")],
      ]),
      make("small", {}, "Only 37%, 71% and 76% of normal eyes obey these."),
    ],
  ];
}

function vessels({ measurements: m }) {
  const named = (key, label) => label + (m.experimental.includes(key) ? " *" : "");
  const row = (label, read) => make("tr", {}, make("th", { scope: "row" }, label),
    [m.vessels, m.arteries, m.veins].map((tree) => make("td", {}, tree ? read(tree) : NONE)));
  return [
    make("h2", {}, "Vessels"),
    make("table", {},
      make("thead", {}, make("tr", {}, make("td"), ["All", "Arteries", "Veins"].map((name) => make("th", {}, name)))),
      row(named("density", "Density"), (tree) => `${fixed(100 * tree.density, 1)}%`),
      row(named("length_density", "Length per DD"), (tree) => fixed(tree.length_density.per_disc_diameter)),
      row(named("mean_calibre", "Calibre"), (tree) => length(tree.mean_calibre)),
      row(named("tortuosity", "Tortuosity"), (tree) => fixed(tree.tortuosity, 3))),
    facts([
      [`${named("crae", "CRAE")}, ${named("crve", "CRVE")}`, `${length(m.crae?.value)}, ${length(m.crve?.value)}`],
      [named("avr", "Artery-to-vein ratio"), fixed(m.avr)],
      [named("fractal_dimension", "Fractal dimension"), fixed(m.fractal_dimension, 3)],
      [named("branch_points", "Branch points"), String(m.branch_points)],
    ]),
    make("small", {}, "* Experimental. DD is the disc's diameter."),
  ];
}

function downloads(name, replies, overlay) {
  const button = (label, ending, content) => make("button", {
    async onclick() {
      const href = URL.createObjectURL(await content());
      make("a", { href, download: `${name}.${ending}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  }, label);
  const withoutPictures = (key, value) => (/mask$|^preview$/.test(key) ? undefined : value);
  return make("div", { class: "downloads" },
    masksOf(replies).map(([kind, png]) => button(`${kind} mask`, `${kind}.png`, () => blob(png, "image/png"))),
    button("overlay", "overlay.jpg", overlay),
    button("measurements", "json", () => new Blob([JSON.stringify(replies, withoutPictures, 2)])));
}

export function panel(name, replies, overlay) {
  const all = Object.values(replies);
  const [{ quality, timing_ms: ms }] = all;
  const warnings = new Set(all.flatMap((reply) => reply.warnings.map(({ message }) => message)));
  return make("div", {},
    [...warnings].map((message) => make("p", { class: "warning" }, message)),
    quality && facts([["Quality", [quality.grade, ...quality.reasons].join(", ").replaceAll("_", " ")]]),
    replies["disc-cup"] && discAndCup(replies["disc-cup"]),
    replies.vessel && vessels(replies.vessel),
    make("h2", {}, "Download"),
    downloads(name, replies, overlay),
    make("h2", {}, "Time: network, whole request"),
    facts([[all.map(({ model }) => `${model.name}:${model.version}`).join(", "),
      `${fixed(ms.inference, 0)} ms, ${fixed(ms.total, 0)} ms`]]));
}

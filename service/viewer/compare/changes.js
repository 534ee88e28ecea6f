// The findings of a comparison: whether it is one eye, what was judged, what changed, and the change in the rim.

import { element } from "../page/dom.js";
import { NONE, fixed, spaced } from "../page/format.js";
import { rimPlot } from "../panel/rim.js";
import { banner, heading, note, table } from "../panel/tables.js";
import { messageOf } from "../server/warnings.js";

// Each measure's label in the table, and its name in a sentence.
const MEASURES = {
  cdr_vertical: { label: "Vertical CDR", phrase: "the vertical CDR" },
  rim_narrowest: { label: "Narrowest rim", phrase: "the narrowest rim" },
  artery_calibre: { label: "Artery calibre", phrase: "the arteries' calibre" },
  vein_calibre: { label: "Vein calibre", phrase: "the veins' calibre" },
};
const SECTORS = ["Inferior", "Superior", "Nasal", "Temporal"];

// Why a measure was not judged. `where` names the photographs that are the cause.
const REASONS = {
  withheld: (where) => `the numbers of ${where} can't be trusted`,
  not_segmented: (where, isCalibre) => `${isCalibre ? "no arteries and veins were" : "no disc was"} found in ${where}`,
  no_cup: (where) => `no cup was found in ${where}`,
  disc_not_shared: () => "the two discs' outlines don't coincide",
  too_few_vessels: () => "too few wide vessels can be measured in both photographs",
};

const inWords = (parts) => new Intl.ListFormat("en-GB").format(parts);
const phrases = (measures) => inWords(measures.map((measure) => MEASURES[measure].phrase));

function signed(value, digits) {
  const size = fixed(Math.abs(value), digits);
  if (Number(size) === 0) return size;
  return value < 0 ? `−${size}` : `+${size}`;
}

/** Says what was judged. It speaks of no change at all only if every measure was judged. */
function verdict({ same_eye: isSameEye, changes, changed, not_judged: notJudged }) {
  if (isSameEye === false) return "These are different eyes.";
  if (!isSameEye) return "These photographs could not be matched.";
  const all = Object.keys(MEASURES);
  const judged = all.filter((measure) => changes[measure] && !notJudged[measure]);
  if (!judged.length) return "This is one eye, but nothing could be judged.";
  const unjudged = all.filter((measure) => !judged.includes(measure));
  const unchanged = judged.filter((measure) => !changed.includes(measure));
  const noChange = unjudged.length ? "Judged, with no change:" : "No change was detected in";
  const sentences = [
    changed.length && `Changed: ${phrases(changed)}.`,
    unjudged.length && `Not judged: ${phrases(unjudged)}.`,
    unchanged.length && `${noChange} ${phrases(unchanged)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** One sentence for each cause, which names the photographs that prevented the judgement. */
function obstacles({ not_judged: notJudged, prevented_by: preventedBy }, names) {
  const causeOf = (measure) => {
    const photographs = (preventedBy[measure] ?? []).map((visit) => `the ${visit} photograph (${names[visit]})`);
    const explain = REASONS[notJudged[measure]] ?? (() => `of ${spaced(notJudged[measure])}`);
    return explain(inWords(photographs) || "one photograph", measure.endsWith("calibre"));
  };
  return [...Map.groupBy(Object.keys(notJudged), causeOf)].map(([cause, measures]) => {
    const subject = phrases(measures).replace(/^t/, "T");
    return banner(`${subject} could not be judged, because ${cause}.`);
  });
}

/** A calibre's change is a percentage, since its pixels mean nothing outside this photograph. */
function changeRow(measure, { changes, changed, not_judged: notJudged }) {
  const { label } = MEASURES[measure];
  const found = changes[measure];
  if (!found) return [label, NONE, NONE, NONE, NONE];
  const isRelative = typeof found.relative_change === "number";
  const values = [found.earlier, found.later].map((value) => (isRelative ? `${fixed(value, 1)} px` : fixed(value)));
  const change = isRelative ? `${signed(100 * found.relative_change, 1)}%` : signed(found.change, 3);
  if (notJudged[measure]) return [label, ...[...values, change].map((text) => `${text}?`), NONE];
  const limit = isRelative ? `${fixed(100 * found.smallest_relative_change, 1)}%` : fixed(found.smallest_change, 3);
  return [label, ...values, changed.includes(measure) ? element("b", { class: "failed" }, change) : change, limit];
}

function rimSection({ sectors, earlier_profile: dashed, later_profile: solid }, eye, isDoubtful) {
  const sectorRow = (name) => {
    const sector = sectors[name.toLowerCase()];
    const needsEye = name === "Nasal" || name === "Temporal";
    if (!sector || (needsEye && !eye)) return undefined;
    const cells = [fixed(sector.earlier, 3), fixed(sector.later, 3), signed(sector.change, 3)];
    return [name, ...cells.map((text) => (isDoubtful ? `${text}?` : text))];
  };
  return [
    heading(isDoubtful ? "Rim, in disc diameters (doubtful)" : "Rim, in disc diameters"),
    rimPlot({ solid, dashed, eye, unit: "DD", step: 0.05, label: "Rim width around the disc at both visits" }),
    table(["Earlier", "Later", "Change"], SECTORS.map(sectorRow)),
    note("The earlier rim is dashed. The sectors are shown, but not judged.",
      eye && ` Nasal and temporal are those of a ${eye} eye.`),
  ];
}

/** `names` holds the two photographs' names by visit. `eye` is the eye that the server was given, if any. */
export function findingsOf(reply, names, eye) {
  const hasDoubtful = Object.keys(reply.not_judged).some((measure) => reply.changes[measure]);
  const otherWarnings = reply.warnings.filter(({ code }) => code !== "change_not_judged");
  return [
    element("p", { id: "compare-verdict" }, verdict(reply)),
    otherWarnings.map((warning) => banner(messageOf(warning))),
    reply.same_eye && [
      obstacles(reply, names),
      table(["Earlier", "Later", "Change", "Limit"], Object.keys(MEASURES).map((measure) => changeRow(measure, reply))),
      note("The limit is the smallest change that counts for this pair. ",
        hasDoubtful && "A number with a question mark is doubtful. ",
        `The photographs overlap by ${fixed(100 * reply.overlap, 0)}%.`),
      reply.rim && rimSection(reply.rim, eye, Boolean(reply.not_judged.rim_narrowest)),
    ],
  ];
}

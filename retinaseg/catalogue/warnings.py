"""Every warning: its code, its words, and what it withholds.

To add a warning, declare it here and call `warning(code)` where it arises.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from model_store.errors import ResultWarning
from model_store.manifest import Task

# What a number can be computed from. Whatever needs the arteries or the veins needs the vessels too.
Input = Literal["vessels", "arteries", "veins", "disc", "fovea"]

Source = Literal[
    "photograph",  # The photograph itself, or the way in which it was sent.
    "outlines",  # The disc and cup that the network drew. A grader's outlines remove the warning.
    "measuring",  # It is decided again whenever the retina is measured.
    "masks",  # A user's own masks.
    "comparison",  # A comparison of two visits.
    "cohort",  # Only a cohort's table has it.
]


@dataclass(frozen=True)
class WarningEntry:
    code: str
    label: str  # a few words, for a report or a list
    message: str  # the cause and the remedy; `warning` fills in its {fields}
    source: Source = "photograph"
    withholds: tuple[Input, ...] = ()  # each measure that needs one of these inputs is withheld
    task: Task | None = None  # the only task whose reply carries it; None for both
    needs_review: bool = False  # a cohort's report shows the photograph among those to look at


_WITHHOLDING = (
    WarningEntry(
        "not_a_fundus",
        "Doesn't look like a fundus",
        "The picture doesn't look like a retina, so its numbers are withheld and its masks may mean nothing.",
        withholds=("vessels", "disc", "fovea"),
    ),
    WarningEntry(
        "unfamiliar_picture",
        "An unfamiliar kind of picture",
        "The picture is unlike those that the networks were checked on, as an infant's or a smartphone's is. Its "
        "numbers are withheld. Send an ordinary fundus photograph, or check the masks and set keep_doubtful.",
        withholds=("vessels", "disc", "fovea"),
    ),
    WarningEntry(
        "not_a_photograph",
        "Another kind of imaging than photography",
        "The picture's kind is {kind}, so it gets no cup-to-disc ratio, no arteries and veins, and no measure that "
        "needs the disc. Send a colour photograph for those.",
        withholds=("arteries", "veins", "disc", "fovea"),
    ),
    WarningEntry(
        "poor_quality",
        "Too poor for vessel measures",
        "The photograph is too poor for its vessel measures, which are withheld: {advice}",
        withholds=("vessels",),
    ),
    WarningEntry(
        "hidden_by_lesions",
        "Lesions hide much of the retina",
        "Lesions hide much of the retina, so the vessel measures are withheld. Have a person look at the photograph.",
        withholds=("vessels",),
        needs_review=True,
    ),
    WarningEntry(
        "disc_unreadable",
        "The disc can't be read",
        "The disc can't be read, so its ratios, its rim and the vessel measures that need it are withheld: {advice}",
        source="outlines",
        withholds=("disc",),
    ),
    WarningEntry(
        "swollen_disc",
        "The disc looks swollen",
        "The disc looks swollen and has no clear margin, so the network's outline of it is not measured. This is no "
        "diagnosis. Have a person look at the photograph.",
        withholds=("disc",),
        needs_review=True,
    ),
)

_PHOTOGRAPH = (
    WarningEntry(
        "retinal_lesions",
        "The retina shows lesions",
        "The retina shows lesions, such as haemorrhages or exudates, which may disturb the measures. This is no "
        "diagnosis. Have a person look at the photograph.",
        needs_review=True,
    ),
    WarningEntry(
        "myopic_changes",
        "The retina shows myopic changes",
        "The retina shows changes of high myopia, such as atrophy around the disc, which may disturb the measures. "
        "This is no diagnosis. Have a person look at the photograph.",
        needs_review=True,
    ),
    WarningEntry(
        "low_resolution",
        "Very low resolution",
        "The resolution is very low: thin vessels and the cup's edge are lost.",
        needs_review=True,
    ),
    WarningEntry(
        "underexposed", "Very dark", "The photograph is very dark, so the masks are less sure.", needs_review=True
    ),
    WarningEntry(
        "overexposed",
        "Burnt out or under glare",
        "Part of the photograph is burnt out or under glare, so the masks are less sure.",
        needs_review=True,
    ),
    WarningEntry(
        "blurred",
        "Blurred or hazy",
        "The photograph is blurred or hazy, so the masks are less sure.",
        needs_review=True,
    ),
    WarningEntry(
        "red_free",
        "No colour",
        "The photograph has no colour, so its numbers may differ from a colour photograph's of the same eye.",
    ),
    WarningEntry(
        "swapped_colours",
        "Red and blue may be swapped",
        "The retina is blue, so red and blue may be swapped, as OpenCV reads them. Give it as RGB.",
        needs_review=True,
    ),
    WarningEntry(
        "wide_field",
        "A wide-field picture",
        "This is a wide-field picture. Its whole-field measures, such as the density, can't be compared with those of "
        "a 45-degree photograph. Those around the disc and the fovea can.",
    ),
    WarningEntry(
        "stretched_picture",
        "The picture was stretched",
        "The field is an ellipse of {ratio:.2f} to 1, so the picture was stretched. It was measured as round. For "
        "lengths in micrometres, send the original.",
        needs_review=True,
    ),
    WarningEntry(
        "several_discs",
        "Two discs in one picture",
        "The picture seems to hold two discs, and only one is measured. Send each eye on its own.",
        needs_review=True,
    ),
    WarningEntry(
        "eye_conflict",
        "The stated eye is contradicted",
        "The eye is {statements}. The first is taken, so nasal and temporal may be swapped.",
        needs_review=True,
    ),
    WarningEntry(
        "duplicate_photograph",
        "The same photograph was given more than once",
        "The same photograph was given more than once, so it may be filed under the wrong eye, visit or person. Check "
        "whose photograph it is.",
        needs_review=True,
    ),
    # The decoder raises this one, and adds the two spacings to its message.
    WarningEntry("unequal_pixel_spacing", "The pixels aren't square", "The DICOM file's pixels are not square."),
    WarningEntry(
        "unknown_parameter", "An unknown parameter", "The parameter {name!r} is unknown, and was ignored. {advice}"
    ),
    WarningEntry(
        "no_artery_output",
        "The model doesn't distinguish arteries from veins",
        "This model doesn't tell arteries from veins.",
        task="vessel",
    ),
)

_OUTLINES = (
    WarningEntry(
        "disc_uncertain",
        "The disc's outline is unsure",
        "The outlines are unsure, as beside atrophy or under glare. Look at them before you use the numbers.",
        source="outlines",
        needs_review=True,
    ),
    WarningEntry(
        "no_cdr_interval",
        "The model gives no interval for the CDR",
        "This model had too few validation photographs to calibrate an interval for the CDR.",
        source="outlines",
        task="disc-cup",
    ),
    WarningEntry(
        "no_cup_style",
        "The model has no cup styles",
        "This model learnt no single cup style, so cup_style was not applied.",
        source="outlines",
        task="disc-cup",
    ),
)

_MEASURING = (
    WarningEntry(
        "disc_not_found",
        "No disc was found",
        "No disc was found, so nothing is given that depends on it.",
        source="measuring",
        needs_review=True,
    ),
    WarningEntry(
        "disc_at_edge",
        "The disc touches the picture's edge",
        "The disc touches the picture's edge, so its size and ratios may be wrong.",
        source="measuring",
        needs_review=True,
    ),
    WarningEntry(
        "no_cup",
        "No cup was found",
        "No cup was found, so there are no ratios and no rim.",
        source="measuring",
        task="disc-cup",
        needs_review=True,
    ),
    WarningEntry(
        "eye_unknown",
        "Right or left eye could not be detected",
        "The eye could not be detected, so nasal and temporal are unknown. Give eye=right or eye=left.",
        source="measuring",
        task="disc-cup",
    ),
    WarningEntry(
        "too_few_vessels",
        "Too few vessels for a measure",
        "Too few vessels were found for some of the measurements.",
        source="measuring",
        task="vessel",
        needs_review=True,
    ),
    WarningEntry(
        "ring_out_of_view",
        "Too little is in view around the disc for CRAE, CRVE and AVR",
        "CRAE, CRVE and AVR are withheld, because they need {needed:.0%} of their ring around the disc in view, and "
        "{in_view:.1%} is. Take a photograph that is centred nearer to the disc, or use their temporal forms.",
        source="measuring",
        task="vessel",
    ),
    WarningEntry(
        "too_few_arteries",
        "Too few arteries for a measure",
        "CRAE and AVR need {needed} arteries in the {ring} around the disc. Found: {count}.",
        source="measuring",
        task="vessel",
    ),
    WarningEntry(
        "too_few_veins",
        "Too few veins for a measure",
        "CRVE and AVR need {needed} veins in the {ring} around the disc. Found: {count}.",
        source="measuring",
        task="vessel",
    ),
    WarningEntry(
        "implausible_pixel_size",
        "The pixel size is implausible",
        "At {pixel_size_um:g} micrometres a pixel, the disc would be {disc_mm:.3g} mm wide, where about 1.8 is usual. "
        "So no length is given in micrometres. Check the pixel size and its unit.",
        source="measuring",
        needs_review=True,
    ),
    WarningEntry(
        "axial_length_unused",
        "An axial length without a pixel size",
        "The axial length only corrects micrometres and millimetres. Give pixel_size_um as well.",
        source="measuring",
    ),
)

_MASKS = (
    WarningEntry(
        "field_assumed",
        "The visible retina was guessed",
        "No field mask was given, so the densities take the retina to be the circle around the vessels.",
        source="masks",
    ),
    WarningEntry(
        "cup_outside_disc",
        "Part of the cup lies outside the disc",
        "Part of the cup lies outside the disc, and is left out.",
        source="masks",
    ),
    WarningEntry(
        "one_kind_only",
        "Only arteries or only veins were given",
        "Only arteries or only veins were given, so they stand for all vessels.",
        source="masks",
    ),
    WarningEntry(
        "artery_level_assumed",
        "The lower grey level was taken for arteries",
        "The artery_vein mask is grey, so its lower level is taken for arteries. If that is the veins, give two masks.",
        source="masks",
    ),
)

_COMPARISON = (
    WarningEntry(
        "different_eye",
        "The photographs show different eyes",
        "The vessels don't match, so the photographs show different eyes and are not compared. Check the files' "
        "names, and that neither photograph is mirrored.",
        source="comparison",
    ),
    WarningEntry(
        "eye_not_matched",
        "The photographs could not be aligned",
        "The photographs could not be aligned, so they are not compared. They show too few vessels, or too little of "
        "the same retina, to tell whether this is one eye. Use sharper photographs that both show the disc.",
        source="comparison",
    ),
    WarningEntry(
        "change_not_judged", "A change was not judged", "Not judged ({measures}): {reason}.", source="comparison"
    ),
)

_COHORT = (
    WarningEntry("not_in_manifest", "Not in the manifest", "No line of the manifest names it.", source="cohort"),
    WarningEntry(
        "similar_subject",
        "Another subject is spelt nearly alike",
        "Another subject's name is spelt nearly alike. Check whether they are one person.",
        source="cohort",
    ),
    WarningEntry(
        "similar_visit",
        "Another visit is spelt nearly alike",
        "Another visit of this subject is spelt nearly alike. Check whether they are one visit.",
        source="cohort",
    ),
    WarningEntry(
        "repeated_eye",
        "Several photographs of one eye at a visit",
        "This visit has several photographs of this eye.",
        source="cohort",
    ),
    WarningEntry(
        "photographs_disagree",
        "The cups in one eye's photographs differ too much",
        "The CDRs of this eye's photographs lie too far apart. Check that they all show the same eye.",
        source="cohort",
        needs_review=True,
    ),
    WarningEntry(
        "file_reused",
        "The file held another photograph before",
        "This file held another photograph before. Check whose photograph it is now.",
        source="cohort",
        needs_review=True,
    ),
    WarningEntry(
        "patient_id_conflict",
        "The visit's DICOM files have different patient IDs",
        "The DICOM files of this visit have different patient IDs. Check whose photographs they are.",
        source="cohort",
        needs_review=True,
    ),
    WarningEntry(
        "other_eye_elsewhere",
        "The other eye may be filed elsewhere",
        "This visit's other eye may be filed under another visit, or under no subject. Check the manifest.",
        source="cohort",
        needs_review=True,
    ),
    WarningEntry(
        "subject_unknown",
        "The manifest gives no subject",
        "The manifest gives no subject for this photograph. Find out whose it is.",
        source="cohort",
        needs_review=True,
    ),
)

WARNINGS = {
    entry.code: entry
    for entry in (*_WITHHOLDING, *_PHOTOGRAPH, *_OUTLINES, *_MEASURING, *_MASKS, *_COMPARISON, *_COHORT)
}
CODES = tuple(code for code, entry in WARNINGS.items() if entry.source != "cohort")  # those that a reply can have


def warning(code: str, **details: object) -> ResultWarning:
    """The warning with this code. `details` fill in the fields of its message."""
    return ResultWarning(code, WARNINGS[code].message.format(**details))


def listed_codes() -> str:
    """The codes that a reply can have, each with its label and what it withholds, as a Markdown list for OpenAPI."""
    lines = []
    for entry in (WARNINGS[code] for code in CODES):
        withheld = f" It withholds what needs: {', '.join(entry.withholds)}." if entry.withholds else ""
        lines.append(f"- `{entry.code}`: {entry.label}.{withheld}")
    return "\n".join(lines)


def withholding(warnings: Iterable[ResultWarning], needed: Input) -> list[ResultWarning]:
    """Those of the warnings for which every number that needs this input is withheld."""
    return [each for each in warnings if each.code in WARNINGS and needed in WARNINGS[each.code].withholds]

"""methods.txt: how a result folder's numbers were made, in words for a paper. It describes only what the table has."""

from collections import Counter
from collections.abc import Iterable, Iterator

from model_store.pipelines.kinds import MODALITIES
from retinaseg import __version__
from retinaseg.catalogue.disc import DISC_MEASURES
from retinaseg.catalogue.fields import Measure
from retinaseg.catalogue.options import USUAL_AXIAL_LENGTH
from retinaseg.catalogue.records import GIVEN_FACTS, PHOTOGRAPH_MEASURES, ModelEntry
from retinaseg.catalogue.row import RULER_COLUMN
from retinaseg.catalogue.vessels import VESSEL_MEASURES
from retinaseg.cohort.examples import counted
from retinaseg.cohort.outputs.followed_eyes import ChangeCounts
from retinaseg.cohort.outputs.labels import label
from retinaseg.cohort.outputs.summary import Summary, listed_kinds, listed_marks
from retinaseg.screening.marks import PASS_NOTICE, CutOff
from retinaseg.visits.thresholds import FALSE_ALARMS, Thresholds

METHODS = "methods.txt"
# By the words that cite them in the text.
REFERENCES = {
    "Bennett et al. 1994": "Bennett AG, Rudnicka AR, Edgar DF. Improvements on Littmann's method of determining the "
    "size of retinal features by fundus photography. Graefes Arch Clin Exp Ophthalmol 1994;232:361-367.",
    "Fu et al. 2018": "Fu H, Cheng J, Xu Y, Wong DWK, Liu J, Cao X. Joint optic disc and cup segmentation based on "
    "multi-label deep network and polar transformation. IEEE Trans Med Imaging 2018;37:1597-1605.",
    "Grisan et al. 2008": "Grisan E, Foracchia M, Ruggeri A. A novel method for the automatic grading of retinal "
    "vessel tortuosity. IEEE Trans Med Imaging 2008;27:310-319.",
    "Knudtson et al. 2003": "Knudtson MD, Lee KE, Hubbard LD, Wong TY, Klein R, Klein BEK. Revised formulas for "
    "summarizing retinal vessel diameters. Curr Eye Res 2003;27:143-149.",
    "Zhang et al. 2019": "Zhang S, Fu H, Yan Y, et al. Attention guided network for retinal image segmentation. "
    "MICCAI 2019. arXiv:1907.12930.",
    "Zhang et al. 2020": "Zhang S, et al. Retinal image segmentation with a structure-texture demixing network. "
    "2020. arXiv:2008.00817.",
}
NETWORKS = {
    "ag-net": "based on AG-Net, Zhang et al. 2019",
    "m-net": "based on M-Net, Fu et al. 2018",
    "std-net": "based on STD-Net, Zhang et al. 2020",
}
TASK_NAMES = {"disc-cup": "Disc and cup measures", "vessel": "Vessel measures"}


def listed(names: Iterable[str]) -> str:
    return " and ".join(sorted(names))


def _checkpoints(names: Iterable[str], entries: dict[str, ModelEntry]) -> str:
    def described(name: str) -> str:
        entry = entries.get(name)
        if entry is None:
            return name
        facts = [NETWORKS.get(entry.architecture), f"SHA-256 {entry.sha256[:12]}"]
        return f"{name} ({'; '.join(filter(None, facts))})"

    return listed(map(described, names))


def _definitions(measures: Iterable[Measure], summary: Summary) -> Iterator[str]:
    """The catalogue's sentences for those of the measures that the table has."""
    return (measure.method for measure in measures if measure.method and measure.first_column in summary.filled)


def _photographs(summary: Summary, entries: dict[str, ModelEntry]) -> Iterator[str]:
    seen = summary.values
    yield (
        f"We analysed {counted(summary.photographs, 'fundus photograph')} with retinaseg "
        f"{listed(seen['retinaseg_version'] or [__version__])}, which is research software and not a medical device."
    )
    eyes = counted(summary.eyes, "eye")
    participants = counted(summary.participants, "participant")
    if summary.participants and summary.unassigned:
        yield (
            f"They came from {participants}. The participant or the side was unknown for "
            f"{counted(summary.unassigned, 'photograph')}, and the others showed {eyes}."
        )
    elif summary.participants:
        yield f"They showed {eyes} of {participants}."
    if missing := summary.outcomes["missing"]:
        yield f"Besides these, {counted(missing, 'listed photograph')} could not be found."
    if seen["locator"]:
        yield f"The field and the optic disc were located by {_checkpoints(seen['locator'], entries)}."
    if seen["run_precision"]:
        yield f"The networks ran on {listed(seen['run_device'])} in {listed(seen['run_precision'])}."


def _quality(summary: Summary) -> Iterator[str]:
    if grades := summary.values["quality_grade"]:
        counts = ", ".join(f"{grades[grade]:,} {grade}" for grade in ("good", "usable", "reject"))
        yield f"Image quality was graded automatically ({counts})."
    if "disc_quality_grade" in summary.filled:
        yield "The disc was graded separately, and the whole photograph's grade excluded no disc measure."
    for task, own in summary.tasks.items():
        given = own.trusted + own.doubtful
        yield f"{TASK_NAMES[task]} were obtained from {counted(given, 'photograph')}."
        if own.doubtful:
            yield f"They include {own.doubtful:,} that the software marked as doubtful."


def _exclusions(summary: Summary) -> str:
    """A table in plain text. A photograph counts once in each column, under the first reason that applies to it."""
    columns = [counts.excluded for counts in summary.tasks.values()]
    totals = sum(columns, Counter[str]())
    reasons = sorted(totals, key=lambda code: (-totals[code], code))
    if not reasons:
        return "No photograph was excluded."
    lines = [["Photographs excluded, by reason", *(TASK_NAMES[task] for task in summary.tasks)]]
    lines += [[label(code), *(f"{column[code]:,}" for column in columns)] for code in reasons]
    lines += [["Total", *(f"{column.total():,}" for column in columns)]]
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)


def _disc(summary: Summary, entries: dict[str, ModelEntry]) -> Iterator[str]:
    if names := summary.values["disc_cup_model"]:
        yield f"The optic disc and cup were segmented by {_checkpoints(names, entries)}."
        if styles := summary.values["cup_style"]:
            yield f"The cup style, which sets where the cup's edge is drawn, was {listed(styles)}."
        yield from _definitions(DISC_MEASURES, summary)


def _vessels(summary: Summary, entries: dict[str, ModelEntry]) -> Iterator[str]:
    if names := summary.values["vessel_model"]:
        what = "Vessels were segmented"
        if "artery_density" in summary.filled:
            what += ", and classed as arteries or veins,"
        yield f"{what} by {_checkpoints(names, entries)}."
        yield from _definitions(VESSEL_MEASURES, summary)
        yield from _ruler(summary)
        ratios = summary.filled["avr"]
        if 0 < ratios < summary.filled["vessel_density"]:
            yield f"The artery-to-vein ratio could be computed in {counted(ratios, 'photograph')}."


def _ruler(summary: Summary) -> Iterator[str]:
    current = summary.filled[RULER_COLUMN]
    if current:
        yield "Measures that refer to the disc used its segmented outline, and were withheld where it was unreadable."
    if older := summary.filled["vessel_model"] - current:
        yield (
            f"In {counted(older, 'photograph')}, an earlier release took the locating network's circle for the disc. "
            "It also scaled CRAE and CRVE up where their ring was partly out of view, and averaged sparsity over the "
            "whole field."
        )


def _kinds(summary: Summary) -> Iterator[str]:
    if summary.kinds.keys() - {"colour"}:
        yield f"The vessel measures came from these kinds of picture: {listed_kinds(summary.kinds)}."
    if summary.codes["wide_field"]:
        yield (
            "In a wide field, the disc and the cup were segmented in the 45-degree part around the disc and the fovea. "
            "Its whole-field vessel measures cover all of the visible retina, without a correction for the projection, "
            "and are not comparable with those of a 45-degree photograph."
        )
    if summary.kinds.keys() & MODALITIES:
        yield (
            "Infrared pictures, autofluorescence pictures and angiograms gave only the measures that need neither the "
            "disc nor the kind of vessel."
        )
    if stretched := summary.codes["stretched_picture"]:
        yield f"The field was stretched in {counted(stretched, 'photograph')}, and was made round before measuring."


def _scale(summary: Summary) -> Iterator[str]:
    yield from _definitions((*PHOTOGRAPH_MEASURES, *GIVEN_FACTS), summary)
    if summary.filled.keys() >= {"pixel_size_um", "axial_length_mm"}:
        yield (
            "Where the axial length was known, they were corrected for the eye's magnification (Bennett et al. 1994), "
            f"taking the pixel size to hold for an eye of {USUAL_AXIAL_LENGTH:g} mm."
        )


def _change(counts: ChangeCounts, own: Thresholds | None) -> Iterator[str]:
    if not counts.compared:
        return
    source = "the study's own repeated photographs" if own else "the software's reference pairs from single sittings"
    yield (
        "Each follow-up photograph was compared with the same eye's previous gradable visit, and with its first. The "
        "two photographs were aligned on their vessels by a quadratic transform. Four measures were tested: the "
        "vertical CDR, the narrowest rim, and the calibre of the same stretches of arteries and of veins. A measure "
        "counted as changed if its difference exceeded a threshold that combines its test-retest variation, from "
        f"{source}, with the pair's own uncertainty. The thresholds allow for a false alarm in {FALSE_ALARMS:.0%} of "
        "comparisons of an unchanged eye, over the four measures together."
    )
    yield (
        f"We compared {counted(counts.compared, 'follow-up photograph')} of {counted(counts.eyes, 'eye')}. A change "
        f"was found in {counted(counts.changed_eyes, 'eye')}. The vessels showed "
        f"{counted(counts.mix_ups, 'suspected mix-up')}, and no change was computed between different eyes."
    )
    if counts.unchecked_eyes:
        yield f"A mix-up could not be ruled out in {counted(counts.unchecked_eyes, 'eye')}."
    if counts.not_judged:
        reasons = "; ".join(f"{label(code).lower()} ({count:,})" for code, count in counts.not_judged.most_common())
        yield f"Some comparisons were not judged, in whole or in part, for these reasons: {reasons}."


def _referrals(summary: Summary, cut_off: CutOff | None) -> Iterator[str]:
    if cut_off:
        yield (
            f"An eye was marked for referral if any of its trusted photographs had a {cut_off}. Otherwise it was "
            "marked for review if it showed other disease or if it was uncertain whose eye it was, and for a retake if "
            f"no photograph gave a trusted CDR. {PASS_NOTICE} By the most urgent mark of their visits, the eyes were "
            f"marked: {listed_marks(summary.eye_marks)}."
        )
        if summary.person_marks:
            yield f"A participant took the more urgent mark of their eyes: {listed_marks(summary.person_marks)}."


def methods_text(
    summary: Summary,
    entries: dict[str, ModelEntry],
    changes: ChangeCounts,
    thresholds: Thresholds | None,
    cut_off: CutOff | None,
) -> str:
    """`entries` describes the checkpoints by their `name:version`, and `thresholds` are the user's own."""
    paragraphs = [
        [*_photographs(summary, entries), *_quality(summary)],
        [_exclusions(summary)],
        _disc(summary, entries),
        _vessels(summary, entries),
        _kinds(summary),
        _scale(summary),
        _change(changes, thresholds),
        _referrals(summary, cut_off),
    ]
    text = "\n\n".join(filter(None, map(" ".join, paragraphs)))
    cited = [reference for citation, reference in REFERENCES.items() if citation in text]
    return "\n".join([f"{text}\n", "References", *cited]) if cited else text

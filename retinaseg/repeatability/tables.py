"""A study's figures for a program, a spreadsheet, a terminal and the manual."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from retinaseg.catalogue.columns import CAMERA_UNITS, Column, describe, dictionary
from retinaseg.catalogue.figures import FEWEST_PAIRS, RELIABLE, Drift, Figures, Study
from retinaseg.files.writing import drafted, write_table
from retinaseg.visits import MEASURES, ComparisonNumbers, Thresholds, judge
from retinaseg.visits.records import Change

JSON = "repeatability.json"
CSV = "repeatability.csv"
THRESHOLDS = "thresholds.json"
HEADINGS = ("ICC (95%)", "Pairs", "With a value", "Smallest change")
THRESHOLD_HEADINGS = ("Aligned measure", "Pairs", "Smallest change: shipped", "Yours")


def write_study(study: Study, thresholds: Thresholds, out: Path) -> None:
    with drafted(out / THRESHOLDS) as draft:
        draft.write_text(thresholds.model_dump_json(indent=1) + "\n", encoding="utf-8")
    with drafted(out / JSON) as draft:
        draft.write_text(study.model_dump_json(indent=1) + "\n", encoding="utf-8")
    rows = ({"column": name, "unit": dictionary()[name].unit} | dict(found) for name, found in study.columns.items())
    write_table(out / CSV, ["column", "unit", *Figures.model_fields], rows)


def summary(study: Study) -> str:
    different = ""
    if study.pairs_of_different_eyes:
        different = f"Left out for showing different eyes: {study.pairs_of_different_eyes}. "
    return (
        f"{study.pairs} pairs from {study.subjects} subjects. {different}"
        f"Left out for a photograph graded reject: {study.pairs_left_out}. "
        f"Measured by {', '.join(study.made_by)}.\n"
        f"A star marks an experimental measure: an ICC below {RELIABLE}, or from under {FEWEST_PAIRS} pairs."
    )


def cells(column: Column, found: Figures) -> list[str]:
    """Under `HEADINGS`. A change in the camera's units is given as a share of the value."""
    icc = change = ""
    if found.icc is not None:
        icc = f"{found.icc:.2f} ({found.icc_low:.2f} to {found.icc_high:.2f})"
        if found.is_experimental:
            icc += " *"
    if column.unit in CAMERA_UNITS and found.smallest_relative_change is not None:
        change = f"{found.smallest_relative_change:.1%}"
    elif found.smallest_change is not None:
        change = f"{found.smallest_change:g}"
    return [icc, str(found.pairs), "" if found.share is None else f"{found.share:.0%}", change]


def threshold_rows(comparisons: Sequence[ComparisonNumbers], own: Thresholds) -> list[list[str]]:
    """Under `THRESHOLD_HEADINGS`. Each pair has a threshold of its own, so the median is given."""
    by_shipped = [judge(numbers) for numbers in comparisons]
    by_own = [judge(numbers, own) for numbers in comparisons]
    rows = []
    for measure in MEASURES:
        shipped = [each.changes[measure] for each in by_shipped if measure in each.changes]
        fitted = [each.changes[measure] for each in by_own if measure in each.changes]
        cells = [_typical(shipped), _typical(fitted) if own.pairs[measure] else "too few pairs"]
        rows.append([measure, str(len(shipped)), *cells])
    return rows


def _typical(changes: Sequence[Change]) -> str:
    shares = [change.smallest_relative_change for change in changes if change.smallest_relative_change]
    if shares:
        return f"{median(shares):.1%}"
    return f"{median(change.smallest_change for change in changes):.3f}" if changes else ""


def markdown(study: Study, drifts: Mapping[str, Drift]) -> str:
    """Every measure with its definition, but for those in micrometres, which share the pixels' figures."""
    rows = [["Column", "Definition", "Unit", *HEADINGS, "Drift"], ["---"] * (len(HEADINGS) + 4)]
    for name, column in describe(study, drifts).items():
        if column.is_measure and not name.endswith("_um"):
            figures = cells(column, study.columns.get(name, Figures(pairs=0, share=None)))
            drift = "" if column.drift is None else f"{column.drift:.1%}, {column.drift_p90:.1%}"
            rows.append([f"`{name}`", column.definition, column.unit, *figures, drift])
    return "\n".join([summary(study), "", *(f"| {' | '.join(row)} |" for row in rows)])

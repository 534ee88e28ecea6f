"""report.html: what became of the photographs, the distributions, and each photograph that needs a look.

The rows are read once for the counts, and again for each list of names, so that no list is held in memory.
"""

import heapq
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from retinaseg.catalogue.row import COLUMNS, Row
from retinaseg.cohort.outputs.changes import RATED, ChangeCounts, Changes, is_changed, is_mixed_up
from retinaseg.cohort.outputs.eyes import VisitSummary
from retinaseg.cohort.outputs.labels import label
from retinaseg.cohort.outputs.rows import Rows
from retinaseg.cohort.outputs.summary import Summary, listed_kinds
from retinaseg.pages import write_page
from retinaseg.screening.trust import codes, disc_doubts, has_trusted_cdr, has_trusted_vessels, vessel_doubts
from retinaseg.visits.records import CALIBRES, Measure

REPORT = "report.html"
PLOTTED = {
    "cdr_vertical": "Vertical CDR",
    "cdr_difference": "CDR, right eye minus left",
    "rim_narrowest_ratio": "Narrowest rim-to-disc ratio",
    "vessel_density": "Vessel density",
    "vessel_calibre_disc_diameters": "Mean calibre, disc diameters",
    "vessel_tortuosity": "Tortuosity",
    "fractal_dimension": "Fractal dimension",
    "avr": "Artery-to-vein ratio",
}
# The codes that cast doubt on a picture or its masks. The others are about the manifest, the model or one measure.
DOUBTS = {
    *("low_resolution", "underexposed", "overexposed", "blurred", "swapped_colours", "several_discs"),
    *("disc_not_found", "disc_at_edge", "disc_uncertain", "no_cup", "eye_conflict", "implausible_pixel_size"),
    *("too_few_vessels", "stretched_picture"),
}
FLAWS = {"poor_quality": "quality_reasons", "disc_unreadable": "disc_quality_reasons"}  # the column that says why
LOW_DENSITY, LARGE_CDR, LARGE_DIFFERENCE = 0.05, 0.7, 0.2
SHOWN = 24


class Card(NamedTuple):
    weight: float
    path: str
    overlay: str
    disc_crop: str
    reasons: str


class PairCard(NamedTuple):
    title: str
    paths: str
    picture: str | None
    findings: str


@dataclass
class Survey:
    """What one pass over the rows gathers."""

    values: dict[str, array] = field(default_factory=lambda: {name: array("f") for name in PLOTTED})
    cards: dict[str, list[Card]] = field(default_factory=lambda: {"doubtful": [], "unusual": []})  # heaps
    counts: Counter[str] = field(default_factory=Counter)  # of each kind of card, shown or not


def _with_flaws(code: str, row: Row) -> str:
    flaws = ", ".join((row.get(FLAWS.get(code, "")) or "").split()).replace("_", " ")
    return f"{label(code)} ({flaws})" if flaws else label(code)


def _doubts(row: Row) -> dict[str, float]:
    """Each with its weight. A doubt for which numbers are withheld weighs more than a warning."""
    found = {_with_flaws(code, row): 2.0 for code in (*disc_doubts(row), *vessel_doubts(row))}
    found |= {label(code): 1.0 for code in codes(row) if code in DOUBTS}
    if (density := row.get("vessel_density")) is not None and density < LOW_DENSITY:
        found["Few vessels"] = 0.8
    return found


def _findings(row: Row, visit: VisitSummary) -> dict[str, float]:
    found = {}
    if has_trusted_cdr(row) and (cdr := row["cdr_vertical"]) >= LARGE_CDR:
        found[f"CDR {cdr:.2f}"] = cdr
    if row["path"] == visit.difference_path and abs(difference := row["cdr_difference"]) >= LARGE_DIFFERENCE:
        found[f"The CDR is {abs(difference):.2f} larger than the other eye's"] = LARGE_CDR
    return found


def _card(row: Row, reasons: dict[str, float]) -> Card:
    return Card(
        sum(reasons.values()), row["path"], row["overlay"], row.get("disc_crop") or "", ". ".join(reasons) + "."
    )


def _survey(rows: Rows) -> Survey:
    survey = Survey()
    for row, visit in rows.with_summaries():
        has_cdr, has_vessels = has_trusted_cdr(row), has_trusted_vessels(row)
        for name, values in survey.values.items():
            if name == "cdr_difference":
                counts = row["path"] == visit.difference_path
            else:
                counts = has_cdr if name in COLUMNS["disc-cup"] else has_vessels
            if counts and row.get(name) is not None:
                values.append(row[name])
        if row.get("overlay") and (reasons := (doubts := _doubts(row)) | _findings(row, visit)):
            survey.counts[kind := "doubtful" if doubts else "unusual"] += 1
            push = heapq.heappush if len(survey.cards[kind]) < SHOWN else heapq.heappushpop
            push(survey.cards[kind], _card(row, reasons))
    return survey


def _other_doubtful(rows: Rows, shown: Iterable[Card]) -> Iterator[Card]:
    paths = {card.path for card in shown}
    for row, visit in rows.with_summaries():
        if row.get("overlay") and row["path"] not in paths and (doubts := _doubts(row)):
            yield _card(row, doubts | _findings(row, visit))


def _change(line: Row, measure: Measure, suffix: str) -> str:
    change = line[RATED[measure] + suffix]
    return f"{label(measure)} {change:+.0%}" if measure in CALIBRES else f"{label(measure)} {change:+.2f}"


def _pair_card(line: Row, from_first: bool) -> PairCard:
    partner, suffix = ("first", "_from_first") if from_first else ("earlier", "")
    return PairCard(
        f"{line['subject']}, {line['eye']} eye: visits {line[f'{partner}_visit']} and {line['visit']}",
        f"{line[f'{partner}_path']} and {line['path']}",
        line[f"picture{suffix}"],
        ". ".join(_change(line, measure, suffix) for measure in line[f"changed{suffix}"].split()),
    )


def _tallied(counts: Counter[str]) -> list[tuple[str, str]]:
    return [(label(code), f"{count:,}") for code, count in counts.most_common()]


def write_report(
    file: Path, rows: Rows, summary: Summary, changes: Changes, counts: ChangeCounts, warnings: Iterable[str]
) -> None:
    """`warnings` are about the cohort as a whole."""
    from retinaseg.pages.plots import histogram  # Matplotlib is slow to load

    survey = _survey(rows)
    marks = {rows.cut_off.column: rows.cut_off.value} if rows.cut_off else {}
    plots = (
        histogram(
            PLOTTED[name], values, "Pairs of eyes" if name == "cdr_difference" else "Photographs", marks.get(name)
        )
        for name, values in survey.values.items()
        if values
    )
    write_page(
        file,
        "cohort/outputs/report.html",
        summary=summary,
        warnings=warnings,
        plots=plots,
        kinds=listed_kinds(summary.kinds),
        cut_off=rows.cut_off,
        changes=counts,
        own_thresholds=bool(changes.thresholds),
        changed=(_pair_card(line, not line["changed"]) for line in changes if is_changed(line)),
        mixed_up=(_pair_card(line, line["same_eye"] is not False) for line in changes if is_mixed_up(line)),
        shown={kind: sorted(cards, reverse=True) for kind, cards in survey.cards.items()},
        found=survey.counts,
        other_doubtful=_other_doubtful(rows, survey.cards["doubtful"]),
        errors=((row["path"], row["error_detail"]) for row in rows if row.get("error")),
        tallied=_tallied,
    )

"""report.html: what became of the photographs, each eye and photograph that needs a look, and the distributions.

The rows are read once for the counts, and again for each list, so that no list is held in memory.
"""

import heapq
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from retinaseg.catalogue.row import COLUMNS, Row
from retinaseg.catalogue.warnings import WARNINGS
from retinaseg.cohort.examples import CohortWarning
from retinaseg.cohort.outputs.changes import Changes
from retinaseg.cohort.outputs.eye_cards import changed_cards, marked_cards, mixed_up_cards, not_judged_cards
from retinaseg.cohort.outputs.followed_eyes import ChangeCounts
from retinaseg.cohort.outputs.labels import label
from retinaseg.cohort.outputs.summary import Summary, listed_kinds
from retinaseg.cohort.tabulating.eyes import Findings
from retinaseg.cohort.tabulating.rows import Rows
from retinaseg.pages import write_page
from retinaseg.screening.marks import MEANINGS, PASS_NOTICE
from retinaseg.screening.trust import codes, disc_doubts, has_trusted_cdr, has_trusted_vessels, vessel_doubts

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
FLAWS = {"poor_quality": "quality_reasons", "disc_unreadable": "disc_quality_reasons"}  # the column that says why
LOW_DENSITY = 0.05
LARGE_CDR = 0.7
LARGE_DIFFERENCE = 0.2
SHOWN = 24  # pictures of doubtful photographs, and as many of unusual ones


class PhotographCard(NamedTuple):
    weight: float  # the heaviest come first
    path: str
    overlay: str
    disc_crop: str
    reasons: str


@dataclass
class Survey:
    """What one pass over the rows gathers."""

    values: dict[str, array] = field(default_factory=lambda: {name: array("f") for name in PLOTTED})
    cards: dict[str, list[PhotographCard]] = field(default_factory=lambda: {"doubtful": [], "unusual": []})  # heaps
    counts: Counter[str] = field(default_factory=Counter)  # of each kind of card, shown or not

    def add_card(self, kind: str, card: PhotographCard) -> None:
        self.counts[kind] += 1
        heapq.heappush(self.cards[kind], card)
        if len(self.cards[kind]) > SHOWN:
            heapq.heappop(self.cards[kind])


def _with_flaws(code: str, row: Row) -> str:
    flaws = (row.get(FLAWS[code]) or "").split() if code in FLAWS else []
    return f"{label(code)} ({', '.join(flaws).replace('_', ' ')})" if flaws else label(code)


def _doubts(row: Row) -> dict[str, float]:
    """Each doubt in words, with its weight. A doubt for which numbers are withheld weighs more than a warning."""
    found = {_with_flaws(code, row): 2.0 for code in (*disc_doubts(row), *vessel_doubts(row))}
    for code in codes(row):
        if code in WARNINGS and WARNINGS[code].needs_review:
            found.setdefault(label(code), 1.0)
    density = row.get("vessel_density")
    if density is not None and density < LOW_DENSITY:
        found["Few vessels"] = 0.8
    return found


def _unusual_values(row: Row, findings: Findings) -> dict[str, float]:
    """Each unusual value in words, with its weight."""
    found = {}
    if has_trusted_cdr(row) and row["cdr_vertical"] >= LARGE_CDR:
        found[f"CDR {row['cdr_vertical']:.2f}"] = row["cdr_vertical"]
    difference = abs(findings.cdr_difference or 0)
    if findings.stands_for_both_eyes and difference >= LARGE_DIFFERENCE:
        found[f"The CDR is {difference:.2f} larger than the other eye's"] = LARGE_CDR
    return found


def _card(row: Row, reasons: dict[str, float]) -> PhotographCard:
    sentences = ". ".join(reasons) + "."
    return PhotographCard(sum(reasons.values()), row["path"], row["overlay"], row.get("disc_crop") or "", sentences)


def _is_plotted(column: str, row: Row, findings: Findings) -> bool:
    if row.get(column) is None:
        return False
    if column == "cdr_difference":
        return findings.stands_for_both_eyes
    return has_trusted_cdr(row) if column in COLUMNS["disc-cup"] else has_trusted_vessels(row)


def _survey(rows: Rows) -> Survey:
    survey = Survey()
    for row, findings in rows.with_findings():
        for column, values in survey.values.items():
            if _is_plotted(column, row, findings):
                values.append(row[column])
        doubts = _doubts(row)
        reasons = doubts | _unusual_values(row, findings)
        if row.get("overlay") and reasons:
            survey.add_card("doubtful" if doubts else "unusual", _card(row, reasons))
    return survey


def _other_doubtful(rows: Rows, shown: Iterable[PhotographCard]) -> Iterator[PhotographCard]:
    shown_paths = {card.path for card in shown}
    for row, findings in rows.with_findings():
        doubts = _doubts(row)
        if doubts and row.get("overlay") and row["path"] not in shown_paths:
            yield _card(row, doubts | _unusual_values(row, findings))


def _plots(survey: Survey, rows: Rows) -> Iterator[object]:
    from retinaseg.pages.plots import histogram  # Matplotlib is slow to load

    cut_offs = {rows.cut_off.column: rows.cut_off.value} if rows.cut_off else {}
    for column, values in survey.values.items():
        if values:
            counted = "Pairs of eyes" if column == "cdr_difference" else "Photographs"
            yield histogram(PLOTTED[column], values, counted, cut_offs.get(column))


def _tallied(counts: Counter[str]) -> list[tuple[str, str]]:
    return [(label(code), f"{count:,}") for code, count in counts.most_common()]


def write_report(
    file: Path, rows: Rows, summary: Summary, changes: Changes, counts: ChangeCounts, warnings: Iterable[CohortWarning]
) -> None:
    survey = _survey(rows)
    not_judged_reasons = counts.not_judged.copy()
    del not_judged_reasons["different_eye"]  # mix-ups have a section of their own
    write_page(
        file,
        "cohort/outputs/report.html",
        summary=summary,
        warnings=warnings,
        cut_off=rows.cut_off,
        meanings=MEANINGS,
        pass_notice=PASS_NOTICE,
        marked_counts=Counter(eye.mark for eye in rows.marked_eyes()),
        marked=lambda mark: marked_cards(rows, mark),
        changes=counts,
        own_thresholds=bool(changes.thresholds),
        changed=changed_cards(rows, changes),
        mixed_up=mixed_up_cards(rows, changes),
        not_judged=not_judged_cards(rows, changes),
        not_judged_reasons=_tallied(not_judged_reasons),
        not_judged_count=sum(1 for _ in not_judged_cards(rows, changes)),
        plots=_plots(survey, rows),
        kinds=listed_kinds(summary.kinds),
        shown={kind: sorted(cards, reverse=True) for kind, cards in survey.cards.items()},
        found=survey.counts,
        other_doubtful=_other_doubtful(rows, survey.cards["doubtful"]),
        errors=((row["path"], row["error_detail"]) for row in rows if row.get("error")),
        tallied=_tallied,
    )

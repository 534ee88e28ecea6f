"""report.html: how many photographs are good, the distributions, and the overlays most in need of a look."""

import heapq
from array import array
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from retinaseg.cohort.outputs.changes import Tally
from retinaseg.cohort.outputs.labels import label
from retinaseg.pages import write_page
from retinaseg.result.row import Row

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
# What casts doubt on the picture or its masks. The other codes are about the manifest, the model or one measure.
DOUBTS = {"not_a_fundus": 2.0, "poor_quality": 2.0} | dict.fromkeys(
    (
        *("low_resolution", "underexposed", "overexposed", "blurred", "swapped_colours", "several_discs"),
        *("disc_not_found", "disc_at_edge", "disc_uncertain", "no_cup", "eye_conflict", "implausible_pixel_size"),
        "too_few_vessels",
    ),
    1.0,
)
GRADES = {"good": "good", "usable": "usable", "reject": "rejected"}
WIDE_INTERVAL = 0.4  # every CDR has an interval, which is 0.2 to 0.27 wide on average
SHOWN = 24


class Card(NamedTuple):
    weight: float
    path: str
    overlay: str
    reasons: str


def _codes(row: Row) -> list[str]:
    """Once each: a disc that wasn't found is an error of one task and a warning of the other."""
    return list(dict.fromkeys(f"{row.get('error', '')} {row.get('warnings', '')}".split()))


def _doubts(row: Row) -> dict[str, float]:
    found = {label(code): DOUBTS[code] for code in _codes(row) if code in DOUBTS}
    if (density := row.get("vessel_density")) is not None and density < 0.05:
        found["Few vessels"] = 0.8
    if row.get("cdr_high") is not None and (width := row["cdr_high"] - row["cdr_low"]) >= WIDE_INTERVAL:
        found[f"The CDR is unsure: {row['cdr_low']:.2f} to {row['cdr_high']:.2f}"] = width
    return found


def _findings(row: Row) -> dict[str, float]:
    found = {}
    if (cdr := row.get("cdr_vertical")) and cdr >= 0.7:
        found[f"CDR {cdr:.2f}"] = cdr
    if abs(difference := row.get("cdr_difference") or 0) >= 0.2:
        found[f"The eyes' CDRs differ by {abs(difference):.2f}"] = 0.7
    return found


def _outcome(row: Row) -> str:
    if row.get("error") and not row.get("locator"):
        return "failed"
    return GRADES.get(row.get("quality_grade", ""), "ungraded")


def _tallied(codes: Counter[str]) -> list[tuple[str, str]]:
    return [(label(code), f"{count:,}") for code, count in codes.most_common()]


def write_report(file: Path, rows: Iterable[Row], warnings: Iterable[str] = (), changes: Tally | None = None) -> str:
    """`warnings` are about the cohort as a whole. Returns the summary line."""
    from retinaseg.pages.plots import histogram  # Matplotlib is slow to load

    values = {name: array("f") for name in PLOTTED}
    cards: dict[str, list[Card]] = {"doubtful": [], "unusual": []}
    outcomes = Counter(dict.fromkeys((*GRADES.values(), "failed"), 0))
    codes, errors = Counter[str](), []
    for row in rows:
        outcomes[outcome := _outcome(row)] += 1
        codes.update(_codes(row))
        for name in PLOTTED:
            if outcome != "rejected" and row.get(name) is not None:
                values[name].append(row[name])
        if row.get("error"):
            errors.append((row["path"], row["error_detail"]))
        if row.get("overlay") and (why := _doubts(row) | _findings(row)):
            shown = cards["doubtful" if _doubts(row) else "unusual"]
            push = heapq.heappush if len(shown) < SHOWN else heapq.heappushpop
            push(shown, Card(sum(why.values()), row["path"], row["overlay"], ". ".join(why) + "."))
    write_page(
        file,
        "cohort/outputs/report.html",
        outcomes=outcomes,
        warnings=warnings,
        plots=(histogram(PLOTTED[name], found) for name, found in values.items() if found),
        changes=changes,
        shown={kind: sorted(found, reverse=True) for kind, found in cards.items()},
        codes=codes,
        errors=errors,
        tallied=_tallied,
    )
    graded = ", ".join(f"{count} {name}" for name, count in outcomes.items())
    return f"{outcomes.total()} photographs, {len(errors)} with an error. {graded}."

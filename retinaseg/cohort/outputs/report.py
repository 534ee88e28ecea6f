"""report.html: how many photographs are good, the distributions, and the overlays most in need of a look."""

import heapq
import re
from array import array
from collections import Counter
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote

from retinaseg import NOTICE
from retinaseg.cohort.outputs.changes import CHANGES, Tally
from retinaseg.cohort.outputs.histogram import histogram
from retinaseg.cohort.wording import WORDS, in_words
from retinaseg.files.writing import drafted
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
COMMON_GAPS = {"too_few_arteries", "too_few_veins"}  # kept for programs written against 0.2.0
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
SHOWN, LISTED = 24, 200

Look = tuple[float, str, str, str]  # the weight, the path, the overlay and the reasons


def _codes(row: Row) -> list[str]:
    """Once each: a disc that wasn't found is an error of one task and a warning of the other."""
    return list(dict.fromkeys(f"{row.get('error', '')} {row.get('warnings', '')}".split()))


def _doubts(row: Row) -> dict[str, float]:
    found = {in_words(code): DOUBTS[code] for code in _codes(row) if code in DOUBTS}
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


def reasons(row: Row) -> dict[str, float]:
    """Why a photograph deserves a look, each reason with its weight. A clean one has none."""
    return _doubts(row) | _findings(row)


def _outcome(row: Row) -> str:
    if row.get("error") and not row.get("locator"):
        return "failed"
    return GRADES.get(row.get("quality_grade", ""), "ungraded")


def _card(path: str, overlay: str, why: str) -> str:
    link = quote(overlay)
    return (
        f'<figure><a href="{link}"><img src="{link}" loading="lazy" alt="The overlay of {escape(path)}"></a>'
        f"<figcaption><b>{escape(path)}</b><br>{escape(why)}</figcaption></figure>"
    )


def _cards(looks: list[Look], total: int) -> str:
    more = f"<p>And {total - len(looks):,} more.</p>" * (total > len(looks))
    return "".join(_card(*look[1:]) for look in sorted(looks, reverse=True)) + more or "<p>None</p>"


def _tallied(codes: Counter[str]) -> str:
    return "".join(f"<tr><td>{escape(in_words(code))}<td>{count:,}" for code, count in codes.most_common())


def _without_codes(doubt: str) -> str:
    return re.sub(rf" \(({'|'.join(WORDS)})\)", "", doubt)


def _changes(tally: Tally | None) -> str:
    if not tally or not tally.compared:
        return ""
    return (
        f"<h2>Change between visits</h2><p>Compared with the same eye at an earlier visit: {tally.compared:,}. "
        f"With a change larger than the smallest that can be told: {tally.changed:,}. An unchanged eye passes that "
        f'in about one measure of twenty. Each is in <a href="{CHANGES}">{CHANGES}</a>.</p>'
    ) + f"<p>Not judged, in whole or in part:</p><table>{_tallied(tally.not_judged)}</table>" * bool(tally.not_judged)


def write_report(file: Path, rows: Iterable[Row], doubts: Iterable[str] = (), changes: Tally | None = None) -> str:
    """`doubts` are warnings about the cohort as a whole. Returns the summary line."""
    values = {name: array("f") for name in PLOTTED}
    looks: dict[str, list[Look]] = {"doubtful": [], "unusual": []}
    outcomes = Counter(dict.fromkeys((*GRADES.values(), "failed"), 0))
    codes, counts, errors = Counter[str](), Counter[str](), list[str]()
    for row in rows:
        outcomes[outcome := _outcome(row)] += 1
        codes.update(_codes(row))
        for name in PLOTTED:
            if outcome != "rejected" and row.get(name) is not None:
                values[name].append(row[name])
        if row.get("error"):
            counts["errors"] += 1
            if len(errors) < LISTED:
                errors.append(f"<tr><td>{escape(row['path'])}<td>{escape(row['error_detail'])}")
        if row.get("overlay") and (why := reasons(row)):
            counts[kind := "doubtful" if _doubts(row) else "unusual"] += 1
            push = heapq.heappush if len(looks[kind]) < SHOWN else heapq.heappushpop
            push(looks[kind], (sum(why.values()), row["path"], row["overlay"], ". ".join(why) + "."))
    total = f"{outcomes.total():,} photograph{'s' * (outcomes.total() != 1)}"
    page = Template((Path(__file__).parent / "report.html").read_text(encoding="utf-8")).substitute(
        {kind: _cards(found, counts[kind]) for kind, found in looks.items()},
        total=total,
        counts="".join(f'<li class="{name}"><b>{count:,}</b> {name}' for name, count in outcomes.items()),
        notice=NOTICE,
        doubts="".join(f'<p class="doubt">{escape(_without_codes(doubt))}</p>' for doubt in doubts),
        plots="".join(histogram(PLOTTED[name], found) for name, found in values.items() if found),
        changes=_changes(changes),
        codes=_tallied(codes) or "<tr><td>None",
        errors="".join(errors) + "<tr><td>The rest are in results.csv." * (counts["errors"] > LISTED) or "<tr><td>None",
    )
    with drafted(file) as draft:
        draft.write_text(page, encoding="utf-8")
    graded = ", ".join(f"{count} {name}" for name, count in outcomes.items())
    return f"{outcomes.total()} photographs, {counts['errors']} with an error. {graded}."

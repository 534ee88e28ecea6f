"""report.html: the distributions, and the overlays most in need of a look."""

import heapq
from collections import Counter
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote

import numpy as np

from retinaseg import NOTICE
from retinaseg.cohort.drafts import drafted
from retinaseg.cohort.journal import Row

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
COMMON_GAPS = {"too_few_arteries", "too_few_veins"}  # they tell nothing about the masks
SHOWN, LISTED = 24, 200


def reasons(row: Row) -> dict[str, float]:
    """Why a photograph deserves a look, each reason with its weight."""
    codes = f"{row.get('error', '')} {row.get('warnings', '')}".split()
    found = {code.replace("_", " "): 1.0 for code in codes if code not in COMMON_GAPS}
    if (cdr := row.get("cdr_vertical")) and cdr >= 0.7:
        found[f"CDR {cdr:.2f}"] = cdr
    if abs(difference := row.get("cdr_difference") or 0) >= 0.2:
        found[f"the eyes' CDRs differ by {abs(difference):.2f}"] = 0.7
    if (density := row.get("vessel_density")) is not None and density < 0.05:
        found["few vessels"] = 0.8
    if row.get("cdr_high") is not None:
        found[f"CDR between {row['cdr_low']:.2f} and {row['cdr_high']:.2f}"] = row["cdr_high"] - row["cdr_low"]
    return found


def _histogram(title: str, values: list[float]) -> str:
    counts, edges = np.histogram(values, 20, (min(values), max(values) + 1e-3))
    bars = "".join(
        f'<rect x="{15 * k}" y="{100 - height:.1f}" width="14" height="{height:.1f}">'
        f"<title>{edges[k]:.3g} to {edges[k + 1]:.3g}: {counts[k]}</title></rect>"
        for k, height in enumerate(100 * counts / counts.max())
    )
    ends = f'<text y="116">{edges[0]:.3f}</text><text x="300" y="116" text-anchor="end">{edges[-1]:.3f}</text>'
    return (
        f'<figure><svg viewBox="0 0 300 120" role="img" aria-label="{title}">{bars}{ends}</svg>'
        f"<figcaption><b>{title}</b><br>median {np.median(values):.3f} of {len(values)}</figcaption></figure>"
    )


def _card(path: str, overlay: str, why: str) -> str:
    link = quote(overlay)
    return (
        f'<figure><a href="{link}"><img src="{link}" loading="lazy" alt="The overlay of {escape(path)}"></a>'
        f"<figcaption><b>{escape(path)}</b><br>{escape(why)}</figcaption></figure>"
    )


def write_report(file: Path, rows: Iterable[Row], doubts: Iterable[str] = ()) -> str:
    """`doubts` are warnings about the cohort as a whole. Returns the summary line."""
    values: dict[str, list[float]] = {name: [] for name in PLOTTED}
    looks: list[tuple[float, str, str, str]] = []
    codes: Counter[str] = Counter()
    errors, total = [], 0
    for row in rows:
        total += 1
        codes.update(f"{row.get('error', '')} {row.get('warnings', '')}".split())
        for name in PLOTTED:
            values[name] += [] if row.get(name) is None else [row[name]]
        if row.get("error"):
            errors.append(f"<tr><td>{escape(row['path'])}<td>{escape(row['error_detail'])}")
        if row.get("overlay"):
            why = reasons(row)
            looks = heapq.nlargest(SHOWN, [*looks, (sum(why.values()), row["path"], row["overlay"], "; ".join(why))])
    summary = f"{total} photographs, {len(errors)} with an error."
    page = Template((Path(__file__).parent / "report.html").read_text(encoding="utf-8")).substitute(
        summary=summary,
        notice=NOTICE,
        doubts="".join(f"<p>{escape(doubt)}</p>" for doubt in doubts),
        plots="".join(_histogram(PLOTTED[name], found) for name, found in values.items() if found),
        looks="".join(_card(*look[1:]) for look in looks),
        codes="".join(f"<tr><td>{escape(code)}<td>{count}" for code, count in codes.most_common()) or "<tr><td>None",
        errors="".join(errors[:LISTED]) + "<tr><td>The rest are in results.csv." * (len(errors) > LISTED)
        or "<tr><td>None",
    )
    with drafted(file) as draft:
        draft.write_text(page, encoding="utf-8")
    return summary

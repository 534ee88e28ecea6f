"""A calibration as one HTML file, with a Bland-Altman plot before and after."""

import math
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from retinaseg import NOTICE
from retinaseg.calibration import advice
from retinaseg.calibration.fitting import Agreement, Calibration
from retinaseg.files.writing import drafted

LEFT, TOP, WIDTH, HEIGHT = 62, 10, 340, 260  # the plot's frame, within the picture

Points = list[tuple[str, float, float]]  # a name, our CDR and the graders'


def _plot(title: str, points: Points, agreement: Agreement, tenths: int) -> str:
    """The differences' axis reaches `tenths` either way."""

    def x(mean: float) -> float:
        return round(LEFT + WIDTH * mean, 1)

    def y(difference: float) -> float:
        return round(TOP + HEIGHT / 2 * (1 - difference * 10 / tenths), 1)

    def level(value: float, kind: str) -> str:
        return f'<path class="{kind}" d="M{LEFT} {y(value)}h{WIDTH}"/>'

    step = math.ceil(tenths / 4)
    marks = [f'<rect x="{LEFT}" y="{TOP}" width="{WIDTH}" height="{HEIGHT}"/>']
    for tick in (k / 10 for k in range(-tenths, tenths + 1) if k % step == 0):
        marks += level(tick, "grid" if tick else "zero"), _text(LEFT - 6, y(tick) + 4, f"{tick:g}", "end")
    marks += (_text(x(k / 5), TOP + HEIGHT + 18, f"{k / 5:g}") for k in range(6))
    for value, kind in ((agreement.bias, "bias"), *((limit, "limit") for limit in agreement.limits)):
        marks.append(level(value, kind))
    marks.append(_text(LEFT + WIDTH + 5, y(agreement.bias) + 4, f"{agreement.bias:+z.3f}", "start"))
    marks += (
        f'<circle cx="{x((ours + theirs) / 2)}" cy="{y(ours - theirs)}" r="4">'
        f"<title>{escape(name)}: ours {ours:.2f}, the graders' {theirs:.2f}</title></circle>"
        for name, ours, theirs in points
    )
    marks.append(_text(x(0.5), TOP + HEIGHT + 40, "The mean of the two CDRs"))
    marks.append(f'<g transform="rotate(-90)">{_text(-y(0), 16, "Ours minus the graders")}</g>')
    label = f"Bland-Altman plot. {title}. The bias is {agreement.bias:+z.3f}."
    return (
        f'<figure><figcaption>{title}</figcaption><svg viewBox="0 0 460 320" role="img" aria-label="{label}">'
        f"{''.join(marks)}</svg></figure>"
    )


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>'


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
    return f"<table><tr>{''.join(f'<th>{name}' for name in header)}{body}</table>" if body else "<p>None.</p>"


def write_page(found: Calibration, file: Path) -> None:
    before = [(case.name, case.before, case.graders) for case in found.cases]
    after = [(case.name, case.after, case.graders) for case in found.cases]
    shown = *(ours - theirs for _, ours, theirs in before + after), *found.before.limits, *found.after.limits
    tenths = math.floor(10 * max(map(abs, shown))) + 1
    cases = sorted(found.cases, key=lambda case: -abs(case.after - case.graders))
    uses = "\n".join(advice.uses(found))
    page = Template((Path(__file__).parent / "page.html").read_text(encoding="utf-8")).substitute(
        notice=NOTICE,
        verdict=escape(advice.verdict(found)),
        warnings="".join(f'<p class="warning">{escape(warning)}</p>' for warning in found.warnings),
        uses=uses and f"<pre>{escape(uses)}</pre>",
        method=escape(advice.method(found)),
        figures=_table(advice.HEADER, advice.rows(found)),
        plots=_plot(f"Before: {found.in_use}", before, found.before, tenths)
        + _plot(f"After: {found.fitted:g}, cross-validated", after, found.after, tenths),
        cases=_table(
            ("photograph", "graders", "before", "after"),
            ((case.name, *(f"{cdr:.2f}" for cdr in (case.graders, case.before, case.after))) for case in cases),
        ),
        left_out=_table(("photograph", "why"), ((each.name, each.reason) for each in found.left_out)),
    )
    with drafted(file) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")

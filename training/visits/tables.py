"""A study of visits as Markdown tables."""

from collections.abc import Callable, Sequence

import numpy as np

from retinaseg.repeatability.statistics import smallest_change
from retinaseg.visits import MEASURES, ComparisonNumbers
from retinaseg.visits.records import CALIBRES, Measure
from training.evaluation.markdown import table
from training.visits.study import LARGER, NARROWER, PALER, UNCHANGED, Study

HEADINGS = "CDR", "Narrowest rim", "Arteries", "Veins"


def _values(comparisons: Sequence[ComparisonNumbers], measure: Measure, field: str = "change") -> np.ndarray:
    """`change` or `smallest_change` in each pair that was judged. For a calibre it is a share."""
    changes = [numbers.changes[measure] for numbers in comparisons if measure in numbers.changes]
    return np.array([getattr(one, field) / (one.earlier if measure in CALIBRES else 1) for one in changes])


def _counts(comparisons: Sequence[ComparisonNumbers]) -> list[str]:
    """One row's cells: the pairs, each verdict on the eye, the pairs with any flag, and each measure's flags."""
    verdicts = [sum(numbers.same_eye is verdict for numbers in comparisons) for verdict in (True, False, None)]
    cells = [str(count) for count in (len(comparisons), *verdicts, sum(bool(one.changed) for one in comparisons))]
    for measure in MEASURES:
        judged = len(_values(comparisons, measure))
        cells.append(f"{sum(measure in one.changed for one in comparisons)} of {judged}" if judged else "")
    return cells


def _sizes(study: Study) -> list[list[str]]:
    summaries: list[tuple[str, str, str, Callable[..., float]]] = [
        ("Smallest detectable change", UNCHANGED, "change", smallest_change),
        ("Median threshold", UNCHANGED, "smallest_change", np.median),
        *((f"Median change read: {case.lower()}", case, "change", np.median) for case in (NARROWER, LARGER, PALER)),
    ]
    rows = []
    for label, case, field, summary in summaries:
        rows.append([label])
        for measure in MEASURES:
            values = _values(study.cases.get(case, []), measure, field)
            rows[-1].append(format(summary(values), ".1%" if measure in CALIBRES else ".3f") if len(values) else "")
    return rows


def as_markdown(study: Study) -> str:
    headings = "The later photograph", "Pairs", "Same eye", "Different eye", "Undetermined", "Any flag", *HEADINGS
    counts = table(headings, [[case, *_counts(comparisons)] for case, comparisons in study.cases.items()])
    comparison, analysis = (np.median(study.seconds[step]) for step in ("comparison", "analysis"))
    notes = f"Comparing two results took a median of {comparison:.2f} s on one core, and one analysis {analysis:.2f} s."
    if study.unmatched:
        notes += f"\nThe unchanged pairs that were not aligned are those of {', '.join(study.unmatched)}."
    return "\n\n".join([counts, table(("", *HEADINGS), _sizes(study)), notes])

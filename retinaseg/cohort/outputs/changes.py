"""changes.csv: each photograph against the same eye at its previous visit, and at its first."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from retinaseg.catalogue.columns import Column
from retinaseg.catalogue.row import MODEL_COLUMNS, Row
from retinaseg.cohort.folder.files import has_files
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.models import has_older_measures
from retinaseg.cohort.outputs.followed_eyes import ComparedPair, FollowedEye
from retinaseg.visits import MEASURES, ComparisonNumbers, Thresholds, judge
from retinaseg.visits.records import CALIBRES

FIRST = ("subject", "eye", "visit", "earlier_visit", "path", "earlier_path", "changed", "not_judged", "same_eye")
GRADES = ("quality_grade", "disc_quality_grade")
# The change that can be compared between pairs: a calibre's is relative, since its pixels depend on the camera.
RATED = {measure: f"{measure}_relative_change" if measure in CALIBRES else f"{measure}_change" for measure in MEASURES}
FROM_FIRST = ("changed", "not_judged", "same_eye", "picture", *RATED.values())
DAYS_A_YEAR = 365.25


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def differences(before: Row, after: Row, measures: Iterable[Column]) -> Row:
    """The later row's value minus the earlier row's, for each measure that both have."""
    return {
        f"{measure.name}_change": measure.type(_rounded(after[measure.name] - before[measure.name]))
        for measure in measures
        if before.get(measure.name) is not None and after.get(measure.name) is not None
    }


def cautions(before: Row, after: Row) -> Iterator[str]:
    """Why the plain differences between two rows may not be the eye's."""

    def differs(*columns: str) -> bool:
        return any(before.get(column) != after.get(column) for column in columns)

    if differs("width", "height", "pixel_size_um"):
        yield "different_scale"
    if differs("field_type"):
        yield "different_field"
    for task, column in MODEL_COLUMNS.items():
        if before.get(column) and after.get(column):
            if differs(column, "locator"):
                yield f"different_{column}"
            if task == "disc-cup" and differs("cup_style"):
                yield "different_cup_style"
            if has_older_measures(before, task) or has_older_measures(after, task):
                yield "older_measures"


class Changes:
    """The lines of changes.csv. They are read from the journal again each time that they are iterated over."""

    def __init__(self, journal: Journal, measures: Iterable[Column]) -> None:
        self._journal = journal
        self._measures = list(measures)
        own_thresholds = journal.setting("thresholds")
        self.thresholds = Thresholds(**own_thresholds) if own_thresholds else None

    @property
    def header(self) -> list[str]:
        names = [*FIRST, *(f"earlier_{grade}" for grade in GRADES), *GRADES, *ComparisonNumbers(same_eye=None).row()]
        names += "picture", "interval_days", *(f"{change}_per_year" for change in RATED.values())
        names += "first_visit", "first_path", "days_from_first", *(f"{name}_from_first" for name in FROM_FIRST)
        names += "cautions", *(f"{measure.name}_change" for measure in self._measures)
        return list(dict.fromkeys(names))

    def _comparison(self, earlier: str, later: str) -> Row:
        """A comparison keeps the shipped thresholds that it was judged by, unless the user has given their own."""
        stored = self._journal.comparison(earlier, later)
        assert stored
        if not stored.numbers:
            return ComparisonNumbers(same_eye=None).row() | {"not_judged": stored.error, "picture": None}
        numbers = ComparisonNumbers.model_validate_json(stored.numbers)
        row = (judge(numbers, self.thresholds) if self.thresholds else numbers).row()
        row |= {name: _rounded(value) for name, value in row.items() if isinstance(value, float)}
        has_picture = has_files(vars(stored), ["picture"], self._journal.out)
        return row | {"picture": stored.picture if has_picture else None}

    def _line(self, pairing: dict[str, Any]) -> Row:
        before = self._journal.row(pairing["earlier_path"])
        after = self._journal.row(pairing["path"])
        line = self._comparison(pairing["earlier_path"], pairing["path"])
        first = self._comparison(pairing["first_path"], pairing["path"])
        line |= {f"{name}_from_first": first[name] for name in FROM_FIRST}
        days = pairing["interval_days"] or 0
        if days >= 1:
            rated = (change for change in RATED.values() if line[change] is not None)
            line |= {f"{change}_per_year": _rounded(line[change] * DAYS_A_YEAR / days) for change in rated}
        if line["same_eye"] is not False:  # an aligned change takes the place of the plain difference
            plain = differences(before, after, self._measures)
            plain |= {
                "cdr_vertical_earlier": before.get("cdr_vertical"),
                "cdr_vertical_later": after.get("cdr_vertical"),
            }
            line |= {name: value for name, value in plain.items() if line.get(name) is None}
        for grade in GRADES:
            line |= {f"earlier_{grade}": before.get(grade), grade: after.get(grade)}
        return pairing | line | {"cautions": " ".join(dict.fromkeys(cautions(before, after)))}

    def __iter__(self) -> Iterator[Row]:
        return map(self._line, self._journal.pairings())

    def by_eye(self) -> Iterator[FollowedEye]:
        eyes = groupby(self._journal.pairings(), lambda pairing: (pairing["subject"], pairing["eye"]))
        for (subject, side), pairings in eyes:
            pairs = []
            for pairing in pairings:
                visits_by_path = {pairing[f"{which}_path"]: pairing[f"{which}_visit"] for which in ("earlier", "first")}
                for path, visit in visits_by_path.items():
                    cells = self._comparison(path, pairing["path"])
                    pairs.append(ComparedPair(visit, path, pairing["visit"], pairing["path"], cells))
            yield FollowedEye(subject, side, pairs)

"""The order of a subject's visits, from their labels."""

import re
from collections.abc import Collection
from datetime import datetime

FIRST = {"screening": -2, "screen": -2} | dict.fromkeys(("baseline", "bl", "base", "pre", "preop", "before"), -1)
DAYS = {"day": 1, "week": 7, "wk": 7, "month": 30.4375, "mo": 30.4375, "year": 365.25, "yr": 365.25}
DAYS |= {unit[0]: days for unit, days in DAYS.items()} | {f"{unit}s": days for unit, days in DAYS.items()}
DATES = (
    *("%Y %m %d", "%y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%m %Y"),
    *(form.replace("b", month) for month in "bB" for form in ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y")),
)
NUMBER = r"(?:^-)?\d+(?:[.,]\d+)?"

Key = tuple[float | str, ...]


def _ranks(keys: dict[str, Key]) -> dict[str, int]:
    places = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    return {label: places[key] for label, key in keys.items()}


def _as_dates(labels: Collection[str]) -> list[dict[str, Key]]:
    """Each way in which all of the labels can be read as dates."""
    spaced = {label: " ".join(re.findall(r"\d+|[^\W\d_]+", label)) for label in labels}
    if not all(re.fullmatch(r"\w+ \w+ \d+|\w+ \d{4}", text) for text in spaced.values()):
        return []
    dotted = all(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", label) for label in labels)  # always has the day first
    readings = []
    for form in (form for form in DATES if form.startswith("%d") or not dotted):
        try:
            readings.append({label: (datetime.strptime(text, form).toordinal(),) for label, text in spaced.items()})
        except ValueError:
            continue
    return readings  # type: ignore[return-value]


def _counted(label: str) -> tuple[tuple[str, ...], Key]:
    """A label's wording, and what varies in it: its numbers and single letters. A span of time is in days."""
    parts = re.findall(rf"{NUMBER}|[^\W\d_]+", label.casefold())
    values = [part if part.isalpha() else float(part.replace(",", ".")) for part in parts]
    numbers = [value for value in values if isinstance(value, float)]
    words = [value for value in values if isinstance(value, str)]
    if len(numbers) == len(words) == 1 and words[0] in DAYS:
        return ("days",), (numbers[0] * DAYS[words[0]],)
    if len(numbers) > 2 and numbers[0] < 1000:  # a date that doesn't begin with its year
        return (label,), ()
    if len(values) > 1 and isinstance(values[-2], float) and len(str(values[-1])) == 1:  # 2b follows 2
        return _counted(label.rstrip()[:-1])[0], tuple(values)
    return tuple("#" if isinstance(v, float) else v if len(v) > 1 else "a" for v in values), tuple(values)


def visit_order(labels: Collection[str]) -> dict[str, int] | None:
    """Each label's place, or None where the order can't be told. `1` and `01` share a place."""
    first = {label: FIRST[word] for label in labels if (word := re.sub(r"[\W_]", "", label.casefold())) in FIRST}
    rest = [label for label in labels if label not in first]
    if len(rest) < 2:
        return first | dict.fromkeys(rest, 0)
    if not (readings := _as_dates(rest)):
        counted = {label: _counted(label) for label in rest}
        if len({wording for wording, _ in counted.values()}) > 1:
            return None
        readings = [{label: key for label, (_, key) in counted.items()}]
    order, *others = map(_ranks, readings)
    return first | order if all(other == order for other in others) else None

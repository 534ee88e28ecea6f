"""The order of a subject's visits, from their labels.

A label such as 02/01/2024 or 1.10 can be read in several ways. The visits have an order only if every reading of
their labels gives the same one.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product
from typing import Any

from dateutil import parser
from natsort import natsort_keygen, ns

FIRST = {"screening": -2, "screen": -2} | dict.fromkeys(("baseline", "bl", "base", "pre", "preop", "before"), -1)
DAYS = {"day": 1, "week": 7, "wk": 7, "month": 30.4375, "mo": 30.4375, "year": 365.25, "yr": 365.25}
DAYS |= {unit[0]: days for unit, days in DAYS.items()} | {f"{unit}s": days for unit, days in DAYS.items()}
UNSPACED_DATES = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 6: ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m", "%m%Y")}
MINUS, DASH = "\N{MINUS SIGN}", r"[-\N{EN DASH}](?=\d)"
SIGN, HYPHEN = rf"(?<![^\W_]){DASH}|{MINUS}", rf"(?<=[^\W\d_]){DASH}"  # as in "Day -7", and as in "Day-7"
# A month or a quarter, and then a year of two digits.
SHORT_DATE = r"\D*?(?:[qh](\d)\W+|(\d)[qh]|(\d\d?)[-/]|(\d\d)\.|(0[1-9]|1[0-2]))(\d\d)"
UNSPACED_DAY_FIRST = r"(?<!\d)(?!(19|20)\d\d[01])\d{4}(19|20)\d\d"


def _date(label: str, layout: str) -> datetime:
    """Raises ValueError unless the label is a date whose fields come in the order of `layout`, such as `dmy`."""
    parts = " ".join(re.findall(r"\d+|[^\W\d_]+", label))
    if not re.fullmatch(r"\w+ \w+ \d+|\w+ \d{4}|\d+ \d+ \d+ (T )?\d+( \d+)+", parts) or re.search(r"^\W", label):
        raise ValueError(label)
    numeric = re.match(r"(\d+) (\d+) (\d+)", parts)
    text = re.sub(r"^\d+\W+\d+\W+\d+", "/".join(numeric.groups()), label.replace("_", "/")) if numeric else parts
    order = {"dayfirst": layout == "dmy", "yearfirst": layout == "ymd" and bool(numeric)}
    date = parser.parse(text, default=datetime(1, 1, 1), ignoretz=True, **order)
    fields = {"y": date.year % 100, "m": date.month, "d": date.day}
    if numeric and [int(part) % 100 for part in numeric.groups()] != [fields[key] for key in layout]:
        raise ValueError(label)  # the parser has fallen back on another layout
    if numeric and len(numeric[1 + layout.index("y")]) < 2:
        raise ValueError(label)
    return date


def _as_dates(labels: Collection[str]) -> list[dict[str, datetime]]:
    """Each way in which all of the labels can be read as dates."""
    readings = []
    if labels and all(re.fullmatch(r"\D*\d{5,8}", label) for label in labels):
        digits = {label: re.sub(r"\D", "", label) for label in labels}
        width = 8 if (longest := max(map(len, digits.values()))) == 7 else longest  # a spreadsheet drops a leading zero
        for form in UNSPACED_DATES.get(width, ()):
            with suppress(ValueError):
                readings.append({label: datetime.strptime(digits[label].zfill(width), form) for label in labels})
    else:
        dotted = all(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", label) for label in labels)  # always has the day first
        for layout in ("dmy",) if dotted else ("ymd", "dmy", "mdy"):
            with suppress(ValueError, OverflowError):
                readings.append({label: _date(label, layout) for label in labels})
    return [dates for dates in readings if all(1900 <= date.year < 2100 for date in dates.values())]


def _counted(label: str, numbers: ns) -> tuple[str, Any]:
    """A label's wording, with its numbers and single letters masked, and its sort key. A span of time is in days."""
    parts = re.findall(rf"{MINUS}?\d+(?:[.,]\d+)?|[^\W\d_]+", re.sub(SIGN, MINUS, label.casefold()))
    parts = [part.replace(",", ".").replace(MINUS, "-") for part in parts]
    counts, words = [float(part) for part in parts if not part.isalpha()], list(filter(str.isalpha, parts))
    if len(counts) == len(words) == 1 and words[0] in DAYS:
        return "a span of time", counts[0] * DAYS[words[0]]
    if (len(counts) > 2 and counts[0] < 1000) or re.search(UNSPACED_DAY_FIRST, label):
        return label, ()  # a date that doesn't begin with its year
    if len(counts) == 2 and counts[0] < 100 and re.fullmatch(r"(19|20)\d\d", parts[-1]):  # as in Q4 2023
        parts = ["year", parts[-1], *parts[:-1]]
    wording = " ".join("#" if not part.isalpha() else part if len(part) > 1 else "a" for part in parts)
    return re.sub("# a$", "#", wording), natsort_keygen(alg=numbers | ns.SIGNED | ns.NOEXP)(" ".join(parts))


def _as_counts(labels: Collection[str]) -> Iterator[Mapping[str, Any]]:
    """Each way in which the labels' numbers can be read. A reading is empty where the labels' wordings differ."""
    # A hyphen that every label has only joins. One that only some labels have may be a minus.
    hyphens = [" "] if all(re.search(HYPHEN, label) for label in labels) else [" ", MINUS]
    # A point may separate two counts, as in 1.9 and 1.10. In 1.25 and 1.75 it is a decimal point.
    tails = set(re.findall(r"\d\.([1-9]\d+)", " ".join(labels))) - {"25", "75"}
    kinds = [ns.INT] if any(tail.endswith("0") for tail in tails) else [ns.FLOAT, ns.INT] if tails else [ns.FLOAT]
    for hyphen, numbers in product(hyphens, kinds):
        counted = {label: _counted(re.sub(HYPHEN, hyphen, label), numbers) for label in labels}
        alike = len({wording for wording, _ in counted.values()}) == 1
        yield {label: key for label, (_, key) in counted.items()} if alike else {}
    short = {label: found for label in labels if (found := re.fullmatch(SHORT_DATE, label.casefold()))}
    if len(short) == len(labels):
        parts = {label: [int(part) for part in found.groups() if part] for label, found in short.items()}
        yield {label: ((year + 30) % 100, month) for label, (month, year) in parts.items()}  # 00 follows 99


def _ranks(keys: Mapping[str, Any]) -> dict[str, int]:
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys.values())))}
    return {label: ranks[key] for label, key in keys.items()}


def _word(label: str) -> str:
    return re.sub(r"[\W_]", "", label.casefold())


def visit_order(labels: Collection[str]) -> dict[str, int] | None:
    """Each label's rank, or None where the order is ambiguous. `1` and `01` share a rank."""
    first = {label: FIRST[_word(label)] for label in labels if _word(label) in FIRST}
    rest = [label for label in labels if label not in first]
    if FIRST["baseline"] in first.values() and any(re.search(SIGN, label) for label in rest):
        return None  # a baseline may be at day 0, or some days before it
    if len(rest) < 2:
        return first | dict.fromkeys(rest, 0)
    order, *others = map(_ranks, _as_dates(rest) or _as_counts(rest))
    return first | order if order and all(other == order for other in others) else None


def days_between(earlier: str, later: str, labels: Collection[str]) -> float | None:
    """None unless both visits are dates, and every reading of the subject's `labels` gives the same interval."""
    readings = _as_dates([label for label in labels if _word(label) not in FIRST])
    spans = {dates[later] - dates[earlier] for dates in readings if earlier in dates and later in dates}
    return round(spans.pop() / timedelta(days=1), 3) if len(spans) == 1 else None

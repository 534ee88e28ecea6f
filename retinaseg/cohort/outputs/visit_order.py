"""The order of a subject's visits, from their labels. Every way to read them has to give the same."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import product

FIRST = {"screening": -2, "screen": -2} | dict.fromkeys(("baseline", "bl", "base", "pre", "preop", "before"), -1)
DAYS = {"day": 1, "week": 7, "wk": 7, "month": 30.4375, "mo": 30.4375, "year": 365.25, "yr": 365.25}
DAYS |= {unit[0]: days for unit, days in DAYS.items()} | {f"{unit}s": days for unit, days in DAYS.items()}
DATES = (
    *("%Y %m %d", "%y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%m %Y"),
    *(form.replace("b", month) for month in "bB" for form in ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y")),
)
UNSPACED_DATES = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 6: ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m", "%m%Y")}
YEARS = range(1900, 2100)
NUMBER = r"\N{MINUS SIGN}?\d+(?:[.,]\d+)?"
DASH = r"[-\N{EN DASH}](?=\d)"
SIGN, HYPHEN = rf"(?<![^\W_]){DASH}", rf"(?<=[^\W\d_]){DASH}"  # Day -7, and Day-7
# What may be a month or a quarter, and then a year of two digits
SHORT_DATE = r"\D*?(?:[qh](\d)\W+|(\d)[qh]|(\d\d?)[-/]|(\d\d)\.|(0[1-9]|1[0-2]))(\d\d)"
UNSPACED_DAY_FIRST = r"(?<!\d)(?!(19|20)\d\d[01])\d{4}(19|20)\d\d"

Key = tuple[float | str, ...]
Reading = dict[str, Key]  # by label


def _ranks(keys: Reading) -> dict[str, int]:
    places = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    return {label: places[key] for label, key in keys.items()}


def _as_dates(labels: Collection[str]) -> Iterator[Reading]:
    """Each way in which all of the labels can be read as dates."""
    texts = {label: " ".join(re.findall(r"\d+|[^\W\d_]+", label)) for label in labels}
    forms: Collection[str] = ()
    if all(re.fullmatch(r"\w+ \w+ \d+|\w+ \d{4}", text) for text in texts.values()):
        dotted = all(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", label) for label in labels)  # always has the day first
        forms = [form for form in DATES if form.startswith("%d") or not dotted]
    if all(re.fullmatch(r"\D*\d{5,8}", label) for label in labels):
        digits = {label: re.sub(r"\D", "", label) for label in labels}
        width = max(map(len, digits.values()))
        forms = UNSPACED_DATES.get(width := 8 if width == 7 else width, ())
        texts = {label: text.zfill(width) for label, text in digits.items()}  # a spreadsheet drops a leading zero
    for form in forms:
        try:
            dates = {label: datetime.strptime(text, form) for label, text in texts.items()}
        except ValueError:
            continue
        if all(date.year in YEARS for date in dates.values()):
            yield {label: (date.toordinal(),) for label, date in dates.items()}


def _counted(label: str) -> tuple[tuple[str, ...], Key]:
    """A label's wording, and what varies in it: its numbers and single letters. A span of time is in days."""
    parts = re.findall(rf"{NUMBER}|[^\W\d_]+", re.sub(SIGN, "\N{MINUS SIGN}", label.casefold()))
    values = [
        part if part.isalpha() else float(part.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for part in parts
    ]
    numbers = [value for value in values if isinstance(value, float)]
    words = [value for value in values if isinstance(value, str)]
    if len(numbers) == len(words) == 1 and words[0] in DAYS:
        return ("days",), (numbers[0] * DAYS[words[0]],)
    if (len(numbers) > 2 and numbers[0] < 1000) or re.search(UNSPACED_DAY_FIRST, label):
        return (label,), ()  # a date that doesn't begin with its year
    if len(values) > 1 and isinstance(values[-2], float) and len(str(values[-1])) == 1:  # 2b follows 2
        wording, key = _counted(label.rstrip()[:-1])
        return wording, (*key, values[-1])
    wording = tuple("#" if isinstance(v, float) else v if len(v) > 1 else "a" for v in values)
    if len(numbers) == 2 and numbers[0] < 100 and values[-1] in YEARS:  # Q4 2023
        return (*wording, "year"), (values[-1], *values[:-1])
    return wording, tuple(values)


def _as_counts(labels: Collection[str]) -> Iterator[Reading]:
    """Each way in which the labels' numbers can be read. It is empty where their wordings differ."""
    # Where every label has a hyphen it only joins. Where some do, it may be a minus.
    signs = ["-"] if all(re.search(HYPHEN, label) for label in labels) else ["-", "\N{MINUS SIGN}"]
    # A point may part two counts, as 1.10 after 1.9 shows. Quarters, and fractions of a span of time, are decimals.
    tails = [
        tail for label in labels if _counted(label)[0] != ("days",) for tail in re.findall(r"\d\.([1-9]\d+)", label)
    ]
    widths = [9] if any(tail.endswith("0") for tail in tails) else [0, 9] if set(tails) - {"25", "75"} else [0]
    for sign, width in product(signs, widths):
        counted = {label: _counted(_padded(re.sub(HYPHEN, sign, label), width)) for label in labels}
        alike = len({wording for wording, _ in counted.values()}) == 1
        yield {label: key for label, (_, key) in counted.items()} if alike else {}
    short = {label: found for label in labels if (found := re.fullmatch(SHORT_DATE, label.casefold()))}
    if len(short) == len(labels):
        parts = {label: [int(part) for part in found.groups() if part] for label, found in short.items()}
        yield {label: ((year + 30) % 100, month) for label, (month, year) in parts.items()}  # 00 follows 99


def _padded(label: str, width: int) -> str:
    """With zeros after each decimal point, so that 1.9 is less than 1.10."""
    return re.sub(r"(?<=\d\.)\d+", lambda digits: digits[0].zfill(width), label)


def visit_order(labels: Collection[str]) -> dict[str, int] | None:
    """Each label's place, or None where the order can't be told. `1` and `01` share a place."""
    first = {label: FIRST[word] for label in labels if (word := re.sub(r"[\W_]", "", label.casefold())) in FIRST}
    rest = [label for label in labels if label not in first]
    if FIRST["baseline"] in first.values() and any(re.search(f"{SIGN}|\N{MINUS SIGN}", label) for label in rest):
        return None  # a baseline may be at day 0, or days before it
    if len(rest) < 2:
        return first | dict.fromkeys(rest, 0)
    order, *others = map(_ranks, [*_as_dates(rest)] or _as_counts(rest))
    return first | order if order and all(other == order for other in others) else None

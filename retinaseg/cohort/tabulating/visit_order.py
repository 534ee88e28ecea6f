"""The order of a subject's visits, where it is certain.

A column of dates or numbers decides. Without one, the labels decide, but only if every way of reading them gives the
same order.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from retinaseg.cohort.tabulating.visit_dates import MONTH_NUMBERS, date_readings

SCREENING = {"screening", "screen"}
START = {"baseline", "bl", "pre", "preop", "preoperative", "before"}
FOLLOW_UP = {"followup", "fu", "post", "postop", "postoperative", "after", "final"}
COUNTERS = {"", "v", "t", "timepoint", "exam", "session", *FOLLOW_UP}  # words that count the visits after the start
DAYS = {"day": 1, "week": 7, "wk": 7, "month": 30.4375, "mo": 30.4375, "year": 365.25, "yr": 365.25}
DAYS |= {unit[0]: days for unit, days in DAYS.items()} | {f"{unit}s": days for unit, days in DAYS.items()}
# A dash is a minus after a space, as in "Day -7". After a letter, as in "Day-7", it may be only a hyphen.
NUMBERED = re.compile(r"(?P<before>\D*?)(?P<dash>-?)(?P<number>\d+(?:[.,]\d+)?)(?P<after>\D*)")

Keys = Mapping[str, Any]  # a sort key for each label


@dataclass(frozen=True)
class VisitOrder:
    ranks: dict[str, int]  # by label. Visits at the same time share a rank.
    dates: Sequence[Mapping[str, datetime]] = ()  # by label, for each way of reading them as dates

    def days_between(self, earlier: str, later: str) -> float | None:
        """None unless the visits have dates, and every reading of those gives the same interval."""
        spans = {dates[later] - dates[earlier] for dates in self.dates}
        return round(spans.pop() / timedelta(days=1), 3) if len(spans) == 1 else None


def order_of_labels(labels: Collection[str]) -> VisitOrder | None:
    """None where the order is not certain."""
    if dates := date_readings(labels):
        return _agreed(dates, dates)
    screening = [label for label in labels if _words(label) in SCREENING]
    start = [label for label in labels if _words(label) in START]
    rest = [label for label in labels if label not in screening and label not in start]
    names = {_words(label) for label in start}
    if len(names) > 1 or (screening and names - {"baseline", "bl"}):  # nobody knows which of them came first
        return None
    if (start or screening) and not all(_follows(label, bool(start)) for label in rest):
        return None
    readings = _number_readings(rest) if len(rest) > 1 else [dict.fromkeys(rest, 0)]
    first = dict.fromkeys(screening, (0,)) | dict.fromkeys(start, (1,))
    return _agreed([first | {label: (2, key) for label, key in keys.items()} for keys in readings])


def order_by_column(cells: Mapping[str, Collection[str]], holds_dates: bool) -> VisitOrder | None:
    """The order that another column gives. `cells` has that column's values for each visit's label.

    A visit may have several values, as when its eyes were photographed on two days. Then its earliest counts, and the
    order is certain only if no two visits overlap.
    """
    order = order_of_labels({value for values in cells.values() for value in values})
    if order is None or not all(cells.values()):
        return None
    earliest = {label: min(values, key=order.ranks.__getitem__) for label, values in cells.items()}
    first_ranks = {label: order.ranks[value] for label, value in earliest.items()}
    last_ranks = {label: max(order.ranks[value] for value in values) for label, values in cells.items()}
    spans = sorted({(first_ranks[label], last_ranks[label]) for label in cells})
    if any(later_start <= earlier_end for (_, earlier_end), (later_start, _) in pairwise(spans)):
        return None
    dates = [{label: reading[value] for label, value in earliest.items()} for reading in order.dates]
    return VisitOrder(_ranks(first_ranks), dates if holds_dates else ())


def _ranks(keys: Keys) -> dict[str, int]:
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys.values())))}
    return {label: ranks[key] for label, key in keys.items()}


def _agreed(readings: Iterable[Keys], dates: Sequence[Mapping[str, datetime]] = ()) -> VisitOrder | None:
    orders = [_ranks(keys) for keys in readings]
    if not orders or any(order != orders[0] for order in orders):
        return None
    return VisitOrder(orders[0], dates)


def _words(text: str) -> str:
    """Only the letters and digits, without the word "visit"."""
    return re.sub(r"visit|[\W_]", "", text.casefold())


@dataclass(frozen=True)
class Numbered:
    """A label that holds one number, such as `V2`, `Day -7` or `6 months`."""

    word: str  # what stands beside the number
    digits: str
    is_negative: bool
    is_hyphenated: bool
    letter: str  # as in `2b`

    @property
    def value(self) -> float:
        return -float(self.digits) if self.is_negative else float(self.digits)

    @property
    def unit_days(self) -> float | None:
        """The length of the label's unit of time, if it has one, as in `Week 6` and `6-month follow-up`."""
        return DAYS.get(re.sub("followup|postop", "", self.word))


def _numbered(label: str) -> Numbered | None:
    found = NUMBERED.fullmatch(label.replace("\N{MINUS SIGN}", " -").replace("\N{EN DASH}", "-").casefold())
    if not found:
        return None
    has_dash = bool(found["dash"])
    is_hyphenated = has_dash and found["before"][-1:].isalpha()
    letter = found["after"] if found["after"] in ("a", "b", "c") else ""
    word = _words(found["before"] + found["after"].removeprefix(letter))
    return Numbered(word, found["number"].replace(",", "."), has_dash and not is_hyphenated, is_hyphenated, letter)


def _follows(label: str, has_start: bool) -> bool:
    """Whether a visit is certainly later than the screening, or than the baseline if there is one."""
    if _words(label) in FOLLOW_UP:
        return True
    numbered = _numbered(label)
    if numbered is None or not (numbered.unit_days or numbered.word in COUNTERS):
        return False
    if numbered.unit_days:
        return numbered.value > 0 or not has_start
    return 0 < numbered.value < 1000 or (numbered.value == 0 and not has_start)  # a larger number may be a date


def _number_readings(labels: Collection[str]) -> list[Keys]:
    """Each way in which the labels can be read as months or quarters, as spans of time, or as counts."""
    periods = {label: _calendar_period(label) for label in labels}
    if all(periods.values()):
        return [periods]
    attempts = {label: _numbered(label) for label in labels}
    parsed = {label: numbered for label, numbered in attempts.items() if numbered}
    if len(parsed) < len(labels):
        return []
    numbers = list(parsed.values())
    are_spans = all(each.unit_days for each in numbers)
    words = {each.word for each in numbers}
    counts_backwards = any(re.search("before|prior|ago|minus|^pre", word) for word in words)
    if counts_backwards or not (are_spans or len(words) == 1):
        return []

    def keys(hyphen_sign: int) -> Keys:
        return {
            label: (each.value * (each.unit_days or 1) * (hyphen_sign if each.is_hyphenated else 1), each.letter)
            for label, each in parsed.items()
        }

    readings = [keys(1)]
    if not all(each.is_hyphenated for each in numbers):  # a hyphen that only some labels have may be a minus
        readings.append(keys(-1))
    if are_spans or any(each.is_negative for each in numbers):
        return readings

    if any("." in each.digits for each in numbers):  # a point may separate two counts, as in 1.9 and 1.10
        decimals = {each.digits.partition(".")[2] for each in numbers}
        has_tens = any(re.fullmatch("[1-9]0", digits) for digits in decimals)
        has_units = any(re.fullmatch("[1-9]", digits) for digits in decimals)
        if has_tens and has_units:  # decimals would be written 1.90 and 1.10, or 1.9 and 1.1
            readings = []
        readings.append({label: _two_counts(each) for label, each in parsed.items()})
    months = {label: _short_month(each) for label, each in parsed.items()}
    if all(months.values()):
        readings.append(months)
    return readings


def _two_counts(numbered: Numbered) -> tuple[int, int, str]:
    whole, _, decimals = numbered.digits.partition(".")
    return int(whole), int(decimals or 0), numbered.letter


def _short_month(numbered: Numbered) -> tuple[int, int] | None:
    """The year and the month that a number such as 12.23 or 0124 may stand for."""
    found = re.fullmatch(r"(0[1-9]|1[0-2]|[1-9](?=\.))\.?(1[3-9]|[23]\d)", numbered.digits)
    return (int(found[2]), int(found[1])) if found else None


def _calendar_period(label: str) -> tuple[int, int] | None:
    """The year and the first month of a label such as `2024-01`, `Jan 2024` or `Q4 2023`."""
    parts = re.findall(r"q\d|\d+|[^\W\d_]+", label.casefold())
    years = [part for part in parts if re.fullmatch(r"(19|20)\d\d", part)]
    if len(parts) != 2 or len(years) != 1:
        return None
    parts.remove(years[0])
    [period] = parts
    if re.fullmatch("q[1-4]", period):
        return int(years[0]), 3 * int(period[1]) - 2
    month = int(period) if period.isdecimal() else MONTH_NUMBERS.get(period, 0)
    return (int(years[0]), month) if 1 <= month <= 12 else None

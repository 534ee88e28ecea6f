import random
from collections import defaultdict
from datetime import date, timedelta
from itertools import pairwise

import pytest

from retinaseg.cohort.changes import pairs
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.tabulating.visit_order import order_of_labels


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "10"],
        ["-1", "0", "0.25", "0,5", "2"],
        ["v2", "V 3", "V10"],
        ["Screening", "Baseline", "Week 6", "M3", "12 months", "Year 2"],
        ["pre-op", "post-op"],
        ["Screening visit", "Baseline"],
        ["Baseline visit", "6-month follow-up", "Year 1"],
        ["Pre-op", "Follow-up 1", "Follow-up 2"],
        ["Besuch 2", "Besuch 10"],
        ["Dec 2023", "January 2024"],
        ["Dec 30th, 2023", "Jan 2, 2024"],
        ["23.06.10", "24.06.20"],
        ["visit 2", "visit 2b", "visit 10"],
        ["2023-12-31", "2024-01-02"],
        ["2023-12-31 09:00", "2024-01-02 08:00"],
        ["31/12/2023", "02/01/2024"],
        ["12/31/2023", "01/02/2024"],
        ["02.01.2024", "01.02.2024"],
        ["11/2023", "02/2024"],
        ["30-Dec-23", "02-Jan-24"],
        ["2024-01-02 9:00 AM", "2024-01-02 1:00 PM"],
        ["Screening", "Day -14", "Day -7", "Day 1", "Day 14"],
        ["Week \N{MINUS SIGN}2", "Week 0"],
        ["Week-2", "Week-10"],
        ["V-1", "V2"],
        ["Q4 2023", "Q1 2024"],
        ["2023 Q4", "2024 Q1"],
        ["31012024", "01022024"],
        ["V12312023", "V1022024"],
        ["20231231", "20240102"],
        ["122023", "012024"],
        ["45291", "45301"],
        ["1", "1.1", "1.9", "1.10", "2"],
        ["Year 1.33", "Year 1.5"],
    ],
    ids=" ".join,
)
def test_visits_come_in_their_natural_order(labels):
    order = order_of_labels(labels[::-1]).ranks
    assert all(order[earlier] < order[later] for earlier, later in pairwise(labels))


@pytest.mark.parametrize(
    "labels",
    [
        ["02/01/2024", "01/02/2024"],
        ["spring", "autumn"],
        ["V1", "month 6"],
        ["3/1/24 9:00", "2/2/24 9:00"],
        ["12/23", "01/24"],  # or two days of one year
        ["12.23", "01.24"],
        ["1223", "0124"],
        ["Q4 23", "Q1 24"],
        ["02012024", "01022024"],
        ["310124", "010224"],
        ["31012024 0900", "01022024 0900"],
        ["1.9", "1.11"],
        ["D-7", "D1"],
        ["Baseline", "Day -1"],
        ["Baseline", "Month 0"],
        ["23.06.20", "24.06.10"],
        ["Pre-op", "Baseline"],
        ["Pre-op", "Screening"],
        ["Baseline", "Run-in"],
        ["Baseline", "Screening 2"],
        ["Baseline", "2024-01-02"],
        ["Baseline", "45291"],
        ["3 months before", "1 month before"],
        ["S", "B"],
    ],
    ids=" ".join,
)
def test_an_order_is_not_guessed(labels):
    assert order_of_labels(labels) is None


@pytest.mark.parametrize(
    ("labels", "days"),
    [
        (["2023-12-31", "2024-01-02"], 2),
        (["45291", "45301"], 10),
        (["2023-12-31T09:00:00Z", "2024-01-02T09:00:00.000Z"], 2),
        (["2024-01-01T12:00:00+01:00", "2024-01-02T12:00:00-05:00"], 1.25),
        (["02.01.2024", "01.02.2024"], 30),
        (["01/02/2024", "03/04/2024", "25/12/2024"], 62),
        (["01/02/2023", "03/05/2023"], None),  # 91 days, or 62 with the month first
        (["2024-01-01 06:00", "2024-01-01 18:00"], 0.5),
        (["Screening", "Baseline"], None),
        (["1", "2"], None),
    ],
)
def test_an_interval_is_given_only_between_dates_that_can_be_read_in_one_way(labels, days):
    assert order_of_labels(labels).days_between(*labels[:2]) == days


def test_any_labels_get_an_order_or_none_whichever_comes_first():
    rng = random.Random(0)
    parts = [
        *"-./ :,TZ+²٣",
        "0",
        "1",
        "12",
        "31",
        "2024",
        "45291",
        "9" * 400,
        "Jan",
        "Day",
        "V",
        "Baseline",
        "Q4",
        "inf",
    ]
    for _ in range(2000):
        labels = list({"".join(rng.choices(parts, k=rng.randint(1, 5))) for _ in range(rng.randint(2, 3))})
        one, other = order_of_labels(labels), order_of_labels(labels[::-1])
        assert (one and one.ranks) == (other and other.ranks)


def row(visit, **cells):
    measured = {"cdr_vertical": 0.4, "cdr_withheld": "", "locator": "locator:1"}
    unused = dict.fromkeys(("disc_quality_grade", "disc_quality_score", "quality_score", "field_type"))
    return measured | unused | {"path": visit, "subject": "A", "eye": "right", "visit": visit, "manifest_cells": cells}


def paired(*rows):
    """Each pair's visits and interval, and the codes of the warnings."""
    cases = defaultdict(Examples)
    found = [(each.earlier_visit, each.visit, each.interval_days) for each in pairs.pair_visits(rows, cases)]
    assert cases.keys() <= pairs.WARNINGS.keys()
    return found, list(cases)


@pytest.mark.parametrize(
    ("heading", "cells", "days"),
    [("Visit date", ("2024-01-01", "2024-01-31"), 30), ("visit_order", ("9", "10"), None), ("Month", ("0", "6"), None)],
)
def test_a_column_of_dates_or_numbers_decides(heading, cells, days):
    rows = row("Baseline", **{heading: cells[1]}), row("Pre-op", **{heading: cells[0]})
    assert paired(*rows) == ([("Pre-op", "Baseline", days)], [])


def test_a_column_that_overrules_the_labels_is_named():
    rows = row("V1", Date="2024-02-01"), row("V2", Date="2024-01-01")
    assert paired(*rows) == ([("V2", "V1", 31)], ["reordered"])


def test_a_calendar_month_does_not_overrule_the_labels():
    assert paired(row("V1", Month="12"), row("V2", Month="1")) == ([("V1", "V2", None)], [])


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([row("Pre-op"), row("Baseline")], "unordered"),
        ([row("x", Date="2024-01-01"), row("y", Date="")], "unordered"),
        ([row("x", Date="2024-01-01"), row("x", Date="2024-03-01"), row("y", Date="2024-02-01")], "unordered"),
        ([row("x", Year="2023", Month="12"), row("y", Year="2024", Month="1")], "unordered"),
        ([row("Month 12"), row("Year 1")], "same_time"),
        ([row("1"), row("NA")], "visit_unknown"),
        ([row("1"), row("2") | {"locator": None}], "no_result"),
        ([row("1"), row("2") | {"eye": None}], "eye_unknown"),
    ],
)
def test_nothing_is_skipped_without_a_word(rows, warning):
    assert paired(*rows) == ([], [warning])


def test_the_work_of_pairing_grows_in_proportion_to_the_visits(monkeypatch):
    looked_at = []
    monkeypatch.setattr(pairs, "has_trusted_cdr", lambda row: looked_at.append(row) or True)
    days = [str(date(2020, 1, 1) + timedelta(7 * week)) for week in range(300)]
    assert paired(*map(row, days)) == ([(earlier, later, 7) for earlier, later in pairwise(days)], [])
    assert len(looked_at) <= 3 * 300

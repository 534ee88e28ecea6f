from itertools import pairwise

import pytest

from retinaseg.cohort.changes.visit_order import days_between, visit_order


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "10"],
        ["-1", "0", "0.25", "0,5", "2"],
        ["v2", "V 3", "V10"],
        ["Screening", "Baseline", "Week 6", "M3", "12 months", "Year 2"],
        ["pre-op", "post-op"],
        ["A", "B"],
        ["visit 2", "visit 2b", "visit 10"],
        ["2023-12-31", "2024-01-02"],
        ["2023-12-31 09:00", "2024-01-02 08:00"],
        ["31/12/2023", "02/01/2024"],
        ["12/31/2023", "01/02/2024"],
        ["02.01.2024", "01.02.2024"],
        ["11/2023", "02/2024"],
        ["30-Dec-23", "2-Jan-24"],
        ["Screening", "Day -14", "Day -7", "Day 1", "Day 14"],
        ["Week \N{MINUS SIGN}2", "Week 0"],
        ["Week-2", "Week-10"],
        ["V-1", "V2"],
        ["11/23", "12/23"],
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
    order = visit_order(labels[::-1])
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
    ],
    ids=" ".join,
)
def test_an_order_is_not_guessed(labels):
    assert visit_order(labels) is None


@pytest.mark.parametrize(
    ("labels", "days"),
    [
        (["2023-12-31", "2024-01-02", "Baseline"], 2),
        (["01/02/2024", "03/04/2024", "25/12/2024"], 62),
        (["01/02/2023", "03/05/2023"], None),  # 91 days, or 62 with the month first
        (["2024-01-01 06:00", "2024-01-01 18:00"], 0.5),
        (["Baseline", "2024-01-02"], None),
        (["Screening", "Baseline"], None),
        (["1", "2"], None),
    ],
)
def test_an_interval_is_given_only_between_dates_that_can_be_read_in_one_way(labels, days):
    assert days_between(*labels[:2], labels) == days

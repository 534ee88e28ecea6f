"""Chooses the earlier photographs with which each photograph of an eye is compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from retinaseg.catalogue.row import Row
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.tabulating.eyes import visit_of
from retinaseg.cohort.tabulating.visit_order import VisitOrder, order_by_column, order_of_labels
from retinaseg.files.entry import UNKNOWN, tidy
from retinaseg.files.spreadsheets.headings import time_kind
from retinaseg.screening.trust import has_trusted_cdr, has_trusted_vessels

ADD_DATES = "Give the manifest a column named date, with dates such as 2024-12-31, or one named visit_order."
WARNINGS = {
    "unordered": f"Warning: visits whose order is ambiguous are not compared: {{}}. {ADD_DATES}",
    "same_time": "Warning: visits that fall at the same time are not compared with each other: {}.",
    "reordered": "Warning: the labels of these visits suggest another order than the column that was followed: {}.",
    "visit_unknown": "Warning: photographs of an unknown visit are not compared: {}. Give their visit in the manifest.",
    "eye_unknown": "Warning: photographs of an unknown eye are not compared: {}. Give the manifest an eye column.",
    "no_result": "Warning: photographs that have no result are not compared with other visits: {}.",
}


@dataclass(frozen=True)
class Pairing:
    """A photograph, with its partners from the eye's previous visit and from its first. These two may be the same."""

    subject: str
    eye: str
    visit: str
    path: str
    earlier_visit: str
    earlier_path: str
    interval_days: float | None
    first_visit: str
    first_path: str
    days_from_first: float | None


def pair_visits(rows: Iterable[Row], cases: dict[str, Examples]) -> Iterator[Pairing]:
    """`rows` are all the rows of one or more subjects. `cases` gathers examples of each of the `WARNINGS`."""
    subjects = defaultdict(list)
    for row in rows:
        if key := visit_of(row):
            subject, visit = key
            subjects[subject].append(row | {"visit": "" if visit.lower() in UNKNOWN else visit})
    for subject, own in sorted(subjects.items()):
        if len({row["visit"] for row in own}) < 2:
            continue
        usable = []
        for row in own:
            if not row["visit"]:
                cases["visit_unknown"].add(repr(row["path"]))
            elif not row["locator"]:
                cases["no_result"].add(repr(row["path"]))
            else:
                usable.append(row)
        if len({row["visit"] for row in usable}) < 2:
            continue
        order = _order(subject, usable, cases)
        if order is None:
            continue
        if not all(row["eye"] for row in usable):
            cases["eye_unknown"].add(repr(subject))
        for eye in ("left", "right"):
            yield from _pair_eye(subject, [row for row in usable if row["eye"] == eye], order)


def _named(labels: Iterable[str], subject: str) -> str:
    return f"{' and '.join(map(repr, sorted(labels)[:3]))} of {subject!r}"


def _column_orders(rows: Sequence[Row]) -> Iterator[tuple[str, VisitOrder]]:
    """The order by each of the manifest's columns of dates, and then by each of its columns of numbers."""
    headings = dict.fromkeys(heading for row in rows for heading in row.get("manifest_cells") or ())
    for kind in ("date", "number", "span"):
        for heading in (heading for heading in headings if time_kind(heading) == kind):
            cells: dict[str, set[str]] = {row["visit"]: set() for row in rows}
            for row in rows:
                value = tidy((row.get("manifest_cells") or {}).get(heading, ""))
                if value.lower() not in UNKNOWN:
                    cells[row["visit"]].add(value)
            if order := order_by_column(cells, holds_dates=kind == "date"):
                yield heading, order


def _order(subject: str, rows: Sequence[Row], cases: dict[str, Examples]) -> VisitOrder | None:
    """The order of one subject's visits. Whatever keeps two of them from being compared is added to `cases`."""
    labels = {row["visit"] for row in rows}
    by_labels = order_of_labels(labels)
    by_columns = dict(_column_orders(rows))
    # A column such as `Month` may count from the start of each year, so it counts only where nothing else does.
    orders = [order for heading, order in by_columns.items() if time_kind(heading) != "span"]
    if by_labels:
        orders.append(by_labels)
    if not orders:
        orders = list(by_columns.values())
        if any(_contradict(one, other) for one, other in pairwise(orders)):
            orders = []
    if not orders:
        cases["unordered"].add(_named(labels, subject))
        return None

    order = next((order for order in orders if len(set(order.ranks.values())) == len(labels)), orders[0])
    if by_labels and _contradict(order, by_labels):
        cases["reordered"].add(_named(labels, subject))
    elif by_labels and by_labels.dates and not order.dates:
        order = VisitOrder(order.ranks, by_labels.dates)
    for rank, count in Counter(order.ranks.values()).items():
        if count > 1:
            cases["same_time"].add(_named((label for label in labels if order.ranks[label] == rank), subject))
    return order


def _contradict(one: VisitOrder, other: VisitOrder) -> bool:
    """Whether a visit comes before another in one order, and after it in the other."""
    ranks = sorted((rank, other.ranks[label]) for label, rank in one.ranks.items())
    return any(later < earlier for (_, earlier), (_, later) in pairwise(ranks))


def _trust(photographs: Sequence[Row]) -> int:
    """How good a visit is as a partner: 2 with a trusted CDR, 1 with only trusted vessel measures, and otherwise 0."""
    if any(map(has_trusted_cdr, photographs)):
        return 2
    return 1 if any(map(has_trusted_vessels, photographs)) else 0


def _best_partner(later: Row, photographs: Sequence[Row]) -> Row:
    def merit(row: Row) -> tuple[object, ...]:
        return (
            has_trusted_cdr(row),
            row["disc_quality_grade"] == "good",
            has_trusted_vessels(row),
            row["field_type"] == later["field_type"],
            row["disc_quality_score"] or 0,
            row["quality_score"] or 0,
        )

    return max(photographs, key=merit)


def _pair_eye(subject: str, rows: Sequence[Row], order: VisitOrder) -> Iterator[Pairing]:
    """Pairs each photograph with the latest and the earliest of the most trusted visits before it."""
    by_rank = defaultdict(list)
    for row in sorted(rows, key=lambda row: (order.ranks[row["visit"]], row["path"])):
        by_rank[order.ranks[row["visit"]]].append(row)
    first_visit: list[Row] = []
    previous_visit: list[Row] = []
    best_trust = -1
    for photographs in by_rank.values():
        if first_visit:
            for later in photographs:
                earlier = _best_partner(later, previous_visit)
                first = _best_partner(later, first_visit)
                yield Pairing(
                    subject=subject,
                    eye=later["eye"],
                    visit=later["visit"],
                    path=later["path"],
                    earlier_visit=earlier["visit"],
                    earlier_path=earlier["path"],
                    interval_days=order.days_between(earlier["visit"], later["visit"]),
                    first_visit=first["visit"],
                    first_path=first["path"],
                    days_from_first=order.days_between(first["visit"], later["visit"]),
                )
        trust = _trust(photographs)
        if trust > best_trust:
            first_visit = photographs
        if trust >= best_trust:
            previous_visit = photographs
            best_trust = trust

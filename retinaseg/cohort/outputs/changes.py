"""changes.csv: each photograph against the same eye at its visit before."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, groupby

from model_store.manifest import Task
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import FolderWriter
from retinaseg.cohort.models import has_older_measures
from retinaseg.cohort.outputs.eyes import visit_of
from retinaseg.cohort.outputs.visit_order import visit_order
from retinaseg.files.entry import UNKNOWN
from retinaseg.files.writing import write_table
from retinaseg.result.columns import Column
from retinaseg.result.row import COLUMNS, MODEL_COLUMNS, Row

CHANGES = "changes.csv"
FIRST = ("subject", "eye", "visit", "earlier_visit", "path", "earlier_path", "changed", "not_judged")
UNSOUND = {"not_a_fundus", "eye_conflict", "several_discs"}  # the photograph may not be of this eye
WEIGHTS = "weights"  # beside a row's columns: each task's SHA-256, since a name doesn't prove them


@dataclass(frozen=True)
class Shot:
    """What it takes to choose a photograph's partner."""

    subject: str
    eye: str
    visit: str
    path: str
    rejected: bool
    field_type: str | None
    score: float


@dataclass
class Tally:
    compared: int = 0
    changed: int = 0
    not_judged: Counter[str] = field(default_factory=Counter)
    doubts: list[str] = field(default_factory=list)


def _shots(subjects: Iterable[Iterable[Row]]) -> Iterator[Shot]:
    """By subject and eye."""
    for rows in subjects:
        shots = []
        for row in rows:
            if (visit := visit_of(row)) and visit[1].lower() not in UNKNOWN and row.get("locator"):
                quality = row.get("quality_grade") == "reject", row.get("field_type"), row.get("quality_score") or 0
                shots.append(Shot(visit[0], row.get("eye") or "", visit[1], row["path"], *quality))
        yield from sorted(shots, key=lambda shot: (shot.subject, shot.eye, shot.path))


def _partners(shots: Sequence[Shot], order: Mapping[str, int]) -> Iterator[tuple[Shot, Shot]]:
    """The earlier is from the last visit that wasn't all rejected: of the same field if it has one, and its best."""
    visits = defaultdict(list)
    for shot in sorted(shots, key=lambda shot: (order[shot.visit], shot.rejected, -shot.score)):
        visits[order[shot.visit]].append(shot)
    earlier: list[Shot] = []
    for visit in visits.values():
        for shot in visit if earlier else ():
            alike = (one for one in earlier if one.field_type == shot.field_type and not one.rejected)
            yield next(alike, earlier[0]), shot
        if not earlier or earlier[0].rejected or not visit[0].rejected:
            earlier = visit


def _obstacles(before: Row, after: Row) -> Iterator[tuple[str, Task | None]]:
    """Why a change may not be the eye's, each with the task whose measures it touches, or None for all."""

    def differs(*columns: str) -> bool:
        return any(before.get(column) != after.get(column) for column in columns)

    if "reject" in (before.get("quality_grade"), after.get("quality_grade")):
        yield "rejected", None
    if UNSOUND.intersection(f"{before.get('warnings', '')} {after.get('warnings', '')}".split()):
        yield "doubtful_eye", None
    if differs("width", "height", "pixel_size_um"):
        yield "different_scale", None
    for task, column in MODEL_COLUMNS.items():
        if before.get(column) and after.get(column):
            if differs(column, "locator") or len({row[WEIGHTS].get(task) for row in (before, after)} - {None}) > 1:
                yield f"different_{column}", task
            if has_older_measures(before, task) or has_older_measures(after, task):
                yield "older_measures", task
            if task == "disc-cup" and differs("cup_style"):
                yield "different_cup_style", task
            if task == "vessel" and differs("field_type"):
                yield "different_field", task


def _touches(task: Task | None, measure: str) -> bool:
    """A measure of neither task is the locator's, which both run."""
    return task is None or not any(measure in COLUMNS[other] for other in COLUMNS if other != task)


def compared(before: Row, after: Row, measures: Iterable[Column]) -> Row:
    """The later value minus the earlier, for each measure that both have."""
    obstacles, line, changed = list(_obstacles(before, after)), {}, []
    blocked = {task for _, task in obstacles}
    for measure in measures:
        if (old := before.get(measure.name)) is None or (new := after.get(measure.name)) is None:
            continue
        line[f"{measure.name}_change"] = change = measure.type(float(f"{new - old:.6g}"))
        if (least := measure.smallest_change_at((old + new) / 2)) is not None and abs(change) > least:
            changed += [measure.name] * (not any(_touches(task, measure.name) for task in blocked))
    return line | {"changed": " ".join(changed), "not_judged": " ".join(dict.fromkeys(why for why, _ in obstacles))}


def write_changes(
    writer: FolderWriter,
    subjects: Iterable[Iterable[Row]],
    row_of: Callable[[str], Row],
    measures: Sequence[Column],
) -> Tally:
    """`row_of` gives a path's row, with its `WEIGHTS`. With nothing to compare, there is no file."""
    tally, unordered, eyeless = Tally(), Examples(), Examples()

    def lines() -> Iterator[Row]:
        for subject, group in groupby(_shots(subjects), lambda shot: shot.subject):
            shots = list(group)
            if len(labels := {shot.visit for shot in shots}) < 2:
                continue
            if (order := visit_order(labels)) is None:
                unordered.add(f"{' and '.join(map(repr, sorted(labels)[:3]))} of {subject!r}")
                continue
            if not shots[0].eye:
                eyeless.add(repr(subject))
            for _, own in groupby((shot for shot in shots if shot.eye), lambda shot: shot.eye):
                for old, new in _partners(list(own), order):
                    line = compared(row_of(old.path), row_of(new.path), measures)
                    tally.compared, tally.changed = tally.compared + 1, tally.changed + bool(line["changed"])
                    tally.not_judged.update(line["not_judged"].split())
                    yield line | asdict(new) | {"earlier_visit": old.visit, "earlier_path": old.path}

    if first := next(rest := lines(), None):
        with writer.writing(CHANGES) as file:
            write_table(file, [*FIRST, *(f"{measure.name}_change" for measure in measures)], chain([first], rest))
    else:
        writer.remove(CHANGES)
    if unordered:
        remedy = "Number them, or write dates as 2024-12-31."
        tally.doubts.append(f"Warning: visits whose order can't be told are not compared: {unordered}. {remedy}")
    if eyeless:
        remedy = "Give the manifest an eye column."
        tally.doubts.append(f"Warning: photographs of an unknown eye are not compared: {eyeless}. {remedy}")
    return tally

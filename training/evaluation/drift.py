"""`evaluate --degraded`: how far each number moves when a photograph is degraded. It needs no labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from rich.progress import track

from model_store.engines.runtime import Runtime
from model_store.errors import Refusal
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from model_store.pipelines.quality import Grade
from model_store.store import Checkpoint, Model, Store
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.columns import SIGNED, dictionary
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.row import COLUMNS
from retinaseg.files.photographs import printable
from retinaseg.result.result import Result
from training.console import console
from training.datasets import Split, load, read_unlabelled, spread
from training.errors import NoSuchSplit, TrainingError
from training.evaluation.degradations import DEGRADATIONS, DISC_DEGRADATIONS, degraded_copy
from training.evaluation.scores import dice

MASKS: dict[str, Task] = {"vessel": "vessel", "disc": "disc-cup", "cup": "disc-cup"}
# As shares of the field's width:
PATCH = 0.2  # the painted patch's diameter
RIM = 0.005  # how far the band along the rim reaches each way


class Copy(BaseModel):
    """A degraded copy against its clear photograph.

    `changes` are relative, and None where the copy lost a value. They and `dice` leave out the tasks in `withheld`.
    """

    set: str
    photograph: str
    degradation: str
    withheld: list[Task]  # the tasks whose numbers were withheld or refused
    grade: Grade | None = None
    cdr_move: float | None = None  # the size of the vertical CDR's change, where both are given
    dice: dict[str, float]  # by mask
    changes: dict[str, float | None]


class Spread(BaseModel):
    """The spread of a measure's relative change. `bias` is the signed median, and the rest ignore the sign."""

    bias: float
    median: float
    p90: float
    largest: float
    count: int
    lost: int


class Emptiness(BaseModel):
    """The share of pixels that are marked as vessel where there is none."""

    painted_patch: float
    rim: float  # a band along the field's outline


class DriftReport(BaseModel):
    """The spreads leave out withheld numbers, since nobody is misled by those."""

    checkpoint: str
    split: str
    columns: dict[str, Spread]
    degradations: dict[str, dict[str, Spread]]
    emptiness: dict[str, Emptiness]  # by photograph
    copies: list[Copy]
    unreadable: list[str] = []  # the files that were skipped


def _models(checkpoint: Checkpoint, store: Store) -> dict[Task, Model]:
    """A locator is judged by the two defaults' results with it."""
    if checkpoint.manifest.task != "locator":
        return {checkpoint.manifest.task: store.paired(checkpoint)}
    tasks: tuple[Task, ...] = "vessel", "disc-cup"
    return {task: Model(store.default(task), checkpoint) for task in tasks}


def _compared(clear: Result, copy: Result | None) -> dict[str, object]:
    """The fields of a `Copy` that compare it with the clear photograph. `copy` is None if it was refused."""
    before = clear.row()
    after = copy.row() if copy else {}
    withheld = [task for task in _given(clear) if task not in _given(copy)]
    left_out = {*SIGNED, *(name for task in COLUMNS if task not in _given(copy) for name in COLUMNS[task])}
    measures = (name for name, column in dictionary().items() if column.is_measure and name not in left_out)
    names = [name for name in measures if before.get(name) and _given(copy)]
    kept = (name for name, task in MASKS.items() if task in _given(clear) and task not in withheld)
    masks = {name: [getattr(result, f"{name}_mask") for result in (clear, copy)] for name in kept}
    cdrs = before.get("cdr_vertical"), after.get("cdr_vertical")
    return {
        "withheld": withheld,
        "grade": after.get("quality_grade"),
        "cdr_move": abs(cdrs[0] - cdrs[1]) if cdrs[0] is not None and cdrs[1] is not None else None,
        "dice": {name: 0 if new is None else dice(old, new) for name, (old, new) in masks.items() if old is not None},
        "changes": {name: None if after.get(name) is None else after[name] / before[name] - 1 for name in names},
    }


def _given(result: Result | None) -> list[Task]:
    """The tasks whose numbers are not withheld."""
    return [task for task, numbers in result.numbers.items() if not numbers.withheld] if result else []


def _copies(photograph: Photograph, clear: Result) -> Iterator[tuple[str, Photograph]]:
    for kind, degrade in DEGRADATIONS.items():
        yield kind, degraded_copy(photograph, degrade)
    if "disc-cup" in _given(clear) and "vessel" not in clear.numbers and clear.disc_mask is not None:
        for kind, degrade in DISC_DEGRADATIONS.items():
            yield kind, degraded_copy(photograph, degrade, Circle.of(clear.disc_mask))


def _emptiness(photograph: Photograph, models: Mapping[Task, Model], runtime: Runtime) -> Emptiness:
    """Paints a patch over, and counts what is still marked as vessel. Vessels run up to it, on the upper arcade."""
    field = find_field(photograph.pixels)
    frame = photograph.shape
    x, y = field.square.centre
    side = field.square.side
    pixels = photograph.pixels.copy()
    patch = Circle(x, y - 0.2 * side, PATCH * side)
    pixels[patch.mask(frame)] = np.median(pixels[patch.mask(frame)], 0)
    painted = replace(photograph, pixels=pixels)
    options = Options(force=True)
    mask = analyse_photograph(painted, "", {"vessel": models["vessel"]}, options, runtime, measure=False).vessel_mask
    assert mask is not None
    outer, inner = (
        field.square.paste(field.mask(field.square, side, grown * side), frame) > 0 for grown in (RIM, -RIM)
    )
    within = replace(patch, diameter=0.9 * patch.diameter).mask(frame)
    return Emptiness(painted_patch=mask[within].mean(), rim=mask[outer & ~inner].mean())


def spreads(copies: Sequence[Copy]) -> dict[str, Spread]:
    kept = [copy.changes for copy in copies]
    found = {}
    for name in dict.fromkeys(name for changes in kept for name in changes):
        given = [changes[name] for changes in kept if name in changes]
        moves = [change for change in given if change is not None]
        if moves:
            median, p90, largest = np.percentile(np.abs(moves), [50, 90, 100]).round(4)
            counts = {"count": len(moves), "lost": len(given) - len(moves)}
            found[name] = Spread(bias=np.median(moves).round(4), median=median, p90=p90, largest=largest, **counts)
    return found


def measure_drift(
    checkpoint: Checkpoint, store: Store, data: Path, sets: Sequence[str], split: Split | None, limit: int
) -> DriftReport:
    """Measures up to `limit` photographs from all over each set. One whose own numbers are withheld is skipped."""
    models = _models(checkpoint, store)
    runtime = Runtime()
    copies = []
    emptiness = {}
    unreadable = []

    def analysed(photograph: Photograph) -> Result | None:
        try:
            return analyse_photograph(photograph, "", models, Options(), runtime)
        except Refusal:
            return None

    for name in sets:
        samples = [s for s in read_unlabelled(data, name, checkpoint.manifest.task) if split in (None, s.split)]
        if not samples:
            raise NoSuchSplit(f"{data / name} has no {split} split.")
        for sample in track(spread(samples, limit), name, console=console, transient=True):
            path = printable(sample.image.relative_to(data / name).as_posix())
            try:
                photograph = load(sample, None)[0]
            except TrainingError:
                unreadable.append(f"{name}/{path}")
                continue
            clear = analysed(photograph)
            if clear is None or not _given(clear):
                continue
            for kind, copy in _copies(photograph, clear):
                about = {"set": name, "photograph": path, "degradation": kind}
                copies.append(Copy.model_validate(about | _compared(clear, analysed(copy))))
            if "vessel" in models:
                emptiness[f"{name}/{path}"] = _emptiness(photograph, models, runtime)
    if not copies:
        raise TrainingError("Every photograph was unreadable, refused or graded `reject`: none stands for a clear one.")
    kinds = dict.fromkeys(copy.degradation for copy in copies)
    return DriftReport(
        checkpoint=str(checkpoint.manifest.reference),
        split=split or "all",
        columns=spreads(copies),
        degradations={kind: spreads([copy for copy in copies if copy.degradation == kind]) for kind in kinds},
        emptiness=emptiness,
        copies=copies,
        unreadable=unreadable,
    )

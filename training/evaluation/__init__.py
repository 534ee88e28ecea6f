"""`evaluate`: the scores of a checkpoint, or of another tool's masks, on the data sets in a folder."""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.progress import track

from model_store.engines.hardware import device_name
from model_store.engines.runtime import Runtime
from model_store.imaging.cup_style import CupStyle
from model_store.manifest import Task
from model_store.pipelines.locate import locate_unstretched
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint, Store
from training.console import console
from training.datasets import Labels, Sample, Split, fingerprint, load, read_set, require_size
from training.datasets.public import CUP_STYLES, DISC_CUP_SETS, DISC_SETS, READERS, VESSEL_SETS
from training.errors import NoSuchSplit, TrainingError
from training.evaluation.cases import (
    Case,
    disc_cup_case,
    locator_case,
    scored_disc_and_cup,
    scored_vessels,
    vessel_case,
)
from training.evaluation.panels import save_panels
from training.evaluation.predicted import PredictedMasks, match_masks, read_predicted
from training.evaluation.report import MasksReport, Report, SetReport, summarise
from training.evaluation.small_cups import with_small_cup

CASES: dict[Task, Callable[..., Case]] = {"vessel": vessel_case, "disc-cup": disc_cup_case, "locator": locator_case}
SHOWN = 3  # of a set's best cases, and of its worst


def sets_in(data: Path, task: Task, masks_only: bool = False) -> list[str]:
    """The task's public sets that the folder holds or, with none, the folder itself.

    `masks_only` leaves out the sets that have diagnoses or lesions in place of the task's masks.
    """
    if task == "vessel":
        known = [*VESSEL_SETS] if masks_only else [*VESSEL_SETS, "IDRiD-lesions"]
    elif task == "disc-cup":
        known = [*DISC_CUP_SETS, *DISC_SETS] if masks_only else [*DISC_CUP_SETS, *DISC_SETS, "ODIR"]
    else:
        known = [name for name in READERS if name != "EyeQ"]  # it has no test split
    return [name for name in known if (data / name).is_dir()] or ["."]


def _samples(data: Path, name: str, task: Task, split: Split | None) -> list[Sample]:
    samples = [sample for sample in read_set(data, name, task) if split in (None, sample.split)]
    if task == "disc-cup":
        samples = [sample for sample in samples if sample.diagnoses or "disc" not in sample.lacks]
    if not samples:
        raise NoSuchSplit(f"{data / name} has no {split} split.")
    return samples


def _score_set(
    data: Path, name: str, samples: list[Sample], score: Callable[[Sample], Case], pictures: Path | None
) -> SetReport:
    """`score` must note each photograph's size, with `_with_size`."""
    cases = {}
    merits = {}
    sizes: Counter[str] = Counter()
    for sample in track(samples, name, console=console, transient=True):
        case = score(sample)
        sizes[f"{case.scores.pop('width')} x {case.scores.pop('height')}"] += 1
        cases[sample.image.relative_to(data / name).as_posix()] = case.scores
        merits[sample] = case.merit
    if pictures:
        ranked = sorted(samples, key=merits.__getitem__)
        rows = [
            [(f"{end}: {s.image.name}  {merits[s]:.3f}", score(s).draw()) for s in chosen[:SHOWN]]
            for end, chosen in (("best", ranked[::-1]), ("worst", ranked))
        ]
        save_panels(rows, pictures / picture_name(name))
    commonest_size = sizes.most_common(1)[0][0]
    summary = summarise(list(cases.values()))
    return SetReport(size=commonest_size, summary=summary, cases=cases, data_sha256=fingerprint(samples))


def _with_size(case: Case, scene: Scene) -> Case:
    height, width = scene.photograph.shape
    case.scores.update(width=width, height=height)
    return case


class Evaluator:
    """Runs one checkpoint through the served pipeline."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        store: Store,
        runtime: Runtime,
        cup_style: CupStyle | None = None,
        small_cups: bool = False,
    ) -> None:
        self.cup_style = cup_style
        self.small_cups = small_cups
        self.checkpoint = checkpoint
        self.runtime = runtime
        self.task = checkpoint.manifest.task
        self.locator = checkpoint if self.task == "locator" else store.paired(checkpoint).locator
        runtime(checkpoint, [np.zeros((*checkpoint.manifest.input.shape, 3), np.uint8)])  # the first pass is slow

    def scene(self, sample: Sample, name: str) -> tuple[Scene, Labels]:
        labelled = not (self.task == "locator" and name in VESSEL_SETS) and sample.haemorrhages is None
        photograph, labels = load(sample, self.task if labelled else None)
        if self.small_cups:
            rng = np.random.default_rng([*sample.image.name.encode()])
            photograph, labels = with_small_cup(photograph, labels, rng)
        scene = locate_unstretched(photograph, self.locator, self.runtime)
        return scene, labels.rounded(scene.transform)

    def style(self, name: str) -> CupStyle | None:
        """The cup style that was asked for, or else the set's own. None for a checkpoint without styles."""
        if not self.checkpoint.manifest.cup_style:
            return None
        return self.cup_style or CUP_STYLES.get(name, "narrow")

    def case(self, sample: Sample, name: str) -> Case:
        clock = time.process_time if self.runtime.device.type == "cpu" else time.perf_counter
        seconds = []

        def timed(
            checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
        ) -> list[tuple[np.ndarray, ...]]:
            start = clock()
            outputs = self.runtime(checkpoint, pictures, channels)
            seconds.append((clock() - start) / len(pictures))
            return outputs

        scene, labels = self.scene(sample, name)
        style = self.style(name)
        options = {"cup_style": style} if style else {}
        case = CASES[self.task](sample, scene, labels, self.checkpoint, timed, **options)
        if seconds:
            case.scores["network_seconds"] = seconds[0]
        return _with_size(case, scene)

    def score_set(self, data: Path, name: str, split: Split | None, pictures: Path | None) -> SetReport:
        samples = _samples(data, name, self.task, split)
        scored = _score_set(data, name, samples, partial(self.case, name=name), pictures)
        return scored.model_copy(update={"cup_style": self.style(name)})


def evaluate(
    checkpoint: Checkpoint,
    store: Store,
    data: Path,
    sets: Sequence[str] = (),
    split: Split | None = "test",
    pictures: Path | None = None,
    cup_style: CupStyle | None = None,
    small_cups: bool = False,
) -> Report:
    """With no split, every photograph. `pictures` is a folder for each set's best and worst cases."""
    evaluator = Evaluator(checkpoint, store, Runtime(), cup_style, small_cups)
    return Report(
        checkpoint=checkpoint.manifest,
        split=split or "all",
        small_cups=small_cups,
        device=device_name(str(evaluator.runtime.device)),
        sets={name: evaluator.score_set(data, name, split, pictures) for name in sets or sets_in(data, evaluator.task)},
    )


def evaluate_masks(
    masks: PredictedMasks,
    store: Store,
    data: Path,
    sets: Sequence[str],
    split: Split | None = "test",
    pictures: Path | None = None,
) -> MasksReport:
    """As `evaluate`. The default locator finds the field and undoes a stretch, as it does for a checkpoint."""
    task = masks.task
    samples = {name: _samples(data, name, task, split) for name in sets}
    wanted = [sample for of_set in samples.values() for sample in of_set]
    if any(sample.haemorrhages or sample.diagnoses for sample in wanted):
        raise TrainingError(f"Predicted masks need sets with {task} masks to be scored against. Choose with --set.")
    files = match_masks(masks, data, wanted, [sample for name in sets for sample in read_set(data, name, task)])
    runtime = Runtime()

    def score(sample: Sample) -> Case:
        photograph, labels = load(sample, task)
        predicted = read_predicted(files[sample.image], task)
        for mask in vars(predicted).values():
            if mask is not None:
                require_size(sample, photograph, mask, f"mask in {masks.folder}")
        scene = locate_unstretched(photograph, store.default("locator"), runtime)
        labels = labels.rounded(scene.transform)
        predicted = predicted.rounded(scene.transform)
        if task == "vessel":
            return _with_size(scored_vessels(scene, labels, predicted), scene)
        return _with_size(scored_disc_and_cup(sample, scene, labels, predicted), scene)

    return MasksReport(
        name=masks.name,
        task=task,
        split=split or "all",
        device=device_name(str(runtime.device)),
        sets={name: _score_set(data, name, samples[name], score, pictures) for name in sets},
    )


def picture_name(name: str) -> str:
    """The file of a set's best and worst cases."""
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-') or 'data'}.jpg"

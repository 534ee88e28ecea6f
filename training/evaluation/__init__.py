"""`evaluate`: a checkpoint's scores on the data sets in a folder."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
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
from training.datasets import Labels, Sample, Split, fingerprint, load, read_set
from training.datasets.public import CUP_STYLES, DISC_CUP_SETS, DISC_SETS, READERS, VESSEL_SETS
from training.errors import NoSuchSplit
from training.evaluation.cases import Case, disc_cup_case, locator_case, vessel_case
from training.evaluation.panels import save_panels
from training.evaluation.report import Report, SetReport, summarise
from training.evaluation.small_cups import with_small_cup

CASES: dict[Task, Callable[..., Case]] = {"vessel": vessel_case, "disc-cup": disc_cup_case, "locator": locator_case}
SHOWN = 3
SCORES, AGAINST = "scores.json", "against.json"


def sets_in(data: Path, task: Task) -> list[str]:
    """The task's public sets that the folder holds or, with none, the folder itself. EyeQ has no test split."""
    known = {
        "vessel": [*VESSEL_SETS, "IDRiD-lesions"],
        "disc-cup": [*DISC_CUP_SETS, *DISC_SETS, "ODIR"],
        "locator": list(READERS),
    }[task]
    return [name for name in known if (data / name).is_dir() and name != "EyeQ"] or ["."]


class Evaluator:
    def __init__(
        self,
        checkpoint: Checkpoint,
        store: Store,
        runtime: Runtime,
        cup_style: CupStyle | None = None,
        small_cups: bool = False,
    ) -> None:
        self.cup_style, self.small_cups = cup_style, small_cups
        self.checkpoint, self.runtime, self.task = checkpoint, runtime, checkpoint.manifest.task
        self.locator = checkpoint if self.task == "locator" else store.paired(checkpoint).locator
        runtime(checkpoint, np.zeros((*checkpoint.manifest.input.shape, 3), np.uint8))  # the first pass is slow

    def scene(self, sample: Sample, name: str) -> tuple[Scene, Labels]:
        labelled = not (self.task == "locator" and name in VESSEL_SETS) and sample.haemorrhages is None
        photograph, labels = load(sample, self.task if labelled else None)
        if self.small_cups:
            photograph, labels = with_small_cup(
                photograph, labels, np.random.default_rng([*sample.image.name.encode()])
            )
        scene = locate_unstretched(photograph, self.locator, self.runtime)
        return scene, labels.rounded(scene.transform)

    def style(self, name: str) -> CupStyle | None:
        """The one asked for, else the set's own. None from a checkpoint without styles."""
        return self.checkpoint.manifest.cup_style and (self.cup_style or CUP_STYLES.get(name, "narrow"))

    def case(self, sample: Sample, name: str) -> Case:
        clock = time.process_time if self.runtime.device.type == "cpu" else time.perf_counter
        seconds = []

        def timed(checkpoint: Checkpoint, picture: np.ndarray) -> tuple[np.ndarray, ...]:
            start = clock()
            outputs = self.runtime(checkpoint, picture)
            seconds.append(clock() - start)
            return outputs

        scene, labels = self.scene(sample, name)
        styled = {"cup_style": style} if (style := self.style(name)) else {}
        case = CASES[self.task](sample, scene, labels, self.checkpoint, timed, **styled)
        height, width = scene.photograph.shape
        case.scores.update({"width": width, "height": height} | ({"network_seconds": seconds[0]} if seconds else {}))
        return case

    def score_set(self, data: Path, name: str, split: Split | None, pictures: Path | None) -> SetReport:
        samples = [sample for sample in read_set(data, name, self.task) if split in (None, sample.split)]
        if self.task == "disc-cup":
            samples = [sample for sample in samples if sample.diagnoses or "disc" not in sample.lacks]
        if not samples:
            raise NoSuchSplit(f"{data / name} has no {split} split.")
        cases, merits = {}, {}
        for sample in track(samples, name, console=console, transient=True):
            case = self.case(sample, name)
            cases[sample.image.relative_to(data / name).as_posix()], merits[sample] = case.scores, case.merit
        size = Counter(f"{scores.pop('width')} x {scores.pop('height')}" for scores in cases.values())
        if pictures:
            ranked = sorted(samples, key=merits.__getitem__)
            rows = [
                [(f"{end}: {s.image.name}  {merits[s]:.3f}", self.case(s, name).draw()) for s in chosen[:SHOWN]]
                for end, chosen in (("best", ranked[::-1]), ("worst", ranked))
            ]
            save_panels(rows, pictures / _picture_name(name))
        return SetReport(
            size=size.most_common(1)[0][0],
            summary=summarise(list(cases.values())),
            cases=cases,
            cup_style=self.style(name),
            data_sha256=fingerprint(samples),
        )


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


def set_aside(out: Path, name: str = SCORES) -> Path | None:
    """Moves a folder's scores and their pictures to `earlier/N/`, so that the next evaluation overwrites nothing."""
    if not (out / name).exists():
        return None
    kept = next(folder for n in count(1) if not (folder := out / "earlier" / str(n)).exists())
    files = [out / name]
    if name == SCORES:
        files += [out / AGAINST, *(out / _picture_name(each) for each in json.loads(files[0].read_bytes())["sets"])]
    kept.mkdir(parents=True)
    for file in filter(Path.exists, files):
        file.rename(kept / file.name)
    return kept


def _picture_name(name: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-') or 'data'}.jpg"

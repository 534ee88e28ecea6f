"""What `retinaseg-train evaluate` does: it scores, prints the tables and writes the files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from model_store.imaging.cup_style import CupStyle, parse_style
from model_store.manifest import Task
from model_store.store import Checkpoint, Store
from training.console import console
from training.datasets import Split
from training.errors import TrainingError
from training.evaluation import evaluate, evaluate_masks, picture_name, printing, sets_in
from training.evaluation.drift import measure_drift
from training.evaluation.paired import compare_reports
from training.evaluation.predicted import PredictedMasks
from training.evaluation.report import MasksReport, Report
from training.trained_on import training_photographs

SCORES = "scores.json"
AGAINST = "against.json"
DRIFT = "drift.json"


@dataclass(frozen=True)
class Contender:
    """What is scored: a checkpoint or a folder of predicted masks, with the store that holds its locator."""

    source: Checkpoint | PredictedMasks
    store: Store

    @property
    def task(self) -> Task:
        return self.source.manifest.task if isinstance(self.source, Checkpoint) else self.source.task

    @property
    def name(self) -> str:
        return self.source.manifest.name if isinstance(self.source, Checkpoint) else self.source.name


def _style(asked: str | None, checkpoints: list[Checkpoint]) -> CupStyle | None:
    if not asked:
        return None
    if not any(checkpoint.manifest.cup_style for checkpoint in checkpoints):
        who = checkpoints[0].manifest.reference if checkpoints else "A folder of masks"
        raise TrainingError(f"{who} learnt no single cup style, so leave out --cup-style.")
    try:
        return parse_style(asked)
    except ValueError as error:
        raise TrainingError(f"--cup-style: {error}") from None


def report_scores(
    first: Contender,
    second: Contender | None,
    data: Path,
    sets: Sequence[str],
    split: Split | None,
    out: Path,
    cup_style: str | None,
    small_cups: bool,
) -> None:
    """Scores the first contender and, if there is a second, compares the two photograph by photograph."""
    sources = [first.source, second.source] if second else [first.source]
    checkpoints = [source for source in sources if isinstance(source, Checkpoint)]
    has_masks = len(checkpoints) < len(sources)
    if has_masks and small_cups:
        raise TrainingError("--small-cups warps the photographs, so it can't go with a folder of predicted masks.")
    style = _style(cup_style, checkpoints)
    sets = sets or sets_in(data, first.task, masks_only=has_masks)

    def scored(contender: Contender, pictures: Path | None) -> Report | MasksReport:
        if isinstance(contender.source, PredictedMasks):
            return evaluate_masks(contender.source, contender.store, data, sets, split, pictures)
        return evaluate(contender.source, contender.store, data, sets, split, pictures, style, small_cups)

    with _results_in(out, SCORES) as scratch:
        report = scored(first, scratch)
        _write(report, scratch / SCORES)
        printing.print_scores(report)
        if second:
            seen = {name: training_photographs(checkpoints, data, name) for name in sets} if checkpoints else {}
            comparison = compare_reports(report, scored(second, None), seen)
            _write(comparison, scratch / AGAINST)
            printing.print_comparison(comparison)


def report_drift(
    contender: Contender, data: Path, sets: Sequence[str], split: Split | None, out: Path, limit: int
) -> None:
    if not isinstance(contender.source, Checkpoint):
        raise TrainingError("--degraded runs a checkpoint on degraded copies, so it can't take a folder of masks.")
    sets = sets or sets_in(data, contender.task)
    with _results_in(out, DRIFT) as scratch:
        drift = measure_drift(contender.source, contender.store, data, sets, split, limit)
        _write(drift, scratch / DRIFT)
        printing.print_drift(drift)


def _write(record: BaseModel, file: Path) -> None:
    file.write_text(record.model_dump_json(indent=1), encoding="utf-8")


@contextmanager
def _results_in(out: Path, name: str) -> Iterator[Path]:
    """A scratch folder, whose files replace the earlier evaluation's only once all are written."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".") as scratch:
        yield Path(scratch)
        if kept := set_aside(out, name):
            console.print(f"The earlier {name} is now in {kept}")
        written = [file.replace(out / file.name).name for file in sorted(Path(scratch).iterdir())]
    console.print(f"Wrote {', '.join(written)} in {out}")


def set_aside(out: Path, name: str = SCORES) -> Path | None:
    """Moves a folder's scores and their pictures to `earlier/N/`, so that the next evaluation overwrites nothing."""
    if not (out / name).exists():
        return None
    folders = (out / "earlier" / str(number) for number in count(1))
    kept = next(folder for folder in folders if not folder.exists())
    files = [out / name]
    if name == SCORES:
        sets = json.loads((out / name).read_bytes())["sets"]
        files += [out / AGAINST, *(out / picture_name(each) for each in sets)]
    kept.mkdir(parents=True)
    for file in filter(Path.exists, files):
        file.rename(kept / file.name)
    return kept

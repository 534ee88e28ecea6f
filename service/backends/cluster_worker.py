"""What a Dask worker does with a photograph. It loads the networks for its first, and keeps them while it lives."""

import hashlib
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from model_store.errors import BadCheckpoint, UnknownModel
from model_store.manifest import Precision, Task
from model_store.store import Checkpoint, Model, Store, explain
from retinaseg.analysis import Runner, analyse_photograph
from retinaseg.catalogue.options import Options
from retinaseg.cohort.changes.stored import StoredVisit, compare_stored
from retinaseg.cohort.jobs import Job, failure, segment_photograph
from retinaseg.errors import MissingExtra, UsageError
from retinaseg.files.inputs import decoded
from retinaseg.result.result import Result
from service.settings import Settings

RETRY_SECONDS = (0.1, 1)
_loading = threading.Lock()


class Setup(BaseModel):
    """What the command asks of every worker."""

    store: Path | None
    device: str
    precision: Precision
    ruler: str  # the command's default disc-cup model, which outlines the disc for a job of the vessels alone
    checkpoints: dict[str, str]  # their fingerprints, by `name:version`


def fingerprint(checkpoint: Checkpoint) -> str:
    """A hash of the checkpoint's manifest, which holds the weights' hash and the thresholds."""
    return hashlib.sha256(checkpoint.manifest.model_dump_json().encode()).hexdigest()


@lru_cache(2)  # two runs may share a cluster
def _loaded(setup_json: str) -> tuple[Setup, Store, Runner]:
    """A worker's own RETINASEG_STORE and RETINASEG_DEVICE count before the command's."""
    from model_store.engines.runtime import Runtime, named_device

    setup = Setup.model_validate_json(setup_json)
    try:
        own = Settings()
        place = named_device(setup.device if own.device == "auto" else own.device)
    except ValueError as error:
        raise UsageError(explain(error) if isinstance(error, ValidationError) else str(error)) from None
    return setup, Store(own.store or setup.store), Runtime(place, tune=setup.precision == "auto", rounds_maps=True)


class CheckedRunner:
    """Stops the run when a network keeps failing.

    A network's input has a fixed size, so such a fault lies in the worker and not in the photograph. A worker with a
    broken GPU fails so quickly that Dask would send it nearly every photograph.
    """

    def __init__(self, run: Runner) -> None:
        self._run = run
        self.device = run.device
        self.precision = run.precision

    def __call__(
        self, checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
    ) -> list[tuple[np.ndarray, ...]]:
        for pause in RETRY_SECONDS:
            with suppress(RuntimeError):  # a GPU that is shared may be out of memory for a moment
                return self._run(checkpoint, pictures, channels)
            time.sleep(pause)
        try:
            return self._run(checkpoint, pictures, channels)
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise UsageError(
                f"Its networks keep failing on {self.device}: {cause}. Restart it, or remove it."
            ) from None


def _model(store: Store, task: Task, reference: str, setup: Setup) -> Model:
    remedy = "Copy the command's --store to the same path there, or set that worker's RETINASEG_STORE to a copy."
    try:
        model = store.model(task, reference)
    except UnknownModel:
        raise UsageError(f"It lacks the checkpoint {reference}. {remedy}") from None
    for checkpoint in (model.segmenter, model.locator):
        name = str(checkpoint.manifest.reference)
        if fingerprint(checkpoint) != setup.checkpoints.get(name):
            raise UsageError(f"Its checkpoint {name} differs from the command's. {remedy}")
    return model


def _answer(setup_json: str, job: Job, content: bytes) -> dict[str, Any]:
    with _loading:
        setup, store, run = _loaded(setup_json)
    models = {task: _model(store, task, asked.model, setup) for task, asked in job.tasks.items()}
    ruler = models.get("disc-cup") or _model(store, "disc-cup", setup.ruler, setup)

    def analyse(content: bytes, _: Mapping[Task, str | None], options: Options) -> Result:
        return analyse_photograph(decoded(content), job.sha256, models, options, CheckedRunner(run), ruler=ruler)

    try:
        output = segment_photograph(analyse, job, content)
    except (MissingExtra, BadCheckpoint) as error:
        raise UsageError(f"{error}.") from None
    except Exception as error:
        return {"row": failure(error), "files": {}}
    return {"row": output.row, "files": output.files}


def work(setup: str, job: str, content: bytes) -> dict[str, Any]:
    """The `row` and its `files`, or why the run must `stop`."""
    try:
        return _answer(setup, Job.model_validate_json(job), content)
    except UsageError as error:
        _loaded.cache_clear()  # so that a mended store is seen without a restart
        return {"stop": str(error)}


def compare(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Compared`, or those of an error."""
    try:
        return vars(compare_stored(StoredVisit(**earlier), StoredVisit(**later)))
    except Exception as error:
        return failure(error)

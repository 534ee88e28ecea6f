"""What a Dask worker does with a photograph. It loads the networks for its first, and keeps them while it lives."""

import hashlib
import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from model_store.errors import BadCheckpoint, UnknownModel
from model_store.manifest import Precision, Task
from model_store.store import Checkpoint, Model, Store, explain
from retinaseg.analysis import Runner, analyse_photograph
from retinaseg.cohort.jobs import Job, failure, segment_photograph
from retinaseg.errors import MissingExtra, UsageError
from retinaseg.inputs import decoded
from retinaseg.options import Options
from retinaseg.result.result import Result
from service.settings import Settings

_loading = threading.Lock()


class Setup(BaseModel):
    """What the command asks of every worker."""

    store: Path | None
    device: str
    precision: Precision
    checkpoints: dict[str, str]  # their fingerprints, by `name:version`


def fingerprint(checkpoint: Checkpoint) -> str:
    """Of the manifest, which holds the weights' hash and the thresholds."""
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
    return setup, Store(own.store or setup.store), Runtime(place, tune=setup.precision == "auto")


def _model(store: Store, task: Task, reference: str, setup: Setup) -> Model:
    remedy = "Copy the command's --store to the same path there, or set that worker's RETINASEG_STORE to a copy."
    try:
        model = store.model(task, reference)
    except UnknownModel:
        raise UsageError(f"It lacks the checkpoint {reference}. {remedy}") from None
    for checkpoint in (model.segmenter, model.locator):
        if fingerprint(checkpoint) != setup.checkpoints.get(name := str(checkpoint.manifest.reference)):
            raise UsageError(f"Its checkpoint {name} differs from the command's. {remedy}")
    return model


def _answer(setup_json: str, job: Job, content: bytes) -> dict[str, Any]:
    with _loading:
        setup, store, run = _loaded(setup_json)
    models = {task: _model(store, task, asked.model, setup) for task, asked in job.tasks.items()}

    def analyse(content: bytes, _: Mapping[Task, str | None], options: Options) -> Result:
        return analyse_photograph(decoded(content), job.sha256, models, options, run)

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

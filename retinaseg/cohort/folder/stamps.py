"""A stamp records what a row was computed from. While it is unchanged, the photograph is not segmented again."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from model_store.manifest import Precision, Task
from retinaseg.catalogue.options import MeasureOptions, Options
from retinaseg.files.entry import Entry


class TaskOptions(Options):
    """Everything that one task's numbers depend on, apart from the photograph."""

    model_config = ConfigDict(frozen=True)

    model: str
    weights: str | None = None  # the SHA-256 of the checkpoint and of its locator, where they are known
    precision: Precision = "auto"


def measuring_options(entry: Entry | TaskOptions) -> dict[str, Any]:
    """The options that a line of the manifest sets."""
    return {name: getattr(entry, name, None) for name in MeasureOptions.model_fields}


class Stamp(BaseModel):
    model_config = ConfigDict(frozen=True)

    size: int
    sha256: str | None = None  # None for an upgraded row whose photograph has not been found yet
    mtime_ns: int | None = None
    tasks: dict[Task, TaskOptions]
    is_outdated: bool = False  # the row is of this photograph, but has to be computed again

    def describes(self, file: Path) -> bool:
        """Whether the file holds the photograph that the row was computed from."""
        try:
            return file.stat().st_size == self.size and file_digest(file) == self.sha256
        except OSError:
            return False

    def has_options(self, tasks: dict[Task, TaskOptions]) -> bool:
        """Whether the row was computed with these options. Weights that it has no record of count as the same."""
        if self.is_outdated or self.tasks.keys() != tasks.keys():
            return False
        return all(
            own.model_copy(update={"weights": own.weights or tasks[task].weights}) == tasks[task]
            for task, own in self.tasks.items()
        )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

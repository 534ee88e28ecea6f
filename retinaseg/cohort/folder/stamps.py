"""A stamp records what a row was computed from. While it is unchanged, the photograph is not segmented again."""

import hashlib
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Precision, Task


class RunOptions(BaseModel):
    """The options that a run applies to every photograph."""

    model_config = ConfigDict(frozen=True)

    force: bool = False
    cup_style: CupStyle | None = None
    precision: Precision = "auto"


class TaskOptions(RunOptions):
    """Everything that one task's numbers depend on, apart from the photograph."""

    model: str
    weights: str | None = None  # the SHA-256 of the checkpoint and of its locator, where they are known
    eye: Eye | None = None
    pixel_size_um: float | None = None


class Stamp(BaseModel):
    """A row from format 1 has no `sha256`, and is recognised by the file's size and time."""

    model_config = ConfigDict(frozen=True)

    size: int
    sha256: str | None = None
    mtime_ns: int | None = None
    tasks: dict[Task, TaskOptions] = Field(validation_alias=AliasChoices("tasks", "orders"))  # "orders" in format 2

    def describes(self, file: Path) -> bool:
        try:
            if (status := file.stat()).st_size != self.size:
                return False
            return digest(file.read_bytes()) == self.sha256 if self.sha256 else status.st_mtime_ns == self.mtime_ns
        except OSError:
            return False


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

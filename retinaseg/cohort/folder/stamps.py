"""A stamp records what a row was computed from. While it is unchanged, the photograph is not segmented again."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Precision, Task
from retinaseg.files.entry import Entry


class TaskOptions(BaseModel):
    """Everything that one task's numbers depend on, apart from the photograph."""

    model_config = ConfigDict(frozen=True)

    model: str
    weights: str | None = None  # the SHA-256 of the checkpoint and of its locator, where they are known
    cup_style: CupStyle | None = None
    precision: Precision = "auto"
    force: bool = False
    keep_doubtful: bool = False
    eye: Eye | None = None
    pixel_size_um: float | None = None
    axial_length_mm: float | None = None


def measuring_options(entry: Entry | TaskOptions) -> dict[str, Any]:
    """The options that a line of the manifest sets."""
    return {"eye": entry.eye, "pixel_size_um": entry.pixel_size_um, "axial_length_mm": entry.axial_length_mm}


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


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

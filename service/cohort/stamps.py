"""What a row was made from. While that is unchanged, its photograph is not segmented again."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from model_store.manifest import Task
from model_store.photograph import Eye
from service.schemas import Options, VesselOptions


class Order(BaseModel):
    """One task's part. `weights` holds the SHA-256 of the checkpoint and of its locator, where they are known."""

    model_config = ConfigDict(frozen=True)

    model: str
    weights: str | None = None
    force: bool = False
    eye: Eye | None = None
    pixel_size_um: float | None = None

    def options(self, task: Task) -> Options:
        fields = self.model_dump(exclude={"weights"})
        return VesselOptions(**fields, measure=True, artery_vein=True) if task == "vessel" else Options(**fields)


class Stamp(BaseModel):
    """A row from format 1 has no `sha256`, but the file's time."""

    model_config = ConfigDict(frozen=True)

    size: int
    sha256: str | None = None
    mtime_ns: int | None = None
    orders: dict[Task, Order]

    def is_of(self, file: Path) -> bool:
        try:
            if (status := file.stat()).st_size != self.size:
                return False
            return digest(file.read_bytes()) == self.sha256 if self.sha256 else status.st_mtime_ns == self.mtime_ns
        except OSError:
            return False


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_stamp(text: str | None) -> Stamp | None:
    try:
        return Stamp.model_validate_json(text or "")
    except ValidationError:
        return None

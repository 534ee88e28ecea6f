"""What a row was made from. While that is unchanged, its photograph is not segmented again."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Precision, Task
from retinaseg.options import Options


class Manner(BaseModel):
    """What a run asks of every photograph."""

    model_config = ConfigDict(frozen=True)

    force: bool = False
    cup_style: CupStyle | None = None
    precision: Precision = "auto"


class Order(Manner):
    """One task's part. `weights` holds the SHA-256 of the checkpoint and of its locator, where they are known."""

    model: str
    weights: str | None = None
    eye: Eye | None = None
    pixel_size_um: float | None = None


def options_of(orders: Collection[Order]) -> Options:
    """One request serves all of a photograph's tasks, so what any of them asks for holds."""
    asked = (order.model_dump(include=set(Options.model_fields), exclude_defaults=True) for order in orders)
    return Options(**{name: value for fields in asked for name, value in fields.items()})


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

"""A photograph and its masks as a result folder has them, in a form that can be sent to a worker and compared there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from model_store.imaging import encoding
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.row import Row
from retinaseg.cohort.own_outputs import marked
from retinaseg.files.inputs import decoded
from retinaseg.files.masks import decode_mask
from retinaseg.screening.trust import disc_doubts, vessel_doubts
from retinaseg.visits import Visit, compare_visits

COMPARED_MASKS = ("vessel", "artery", "disc", "cup")


class StoredVisit(BaseModel):
    """A `Visit` whose pictures are still the bytes of their files."""

    photograph: bytes
    masks: dict[str, bytes]
    eye: Eye | None
    fovea: tuple[float, float] | None
    grade: str | None
    vessels_withheld: bool
    disc_withheld: bool
    disc_cup_model: str | None
    cup_style: str | float | None

    @property
    def size(self) -> int:
        return len(self.photograph) + sum(map(len, self.masks.values()))

    def opened(self) -> Visit:
        masks: dict[str, Any] = {kind: decode_mask(content)[0] > 0 for kind, content in self.masks.items()}
        facts = self.model_dump(exclude={"photograph", "masks"})
        return Visit(decoded(self.photograph).pixels, **masks, **facts)


@dataclass(frozen=True)
class Compared:
    numbers: str  # `ComparisonNumbers` as JSON, without the outlines and the rim's profiles
    discs: bytes | None  # a JPEG of the two discs side by side


def read_visit(out: Path, row: Row, photograph: Path) -> StoredVisit:
    """From a row of the result folder `out`, and the file that this row was computed from."""
    mask_names = {kind: row.get(f"{kind}_mask") for kind in COMPARED_MASKS}
    return StoredVisit(
        photograph=photograph.read_bytes(),
        masks={kind: (out / name).read_bytes() for kind, name in mask_names.items() if name},
        eye=row.get("eye"),
        fovea=None if row.get("fovea_x") is None else (row["fovea_x"], row["fovea_y"]),
        grade=row.get("quality_grade"),
        vessels_withheld=bool(vessel_doubts(row)),
        disc_withheld=bool(disc_doubts(row)),
        disc_cup_model=row.get("disc_cup_model"),
        cup_style=row.get("cup_style"),
    )


def compare_stored(earlier: StoredVisit, later: StoredVisit) -> Compared:
    """Compares two visits. It touches no file and runs no network, so any machine can do it."""
    comparison = compare_visits(earlier.opened(), later.opened())
    numbers = comparison.numbers.model_dump_json(exclude={"outlines", "rim"})
    discs = comparison.discs()
    return Compared(numbers, None if discs is None else marked(encoding.jpeg(discs)))

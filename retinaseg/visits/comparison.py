"""What comparing two photographs gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging import encoding
from retinaseg.visits import pictures
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.records import (
    Change,
    ComparisonNumbers,
    Measure,
    Outlines,
    Reason,
    RimChange,
    Transform,
    WhichVisit,
)
from retinaseg.visits.visit import Visit


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`numbers` is what `POST /compare` returns, and can be stored as JSON. Its fields are attributes here too."""

    earlier: Visit
    later: Visit
    numbers: ComparisonNumbers

    @property
    def same_eye(self) -> bool | None:
        return self.numbers.same_eye

    @property
    def overlap(self) -> float | None:
        return self.numbers.overlap

    @property
    def transform(self) -> Transform | None:
        return self.numbers.transform

    @property
    def changes(self) -> dict[Measure, Change]:
        return self.numbers.changes

    @property
    def changed(self) -> list[Measure]:
        return self.numbers.changed

    @property
    def not_judged(self) -> dict[Measure, Reason]:
        return self.numbers.not_judged

    @property
    def prevented_by(self) -> dict[Measure, list[WhichVisit]]:
        return self.numbers.prevented_by

    @property
    def rim(self) -> RimChange | None:
        return self.numbers.rim

    @property
    def outlines(self) -> Outlines | None:
        return self.numbers.outlines

    @property
    def warnings(self) -> list[ResultWarning]:
        return self.numbers.warnings

    def row(self) -> dict[str, Any]:
        """The numbers as one flat dict."""
        return self.numbers.row()

    def warped(self, longest_side: int | None = None) -> np.ndarray | None:
        """RGB: the later photograph in the earlier one's frame, at its size or less. None unless they show one eye."""
        mapping = self._mapping()
        if mapping is None:
            return None
        frame = np.array(self.earlier.pixels.shape[1::-1])  # width and height
        zoom = min(1, (longest_side or frame.max()) / frame.max())
        size = (frame * zoom).round().clip(min=1).astype(int)
        scaled = Quadratic.of(lambda points: mapping(points * frame / size), size.max())
        return pictures.warped(self.later.pixels, scaled, tuple(size[::-1].tolist()))

    def discs(self, side: int = 320) -> np.ndarray | None:
        """RGB: the earlier and the later disc side by side, with the cups' outlines. None unless both have a disc."""
        return pictures.discs_side_by_side(self.earlier, self.later, self._mapping(), side)

    def _mapping(self) -> Quadratic | None:
        return Quadratic(np.column_stack([self.transform.x, self.transform.y])) if self.transform else None

    def _repr_jpeg_(self) -> bytes | None:
        picture = self.discs()
        return None if picture is None else encoding.jpeg(picture)

    def __repr__(self) -> str:
        return f"<Comparison: same_eye={self.same_eye}, changed={self.changed}, not_judged={list(self.not_judged)}>"

"""The numbers of one retina. `measure` and `remeasure` return them, and an analysis divides them among its tasks."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, PrivateAttr

from model_store.errors import ResultWarning
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.records import (
    Cdr,
    DiscFovea,
    DiscShape,
    Number,
    Point,
    Provenance,
    Region,
    Rim,
    Size,
    VesselMeasures,
    means,
)
from retinaseg.catalogue.row import COLUMNS, PLAIN_COLUMNS, SHARED_COLUMNS, cells_of
from retinaseg.measures.explanations import Explanation, explain
from retinaseg.measures.retina import Retina
from retinaseg.measures.segments import segment_table


class Measured(BaseModel):
    """The measurements of a caller's own masks. What needs a mask that wasn't given is null."""

    image: Size = means("The masks' size.")
    pixel_size_um: Number | None = means("Micrometres a pixel, as given.")
    axial_length_mm: Number | None = means("The eye's axial length, as given.", default=None)
    eye: Eye | None = means("As given.")
    fovea: Point | None = means("As given.", default=None)
    disc_fovea: DiscFovea | None = means(
        "The line from the disc's centre to the fovea. Needs both.", needs=("disc", "fovea"), default=None
    )
    cdr: Cdr = means("The cup-to-disc ratios. Each is null without a disc and a cup.")
    disc: Region | None = means("The disc, which includes the cup.")
    cup: Region | None = means("The part of the cup that lies in the disc.")
    rim: Rim | None = means("The neuroretinal rim.", needs=("disc",))
    disc_shape: DiscShape | None = means("The ellipse that fits the disc.", needs=("disc",), default=None)
    vessel_density: Number | None = means("Vessel pixels over the field's, 0 to 1.", needs=("vessels",))
    measurements: VesselMeasures | None = means("Of the vessels.", needs=("vessels",))
    warnings: list[ResultWarning] = means("The result stands, but deserves a look.")
    provenance: Provenance = means("What made these numbers.")
    _retina: Retina | None = PrivateAttr(default=None)

    def __eq__(self, other: object) -> bool:
        """The numbers alone are compared, and not the masks that they came from."""
        return isinstance(other, Measured) and dict(self) == dict(other)

    @property
    def retina(self) -> Retina:
        """What was measured. Numbers that were read from JSON have an empty one."""
        return self._retina or Retina((self.image.height, self.image.width))

    def of(self, retina: Retina) -> Self:
        """Keeps the retina that these numbers came from, for `segments` and `explain`."""
        self._retina = retina
        return self

    def segments(self, faint: bool = True) -> pa.Table:
        """As `Result.segments`."""
        return segment_table(self.retina.maps, faint)

    def explain(self, name: str) -> np.ndarray:
        """As `Result.explain`."""
        return self.explanation(name).captioned()

    def explanation(self, name: str) -> Explanation:
        """As `Result.explanation`."""
        return explain(name, self.retina, self.model_dump(by_alias=True))

    def row(self) -> dict[str, Any]:
        """The numbers as one flat dict, with the names that a cohort's results.csv gives them."""
        columns = PLAIN_COLUMNS | COLUMNS["disc-cup"] | COLUMNS["vessel"] | SHARED_COLUMNS
        row = cells_of(self.model_dump(by_alias=True), columns)
        if self.measurements and self.measurements.crve:  # veins alone have no CRAE to hold it
            row["ring_in_view"] = self.measurements.crve.in_view
        return row | {"warnings": " ".join(dict.fromkeys(warning.code for warning in self.warnings))}

"""What an analysis gives: the retina's masks, and each task's numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from model_store.errors import Refusal, ResultWarning
from model_store.imaging import encoding, overlay
from model_store.imaging.photograph import Eye
from model_store.manifest import Task
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.scene import Centring
from model_store.pipelines.vessels import Vessels
from retinaseg.catalogue import disc, records, vessels
from retinaseg.catalogue.row import COLUMNS, flatten
from retinaseg.measures.explanations import Explanation, explain
from retinaseg.measures.retina import Retina
from retinaseg.measures.segments import segment_table

NOTEBOOK_SIDE = 800


@dataclass(frozen=True, eq=False)
class VesselResult:
    numbers: records.VesselNumbers
    output: Vessels | None = None  # the network's; None for a result that came from a server


@dataclass(frozen=True, eq=False)
class DiscCupResult:
    numbers: records.DiscCupNumbers
    output: DiscCup | None = None  # the network's; None for a result that came from a server


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Masks are boolean and probabilities float32, at the photograph's size. What a task didn't give is None.

    `errors` says why a task that was asked for has no result. A server sends no probabilities.
    A result holds only plain data, so that it can be pickled and sent between processes.
    """

    retina: Retina
    overview: records.Overview
    vessel: VesselResult | None = None
    disc_cup: DiscCupResult | None = None
    errors: dict[Task, Refusal] = field(default_factory=dict)

    @property
    def pixels(self) -> np.ndarray:
        assert self.retina.pixels is not None
        return self.retina.pixels

    @property
    def warnings(self) -> list[ResultWarning]:
        return self.overview.warnings

    @property
    def withheld(self) -> dict[Task, list[str]]:
        """For each task that has a result, the codes of the warnings for which its numbers are withheld."""
        return {task: numbers.withheld for task, numbers in self.numbers.items()}

    @property
    def quality(self) -> records.Quality | None:
        return self.overview.quality

    @property
    def picture(self) -> records.Picture | None:
        return self.overview.picture

    @property
    def fovea(self) -> records.Point | None:
        return self.overview.fovea

    @property
    def disc_fovea(self) -> records.DiscFovea | None:
        return self.overview.disc_fovea

    @property
    def field(self) -> Centring | None:
        return self.overview.field

    @property
    def provenance(self) -> records.Provenance | None:
        return self.overview.provenance

    @property
    def eye(self) -> Eye | None:
        return self.disc_cup.numbers.eye if self.disc_cup else None

    @property
    def cdr(self) -> disc.Cdr:
        return self.disc_cup.numbers.cdr if self.disc_cup else records.NO_CDR

    @property
    def cdr_interval(self) -> disc.CdrInterval | None:
        return self.disc_cup.numbers.cdr_interval if self.disc_cup else None

    @property
    def cdr_percentile(self) -> float | None:
        return self.disc_cup.numbers.cdr_percentile if self.disc_cup else None

    @property
    def disc_quality(self) -> records.DiscQuality | None:
        return self.disc_cup.numbers.disc_quality if self.disc_cup else None

    @property
    def rim(self) -> disc.Rim | None:
        return self.disc_cup.numbers.rim if self.disc_cup else None

    @property
    def disc_shape(self) -> disc.DiscShape | None:
        return self.disc_cup.numbers.disc_shape if self.disc_cup else None

    @property
    def vessel_density(self) -> float | None:
        return self.vessel.numbers.vessel_density if self.vessel else None

    @property
    def measurements(self) -> vessels.VesselMeasures | None:
        return self.vessel.numbers.measurements if self.vessel else None

    @property
    def vessel_mask(self) -> np.ndarray | None:
        return self.retina.vessel if self.vessel else None

    @cached_property
    def artery_mask(self) -> np.ndarray | None:
        """An analysis that measured nothing has not needed this mask, so it is restored here on first use."""
        if self.vessel is None:
            return None
        output = self.vessel.output
        if self.retina.artery is not None or output is None:
            return self.retina.artery
        artery = output.artery_mask()
        return None if artery is None else self.retina.transform.restored(artery) & self.retina.vessel

    @property
    def vein_mask(self) -> np.ndarray | None:
        return None if self.artery_mask is None else ~self.artery_mask & self.retina.vessel

    @property
    def disc_mask(self) -> np.ndarray | None:
        """None for a result of the vessels alone, even where a disc served as their ruler."""
        return self.retina.disc if self.disc_cup else None

    @property
    def cup_mask(self) -> np.ndarray | None:
        return self.retina.cup if self.disc_cup else None

    def probability(self, name: str) -> np.ndarray | None:
        """Of `vessel`; of `artery` rather than vein; of `disc`; or of `cup`, in the network's own style."""
        parts = {"vessel": self.vessel, "artery": self.vessel, "disc": self.disc_cup, "cup": self.disc_cup}
        if name not in parts:
            raise ValueError(f"There is no probability {name!r}. Use one of: {', '.join(parts)}.")
        part = parts[name]
        values = part.output.probability_map(name) if part and part.output else None
        return None if values is None else self.retina.transform.restored(values)

    @property
    def numbers(self) -> dict[Task, records.VesselNumbers | records.DiscCupNumbers]:
        parts: dict[Task, VesselResult | DiscCupResult | None] = {"vessel": self.vessel, "disc-cup": self.disc_cup}
        return {task: part.numbers for task, part in parts.items() if part}

    def row(self) -> dict[str, Any]:
        """The numbers as one flat dict, with the names that a cohort's results.csv gives them."""
        missed = dict.fromkeys(column for task in self.errors for column in COLUMNS[task])
        return missed | flatten({**self.numbers, **self.errors})

    def segments(self, faint: bool = True) -> pa.Table:
        """One row for each vessel segment, or no rows where the vessel measures are not given.

        With `faint=False` the centre lines stay within the vessel mask.
        """
        return segment_table(self.retina.maps, faint)

    def explain(self, name: str) -> np.ndarray:
        """An RGB picture of how a measure was made. `name` is its field, such as `crae`, or its column in a row."""
        return self.explanation(name).captioned()

    def explanation(self, name: str) -> Explanation:
        """As `explain`, with the title, the caption and the legend as text beside the picture."""
        parts = (*self.numbers.values(), self.overview)
        fields = {key: value for part in parts for key, value in part.model_dump(by_alias=True).items()}
        return explain(name, self.retina, fields | {"withheld": self.withheld})

    def overlay(self) -> np.ndarray:
        """RGB: arteries are yellow, veins blue, the disc white and the cup green."""
        picture = self.pixels
        if self.vessel_mask is not None:
            picture = overlay.vessel_overlay(picture, self.vessel_mask, self.artery_mask)
        if self.disc_mask is not None and self.cup_mask is not None:
            picture = overlay.disc_cup_overlay(picture, self.disc_mask, self.cup_mask)
        return picture

    def _repr_jpeg_(self) -> bytes:
        return encoding.jpeg(self.overlay(), NOTEBOOK_SIDE)

    def __repr__(self) -> str:
        grade = self.quality.grade if self.quality else None
        codes = [warning.code for warning in self.warnings]
        return f"<Result: CDR {self.cdr.vertical}, vessel density {self.vessel_density}, {grade=}, warnings={codes}>"

"""What a result keeps so that it can show how its numbers were made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from model_store.imaging.stretch import Transform
from retinaseg.measures.landmarks import Place
from retinaseg.measures.maps import VesselMaps


@dataclass(frozen=True)
class Evidence:
    """The photograph and the masks have one size. Whatever the result doesn't have is None.

    Evidence takes no part in comparing results: two results with the same numbers are equal.
    """

    pixels: np.ndarray | None = field(default=None, compare=False)
    disc: np.ndarray | None = field(default=None, compare=False)
    cup: np.ndarray | None = field(default=None, compare=False)
    maps: VesselMaps | None = field(default=None, compare=False)
    fovea: Place | None = field(default=None, compare=False)
    stretch: Transform | None = field(default=None, compare=False)

    def rounded(self) -> "Evidence":
        """The same evidence in the round copy of a stretched picture, where its lengths and angles were measured."""
        if not (stretch := self.stretch):
            return self
        pixels, disc, cup = (
            None if part is None else stretch.rounded(part) for part in (self.pixels, self.disc, self.cup)
        )
        return Evidence(pixels, disc, cup, self.maps, self.fovea and stretch.rounded_point(*self.fovea))


@dataclass(frozen=True, eq=False)
class Numbers:
    """A result's fields, nested as in a JSON reply. Pictures quote these, so they never show a withheld number."""

    fields: dict[str, Any]

    def at(self, path: str) -> Any:
        """The value at a dotted path such as `rim.inferior.px`, or None if any step is missing."""
        value: Any = self.fields
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

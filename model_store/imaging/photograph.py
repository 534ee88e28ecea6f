"""A decoded photograph, and the warnings that travel with its results."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Eye = Literal["right", "left"]


@dataclass(frozen=True)
class Notice:
    """A warning: the result stands, but deserves a look."""

    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Photograph:
    """`pixels` is rows x columns x RGB, uint8, as displayed. The rest is what a DICOM file tells."""

    pixels: np.ndarray
    eye: Eye | None = None
    pixel_size_um: float | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

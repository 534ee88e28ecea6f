"""A decoded photograph."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from model_store.errors import ResultWarning

Eye = Literal["right", "left"]


@dataclass(frozen=True, eq=False)
class Photograph:
    """`pixels` is rows x columns x RGB, uint8, as displayed. The rest is what a DICOM file tells."""

    pixels: np.ndarray
    eye: Eye | None = None
    pixel_size_um: float | None = None
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

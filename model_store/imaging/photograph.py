"""A decoded photograph."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from model_store.errors import ResultWarning

Eye = Literal["right", "left"]
MOST_GREY = 5  # the mean difference between the brightest and the darkest channel, 0 to 255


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


def is_grey(picture: np.ndarray) -> bool:
    """Whether the lit pixels have almost no colour."""
    red, green, blue = cv2.split(np.ascontiguousarray(picture[::4, ::4]))
    brightest = np.maximum(np.maximum(red, green), blue)
    darkest = np.minimum(np.minimum(red, green), blue)
    return cv2.mean(brightest - darkest, (brightest > 0).view(np.uint8))[0] < MOST_GREY

"""EXIF's eight orientations."""

import cv2
import numpy as np
from PIL import ExifTags, Image

FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's codes, after the transposition that 5 to 8 need


def orientation_of(exif: Image.Exif) -> int:
    return exif.get(ExifTags.Base.Orientation, 1)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turns the pixels as the EXIF orientation says. It may overwrite `pixels`."""
    if orientation in (5, 6, 7, 8):
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, FLIPS[orientation], pixels) if orientation in FLIPS else pixels

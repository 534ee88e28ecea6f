"""Recognises a copy of one of our own masks or overlays among a run's photographs, so that it is not measured."""

import re

import cv2
import numpy as np

from model_store.errors import Refusal
from model_store.imaging import overlay
from model_store.imaging.decoding import SUFFIXES

MARK = b"Drawn by retinaseg"
_EXTENSION = "|".join(map(re.escape, sorted(SUFFIXES)))
MASK_NAME = re.compile(rf"({_EXTENSION})\.(vessel|artery|vein|disc|cup)(\.earlier-\d+)?\.png$", re.IGNORECASE)
OVERLAY_NAME = re.compile(rf"({_EXTENSION})\.jpg$", re.IGNORECASE)  # but Windows users name photographs so too
# Shares of the picture. An overlay has 0.02 to 0.1 in a vessel's colour, and a photograph under 0.0004.
LEAST_VESSEL_COLOUR = 0.005
LEAST_CUP_COLOUR = 0.0001
JPEG_ERROR = 35  # how far compression may move a colour, in levels of 255


class OwnOutput(Refusal):
    code = "own_output"
    status = 422

    def __init__(self) -> None:
        super().__init__("This is a mask or an overlay, not a photograph. Give the original photograph.")


def marked(jpeg: bytes) -> bytes:
    """Marks a JPEG file as ours, with a comment after its first segment, which has to stay first."""
    first_segment_end = 4 + int.from_bytes(jpeg[4:6])
    comment = b"\xff\xfe" + (len(MARK) + 2).to_bytes(2) + MARK
    return jpeg[:first_segment_end] + comment + jpeg[first_segment_end:]


def refuse_own_file(name: str, content: bytes) -> None:
    if MARK in content[:64] or MASK_NAME.search(name):
        raise OwnOutput


def _is_black_and_white(pixels: np.ndarray) -> bool:
    is_between = (pixels > 0) & (pixels < 255)
    return bool(pixels.max() == 255 and not is_between.any())


def refuse_own_pixels(name: str, pixels: np.ndarray) -> None:
    """Finds the overlays that have no mark: an earlier release's, the API's, and any that were saved again."""
    sample = np.ascontiguousarray(pixels[:: max(1, len(pixels) // 256)])

    def share(colour: overlay.Colour) -> float:
        near = cv2.inRange(sample, np.subtract(colour, JPEG_ERROR), np.add(colour, JPEG_ERROR))
        return cv2.countNonZero(near) / near.size

    has_vessels = max(share(overlay.VEIN), share(overlay.VESSEL)) > LEAST_VESSEL_COLOUR
    has_cup_outline = OVERLAY_NAME.search(name) and share(overlay.CUP) > LEAST_CUP_COLOUR
    if has_vessels or has_cup_outline:
        red, _, blue = np.median(sample[sample.max(2) > JPEG_ERROR], axis=0)
        if red >= blue:  # with red and blue swapped, a retina itself has the veins' colour
            raise OwnOutput
    elif _is_black_and_white(sample):
        raise OwnOutput

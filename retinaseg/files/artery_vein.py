"""Reads one picture that marks arteries and veins in different colours."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from retinaseg.errors import InvalidParameter
from retinaseg.files.masks import Channels, Mask, decode_mask, find_marks

RED, GREEN, BLUE = 1, 2, 4  # the bits of a colour's code
CYAN = GREEN | BLUE
MAGENTA = RED | BLUE
YELLOW = RED | GREEN
RARE = 0.05  # of the vessels' pixels: a rarer colour is a crossing, or an artefact of JPEG
GREY_SCHEMES = ((1, 2), (1, 2, 3), (128, 255), (127, 255))  # artery, vein, and perhaps crossing
SCHEMES = (
    "The known schemes are red arteries with blue veins, magenta arteries with cyan veins, and the grey levels "
    "1 and 2, or 128 and 255, on black. Otherwise, give artery and vein as two masks."
)


@dataclass(frozen=True, eq=False)
class ArteriesAndVeins:
    """A crossing or an uncertain vessel is in `vessel` alone."""

    vessel: np.ndarray
    artery: np.ndarray
    vein: np.ndarray
    is_grey: bool = False  # then only a convention says which level is the arteries'


def _from_grey(grey: np.ndarray) -> ArteriesAndVeins:
    histogram = cv2.calcHist([grey], [0], None, [1 << 16], [0, 1 << 16])
    levels = tuple(np.flatnonzero(histogram).tolist())
    if levels[0] != 0 or levels[1:] not in GREY_SCHEMES:
        shown = ", ".join(map(str, levels[:5]))
        if len(levels) > 5:
            shown += " and more"
        raise InvalidParameter(f"The mask of arteries and veins is grey, with the levels {shown}. {SCHEMES}")
    return ArteriesAndVeins(grey > 0, grey == levels[1], grey == levels[2], is_grey=True)


def _from_colours(channels: Channels) -> ArteriesAndVeins:
    """Each vessel pixel gets the code of the channels that are over half as bright as its brightest."""
    vessel = find_marks(channels).mask
    half = reduce(cv2.max, channels) // 2
    bits = ((channel > half) * np.uint8(bit) for channel, bit in zip(channels, (RED, GREEN, BLUE), strict=True))
    codes = reduce(np.bitwise_or, bits) * vessel
    counts = {code: np.count_nonzero(codes == code) for code in (RED, BLUE, CYAN, MAGENTA, YELLOW)}
    common = {code for code, count in counts.items() if count > RARE * np.count_nonzero(vessel)}
    if RED in common and common & {BLUE, CYAN} and YELLOW not in common:  # a light blue has the code of cyan
        return ArteriesAndVeins(vessel, codes == RED, (codes == BLUE) | (codes == CYAN))
    if common - {BLUE} == {MAGENTA, CYAN}:  # here, blue is an uncertain vessel
        return ArteriesAndVeins(vessel, codes == MAGENTA, codes == CYAN)
    raise InvalidParameter(f"The mask's colours don't say which vessels are arteries. {SCHEMES}")


def read_artery_vein(mask: Mask) -> ArteriesAndVeins:
    channels = decode_mask(mask)
    return _from_grey(channels[0]) if len(channels) == 1 else _from_colours(channels)

"""Thins a mask to centre lines that are one pixel wide and connected as the mask is."""

import cv2
import numpy as np

SPUR = 8  # pixels: a shorter twig is a bump on the vessel's wall, and is pruned

# A pixel's code has one bit for each of its eight neighbours, clockwise from the top left. The tables are by code.
NEIGHBOURS = np.array([(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)])  # (x, y)
_BIT_VALUES = np.array([[1, 2, 4], [128, 0, 8], [64, 32, 16]], np.float32)
_BIT_OF_NEIGHBOUR = (1 << np.arange(8)).astype(np.uint8)
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1 > 0
_NEXT = np.roll(_BITS, -1, 1)
_AFTER_NEXT = np.roll(_BITS, -2, 1)
_ARMS = (_BITS & ~_NEXT).sum(1).astype(np.uint8)
# A pixel can be removed without cutting a line or opening a hole where Yokoi's connectivity number is 1. Ends stay.
_REMOVABLE = ((~_BITS & (_NEXT | _AFTER_NEXT))[:, 1::2].sum(1) == 1) & (_BITS.sum(1) > 1)
_REMOVABLE_BY_SIDE = [_REMOVABLE & ~_BITS[:, side] for side in (1, 5, 7, 3)]  # top, bottom, left, right


def _codes(mask: np.ndarray) -> np.ndarray:
    return cv2.filter2D(mask, -1, _BIT_VALUES, borderType=cv2.BORDER_CONSTANT)


def count_arms(lines: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How many lines leave each of these pixels of a skeleton: 1 at an end, and 3 or more at a branch point."""
    padded = cv2.copyMakeBorder(lines, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    places = (NEIGHBOURS @ (1, padded.shape[1]))[:, None] + ((y + 1) * padded.shape[1] + x + 1)
    codes = (padded.take(places) * _BIT_OF_NEIGHBOUR[:, None]).sum(0, np.uint8)
    return _ARMS.take(codes)


def centre_lines(mask: np.ndarray) -> np.ndarray:
    """Returns the centre lines as 0 and 1, with their spurs pruned.

    The four sides are peeled in turn, as in Lee's method, because Zhang's method forks at a blunt end. Only the pixels
    that remain are visited, which is ten times as fast as passes over the whole picture.
    """
    padded = np.pad(mask, 1).view(np.uint8)
    is_set = padded.ravel().view(bool)
    codes = _codes(padded).ravel()
    offsets = NEIGHBOURS @ (1, padded.shape[1])

    def remove(pixels: np.ndarray) -> np.ndarray:
        """Clears those of the pixels that are still set, updates their neighbours' codes, and returns them."""
        pixels = pixels[is_set[pixels]]
        is_set[pixels] = False
        np.subtract.at(codes, (pixels - offsets[:, None]).ravel(), _BIT_OF_NEIGHBOUR.repeat(len(pixels)))
        return pixels

    def peel(pixels: np.ndarray) -> int:
        """Removes one layer from each of the four sides, and returns how many pixels that was."""
        removed = 0
        for is_removable in _REMOVABLE_BY_SIDE:
            removed += len(remove(pixels.compress(is_removable.take(codes.take(pixels)))))
        return removed

    remaining = np.flatnonzero(is_set)
    while peel(remaining):
        remaining = remaining.compress(is_set.take(remaining))

    # Every free end is shortened by a spur's length. The ends that survive then grow back.
    is_trimmed = np.zeros_like(is_set)
    for _ in range(SPUR):
        free_ends = remaining.compress(_ARMS.take(codes.take(remaining)) <= 1)
        is_trimmed[remove(free_ends)] = True
    tips = remaining[is_set[remaining] & (_ARMS[codes[remaining]] == 1)]
    for _ in range(SPUR):
        beside = (tips[:, None] + offsets).ravel()
        tips = np.unique(beside[is_trimmed[beside]])
        is_set[tips] = True
        is_trimmed[tips] = False
    return np.ascontiguousarray(padded[1:-1, 1:-1])

"""A mask worn down to lines one pixel wide, with its connections kept."""

import cv2
import numpy as np

SPUR = 8  # pixels: a shorter twig is a bump on the vessel's wall

# A pixel's code has a bit for each neighbour, clockwise from the top left.
AROUND = np.array([(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)])  # (x, y)
_WEIGHTS = np.array([[1, 2, 4], [128, 0, 8], [64, 32, 16]], np.float32)
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1 > 0
_NEXT, _AFTER_NEXT = np.roll(_BITS, -1, 1), np.roll(_BITS, -2, 1)
_ARMS = (_BITS & ~_NEXT).sum(1).astype(np.uint8)
# Yokoi's connectivity number is 1 where a pixel can go without cutting a line or opening a hole. An end stays.
_SPARE = ((~_BITS & (_NEXT | _AFTER_NEXT))[:, 1::2].sum(1) == 1) & (_BITS.sum(1) > 1)
_SPARE_ON_A_SIDE = [_SPARE & ~_BITS[:, side] for side in (1, 5, 7, 3)]


def _codes(mask: np.ndarray) -> np.ndarray:
    return cv2.filter2D(mask, -1, _WEIGHTS, borderType=cv2.BORDER_CONSTANT)


def arms(line: np.ndarray) -> np.ndarray:
    """How many lines leave each pixel of a 0/1 skeleton: 1 at an end, 3 or more at a branch point."""
    return cv2.LUT(_codes(line), _ARMS) * line


def centre_lines(mask: np.ndarray) -> np.ndarray:
    """As 0 and 1. Each side is peeled in turn, as in Lee's method: Zhang's forks at a blunt end.

    Only the pixels that are left are visited, which is ten times as fast as passes over the whole picture.
    """
    padded = np.pad(mask, 1).astype(np.uint8)
    codes, left, offsets = _codes(padded).ravel(), np.flatnonzero(padded.view(bool)), AROUND @ (1, padded.shape[1])

    def wear(gone: np.ndarray) -> np.ndarray:
        nonlocal left
        worn, left = left[gone], left[~gone]
        for bit, offset in enumerate(offsets):
            codes[worn - offset] &= np.uint8(255 - (1 << bit))
        return worn

    while sum(len(wear(spare.take(codes.take(left)))) for spare in _SPARE_ON_A_SIDE):
        pass

    # Every end is worn back by the spur's length. The ends that are left then grow out again.
    line = np.zeros(padded.size, np.uint8)
    twigs = np.concatenate([wear(_ARMS.take(codes.take(left)) <= 1) for _ in range(SPUR)])
    line[twigs], line[left] = 2, 1
    tips = left[_ARMS[codes[left]] == 1]
    for _ in range(SPUR):
        beside = np.unique(tips[:, None] + offsets)
        tips = beside[line[beside] == 2]
        line[tips] = 1
    return (line.reshape(padded.shape)[1:-1, 1:-1] == 1).view(np.uint8)

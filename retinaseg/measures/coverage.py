"""How fully the vessels cover the retina."""

import cv2
import numpy as np

BOXES = (4, 8, 16, 32, 64, 128)  # the sides of the boxes that are counted, in pixels
SHIFTS = 4  # the grid of boxes is tried at this many offsets along each axis


def box_counts(pixels: np.ndarray) -> list[int]:
    """For each size in `BOXES`, how many boxes hold any of the pixels (x, y), at the best placing of the grid.

    A single placing would count a line twice wherever it runs along the border between two boxes.
    """
    x, y = (axis - axis.min() for axis in pixels.T)
    counts = []
    for box in BOXES:
        # A box is SHIFTS cells wide. After the dilation, each cell says whether the box that starts there is occupied.
        columns, rows = x // (box // SHIFTS) + SHIFTS, y // (box // SHIFTS) + SHIFTS
        cells = np.zeros([(axis.max() // SHIFTS + 1) * SHIFTS for axis in (rows, columns)], np.uint8)
        cells[rows, columns] = 1
        occupied = cv2.dilate(cells, np.ones((SHIFTS, SHIFTS), np.uint8), anchor=(0, 0))
        by_row_shift = occupied.reshape(len(cells) // SHIFTS, -1).sum(0, np.uint16)
        counts.append(int(by_row_shift.reshape(SHIFTS, -1, SHIFTS).sum(1).min()))
    return counts


def fractal_dimension(pixels: np.ndarray) -> float | None:
    return float(-np.polyfit(np.log(BOXES), np.log(box_counts(pixels)), 1)[0]) if len(pixels) else None

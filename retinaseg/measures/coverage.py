"""How fully the vessels cover the retina: their fractal dimension, and their sparsity."""

import cv2
import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.maps import VesselMaps

BOXES = (4, 8, 16, 32, 64, 128)  # the sides of the boxes that are counted, in pixels
SHIFTS = 4  # the grid of boxes is tried at this many offsets along each axis
FOVEAL_ZONE = 1 / 6  # the radius that sparsity leaves out around the fovea, as a share of its distance from the disc


def box_counts(pixels: np.ndarray) -> list[int]:
    """For each size in `BOXES`, how many boxes hold any of the pixels (x, y), at the best placing of the grid.

    A single placing would count a line twice wherever it runs along the border between two boxes.
    """
    from_corner = pixels - pixels.min(0)
    counts = []
    for box in BOXES:
        # The picture is divided into cells, with SHIFTS cells to a box's side, and a margin of one box.
        columns, rows = (from_corner // (box // SHIFTS) + SHIFTS).T
        boxes_down = rows.max() // SHIFTS + 1
        boxes_across = columns.max() // SHIFTS + 1
        cells = np.zeros((boxes_down * SHIFTS, boxes_across * SHIFTS), np.uint8)
        cells[rows, columns] = 1
        # After the dilation, each cell says whether the box that starts there holds a pixel.
        occupied = cv2.dilate(cells, np.ones((SHIFTS, SHIFTS), np.uint8), anchor=(0, 0))
        by_row_shift = occupied.reshape(boxes_down, -1).sum(0, np.uint16)
        by_placing = by_row_shift.reshape(SHIFTS, boxes_across, SHIFTS).sum(1)
        counts.append(int(by_placing.min()))
    return counts


def fractal_dimension(pixels: np.ndarray) -> float | None:
    """How fast the count of occupied boxes falls as the boxes grow, on logarithmic axes."""
    if not len(pixels):
        return None
    slope, _ = np.polyfit(np.log(BOXES), np.log(box_counts(pixels)), 1)
    return float(-slope)


def vessel_distances(maps: VesselMaps) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance to the nearest vessel, and the mask of the retina over which sparsity averages it.

    As in VascX, three parts are left out: the disc; the surround of the fovea, which has no visible vessels in any eye;
    and each point that is nearer to the field's edge than to a vessel, since its nearest vessel may be out of view.
    """
    height, width = maps.field.shape
    to_vessel = cv2.distanceTransform((~maps.vessel).view(np.uint8), cv2.DIST_L2, 5)
    framed_field = np.pad(maps.field, 1)  # the edge of the maps is an edge of the field too
    to_edge = cv2.distanceTransform(framed_field.view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    retina = maps.field & (to_vessel <= to_edge)
    if maps.disc:
        retina &= ~maps.disc.mask((height, width))
    if maps.axis:
        retina &= ~Circle(*maps.axis.fovea, 2 * FOVEAL_ZONE * maps.axis.length).mask((height, width))
    return to_vessel, retina


def sparsity(maps: VesselMaps) -> float | None:
    distances, retina = vessel_distances(maps)
    return cv2.mean(distances, retina.view(np.uint8))[0] if maps.vessel.any() and retina.any() else None

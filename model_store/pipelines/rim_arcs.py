"""A dark band between the retina and a reflection on the field's rim looks like a vein. It is erased."""

import cv2
import numpy as np

from model_store.imaging.field import Field
from model_store.imaging.geometry import Square
from model_store.pipelines.network import level_of

# These lengths are shares of the field's width.
DEPTH = 0.05  # of the strip along the rim that is searched
SHORTEST = 0.1  # a shorter arc is kept
STRAIGHT = 0.16  # a longer side of the outline is the frame's edge, along which a vessel may well run
QUICK_STEP = 8  # pixels between the places that a first, quick search looks at
LINE_FROM = level_of(0.3)  # the vessel probability from which a line counts


def _runs(strip: np.ndarray, length: int) -> np.ndarray:
    """The runs of that length or more in a closed strip, which is returned with `length` more columns at each end."""
    wrapped = np.pad(strip.view(np.uint8), ((0, 0), (length, length)), "wrap")
    return cv2.morphologyEx(wrapped, cv2.MORPH_OPEN, np.ones((1, length), np.uint8), borderValue=(0,))


def erase_rim_arcs(vessel: np.ndarray, picture: np.ndarray, field: Field, square: Square) -> None:
    """Sets the 8-bit map `vessel` to 0, in place, along long lines that follow the field's rim beside a reflection.

    `vessel` and `picture` show `square`. The rim is unrolled into a strip, in which such a line is a run of columns.
    """
    scale = len(vessel) / square.side
    across = field.square.side * scale
    centre = (np.array(field.square.centre) - (square.left, square.top)) * scale
    corners = (np.vstack([field.outline, field.outline[:1]]) - field.square.centre) * scale
    sides = np.hypot(*np.diff(corners, axis=0).T)
    ends = np.concatenate([[0], sides.cumsum()])
    along = np.arange(ends[-1])
    curved = sides[np.searchsorted(ends, along, "right") - 1] < STRAIGHT * across
    inwards = 1 - np.arange(max(1, DEPTH * across), dtype=np.float32) * np.float32(2 / across)
    rim = [np.interp(along, ends, corners[:, k]).astype(np.float32) for k in range(2)]
    length = int(SHORTEST * across) | 1

    def places(step: int) -> list[np.ndarray]:
        """The x and the y of the strip along the rim, at every so many pixels of its length."""
        return [np.outer(inwards, axis[::step]) + np.float32(at - 0.5) for axis, at in zip(rim, centre, strict=True)]

    # Most photographs have no arc, which a look at a few places shows.
    x, y = places(QUICK_STEP)
    if not _runs(cv2.remap(vessel, x, y, cv2.INTER_NEAREST) > LINE_FROM, max(1, length // QUICK_STEP - 1)).any():
        return
    x, y = places(1)

    # The retina has little blue, and a reflection much.
    blue = cv2.blur(cv2.remap(picture, x, y, cv2.INTER_NEAREST)[..., 2], (31, 3))
    reflection = blue.max(0) > 1.3 * blue[-1] + 8
    arcs = _runs((cv2.remap(vessel, x, y, cv2.INTER_NEAREST) > LINE_FROM) & curved & reflection, length)
    if arcs.any():
        # With their tapering ends, and the shorter pieces at the same depth nearby.
        near = cv2.dilate(arcs, np.ones((9, length), np.uint8))[:, length:-length].view(bool)
        erased = np.zeros(vessel.shape, np.uint8)
        rows, columns = (axis[near].round().astype(np.intp).clip(0, len(vessel) - 1) for axis in (y, x))
        erased[rows, columns] = 1
        vessel[cv2.dilate(erased, np.ones((3, 3), np.uint8)).view(bool)] = 0

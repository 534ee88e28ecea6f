"""A vessel mask as a skeleton, its branch points, and the smoothed segments between them."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.morphology import skeletonize

SPUR = 8  # pixels: a shorter twig is a bump on the vessel's wall
SMOOTHING = 3  # pixels: takes out the staircase, which would add up to 8% to an arc
SQUARE = np.ones((3, 3), np.uint8)

_BITS = np.array([[1, 2, 4], [128, 0, 8], [64, 32, 16]], np.float32)  # the neighbours, in order around a pixel
_ARMS = np.array([sum(code >> k & 1 > code >> (k + 1) % 8 & 1 for k in range(8)) for code in range(256)], np.uint8)


@dataclass(frozen=True, eq=False)
class Segment:
    """Each array has one row for each pixel of the centre line, in order."""

    pixels: np.ndarray  # (x, y), whole numbers
    points: np.ndarray  # the same, smoothed
    steps: np.ndarray  # the length that belongs to each
    areas: np.ndarray  # the vessel's area that belongs to each
    clear: np.ndarray  # far enough from both ends for its area to tell the width

    @property
    def arc(self) -> float:
        return float(self.steps.sum())

    @property
    def chord(self) -> float:
        return float(np.hypot(*(self.points[-1] - self.points[0])))


@dataclass(frozen=True, eq=False)
class Skeleton:
    line: np.ndarray
    branch_points: int
    segments: list[Segment]


def _arms(line: np.ndarray) -> np.ndarray:
    """How many lines leave each pixel of a 0/1 skeleton: 1 at an end, 3 or more at a branch point."""
    return cv2.LUT(cv2.filter2D(line, -1, _BITS, borderType=cv2.BORDER_CONSTANT), _ARMS) * line


def _pruned(line: np.ndarray) -> np.ndarray:
    """Every end is worn back by the spur's length. The ends that are left then grow out again."""
    kept = line
    for _ in range(SPUR):
        kept = (_arms(kept) > 1).view(np.uint8)
    grown, worn = (_arms(kept) == 1).view(np.uint8), line - kept
    for _ in range(SPUR):
        grown |= cv2.dilate(grown, SQUARE) & worn
    return kept | grown


def _paths(line: np.ndarray) -> tuple[list[np.ndarray], int]:
    """The pixels of each stretch between branch points, in order and with those points; and how many there are."""
    crossings = cv2.morphologyEx(line, cv2.MORPH_ERODE, np.ones((2, 2), np.uint8), borderValue=(0,))
    knots = cv2.dilate(((_arms(line) >= 3) | (crossings > 0)).view(np.uint8), SQUARE)
    count, labels, _, centres = cv2.connectedComponentsWithStats(knots)
    beside = cv2.dilate(labels.astype(np.float32), SQUARE).astype(int)
    pieces = line & (1 - knots)
    ends, paths = _arms(pieces) == 1, []
    outlines, hierarchy = cv2.findContours(pieces, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for index, outline in enumerate(outlines):
        path = outline[:, 0]  # an open curve's outline runs out and back
        if hierarchy[0, index, 3] >= 0:
            continue
        if len(turns := np.flatnonzero(ends[path[:, 1], path[:, 0]])) >= 2:
            path = np.roll(path, -turns[0], 0)[: len(path) // 2 + 1]
        first, last = (centres[[knot] if (knot := beside[y, x]) else []].round() for x, y in path[[0, -1]])
        paths.append(np.concatenate([first, path, last]).astype(int))
    return [path for path in paths if len(path) > 2], count - 1


def _smoothed(path: np.ndarray) -> np.ndarray:
    """Mirrored through its ends, so that they stay in place."""
    margin = 4 * SMOOTHING
    padded = np.pad(path.astype(float), ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, SMOOTHING, 0)[margin:-margin]


def _areas(mask: np.ndarray, paths: list[np.ndarray], radius: np.ndarray) -> np.ndarray:
    """At each pixel of the paths, the count of vessel pixels that are nearest to it."""
    off_line = np.ones(mask.shape, np.uint8)
    for path in paths:
        off_line[path[:, 1], path[:, 0]] = 0
    distance, owner = cv2.distanceTransformWithLabels(off_line, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    on_line = off_line == 0
    reach = np.zeros(owner.max() + 1, np.float32)
    reach[owner[on_line]] = radius[on_line] + 2  # what lies further is a pruned twig
    owned = owner[mask][distance[mask] <= reach[owner[mask]]]
    areas = np.zeros(mask.shape, np.float32)
    areas[on_line] = np.bincount(owned, minlength=len(reach))[owner[on_line]]
    return areas


def trace(mask: np.ndarray, faint: np.ndarray | None = None) -> Skeleton:
    """The centre lines run on through the `faint` pixels that touch the mask. The areas are the mask's alone."""
    tree = mask
    if faint is not None:
        _, pieces = cv2.connectedComponents((mask | faint).view(np.uint8))
        tree = (np.bincount(pieces[mask], minlength=pieces.max() + 1) > 0)[pieces]
    line = _pruned(skeletonize(tree, method="lee").astype(np.uint8))  # Zhang's method forks at a blunt end
    paths, branch_points = _paths(line)
    if not paths:
        return Skeleton(line.view(bool), branch_points, [])
    radius = cv2.distanceTransform(tree.view(np.uint8), cv2.DIST_L2, 5)
    areas, segments = _areas(mask, paths, radius), []
    for path in paths:
        points, (x, y) = _smoothed(path), path.T
        along = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
        steps = np.diff(np.concatenate([[0], (along[1:] + along[:-1]) / 2, along[-1:]]))
        clear = (along > radius[y[0], x[0]] + 1) & (along[-1] - along > radius[y[-1], x[-1]] + 1)
        segments.append(Segment(path, points, steps, areas[y, x], clear))
    return Skeleton(line.view(bool), branch_points, segments)

"""A vessel mask as a skeleton, its branch points, and the smoothed segments between them."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinaseg.measures.polylines import Layout
from retinaseg.measures.thinning import AROUND, arms, centre_lines

SMOOTHING = 3  # pixels: takes out the staircase, which would add up to 8% to an arc
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Segment:
    """Each array has one row for each pixel of the centre line, in order."""

    pixels: np.ndarray  # (x, y), whole numbers
    points: np.ndarray  # the same, smoothed
    steps: np.ndarray  # the length that belongs to each
    areas: np.ndarray  # the vessel's area that belongs to each
    clear: np.ndarray  # far enough from both ends for its area to tell the width
    knots: tuple[int, int] = (0, 0)  # the branch points at its ends, by number; 0 at a free end
    radii: tuple[float, float] = (0, 0)  # of the largest circles in the mask there

    @cached_property
    def arc(self) -> float:
        return float(self.steps.sum())

    @cached_property
    def chord(self) -> float:
        return math.dist(self.points[0].tolist(), self.points[-1].tolist())


@dataclass(frozen=True, eq=False)
class Skeleton:
    line: np.ndarray
    branch_points: int
    segments: list[Segment]


def _stretches(pieces: np.ndarray) -> tuple[np.ndarray, Layout]:
    """The pixels of each unbranched piece, in order."""
    outlines, hierarchy = cv2.findContours(pieces, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [outline[:, 0] for outline, links in zip(outlines, hierarchy[0], strict=True) if links[3] < 0]
    pixels, rounds = np.concatenate(outer), Layout(np.array([len(outline) for outline in outer]))
    x, y = pixels.astype(int).T
    is_end = arms(pieces)[y, x] == 1
    is_open = rounds.sums(is_end) >= 2  # an open curve's outline runs out and back
    start = is_open * np.minimum.reduceat(np.where(is_end, rounds.place, len(pixels)), rounds.first)
    ways = Layout(np.where(is_open, rounds.counts // 2 + 1, rounds.counts))
    return pixels[rounds.first[ways.owner] + (start[ways.owner] + ways.place) % rounds.counts[ways.owner]], ways


def _paths(line: np.ndarray) -> tuple[np.ndarray, Layout, np.ndarray, int]:
    """The pixels of each stretch between branch points, with those points; their numbers; and how many there are."""
    crossings = cv2.morphologyEx(line, cv2.MORPH_ERODE, np.ones((2, 2), np.uint8), borderValue=(0,))
    knots = cv2.dilate(((arms(line) >= 3) | (crossings > 0)).view(np.uint8), SQUARE)
    count, labels, _, centres = cv2.connectedComponentsWithStats(knots)
    if not (pieces := line & (1 - knots)).any():
        return np.zeros((0, 2), int), Layout(np.zeros(0, int)), np.zeros((0, 2), int), count - 1
    pixels, ways = _stretches(pieces)

    def beside(index: np.ndarray) -> np.ndarray:
        x, y = (pixels[index, None] + AROUND).clip(0, np.array(line.shape[::-1]) - 1).T
        return labels[y, x]

    # The highest at one end and the lowest at the other, so that a single pixel between two knots gets both.
    ends = np.column_stack([beside(ways.first).max(0), ((beside(ways.last) - 1) % count).min(0) + 1]) % count
    kept = np.flatnonzero(ways.counts + (ends > 0).sum(1) > 2)
    ends, tied = ends[kept], ends[kept] > 0
    paths = Layout(ways.counts[kept] + tied.sum(1))
    joined = pixels.take((ways.first[kept] - tied[:, 0])[paths.owner] + paths.place, 0, mode="clip")
    for side, index in enumerate((paths.first, paths.last)):
        joined[index[tied[:, side]]] = centres[ends[tied[:, side], side]].round()
    return joined, paths, ends, count - 1


def _areas(mask: np.ndarray, x: np.ndarray, y: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each of the centre lines' pixels, the count of vessel pixels that are nearest to it."""
    off_line = np.ones(mask.shape, np.uint8)
    off_line[y, x] = 0
    distance, owner = cv2.distanceTransformWithLabels(off_line, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    labels, inside = owner[y, x], np.flatnonzero(mask)
    reach = np.zeros(labels.max() + 1, np.float32)
    reach[labels] = radii + 2  # what lies further is a pruned twig
    owners = owner.take(inside).astype(int)
    return np.bincount(owners, distance.take(inside) <= reach[owners], len(reach))[labels]


def trace(mask: np.ndarray, faint: np.ndarray | None = None) -> Skeleton:
    """The centre lines run on through the `faint` pixels that touch the mask. The areas are the mask's alone."""
    tree = mask
    if faint is not None:
        count, pieces = cv2.connectedComponents((mask | faint).view(np.uint8))
        tree = np.asarray((np.bincount(pieces[mask], minlength=count) > 0).take(pieces))
    line = centre_lines(tree)
    pixels, paths, knots, branch_points = _paths(line)
    if not len(pixels):
        return Skeleton(line.view(bool), branch_points, [])
    (x, y), points = pixels.T, paths.smoothed(pixels, SMOOTHING)
    radii, along = cv2.distanceTransform(tree.view(np.uint8), cv2.DIST_L2, 5)[y, x], paths.along(points)
    first, last = paths.first[paths.owner], paths.last[paths.owner]
    clear = (along > radii[first] + 1) & (along[last] - along > radii[last] + 1)
    arrays = map(paths.split, (pixels, points, paths.span(along) / 2, _areas(mask, x, y, radii), clear))
    ends = (map(tuple, pairs.tolist()) for pairs in (knots, np.column_stack([radii[paths.first], radii[paths.last]])))
    return Skeleton(line.view(bool), branch_points, [Segment(*parts) for parts in zip(*arrays, *ends, strict=True)])

"""The skeleton of a vessel mask: its branch points, and the smoothed segments between them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinaseg.measures.tracing.areas import nearest_areas
from retinaseg.measures.tracing.polylines import Layout, pixels_of
from retinaseg.measures.tracing.thinning import NEIGHBOURS, centre_lines, count_arms

SMOOTHING = 3  # pixels: removes the pixel staircase, which would add up to 8% to a length


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A segment is a piece of centre line that ends at branch points or at free ends. It has at least three points."""

    pixels: np.ndarray  # every pixel of the centre lines, as (x, y)
    branch_points: np.ndarray  # their centres, as (x, y). Branch point number k is row k - 1.
    layout: Layout  # which of the points below belong to which segment
    # One row for each point:
    points: np.ndarray  # smoothed, as (x, y)
    lengths: np.ndarray  # the length of centre line that belongs to the point
    areas: np.ndarray  # the vessel area that belongs to the point
    is_clear: np.ndarray  # whether the point is far enough from both ends for that area to give the width
    # One row for each segment:
    nodes: np.ndarray  # the numbers of the branch points at its two ends, with 0 for a free end
    radii: np.ndarray  # half the mask's width at its two ends
    artery_share: np.ndarray  # of its centre line

    @cached_property
    def is_artery(self) -> np.ndarray:
        return self.artery_share > 0.5

    @cached_property
    def arcs(self) -> np.ndarray:
        return self.layout.sums(self.lengths)

    @cached_property
    def chords(self) -> np.ndarray:
        return np.hypot(*(self.points[self.layout.last] - self.points[self.layout.first]).T)

    @cached_property
    def widths(self) -> np.ndarray:
        """Each segment's area over its length, and at least 1. Its ends are left out unless it is very short."""
        is_short = self.layout.sums(self.is_clear) < 3
        used = self.is_clear | is_short[self.layout.owner]
        areas = self.layout.sums(self.areas * used)
        lengths = self.layout.sums(self.lengths * used)
        return (areas / lengths.clip(min=1)).clip(min=1)


def trace(mask: np.ndarray, artery: np.ndarray | None = None, faint: np.ndarray | None = None) -> Skeleton:
    """The centre lines continue through the `faint` pixels that touch the mask, but only the mask counts as area."""
    tree = mask if faint is None else _with_touching(mask, faint)
    lines = centre_lines(tree)
    line_pixels = pixels_of(lines.view(bool))
    labels, centres = _find_branch_points(lines, line_pixels)
    pixels, layout, nodes = _segments(lines, labels, centres)
    x, y = pixels.T
    points = layout.smoothed(pixels, SMOOTHING)
    radii = cv2.distanceTransform(tree.view(np.uint8), cv2.DIST_L2, 5)[y, x]
    along = layout.distance_along(points)
    first = layout.first[layout.owner]
    last = layout.last[layout.owner]
    return Skeleton(
        pixels=line_pixels,
        branch_points=centres,
        layout=layout,
        points=points,
        lengths=layout.difference(along) / 2,
        areas=nearest_areas(mask, x, y, radii) if len(pixels) else np.zeros(0),
        is_clear=(along > radii[first] + 1) & (along[last] - along > radii[last] + 1),
        nodes=nodes,
        radii=radii[layout.ends],
        artery_share=np.zeros(len(nodes)) if artery is None else layout.sums(artery[y, x]) / layout.counts,
    )


def _with_touching(mask: np.ndarray, faint: np.ndarray) -> np.ndarray:
    """The mask, and the faint pixels that are connected to it."""
    tree = mask | faint
    count, pieces = cv2.connectedComponents(tree.view(np.uint8))
    places = np.flatnonzero(tree)
    piece = pieces.take(places).astype(np.intp)
    touches_mask = np.bincount(piece, mask.take(places), count) > 0
    tree.put(places, touches_mask.take(piece))
    return tree


def _find_branch_points(lines: np.ndarray, line_pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns a map in which the pixels around each branch point hold its number, and the branch points' centres."""
    # Two diagonal lines can cross in a 2 x 2 block, in which no single pixel has three arms.
    marks = cv2.erode(lines, np.ones((2, 2), np.uint8), borderValue=(0,))
    x, y = line_pixels[count_arms(lines, *line_pixels.T) >= 3].T
    marks[y, x] = 1
    marks = cv2.dilate(marks, np.ones((3, 3), np.uint8))
    _, labels = cv2.connectedComponents(marks)
    x, y = pixels_of(marks.view(bool)).T
    index = labels[y, x] - 1
    return labels, np.column_stack([np.bincount(index, axis) / np.bincount(index) for axis in (x, y)])


def _ordered_pixels(pieces: np.ndarray) -> tuple[np.ndarray, Layout]:
    """The pixels of each unbranched piece of line, from one end to the other."""
    contours, hierarchy = cv2.findContours(pieces, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [contours[k] for k in np.flatnonzero(hierarchy[0, :, 3] < 0).tolist()]
    pixels = np.concatenate(outer)[:, 0].astype(int)
    outlines = Layout(np.array([len(contour) for contour in outer]))
    is_end = count_arms(pieces, *pixels.T) == 1
    is_open = outlines.sums(is_end) >= 2  # the contour of an open line runs out and back, so half of it is kept
    first_end = np.minimum.reduceat(np.where(is_end, outlines.position, len(pixels)), outlines.first)
    start = np.where(is_open, first_end, 0)
    layout = Layout(np.where(is_open, outlines.counts // 2 + 1, outlines.counts))
    owner = layout.owner
    position_in_contour = (start[owner] + layout.position) % outlines.counts[owner]
    return pixels.take(outlines.first[owner] + position_in_contour, 0), layout


def _segments(lines: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, Layout, np.ndarray]:
    """Returns each segment's pixels, which include the branch points at its ends, and those branch points' numbers."""
    pieces = lines.view(bool) & (labels == 0)
    if not pieces.any():
        return np.zeros((0, 2), int), Layout(np.zeros(0, int)), np.zeros((0, 2), int)
    pixels, inner = _ordered_pixels(pieces.view(np.uint8))

    def labels_beside(index: np.ndarray) -> np.ndarray:
        x, y = (pixels[index, None] + NEIGHBOURS).clip(0, np.array(lines.shape[::-1]) - 1).T
        return labels[y, x]

    # One end takes the highest number beside it and the other the lowest above 0, so that a single pixel between two
    # branch points is tied to both.
    count = len(centres) + 1
    highest = labels_beside(inner.first).max(0)
    lowest = ((labels_beside(inner.last) - 1) % count).min(0) + 1
    nodes = np.column_stack([highest, lowest]) % count
    kept = np.flatnonzero(inner.counts + (nodes > 0).sum(1) > 2)
    nodes = nodes[kept]

    # Make room for one more point at each end that is tied to a branch point, and put the branch point there.
    is_tied = nodes > 0
    layout = Layout(inner.counts[kept] + is_tied.sum(1))
    first_rows = inner.first[kept] - is_tied[:, 0]
    joined = pixels.take(first_rows[layout.owner] + layout.position, 0, mode="clip")
    joined[layout.ends[is_tied]] = centres[nodes[is_tied] - 1].round()
    return joined, layout, nodes

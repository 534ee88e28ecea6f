"""Shapes in a photograph. Coordinates are pixels, x to the right and y down, 0 at the frame's edge."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from model_store.imaging.cdr import extent

Window = tuple[slice, slice]
HALVED_ABOVE = 2048  # pixels a side: halving is many times as fast as averaging by any other factor
HALVED_TO = 0.4  # while the scale left is at most this, so that the last step still averages


def resize(picture: np.ndarray, shape: tuple[int, ...], enlarge: int = cv2.INTER_LINEAR) -> np.ndarray:
    """To `shape` (rows, columns), averaging when it shrinks."""
    rows, columns = shape[:2]
    if rows >= picture.shape[0] and columns >= picture.shape[1]:
        return cv2.resize(picture, (columns, rows), interpolation=enlarge)
    fy = rows / picture.shape[0]
    fx = columns / picture.shape[1]
    if min(picture.shape[:2]) <= HALVED_ABOVE or max(fx, fy) > HALVED_TO:
        return cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    while max(fx, fy) <= HALVED_TO:  # by factors, not sizes, so that an odd side shifts nothing
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        fx = 2 * fx
        fy = 2 * fy
    return cv2.resize(picture, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Square:
    """A square that may reach past the frame. Only the part inside is ever held in memory."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, x: float, y: float, side: float) -> "Square":
        whole = max(2, round(side))
        return cls(round(x - whole / 2), round(y - whole / 2), whole)

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.side / 2, self.top + self.side / 2

    def windows(self, frame: tuple[int, ...], size: int) -> tuple[Window, Window]:
        """The part inside the frame: where it is in the photograph, and in the square drawn `size` wide."""
        source_rows, target_rows = self._spans(self.top, frame[0], size)
        source_columns, target_columns = self._spans(self.left, frame[1], size)
        return (source_rows, source_columns), (target_rows, target_columns)

    def _spans(self, start: int, frame_length: int, size: int) -> tuple[slice, slice]:
        """`windows` along one axis. Each slice holds at least one pixel."""
        low = min(max(start, 0), frame_length - 1)
        high = max(min(start + self.side, frame_length), low + 1)
        first, last = (round((edge - start) * size / self.side) for edge in (low, high))
        first = min(max(first, 0), size - 1)
        last = min(max(last, first + 1), size)
        return slice(low, high), slice(first, last)

    def cut(self, picture: np.ndarray, size: int, enlarge: int = cv2.INTER_CUBIC) -> np.ndarray:
        """The square at size x size, zero where it leaves the frame."""
        source, target = self.windows(picture.shape, size)
        canvas = np.zeros((size, size, *picture.shape[2:]), picture.dtype)
        canvas[target] = resize(picture[source], canvas[target].shape, enlarge)
        return canvas

    def paste_above(self, levels: np.ndarray, threshold: int, frame: tuple[int, int]) -> np.ndarray:
        """As `paste(levels, frame) > threshold` for bytes, with only one array of the frame's size."""
        source, target = self.windows(frame, len(levels))
        mask = np.zeros(frame, np.uint8)
        cv2.threshold(resize(levels[target], mask[source].shape), threshold, 1, cv2.THRESH_BINARY, mask[source])
        return mask.view(bool)

    def paste(self, values: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
        """Undoes `cut`: a map of the square, put in its place in the frame, with zero elsewhere."""
        source, target = self.windows(frame, len(values))
        canvas = np.zeros(frame, values.dtype)
        canvas[source] = resize(values[target], canvas[source].shape)
        return canvas


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    diameter: float

    @classmethod
    def of(cls, mask: np.ndarray) -> "Circle":
        """The circle with the mask's centroid and area."""
        moments = cv2.moments(np.not_equal(mask, False).view(np.uint8))
        area = moments["m00"]
        return cls(moments["m10"] / area + 0.5, moments["m01"] / area + 0.5, 2 * math.sqrt(area / math.pi))

    def mask(self, frame: tuple[int, int]) -> np.ndarray:
        centre = round(16 * (self.x - 0.5)), round(16 * (self.y - 0.5))
        return cv2.circle(np.zeros(frame, np.uint8), centre, round(8 * self.diameter), (1,), -1, shift=4).view(bool)

    def outline(self, count: int = 24) -> np.ndarray:
        """So many points on the circle, as rows of x and y."""
        turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.column_stack([np.cos(turn), np.sin(turn)]) * self.diameter / 2 + (self.x, self.y)

    def out_of(self, square: Square, size: int) -> "Circle":
        """From the square drawn `size` wide to the photograph."""
        scale = square.side / size
        return Circle(square.left + self.x * scale, square.top + self.y * scale, self.diameter * scale)

    def into(self, square: Square, size: int) -> "Circle":
        """From the photograph to the square drawn `size` wide."""
        scale = size / square.side
        return Circle((self.x - square.left) * scale, (self.y - square.top) * scale, self.diameter * scale)


@dataclass(frozen=True)
class Ellipse:
    x: float
    y: float
    long_axis: float  # full lengths, in pixels
    short_axis: float
    angle: float  # of the long axis, in radians clockwise from the right

    @classmethod
    def of(cls, mask: np.ndarray) -> "Ellipse":
        """The ellipse with the mask's centroid and second moments."""
        box = extent(mask)
        assert box is not None
        moments = cv2.moments(mask[box.window].view(np.uint8), binaryImage=True)
        x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
        # The variances along the two axes are `mean` plus and minus `spread`. A pixel's own variance is 1 / 12.
        mean = (xx + yy) / 2 + 1 / 12
        spread = math.hypot((xx - yy) / 2, xy)
        return cls(
            x=box.x + x + 0.5,
            y=box.y + y + 0.5,
            long_axis=4 * math.sqrt(mean + spread),
            short_axis=4 * math.sqrt(mean - spread),
            angle=math.atan2(2 * xy, xx - yy) / 2,
        )


def sample_rays(picture: np.ndarray, x: float, y: float, angles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The picture along rays from (x, y), with one row for each angle. Angles are radians, clockwise from the right."""
    columns = np.outer(np.float32(np.cos(angles)), np.float32(radii)) + np.float32(x - 0.5)
    rows = np.outer(np.float32(np.sin(angles)), np.float32(radii)) + np.float32(y - 0.5)
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR)


def main_blob(weight: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """The connected region above the threshold that has the most weight, with its holes filled."""
    # Bytes are compared with a whole number, since a fraction would turn each of them into a float first.
    main = weight > (math.floor(threshold) if weight.dtype == np.uint8 else threshold)
    blob = np.zeros(weight.shape, np.uint8)
    if area := np.count_nonzero(main):
        y, x = divmod(int(main.argmax()), main.shape[1])
        first_region_area = cv2.floodFill(main.astype(np.uint8), None, (x, y), (0,))[0]
        if first_region_area < area:  # there is more than one region
            _, regions = cv2.connectedComponents(main.view(np.uint8), connectivity=4)
            main = regions == np.argmax(np.bincount(regions[main], weight[main]))
        outlines, _ = cv2.findContours(main.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(blob, outlines, -1, (1,), cv2.FILLED)
    return blob.view(bool)

"""Finds the field: the lit part of the photograph, without its border, margin or lettering."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from model_store.imaging.geometry import Circle, Square, main_blob
from model_store.imaging.percentiles import percentiles

THUMBNAIL = 400
BORDER_TOLERANCE = 14  # grey levels by which a border's pixel may differ from the border's colour
SMALLEST_FIELD = 150  # pixels of the thumbnail
DIM = 110  # a field whose highlights are below this is brightened up to it
# The disc's diameter over the field's: 0.14 in a 45 degree photograph, 0.21 in a 30 degree one.
USUAL_DISC = 0.16
LARGEST_DISC = 0.26
NEGATIVE_RANGE = 200, 60  # what an angiogram's black and white become, for about the contrast of a photograph
_NEGATIVE = np.linspace(*NEGATIVE_RANGE, 256).round().astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Field:
    """`outline` is a convex polygon, n x (x, y), in the photograph's pixels."""

    outline: np.ndarray
    square: Square
    frame: tuple[int, int]
    highlight: float  # the 99th percentile of brightness, 0 to 255
    leeway: float  # how far past the outline the picture is kept, in pixels: negative next to a bright border
    only_channel: int | None = None  # of a red-free photograph that is stored in green, or in any one colour
    neighbour: "Field | None" = None  # a second lit part of a like size, as where two eyes share a picture
    inverted: bool = False  # the networks are shown the negative, as of an angiogram
    hidden: np.ndarray | None = None  # a small mask of `square`: the eyelashes and lids within the outline

    @property
    def area(self) -> float:
        hidden = 0 if self.hidden is None else float(self.hidden.mean()) * self.square.side**2
        return cv2.contourArea(self.outline) - hidden

    def within(self, circle: Circle, pixels: np.ndarray) -> "Field | None":
        """The part within a circle, as a field of its own. None if that is under half of the circle."""
        area, outline = cv2.intersectConvexConvex(self.outline, circle.outline(48).astype(np.float32))
        if area < np.pi * circle.diameter**2 / 8:
            return None
        square = Square.around(circle.x, circle.y, 1.02 * circle.diameter)
        part = pixels[square.windows(self.frame, square.side)[0]]
        step = max(1, square.side // 64)
        highlight = float(np.percentile(part[::step, ::step].max(2), 99))
        return replace(self, outline=outline[:, 0], square=square, highlight=highlight, leeway=0, neighbour=None)

    def whole_square(self, disc: Circle | None) -> Square:
        """The field's square or, for a close crop, the one that a whole field would fill."""
        if disc is None:
            return self.square
        borderless = self.area > 0.97 * np.prod(np.ptp(self.outline, axis=0))
        if disc.diameter / self.square.side > (USUAL_DISC if borderless else LARGEST_DISC):
            return Square.around(*self.square.centre, disc.diameter / USUAL_DISC)
        return self.square

    def mask(self, square: Square, size: int, grown: float = 0) -> np.ndarray:
        """The field within a square drawn `size` wide, as 0 and 255, `grown` by so many of the photograph's pixels."""
        centre = self.square.centre
        outline = (self.outline - centre) * (1 + 2 * grown / self.square.side) + centre
        points = (outline - (square.left, square.top)) * (size / square.side) - 0.5
        canvas = np.zeros((size, size), np.uint8)
        cv2.fillConvexPoly(canvas, np.round(points * 16).astype(np.int32), (255,), shift=4)
        if self.hidden is not None:
            scale = self.square.side / len(self.hidden) * size / square.side
            corner = np.subtract((self.square.left, self.square.top), (square.left, square.top)) * (size / square.side)
            affine = np.column_stack([scale * np.eye(2), corner + (scale - 1) / 2])
            hidden = cv2.warpAffine(self.hidden * np.uint8(255), affine, (size, size)) > 127
            canvas[hidden] = 0
        return canvas

    def cut(self, pixels: np.ndarray, square: Square, size: int) -> np.ndarray:
        """A square of the photograph as every network sees it: black outside the field, and brightened if dim."""
        picture = square.cut(pixels, size)
        if self.only_channel is not None:
            picture = cv2.cvtColor(cv2.extractChannel(picture, self.only_channel), cv2.COLOR_GRAY2RGB)
        if self.highlight < DIM:
            picture = cv2.convertScaleAbs(picture, alpha=min(DIM / max(self.highlight, 1), 8))
        if self.inverted:
            picture = cv2.LUT(picture, _NEGATIVE)
        return cv2.bitwise_and(picture, picture, mask=self.mask(square, size, self.leeway))


def find_field(pixels: np.ndarray) -> Field:
    """The largest lit part of the picture, found in a thumbnail. A picture with no border is all field."""
    frame = rows, columns = pixels.shape[:2]
    step = max(1.0, max(frame) / THUMBNAIL)
    shape = max(8, round(columns / step)), max(8, round(rows / step))
    # Sampling, not averaging: it costs the same at any size, and keeps the border's edge sharp.
    thumbnail = cv2.medianBlur(cv2.resize(pixels, shape, interpolation=cv2.INTER_LINEAR), 3)
    brightness = np.maximum.reduce(cv2.split(thumbnail))

    border = _painted_border(thumbnail)
    blob, lit = _largest_lit_part(brightness, border)
    if np.count_nonzero(blob) < SMALLEST_FIELD:
        blob = np.ones_like(blob)
        border = np.zeros_like(blob)
    else:
        film = _grey_surround(thumbnail, blob)
        if film is not None:
            within_film, lit = _largest_lit_part(brightness * (blob & ~film), border)
            if within_film.sum() >= SMALLEST_FIELD:
                blob = within_film
                border = border | film

    def field_of(part: np.ndarray) -> Field:
        """From a region of the thumbnail to a field in the photograph's pixels."""
        edges, _ = cv2.findContours(part.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        hull = cv2.convexHull(np.concatenate(edges))[:, 0]
        corners = (hull[:, None] + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])).reshape(-1, 2)
        scale = np.array([columns / shape[0], rows / shape[1]])
        outline = cv2.convexHull((corners * scale).astype(np.float32))[:, 0]

        low, high = outline.min(0), outline.max(0)
        x, y = (low + high) / 2
        square = Square.around(float(x), float(y), 1.02 * float((high - low).max()))
        touches_border = (_grown(part, 5) & border).any()
        leeway = -1.5 * step if touches_border else 2 * step
        highlight = float(percentiles(brightness[part], 99)[0])
        return Field(outline, square, frame, highlight, leeway, _only_channel(thumbnail, part))

    rest = lit & ~_grown(blob, 5)
    least_area = 0.3 * np.count_nonzero(blob)
    neighbour = None
    if np.count_nonzero(rest) > least_area:
        second_blob = main_blob(rest.view(np.uint8))
        if np.count_nonzero(second_blob) > least_area:
            neighbour = field_of(second_blob)
    return replace(field_of(blob), neighbour=neighbour)


def _grown(region: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(region.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def _only_channel(thumbnail: np.ndarray, blob: np.ndarray) -> int | None:
    """The one channel in which a grey photograph is stored, or None for an ordinary photograph.

    In a colour photograph the brightest channel is red, or blue if the two were swapped, and green is never all dark.
    """
    red, green, blue = means = np.array(cv2.mean(thumbnail, mask=blob.view(np.uint8))[:3])
    is_red_free = red < 0.4 * green and blue <= green
    has_two_empty_channels = np.median(means) < 0.02 * means.max()
    return int(means.argmax()) if is_red_free or has_two_empty_channels else None


def _grey_surround(thumbnail: np.ndarray, blob: np.ndarray) -> np.ndarray | None:
    """The grey around the field in scanned film or a screenshot, or None if there is none.

    In such a picture the lit part is a rectangle whose corners have one dark grey, which may be grainy.
    """
    left, top, width, height = cv2.boundingRect(blob.view(np.uint8))
    if np.count_nonzero(blob) < 0.93 * width * height or min(width, height) < 40:
        return None
    corners = [(y, x) for y in (top + 6, top + height - 7) for x in (left + 6, left + width - 7)]
    smooth = cv2.medianBlur(thumbnail, 5)
    colour = np.median([smooth[corner] for corner in corners], 0)
    if colour.max() > 90 or np.ptp(colour) > 0.4 * colour.max():
        return None
    distance = np.abs(smooth - colour).max(2)
    _, regions = cv2.connectedComponents(((distance <= 6) & blob).view(np.uint8), connectivity=4)
    touched = [regions[corner] for corner in corners if regions[corner]]
    if len(touched) < 3:
        return None
    surround = np.isin(regions, touched)
    edge = _grown(surround, 7) & ~_grown(surround, 3) & ~_grown(~blob, 9)
    has_sharp_edge = edge.any() and np.median(distance[edge]) > BORDER_TOLERANCE  # dim retina would fade instead
    return surround if has_sharp_edge else None


def _painted_border(thumbnail: np.ndarray) -> np.ndarray:
    """Pixels of one flat colour that isn't dark, such as white, where it holds most corners or a whole side."""
    corners = thumbnail[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    border = np.zeros(thumbnail.shape[:2], bool)
    bright_colours = {tuple(corner) for corner in corners.tolist() if max(corner) >= 35}
    for colour in map(np.array, bright_colours):
        alike = cv2.inRange(thumbnail, colour - BORDER_TOLERANCE, colour + BORDER_TOLERANCE)
        _, regions = cv2.connectedComponents(alike, connectivity=4)
        at_corners = regions[[0, 0, -1, -1], [0, -1, 0, -1]]
        region = np.isin(regions, at_corners[at_corners > 0])
        whole_side = any(side.all() for side in (region[0], region[-1], region[:, 0], region[:, -1]))
        if np.count_nonzero(at_corners) < 3 and not whole_side:
            continue
        # Retina can be even in colour too, but is never exactly flat, and has no sharp edge all along.
        flat = np.median(np.abs(thumbnail[region] - colour).max(1)) <= 2
        edge = _grown(region, 5) & ~region
        if not (flat and edge.any()):
            continue
        step_at_edge = np.median(np.abs(thumbnail[edge] - colour).max(1))
        if step_at_edge > 2 * BORDER_TOLERANCE:
            border |= region
    return border


def _largest_lit_part(brightness: np.ndarray, border: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two masks: the largest lit region, and everything that is lit. Both leave out lettering."""
    floor, highlight = percentiles(brightness[~border], 2, 99.5)
    is_dark_surround = floor < 35 and floor < 0.3 * highlight
    threshold = min(floor + np.clip(0.04 * (highlight - floor), 2, 8), 45) if is_dark_surround else -1
    lit = ((brightness > threshold) & ~border).view(np.uint8)
    without_lettering = cv2.morphologyEx(lit, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))
    blob = main_blob(without_lettering).view(np.uint8)
    # A notch or a label that touches the field is narrow beside it.
    side = int(np.sqrt(np.count_nonzero(blob)) / 12) | 1
    without_notches = cv2.morphologyEx(blob, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return main_blob(without_notches), without_lettering.view(bool)

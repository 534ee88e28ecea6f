"""A square picture to draw an explanation on, and the footer that can go below it."""

import textwrap

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from model_store.imaging.geometry import Square
from model_store.imaging.overlay import ARTERY, VESSEL, Colour

SIDE = 1024
WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
GREY: Colour = (150, 150, 150)
MARK: Colour = (255, 150, 220)  # differs from the colours of vessels, disc and cup for colour-blind people too
KINDS: dict[bool, Colour] = {True: ARTERY, False: VESSEL}  # by whether it is an artery
DIMMED = 0.7  # the photograph is darkened, so that the lines stand out
TITLE_SIZE = 28  # font sizes, in pixels
TEXT_SIZE = 22
MARGIN = 16  # pixels
LINE_LENGTH = 88  # characters
SUBPIXEL = 4  # bits
IN_PILLOWS_FONT = str.maketrans({"µ": "u", "²": "^2"})  # it lacks these two characters

LabelPlace = tuple[float, float, float]  # the x and y of a label's middle, and half its width


class Canvas:
    """Shows the square `view` of a picture. Places are given in that picture's pixels, with 0 at its edge."""

    def __init__(self, picture: np.ndarray, view: Square) -> None:
        self.view = view
        self.zoom = SIDE / view.side
        self.pixels = cv2.convertScaleAbs(view.cut(picture, SIDE), alpha=DIMMED)
        self._labels: list[tuple[str, np.ndarray, Colour]] = []
        self.legend: dict[str, Colour] = {}

    def _placed(self, points: ArrayLike) -> np.ndarray:
        return (np.array(points, float).reshape(-1, 2) - (self.view.left, self.view.top)) * self.zoom

    def in_picture(self, points: ArrayLike) -> np.ndarray:
        """Turns places on the canvas into places in the picture."""
        return np.asarray(points) / self.zoom + (self.view.left, self.view.top)

    def shown(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the picture, at the canvas's size."""
        return self.view.cut(mask * np.uint8(255), SIDE, cv2.INTER_LINEAR) > 127

    def key(self, meaning: str, colour: Colour) -> Colour:
        """Adds the colour to the legend, and returns it."""
        self.legend[meaning] = colour
        return colour

    def tint(self, shown: np.ndarray, colour: Colour | np.ndarray, strength: float = 0.75) -> None:
        self.pixels[shown] = self.pixels[shown] * (1 - strength) + np.multiply(colour, strength)

    def outline(self, shown: np.ndarray, colour: Colour) -> None:
        contours, _ = cv2.findContours(shown.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        for ink, width in ((BLACK, 4), (colour, 2)):
            cv2.drawContours(self.pixels, contours, -1, ink, width, cv2.LINE_AA)

    def line(self, points: ArrayLike, colour: Colour, width: int = 2, is_edged: bool = False) -> None:
        corners = ((self._placed(points) - 0.5) * 2**SUBPIXEL).round().astype(np.int32)
        if is_edged:
            cv2.polylines(self.pixels, [corners], False, BLACK, width + 2, cv2.LINE_AA, SUBPIXEL)
        cv2.polylines(self.pixels, [corners], False, colour, width, cv2.LINE_AA, SUBPIXEL)

    def circle(self, x: float, y: float, radius: float, colour: Colour, width: int = 2) -> None:
        turn = np.linspace(0, 2 * np.pi, 181)
        self.line(np.column_stack([x + radius * np.cos(turn), y + radius * np.sin(turn)]), colour, width)

    def dots(self, points: ArrayLike, colour: Colour, radius: int = 4) -> None:
        for x, y in self._placed(points).astype(int).tolist():
            for ink, size in ((BLACK, radius + 1), (colour, radius)):
                cv2.circle(self.pixels, (x, y), size, ink, -1, cv2.LINE_AA)

    def label(self, text: str, place: ArrayLike, colour: Colour = WHITE) -> None:
        self._labels.append((text, self._placed(place)[0], colour))

    def finish(self) -> np.ndarray:
        """Returns the RGB picture. The labels are drawn last, so that no line crosses them."""
        page = Image.fromarray(self.pixels)
        draw = ImageDraw.Draw(page)
        font = ImageFont.load_default(TEXT_SIZE)
        taken: list[LabelPlace] = []
        for text, (x, y), colour in self._labels:
            half_width = draw.textlength(text, font) / 2
            x = min(max(x, half_width + 2), SIDE - half_width - 2)
            y = min(max(y, TEXT_SIZE), SIDE - TEXT_SIZE)
            while any(_labels_overlap((x, y, half_width), other) for other in taken):
                y -= TEXT_SIZE / 4  # move up until it is clear of the other labels
            taken.append((x, y, half_width))
            paler = tuple((part + 255) // 2 for part in colour)
            draw.text((x, y), text, paler, font, anchor="mm", stroke_width=2, stroke_fill=BLACK)
        return np.array(page)


def _labels_overlap(label: LabelPlace, other: LabelPlace) -> bool:
    x, y, half_width = label
    other_x, other_y, other_half_width = other
    return abs(x - other_x) < half_width + other_half_width and abs(y - other_y) < TEXT_SIZE


def with_footer(picture: np.ndarray, title: str, caption: str, legend: dict[str, Colour]) -> np.ndarray:
    """A canvas's picture with the title, the caption and the legend written below it."""
    small = ImageFont.load_default(TEXT_SIZE)
    large = ImageFont.load_default(TITLE_SIZE)
    lines = [(line, large) for line in textwrap.wrap(title, LINE_LENGTH * TEXT_SIZE // TITLE_SIZE)]
    lines += [(line, small) for line in textwrap.wrap(caption, LINE_LENGTH)]
    line_height = TITLE_SIZE + 6
    line_count = len(lines) + 1 if legend else len(lines)
    footer = 2 * MARGIN + line_height * line_count
    page = Image.fromarray(np.pad(picture, ((0, footer), (0, 0), (0, 0)), constant_values=24))
    draw = ImageDraw.Draw(page)
    for row, (text, font) in enumerate(lines):
        draw.text((MARGIN, SIDE + MARGIN + row * line_height), text.translate(IN_PILLOWS_FONT), WHITE, font)
    left = float(MARGIN)
    top = SIDE + MARGIN + len(lines) * line_height
    for meaning, colour in legend.items():
        draw.rectangle((left, top + 5, left + TEXT_SIZE - 4, top + TEXT_SIZE + 1), colour)
        draw.text((left + TEXT_SIZE + 2, top), meaning.translate(IN_PILLOWS_FONT), WHITE, small)
        left += 2 * TEXT_SIZE + draw.textlength(meaning, small)
    return np.array(page)


def backdrop(pixels: np.ndarray | None, *masks: np.ndarray | None) -> np.ndarray:
    """The photograph or, for a caller's own masks, those masks in grey."""
    if pixels is not None:
        return pixels
    levels = sum(mask * np.uint8(60) for mask in masks if mask is not None)
    return cv2.cvtColor(np.atleast_2d(levels).astype(np.uint8), cv2.COLOR_GRAY2RGB)

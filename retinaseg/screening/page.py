"""The printable page of one person's screening."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import cv2
import numpy as np

from model_store.imaging import encoding, overlay
from retinaseg import __version__
from retinaseg.catalogue.warnings import WARNINGS
from retinaseg.pages import page_text
from retinaseg.result.result import Result
from retinaseg.screening.marks import MEANINGS, PASS_NOTICE

SIDE = 480  # pixels, which print at about 300 to the inch
DISC_MARGIN = 0.4  # disc diameters around the disc, in its close-up


@dataclass(frozen=True)
class Thumbnails:
    """JPEG pictures, as data URIs."""

    whole: str
    disc: str | None


def _data_uri(picture: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encoding.jpeg(picture, SIDE)).decode()


def _disc_close_up(pixels: np.ndarray, disc: np.ndarray, cup: np.ndarray) -> np.ndarray:
    """The outlines are drawn after the enlargement, so that they are equally thin for every camera."""
    left, top, width, height = cv2.boundingRect(disc.view(np.uint8))
    margin = round(DISC_MARGIN * max(width, height))
    window = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
    scale = SIDE / max(disc[window].shape)

    def resized(picture: np.ndarray) -> np.ndarray:
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(picture[window], None, fx=scale, fy=scale, interpolation=interpolation)

    def resized_mask(mask: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(resized(mask * np.uint8(255)), (0, 0), max(scale, 1)) > 127

    return overlay.disc_cup_overlay(resized(pixels), resized_mask(disc), resized_mask(cup))


def thumbnails_of(result: Result) -> Thumbnails:
    disc = result.disc_mask
    cup = result.cup_mask
    if disc is None or cup is None or not disc.any():
        return Thumbnails(_data_uri(result.pixels), None)
    return Thumbnails(_data_uri(result.pixels), _data_uri(_disc_close_up(result.pixels, disc, cup)))


def _labels(codes: Sequence[str]) -> str:
    """A few words for each code of a warning or an error."""
    labels = [WARNINGS[code].label if code in WARNINGS else code.replace("_", " ").capitalize() for code in codes]
    return " ".join(f"{label}." for label in dict.fromkeys(labels))


def screening_page(screening: Mapping[str, Any], thumbnails: Sequence[Thumbnails | None]) -> str:
    """`screening` holds the fields of a `Screening`. One that was read from JSON has no thumbnails."""
    origins = [photograph.provenance for photograph in screening["photographs"] if photograph.provenance]
    return page_text(
        "screening/page.html",
        screening=screening,
        thumbnails=dict(enumerate(thumbnails)),
        meanings=MEANINGS,
        pass_notice=PASS_NOTICE,
        labels=_labels,
        cup_styles={photograph.cup_style for photograph in screening["photographs"]} - {None},
        version=origins[0].version if origins else __version__,
        checkpoints=list(dict.fromkeys(name for origin in origins for name in origin.weights_sha256)),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )

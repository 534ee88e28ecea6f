"""A photograph's masks and its overlay, as files."""

import base64
from pathlib import Path

import cv2
import numpy as np

from model_store import overlay
from service import encoding
from service.cohort.backends import Answers
from service.cohort.files import Source
from service.cohort.journal import Row

MASKS = {"mask": "vessel", "artery_mask": "artery", "vein_mask": "vein", "disc_mask": "disc", "cup_mask": "cup"}
PICTURE_COLUMNS = (*(f"{kind}_mask" for kind in MASKS.values()), "overlay")


def has_pictures(row: Row, out: Path) -> bool:
    return all((out / row[column]).exists() for column in PICTURE_COLUMNS if row.get(column))


def write_pictures(source: Source, answers: Answers, pixels: np.ndarray, out: Path) -> Row:
    """Returns the columns that name the files."""
    given = {kind: getattr(a, key) for a in answers.values() for key, kind in MASKS.items() if getattr(a, key, None)}
    files = {kind: base64.b64decode(text) for kind, text in given.items()}
    if not files:
        return {}
    picture = encoding.shrunk(pixels, encoding.PREVIEW_SIDE)

    def mask(kind: str) -> np.ndarray:
        levels = cv2.imdecode(np.frombuffer(files[kind], np.uint8), cv2.IMREAD_GRAYSCALE)
        assert levels is not None
        return encoding.shrunk(levels, encoding.PREVIEW_SIDE) > 127

    if "vessel" in files:
        picture = overlay.vessel_overlay(picture, mask("vessel"), mask("artery") if "artery" in files else None)
    if "disc" in files:
        picture = overlay.disc_cup_overlay(picture, mask("disc"), mask("cup"))
    written = {f"{kind}_mask": (source.output("masks", f"{kind}.png"), content) for kind, content in files.items()}
    written["overlay"] = source.output("overlays", "jpg"), encoding.jpeg(picture)
    for name, content in written.values():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    return {column: name for column, (name, _) in written.items()}

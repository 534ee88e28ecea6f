"""A photograph's masks and its overlay, as files."""

import base64
from pathlib import Path

import cv2
import numpy as np

from model_store import overlay
from service import encoding
from service.cohort.answers import Answers
from service.cohort.files import Source
from service.cohort.journal import Row

MASKS = {"mask": "vessel", "artery_mask": "artery", "vein_mask": "vein", "disc_mask": "disc", "cup_mask": "cup"}
PICTURE_COLUMNS = (*(f"{kind}_mask" for kind in MASKS.values()), "overlay")

Pictures = dict[str, tuple[str, bytes]]  # by column, the file's name and content


def has_pictures(row: Row, out: Path) -> bool:
    files = [out / row[column] for column in PICTURE_COLUMNS if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)  # a power cut leaves empty ones


def _name(source: Source, column: str) -> str:
    kind = column.removesuffix("_mask")
    return source.output("overlays", "jpg") if column == "overlay" else source.output("masks", f"{kind}.png")


def draw_pictures(source: Source, answers: Answers, pixels: np.ndarray) -> Pictures:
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
    drawn = {f"{kind}_mask": content for kind, content in files.items()} | {"overlay": encoding.jpeg(picture)}
    return {column: (_name(source, column), content) for column, content in drawn.items()}


def _write(pictures: Pictures, out: Path) -> Row:
    for name, content in pictures.values():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    return {column: name for column, (name, _) in pictures.items()}


def write_pictures(source: Source, answers: Answers, pixels: np.ndarray, out: Path) -> Row:
    """Returns the columns that name the files."""
    return _write(draw_pictures(source, answers, pixels), out)


def replace_pictures(source: Source, pictures: Pictures, out: Path) -> Row:
    """Leaves the photograph with these pictures and no others. Returns the columns that name the files."""
    for column in PICTURE_COLUMNS:
        (out / _name(source, column)).unlink(missing_ok=True)
    return _write(pictures, out)

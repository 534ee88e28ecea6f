"""A photograph's masks and its overlay, as files."""

from pathlib import Path

import numpy as np

from model_store.imaging import overlay
from retinaseg import encoding
from retinaseg.cohort.files import OBJECTS, Source
from retinaseg.cohort.journal import Row
from retinaseg.results import Result

KINDS = ("vessel", "artery", "vein", "disc", "cup")
PICTURE_COLUMNS = (*(f"{kind}_mask" for kind in KINDS), "overlay")
OBJECT_COLUMNS = ("dicom_seg", "dicom_sr")

Pictures = dict[str, tuple[str, bytes]]  # by column, the file's name and content


def has_pictures(row: Row, out: Path) -> bool:
    files = [out / row[column] for column in (*PICTURE_COLUMNS, *OBJECT_COLUMNS) if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)  # a power cut leaves empty ones


def _name(source: Source, column: str) -> str:
    kind = column.removesuffix("_mask")
    return source.output("overlays", "jpg") if column == "overlay" else source.output("masks", f"{kind}.png")


def object_name(source: Source, column: str) -> str:
    return source.output(OBJECTS, f"{column.removeprefix('dicom_')}.dcm")


def draw_pictures(source: Source, result: Result) -> Pictures:
    masks = {kind: mask for kind in KINDS if (mask := getattr(result, f"{kind}_mask")) is not None}
    picture = encoding.shrunk(result.pixels, encoding.PREVIEW_SIDE)

    def small(kind: str) -> np.ndarray:
        return encoding.shrunk(masks[kind] * np.uint8(255), encoding.PREVIEW_SIDE) > 127

    if "vessel" in masks:
        picture = overlay.vessel_overlay(picture, small("vessel"), small("artery") if "artery" in masks else None)
    if "disc" in masks:
        picture = overlay.disc_cup_overlay(picture, small("disc"), small("cup"))
    drawn = {f"{kind}_mask": encoding.png(mask) for kind, mask in masks.items()} | {"overlay": encoding.jpeg(picture)}
    return {column: (_name(source, column), content) for column, content in drawn.items()}


def write_files(pictures: Pictures, out: Path) -> Row:
    for name, content in pictures.values():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    return {column: name for column, (name, _) in pictures.items()}


def replace_pictures(source: Source, pictures: Pictures, out: Path) -> Row:
    """Leaves the photograph with these pictures and no others. Returns the columns that name the files."""
    for column in PICTURE_COLUMNS:
        (out / _name(source, column)).unlink(missing_ok=True)
    for column in OBJECT_COLUMNS:
        (out / object_name(source, column)).unlink(missing_ok=True)
    return write_files(pictures, out)

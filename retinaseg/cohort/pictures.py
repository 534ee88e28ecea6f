"""A photograph's masks, its overlay and its probability maps, as files."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from model_store.imaging import overlay
from model_store.imaging.geometry import resize
from retinaseg import encoding
from retinaseg.files.photographs import MAPS, OBJECTS, Source
from retinaseg.result.result import Result
from retinaseg.result.row import Row

KINDS = ("vessel", "artery", "vein", "disc", "cup")
PICTURE_COLUMNS = (*(f"{kind}_mask" for kind in KINDS), "overlay")
OBJECT_COLUMNS = ("dicom_seg", "dicom_sr")
MAP_COLUMNS = tuple(f"{kind}_probability" for kind in ("vessel", "artery", "disc", "cup"))
LEAST_OVERLAY_SIDE = 900

Pictures = dict[str, tuple[str, bytes]]  # by column, the file's name and content


def _has(row: Row, columns: Sequence[str], out: Path) -> bool:
    files = [out / row[column] for column in columns if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)  # a power cut leaves empty ones


def has_pictures(row: Row, out: Path) -> bool:
    return _has(row, (*PICTURE_COLUMNS, *OBJECT_COLUMNS), out)


def has_maps(row: Row, out: Path) -> bool:
    return any(map(row.get, MAP_COLUMNS)) and _has(row, MAP_COLUMNS, out)


def file_name(source: Source, column: str) -> str:
    if column in OBJECT_COLUMNS:
        return object_name(source, column)
    if column == "overlay":
        return source.output("overlays", "jpg")
    return source.output(MAPS if column in MAP_COLUMNS else "masks", f"{column.partition('_')[0]}.png")


def object_name(source: Source, column: str) -> str:
    return source.output(OBJECTS, f"{column.removeprefix('dicom_')}.dcm")


def draw_pictures(source: Source, result: Result) -> Pictures:
    masks = {kind: mask for kind in KINDS if (mask := getattr(result, f"{kind}_mask")) is not None}
    # A small photograph is enlarged, or its outlines would be little more than their dark edges.
    shape = result.pixels.shape[:2]
    zoom = min(max(1, LEAST_OVERLAY_SIDE / min(shape)), encoding.PREVIEW_SIDE / max(shape))
    size = tuple(max(1, round(zoom * side)) for side in shape)
    picture = resize(result.pixels, size)

    def fitted(kind: str) -> np.ndarray:
        return resize(masks[kind] * np.uint8(255), size) > 127

    if "vessel" in masks:
        picture = overlay.vessel_overlay(picture, fitted("vessel"), fitted("artery") if "artery" in masks else None)
    if "disc" in masks:
        picture = overlay.disc_cup_overlay(picture, fitted("disc"), fitted("cup"))
    drawn = {f"{kind}_mask": encoding.png(mask) for kind, mask in masks.items()} | {"overlay": encoding.jpeg(picture)}
    return {column: (file_name(source, column), content) for column, content in drawn.items()}


def draw_maps(source: Source, result: Result) -> Pictures:
    """In 8 bits. One at a time, since each is a float32 picture until it is encoded."""
    return {
        column: (file_name(source, column), encoding.png(cv2.convertScaleAbs(probability, alpha=255)))
        for column in MAP_COLUMNS
        if (probability := result.probability(column.partition("_")[0])) is not None
    }


def write_files(pictures: Pictures, out: Path) -> Row:
    for name, content in pictures.values():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    return {column: name for column, (name, _) in pictures.items()}


def replace_pictures(source: Source, pictures: Pictures, out: Path) -> Row:
    """Leaves the photograph with these pictures and no others. Returns the columns that name the files."""
    for column in (*PICTURE_COLUMNS, *MAP_COLUMNS, *OBJECT_COLUMNS):
        (out / file_name(source, column)).unlink(missing_ok=True)
    return write_files(pictures, out)

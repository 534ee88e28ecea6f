"""A file's bytes to a `Photograph`, in two steps: the header tells the size before any pixel is decoded."""

from pathlib import Path

from model_store.errors import ImageTooSmall
from model_store.imaging.decoding.dicom import DicomFile, is_dicom
from model_store.imaging.decoding.raster import RasterFile
from model_store.imaging.photograph import Photograph

MIN_SIDE = 64
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "bmp dcm dicom gif j2k jfif jp2 jpe jpeg jpg pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)


def open_file(content: bytes) -> DicomFile | RasterFile:
    """Reads the header, and refuses what is past the limits. The format is told from the bytes."""
    file = DicomFile(content) if is_dicom(content) else RasterFile(content)
    if min(file.width, file.height) < MIN_SIDE:
        raise ImageTooSmall(
            f"The picture is {file.width} x {file.height} pixels. Send one with both sides at least {MIN_SIDE}."
        )
    return file


def read_photograph(path: Path) -> Photograph:
    return open_file(path.read_bytes()).decode()

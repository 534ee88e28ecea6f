"""A reply's formats, their media types, and the choice among them by the `Accept` header."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from python_multipart.multipart import parse_options_header

Format = Literal["json", "png", "overlay", "dicom-seg", "dicom-sr"]
ScreenFormat = Literal["json", "html"]
MEDIA_TYPES: dict[Format | ScreenFormat, str] = {
    "json": "application/json",
    "html": "text/html",
    "png": "image/png",
    "overlay": "image/jpeg",
    "dicom-seg": "application/dicom",
    "dicom-sr": "application/dicom",
}
FILE_NAMES = {"dicom-seg": "segmentation.dcm", "dicom-sr": "report.dcm"}  # never from a patient's tags
OCTET_STREAM = "application/octet-stream"
# What each kind of route offers through `Accept`. The first is its default.
SEGMENT_FORMATS: tuple[Format, ...] = ("json", "png", "overlay", "dicom-seg")
ANALYSE_FORMATS: tuple[Format, ...] = ("json", "overlay", "dicom-seg")
PICTURE_FORMATS: tuple[Format, ...] = ("png", "overlay")
SCREEN_FORMATS: tuple[ScreenFormat, ...] = ("json", "html")
Offered = TypeVar("Offered", bound=Format | ScreenFormat)


def accepted_format(accept: str, offered: Sequence[Offered] = SEGMENT_FORMATS) -> Offered:  # type: ignore[assignment]
    """The offered format that the header prefers.

    Beside `*/*`, only PNG can displace the default, because Java's clients list `image/jpeg` without being asked to.
    """
    weights: dict[str, bytes] = {}
    for entry in accept.split(",")[:32]:
        kind, parameters = parse_options_header(entry.strip())
        # Without trailing zeros, the digits of two weights compare as their values do.
        weights[kind.decode("latin-1").lower()] = parameters.get(b"q", b"1").rstrip(b"0.")
    if weights.get("*/*"):
        offered = [form for form in offered if form in (offered[0], "png")]
    return max(offered, key=lambda form: weights.get(MEDIA_TYPES[form], b""))

"""A reply's formats, their media types, and the choice among them by the `Accept` header."""

from collections.abc import Sequence
from typing import Literal

from python_multipart.multipart import parse_options_header

Format = Literal["json", "png", "overlay", "dicom-seg", "dicom-sr"]
MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "png": "image/png",
    "overlay": "image/jpeg",
    "dicom-seg": "application/dicom",
    "dicom-sr": "application/dicom",
}
OCTET_STREAM = "application/octet-stream"
# What each kind of route offers through `Accept`. The first is its default.
SEGMENT_FORMATS: tuple[Format, ...] = ("json", "png", "overlay", "dicom-seg")
ANALYSE_FORMATS: tuple[Format, ...] = ("json", "overlay", "dicom-seg")
PICTURE_FORMATS: tuple[Format, ...] = ("png", "overlay")


def accepted_format(accept: str, offered: Sequence[Format] = SEGMENT_FORMATS) -> Format:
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

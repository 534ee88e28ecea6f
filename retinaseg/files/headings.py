"""Which column of a manifest is which, by its heading."""

import re
import unicodedata
from difflib import get_close_matches

from retinaseg.files.patients import WORDS

HEADINGS = {
    "path": ("path", "file", "filename", "filepath", "image", "imagepath", "photograph", "photo"),
    "subject": ("subject", "subjectid", "patient", "patientid", "participant", "participantid"),
    "visit": ("visit", "visitid"),
    "eye": ("eye", "laterality"),
    "pixel_size_um": (
        "pixelsizeum",
        "pixelsizeμm",
        "pixelsizemicrons",
        "pixelsizemicrometres",
        "pixelsizemicrometers",
        "pixelsize",
    ),
    "axial_length_mm": ("axiallengthmm",),
}

_PICTURE = "(fundus)?(image|img|photo|photograph|picture)"
_NUMBER = "(id|no|nr|num|number|code|identifier)"
_RIGHT, _LEFT = (f"({'|'.join(words)})" for words in WORDS.values())
_SIDES = f"({_LEFT}(or)?{_RIGHT}|{_RIGHT}(or)?{_LEFT})"
_UNIT = "([uμ]m|microns?|micromet(er|re)s?|mm|millimet(er|re)s?)"
_PER_PIXEL = "(per)?(px|pix|pixel)"
_SIZE = "((pixel|px)(size|spacing|pitch|width|scale)|(image|pixel)?(resolution|scale))"

# The looser spellings, the likeliest first. They rank after `HEADINGS`.
SPELLINGS = {
    "path": (
        f"({_PICTURE}|relative|full)?(file|path|filepath|filename)s?",
        f"{_PICTURE}names?",
        f"pathto({_PICTURE}|file)",
        f"{_PICTURE}(s|id)?",
    ),
    "subject": (f"(study)?(subject|subj|patient|pat|pt|participant|person){_NUMBER}?", f"study{_NUMBER}"),
    "visit": (f"(study)?(visit|timepoint)({_NUMBER}|label|name)?",),
    "eye": (f"((which|image|imaged|photographed)?(eye|laterality|side)|eye(side|laterality)){_SIDES}?", _SIDES),
    "pixel_size_um": (f"{_SIZE}(in)?{_UNIT}({_PER_PIXEL})?", f"{_UNIT}{_PER_PIXEL}"),
    "axial_length_mm": ("(eye)?axiallength((in)?(mm|millimet(er|re)s))?", "ax?l(in)?mm"),
}

# What suggests a column, but may as well mean something else.
HINTS = {
    "path": "path|file|image|img|photo|picture|^name$",
    "subject": "subj|patient|particip|person|individual|^(case|record|p|s)?(id|no|number)$|^(mrn|case)$",
    "visit": "visit|session|timepoint|follow|exam|^(wave|round|date)$",
    "eye": "eye|lateral|^side|side$|odos",
    "pixel_size_um": "pixel|px|micro|μm|resolution|spacing|scale|calibration|^mpp$",
    "axial_length_mm": "axial|^ax?l$",
}


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower())


def rank(column: str, heading: str) -> int | None:
    """How well a heading fits a column: the lower the better, and None for not at all."""
    patterns = (*HEADINGS[column], *SPELLINGS[column])
    return next((index for index, pattern in enumerate(patterns) if re.fullmatch(pattern, plain(heading))), None)


def known_columns(header: list[str]) -> dict[str, int]:
    """Where several headings fit a column, the best counts."""
    found = {}
    for column in HEADINGS:
        if fits := [(fit, index) for index, cell in enumerate(header) if (fit := rank(column, cell)) is not None]:
            found[column] = min(fits)[1]
    return found


def in_millimetres(heading: str) -> bool:
    return bool(re.search("mm|millimet", plain(heading)))


def resembles(column: str, heading: str) -> bool:
    text = plain(heading)
    return bool(re.search(HINTS[column], text) or get_close_matches(text, HEADINGS[column], cutoff=0.75))

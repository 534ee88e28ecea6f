"""Which column of a manifest is which, by its heading."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache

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
_RIGHT = f"({'|'.join(WORDS['right'])})"
_LEFT = f"({'|'.join(WORDS['left'])})"
_SIDES = f"({_LEFT}(or)?{_RIGHT}|{_RIGHT}(or)?{_LEFT})"
_UNIT = "([uμ]m|microns?|micromet(er|re)s?|mm|millimet(er|re)s?)"
_PER_PIXEL = "(per)?(px|pix|pixel)"
_SIZE = "((pixel|px)(size|spacing|pitch|width|scale)|(image|pixel)?(resolution|scale))"
_OCCASION = "(visit|exam|examination|study|session|appointment|screening|followup|imaging|acquisition|capture|scan)"
_DATE = "(date|datetime|timestamp)(ymd|yyyymmdd)?"

STUDY_ID = f"study{_NUMBER}"  # often the participant's number, but as often the study's name or an examination's number
RECORD_NUMBER = f"(patient)?mrn{_NUMBER}?|(medicalrecord|hospital|chart|nhs)(no|nr|num|number)"
# Headings that may tell people apart, but that are never taken for the subject.
PERSON_HINT = "(case|record|p|s)?(id|no|number)|case|(subject|patient|participant|full|last|sur)?name|dob|.*birth.*"

# Headings of columns that say when a photograph was taken, the most exact first.
TIMES = {
    "date": f"({_OCCASION}|{_PICTURE})?{_DATE}|date(of)?({_OCCASION}|{_PICTURE}|taken)",
    "number": "(visit|session|followup|timepoint|wave|round)(no|nr|num|number|order|sequence|index)",
    "span": f"{_OCCASION}?(year|month|week|day)s?((from|since|after)baseline)?",
    "label": "(exam|examination|session|wave|round|followup|period|phase|occasion|time)(name)?|(redcap)?eventname",
}

# The looser spellings, the likeliest first. They rank after `HEADINGS`.
SPELLINGS = {
    "path": (
        f"({_PICTURE}|relative|full)?(file|path|filepath|filename)s?",
        f"{_PICTURE}names?",
        f"pathto({_PICTURE}|file)",
        f"{_PICTURE}(s|id)?",
    ),
    "subject": (f"(study)?(subject|subj|patient|pat|pt|participant|person){_NUMBER}?", STUDY_ID, RECORD_NUMBER),
    "visit": (f"(study)?(visit|timepoint)({_NUMBER}|label|name)?",),
    "eye": (f"((which|image|imaged|photographed)?(eye|laterality|side)|eye(side|laterality)){_SIDES}?", _SIDES),
    "pixel_size_um": (f"{_SIZE}(in)?{_UNIT}({_PER_PIXEL})?", f"{_UNIT}{_PER_PIXEL}"),
    "axial_length_mm": ("(eye)?axiallength((in)?(mm|millimet(er|re)s))?", "ax?l(in)?mm"),
}

# What suggests a column, but may as well mean something else.
HINTS = {
    "path": "path|file|image|img|photo|picture|^name$",
    "subject": "subj|patient|particip|person|individual|^(case|record|p|s)?(id|no|number)$|^case$",
    "visit": "visit|session|timepoint|follow|exam|^(wave|round|date)$",
    "eye": "eye|lateral|^side|side$|odos",
    "pixel_size_um": "pixel|px|micro|μm|resolution|spacing|scale|calibration|^mpp$",
    "axial_length_mm": "axial|^ax?l$",
}


@lru_cache(maxsize=1024)
def plain(heading: str) -> str:
    """A heading's letters and digits in lower case, which is the form that the patterns above describe."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower())


def fits(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, plain(heading)))


def rank(column: str, heading: str) -> int | None:
    """How well a heading fits a column: the lower the better, and None for not at all."""
    patterns = (*HEADINGS[column], *SPELLINGS[column])
    return next((index for index, pattern in enumerate(patterns) if fits(pattern, heading)), None)


def known_columns(header: list[str]) -> dict[str, int]:
    """The index of each column that the header has. Where several headings fit a column, the best counts."""
    found = {}
    for column in HEADINGS:
        ranks = [rank(column, heading) for heading in header]
        best = min((each for each in ranks if each is not None), default=None)
        if best is not None:
            found[column] = ranks.index(best)
    return found


@lru_cache(maxsize=1024)
def time_kind(heading: str) -> str | None:
    """Which of the `TIMES` a heading is, if any."""
    return next((kind for kind, pattern in TIMES.items() if fits(pattern, heading)), None)


def in_millimetres(heading: str) -> bool:
    return bool(re.search("mm|millimet", plain(heading)))


def resembles(column: str, heading: str) -> bool:
    text = plain(heading)
    return bool(re.search(HINTS[column], text) or get_close_matches(text, HEADINGS[column], cutoff=0.75))

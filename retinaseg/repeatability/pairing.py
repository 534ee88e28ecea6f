"""Pairs of photographs of one eye, by their names: 0346_OS_1.jpg and 0346_OS_2.jpg."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from filecmp import cmp
from pathlib import Path, PurePosixPath

from retinaseg.catalogue.figures import Half
from retinaseg.errors import UsageError
from retinaseg.files.patients import patient_and_eye
from retinaseg.files.photographs import PhotographFile
from retinaseg.repeatability.statistics import FEWEST

NAMED = 5  # cases in a warning
NUMBERED = re.compile(r"(.+?)[ _./-]+\(?0*([12])\)?")


@dataclass(frozen=True)
class Pair:
    subject: str
    name: str  # of its first photograph
    files: tuple[Path, Path]


def some_of(names: Sequence[str]) -> str:
    """The first few names, for a warning."""
    first = ", ".join(names[:NAMED])
    return f"{first}, and {len(names) - NAMED} more" if len(names) > NAMED else first


def _by_eye(sources: Iterable[PhotographFile]) -> tuple[dict[str, dict[str, PhotographFile]], list[PhotographFile]]:
    """Returns each eye's photographs by their numbers, and the photographs that have no number."""
    eyes: dict[str, dict[str, PhotographFile]] = defaultdict(dict)
    unnumbered = []
    for source in sources:
        path = PurePosixPath(unicodedata.normalize("NFC", source.name).casefold())
        found = NUMBERED.fullmatch(str(path)) or NUMBERED.fullmatch(str(path.with_suffix("")).strip())
        if not found:
            unnumbered.append(source)
            continue
        eye, number = found.groups()
        other = eyes[eye].setdefault(number, source)
        if other is not source:
            raise UsageError(f"{other.name} and {source.name} are both photograph {number} of one eye. Remove one.")
    return eyes, unnumbered


def find_pairs(sources: Iterable[PhotographFile], say: Callable[[str], object], half: Half | None = None) -> list[Pair]:
    """`say` gets the warnings. A subject is a pair's name without its side."""
    eyes, alone = _by_eye(sources)
    pairs = []
    copies = []
    for eye, shots in sorted(eyes.items()):
        if len(shots) < 2:
            alone += shots.values()
        elif cmp(shots["1"].file, shots["2"].file, shallow=False):
            copies.append(shots["2"].name)
        else:
            pairs.append(Pair(patient_and_eye(eye)[0] or eye, shots["1"].name, (shots["1"].file, shots["2"].file)))
    if alone:
        say(f"Warning: these have no partner, and are left out: {some_of([source.name for source in alone])}.")
    if copies:
        say(f"Warning: these are copies of their partners, and are left out: {some_of(copies)}.")
    if half:
        start = 1 if half is Half.second else 0
        subjects = set(sorted({pair.subject for pair in pairs})[start::2])
        pairs = [pair for pair in pairs if pair.subject in subjects]
    if len(pairs) < FEWEST:
        raise UsageError(
            f"At least {FEWEST} pairs are needed. Found{' in that half' if half else ''}: {len(pairs)}. "
            "The two photographs of an eye have one name that ends in _1 and _2, as 0346_OS_1.jpg and 0346_OS_2.jpg."
        )
    return pairs

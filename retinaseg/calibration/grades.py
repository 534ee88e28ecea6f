"""The graders' vertical CDRs, from a CSV file or from their masks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from model_store.errors import Refusal
from model_store.imaging.cdr import extent, ratios
from retinaseg.errors import InvalidParameter, MissingFile, UsageError
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.headings import plain
from retinaseg.files.labelled import DISC_CUP_KINDS, Pair, child, pairs, parts
from retinaseg.files.manifest import entries_of
from retinaseg.files.masks import read_disc_and_cup
from retinaseg.files.matching import match
from retinaseg.files.photographs import find_photographs, printable
from retinaseg.files.tables import read_table

CDR = re.compile(r"cdr|cup(to)?dis[ck]|^(v|vert|vertical)?cd(v|vert|vertical)?$")
NOT_VERTICAL = re.compile(r"horiz|area|\b(h|hor|hz)( ?cdr?)?\b|\bacdr|^a cdr|cdr ?[ha]\b")  # in `_words`
NUMBER = re.compile(r"(\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(%|/\s*10)?")
NO_CUP = "The graders saw no cup, which no style gives."


@dataclass(frozen=True)
class Graded:
    name: str
    file: Path
    cdr: float
    shape: tuple[int, ...] | None = None  # of the mask


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


def from_table(
    file: Path, folder: Path, columns: Sequence[str], say: Callable[[str], object]
) -> list[Graded | LeftOut]:
    """One for each line. The file is read, and its paths are matched, as a cohort's manifest is."""
    if not (sources := find_photographs([folder], folder)):
        raise MissingFile(f"No photographs were found in {folder}.")
    try:
        if not (
            entries := list(
                entries_of(
                    read_table(file, "path,cdr"), lambda _: None, unused=("eye", "pixel_size_um", "axial_length_mm")
                )
            )
        ):
            raise UsageError(f"{file} has no line below its header.")
        chosen = _columns(file, list(entries[0].others), columns)
        cdrs = {entry.line: _mean_cdr(file, entry, chosen) for entry in entries}
        matched, missing = match(entries, sources, file)
    except UsageError as error:
        raise InvalidParameter(str(error)) from None
    except OSError as error:
        raise MissingFile(f"The grades can't be read from {file}: {error.strerror}.") from None
    say(f"{file}: took {'the mean of ' * (len(chosen) > 1)}{' and '.join(map(repr, chosen))} as the vertical CDR.")
    files = {source.name: source.file for source in sources}
    found: list[Graded | LeftOut] = []
    for name, entry in matched.items():
        cdr = cdrs[entry.line]
        found.append(Graded(name, files[name], cdr) if cdr else LeftOut(name, NO_CUP if cdr == 0 else "It has no CDR."))
    return found + [LeftOut(entry.path, f"Line {entry.line} names no photograph.") for entry in missing]


def _words(heading: str) -> str:
    """`cdrH_grader1` is `cdr h grader`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)).lower()


def _columns(file: Path, headings: list[str], asked: Sequence[str]) -> list[str]:
    """Two columns may be two graders, two eyes, or a grader and a model, so the user chooses."""
    listed = ", ".join(map(repr, headings)) or "none"
    chosen = []
    for name in asked:
        fits = [name] if name in headings else [heading for heading in headings if plain(heading) == plain(name)]
        if len(fits) != 1:
            raise UsageError(f"{file} has no column {name!r}. Those that may hold a CDR are: {listed}.")
        chosen += fits
    if chosen:
        return list(dict.fromkeys(chosen))
    likely = [name for name in headings if CDR.search(plain(name)) and not NOT_VERTICAL.search(_words(name))]
    if not likely:
        raise UsageError(f"{file} has no column named cdr. Name the vertical CDR's with --column, from: {listed}.")
    if len(likely) > 1:
        raise UsageError(
            f"{file} has several columns of CDRs: {', '.join(map(repr, likely))}. Name the graders' vertical one with "
            "--column, or repeat that to take the mean of several graders."
        )
    return likely


def _mean_cdr(file: Path, entry: Entry, columns: list[str]) -> float | None:
    values = []
    for text in (entry.others[name] for name in columns if entry.others[name].lower() not in UNKNOWN):
        number = NUMBER.fullmatch(text.replace(",", "."))  # a ratio has no thousands
        value = number and float(number[1]) / {None: 1, "%": 100}.get(number[2], 10)
        if value is None or value > 1:
            raise UsageError(f"{file}, line {entry.line}: the CDR {text!r} is no ratio from 0 to 1, like 0.6 or 60%.")
        values.append(value)
    return fmean(values) if values else None


def from_masks(folder: Path, say: Callable[[str], object]) -> list[Graded | LeftOut]:
    """One for each photograph, but for those of a test split."""
    found: list[Graded | LeftOut] = []
    for part, split in parts(folder):
        if split == "test":
            say(f"{part.name}/ is not used, so that it can still test the style.")
        elif child(part, "images") and child(part, "masks", "labels"):
            found += [
                _drawn(pair, printable(pair.image.relative_to(folder).as_posix()))
                for pair in pairs(part, DISC_CUP_KINDS)
            ]
        else:
            raise InvalidParameter(
                f"{part} needs the folders images/ and masks/. Or give the graders' CDRs as a CSV file, with --grades."
            )
    return found


def _drawn(pair: Pair, name: str) -> Graded | LeftOut:
    if pair.mask is None:
        return LeftOut(name, "It has no mask.")
    try:
        disc, cup = read_disc_and_cup(pair.mask)
    except (Refusal, OSError) as error:
        return LeftOut(name, f"Its mask can't be read: {error}")
    if (outer := extent(disc)) is None:
        return LeftOut(name, "Its mask is empty.")
    if cup is None or (inner := extent(cup)) is None:
        return LeftOut(name, "Its mask has no cup: that takes three colours, for background, rim and cup.")
    return Graded(name, pair.image, ratios(outer, inner).vertical, disc.shape)

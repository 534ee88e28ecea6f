"""What a user knows about each photograph: the graders' vertical CDR, from a table or a mask, and the diagnosis."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from model_store.errors import Refusal
from model_store.imaging.cdr import extent, ratios
from retinaseg.calibration import diagnoses
from retinaseg.calibration.outcome import LeftOut
from retinaseg.errors import InvalidParameter, MissingFile, UsageError
from retinaseg.files.archive import Contents
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.labelled import DISC_CUP_KINDS, Pair, child, pairs, parts
from retinaseg.files.manifest import entries_of
from retinaseg.files.masks import read_disc_and_cup
from retinaseg.files.matching import match
from retinaseg.files.photographs import find_photographs, printable
from retinaseg.files.spreadsheets.headings import plain
from retinaseg.files.spreadsheets.tables import read_table

CDR = re.compile(r"cdr|cup(to)?dis[ck]|^(v|vert|vertical)?cd(v|vert|vertical)?$")
NOT_VERTICAL = re.compile(r"horiz|area|\b(h|hor|hz)( ?cdr?)?\b|\bacdr|^a cdr|cdr ?[ha]\b")  # in `_words`
NUMBER = re.compile(r"(\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(%|/\s*10)?")


@dataclass(frozen=True)
class Graded:
    """A photograph, with what the user knows about it."""

    name: str
    file: Path
    cdr: float | None = None
    shape: tuple[int, ...] | None = None  # of the mask
    has_glaucoma: bool | None = None
    person: str | None = None


@dataclass(frozen=True)
class Columns:
    """What the user said about the table. A column that is not named is looked for by its heading."""

    cdrs: Sequence[str] = ()
    diagnosis: str | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    needs_diagnoses: bool = False


Grades = tuple[list[Graded], list[LeftOut]]
Say = Callable[[str], object]


def from_table(file: Path, folder: Path, asked: Columns, say: Say) -> Grades:
    """The file is read, and its paths are matched, as a cohort's manifest is."""
    sources = find_photographs([folder], folder)
    if not sources:
        raise MissingFile(f"No photographs were found in {folder}.")
    try:
        table = read_table(file, "path,cdr")
        entries = entries_of(table, lambda _: None, unused=("visit", "eye", "pixel_size_um", "axial_length_mm"))
        if not entries:
            raise UsageError(f"{file} has no line below its header.")
        headings = list(entries[0].others)
        chosen = _cdr_columns(file, headings, asked.cdrs)
        cdrs = {entry.line: _mean_cdr(file, entry, chosen) for entry in entries}
        if chosen:
            names = " and ".join(map(repr, chosen))
            taken = f"the mean of {names}" if len(chosen) > 1 else names
            say(f"{file}: took {taken} as the vertical CDR.")
        diagnosed = _diagnoses(file, entries, asked, bool(chosen), say)
        matched, missing = match(entries, sources, file)
    except UsageError as error:
        raise InvalidParameter(str(error)) from None
    except OSError as error:
        raise MissingFile(f"The grades can't be read from {file}: {error.strerror}.") from None
    files = {source.name: source.file for source in sources}
    people = diagnoses.people_of(matched)
    graded = [
        Graded(name, files[name], cdrs[entry.line], has_glaucoma=diagnosed.get(entry.line), person=people.get(name))
        for name, entry in matched.items()
    ]
    return graded, [LeftOut(entry.path, f"Line {entry.line} names no photograph.") for entry in missing]


def _listed(headings: Sequence[str]) -> str:
    return ", ".join(map(repr, headings)) or "none"


def _named(file: Path, headings: list[str], name: str) -> str:
    fits = [name] if name in headings else [heading for heading in headings if plain(heading) == plain(name)]
    if len(fits) != 1:
        raise UsageError(f"{file} has no column {name!r}. Choose from: {_listed(headings)}.")
    return fits[0]


def _diagnoses(file: Path, entries: list[Entry], asked: Columns, has_cdrs: bool, say: Say) -> dict[int, bool]:
    """Beside CDRs, diagnoses that nobody asked for are optional, so a fault in them is only a warning."""
    headings = list(entries[0].others)
    likely = [heading for heading in headings if diagnoses.HEADING.fullmatch(plain(heading))]
    columns = [_named(file, headings, asked.diagnosis)] if asked.diagnosis else likely
    if not columns and not asked.needs_diagnoses:
        if has_cdrs:
            return {}
        how = "Name the diagnosis with --diagnosis, or the vertical CDR with --column"
        raise UsageError(f"{file} has no column named cdr or diagnosis. {how}, from: {_listed(headings)}.")
    try:
        if len(columns) != 1:
            raise UsageError(f"{file}: name the diagnosis with --diagnosis, from: {_listed(columns or headings)}.")
        found = diagnoses.read_diagnoses(file, entries, columns[0], asked.positive, asked.negative, say)
        cases = sum(found.values())
        if min(cases, len(found) - cases) < diagnoses.FEWEST:
            raise UsageError(f"{file}: a ROC curve takes at least {diagnoses.FEWEST} cases and as many controls.")
    except UsageError as error:
        if asked.needs_diagnoses or not has_cdrs:
            raise
        say(f"Warning: the diagnoses are not used. {error}")
        return {}
    return found


def _words(heading: str) -> str:
    """`cdrH_grader1` is `cdr h grader`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)).lower()


def _cdr_columns(file: Path, headings: list[str], asked: Sequence[str]) -> list[str]:
    """Two columns may be two graders, two eyes, or a grader and a model, so the user chooses."""
    if asked:
        return list(dict.fromkeys(_named(file, headings, name) for name in asked))
    likely = [name for name in headings if CDR.search(plain(name)) and not NOT_VERTICAL.search(_words(name))]
    if len(likely) > 1:
        raise UsageError(
            f"{file} has several columns of CDRs: {_listed(likely)}. Name the graders' vertical one with "
            "--column, or repeat that to take the mean of several graders."
        )
    return likely


def _divisor(unit: str | None) -> int:
    """For a CDR that is written as 0.6, as 60% or as 6/10."""
    if unit is None:
        return 1
    return 100 if unit == "%" else 10


def _mean_cdr(file: Path, entry: Entry, columns: list[str]) -> float | None:
    values = []
    for text in (entry.others[name] for name in columns if entry.others[name].lower() not in UNKNOWN):
        number = NUMBER.fullmatch(text.replace(",", "."))  # a ratio has no thousands
        value = float(number[1]) / _divisor(number[2]) if number else None
        if value is None or value > 1:
            raise UsageError(f"{file}, line {entry.line}: the CDR {text!r} is no ratio from 0 to 1, like 0.6 or 60%.")
        values.append(value)
    return fmean(values) if values else None


def from_masks(contents: Contents, say: Say) -> Grades:
    """Every photograph, except those of a test split."""
    found: list[Graded | LeftOut] = []
    for part, split in parts(contents.folder):
        if split == "test":
            say(f"{part.name}/ is not used, so that it can still test the style.")
        elif child(part, "images") and child(part, "masks", "labels"):
            found += [_drawn(pair, contents) for pair in pairs(part, DISC_CUP_KINDS)]
        else:
            raise InvalidParameter(
                f"{part} needs the folders images/ and masks/. Or give the graders' CDRs as a table, with --grades."
            )
    return [each for each in found if isinstance(each, Graded)], [each for each in found if isinstance(each, LeftOut)]


def _drawn(pair: Pair, contents: Contents) -> Graded | LeftOut:
    """The vertical CDR of the mask that a grader drew, or why it has none."""
    name = printable(pair.image.relative_to(contents.folder).as_posix())
    if pair.mask is None:
        return LeftOut(name, "It has no mask.")
    try:
        disc, cup = read_disc_and_cup(contents.picture(pair.mask))
    except (Refusal, OSError) as error:
        return LeftOut(name, f"Its mask can't be read: {error}")
    outer = extent(disc)
    if outer is None:
        return LeftOut(name, "Its mask is empty.")
    inner = None if cup is None else extent(cup)
    if inner is None:
        return LeftOut(name, "Its mask has no cup: that takes three colours, for background, rim and cup.")
    return Graded(name, pair.image, ratios(outer, inner).vertical, disc.shape)

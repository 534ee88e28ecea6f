"""The cohort's manifest: a CSV file that tells each photograph's subject, visit, eye and pixel size."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from model_store.photograph import Eye
from service.cohort.files import Source
from service.errors import UsageError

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
}
EYES: dict[str, Eye] = dict.fromkeys(("right", "r", "od", "re"), "right")
EYES |= dict.fromkeys(("left", "l", "os", "le"), "left")
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"}


@dataclass(frozen=True)
class Entry:
    path: str = ""
    line: int = 0
    subject: str = ""
    visit: str = ""
    eye: Eye | None = None
    pixel_size_um: float | None = None
    others: dict[str, str] = field(default_factory=dict)


def _known_columns(cells: list[str]) -> dict[str, int]:
    """Where a column has several of its headings, the first of those listed counts. The rest pass through."""
    plain = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).lower()) for cell in cells]
    found = {name: [plain.index(h) for h in headings if h in plain] for name, headings in HEADINGS.items()}
    return {name: places[0] for name, places in found.items() if places}


def _rows(file: Path) -> list[tuple[int, list[str]]]:
    """From the header on, with line numbers. The separator is the one that parts the header best."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.") from None
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:50]):
        headers = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in ",;\t|"}
        if marks := [mark for mark, cells in headers.items() if "path" in _known_columns(cells)]:
            mark = max(marks, key=lambda mark: len(headers[mark]))
            reader = csv.reader(lines[start:], delimiter=mark, skipinitialspace=True, strict=True)
            try:
                return [(start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            except csv.Error as error:
                raise UsageError(f"{file}, line {start + reader.line_num}: {error}. Check the quotes.") from None
    raise UsageError(f"{file} has no column named path. Its header should be like: {','.join(HEADINGS)}")


def _eye(text: str) -> Eye | None:
    if text.lower() in UNKNOWN:
        return None
    if (word := text.lower().replace(".", "").removesuffix(" eye")) not in EYES:
        raise ValueError(f"the eye {text!r} is none of right, left, R, L, OD and OS")
    return EYES[word]


def _pixel_size(text: str) -> float | None:
    if text.lower() in UNKNOWN:
        return None
    # No fundus camera has pixels of 1,000 micrometres, so a comma can only be a decimal one.
    number = re.sub(r"\s*[uμµ]m$", "", text).replace(",", ".")
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", number) or not 0.1 <= float(number) < 1000:
        raise ValueError(f"the pixel size {text!r} is no number of micrometres between 0.1 and 1000")
    return float(number)


def read_manifest(file: Path) -> list[Entry]:
    (_, header), *rows = _rows(file)
    if twice := [name for name, count in Counter(map(str.lower, header)).items() if name and count > 1]:
        raise UsageError(f"{file} has two columns named {twice[0]}. Rename one.")
    columns, entries = _known_columns(header), []
    others = {
        index: name or f"column_{index + 1}"
        for index, name in enumerate(header)
        if index not in columns.values() and (name or any(any(cells[index : index + 1]) for _, cells in rows))
    }
    for line, cells in rows:
        if not any(cells) or cells == header:
            continue
        try:
            if any(cells[len(header) :]):
                raise ValueError("it has more cells than the header. Put quotes around a cell that holds a comma")
            cells = cells + [""] * (len(header) - len(cells))
            known = dict.fromkeys(HEADINGS, "") | {name: cells[index] for name, index in columns.items()}
            if not known["path"]:
                raise ValueError("it has no path")
            eye, size = _eye(known["eye"]), _pixel_size(known["pixel_size_um"])
        except ValueError as error:
            raise UsageError(f"{file}, line {line}: {error}.") from None
        rest = {name: cells[index] for index, name in others.items()}
        entries.append(Entry(known["path"], line, known["subject"], known["visit"], eye, size, rest))
    return entries


def _parts(path: str) -> tuple[str, ...]:
    """As Windows and macOS compare them: either slash, any case, either form of an accent."""
    plain = unicodedata.normalize("NFC", path).casefold()
    return tuple(part for part in re.split(r"[\\/]", plain) if part not in ("", ".", ".."))


def match(entries: Sequence[Entry], sources: Sequence[Source], file: Path) -> tuple[dict[str, Entry], list[Entry]]:
    """The entries by their photographs' names, and those that name no photograph of the run.

    A path is taken from the run's folder, else from the manifest's, else as the one file whose path ends so.
    """
    exact = {str(source.file): source for source in sources} | {source.name: source for source in sources}
    by_ending: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    by_name: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    for source in sources:
        by_name[_parts(source.name)].append(source)
        for parts in {_parts(str(source.file)), _parts(str(source.file.with_suffix("")))}:
            for start in range(len(parts)):
                by_ending[parts[start:]].append(source)

    matched: dict[str, Entry] = {}
    missing = []
    for entry in entries:
        path, parts = entry.path.replace("\\", "/"), _parts(entry.path)
        found = [exact[key] for key in (path, str(file.absolute().parent / path)) if key in exact][:1]
        found = found or by_name.get(parts) or by_ending.get(parts, [])
        if not found and re.match(r"[A-Za-z]:/|/", path) and not os.path.exists(path):
            # From another machine: the end of it is the run's name.
            found = next((by_name[parts[k:]] for k in range(len(parts)) if parts[k:] in by_name), [])
        if len(found) > 1:
            names = " and ".join(source.name for source in found[:2])
            raise UsageError(f"{file}, line {entry.line}: {entry.path} may be {names}. Give more of its path.")
        if not found:
            missing.append(entry)
        elif (first := matched.setdefault(found[0].name, entry)) is not entry:
            raise UsageError(f"{file}: lines {first.line} and {entry.line} both name {found[0].name}. Keep one.")
    if entries and not matched:
        raise UsageError(f"{file} names none of the photographs: it has {entries[0].path}, they {sources[0].name}.")
    return matched, missing

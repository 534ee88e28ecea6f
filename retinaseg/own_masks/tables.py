"""Mask files to their measurements: one set, or many as a table with a cohort's columns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from model_store.errors import Refusal
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.row import Row, failed
from retinaseg.errors import InvalidParameter, MissingFile, UsageError
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.inputs import file_or_array
from retinaseg.files.manifest import entries_of
from retinaseg.files.mask_sets import MaskSet, mask_sets, name_and_kind, without_extension
from retinaseg.files.masks import read_disc_and_cup
from retinaseg.files.matching import Finder, match
from retinaseg.files.photographs import PhotographFile
from retinaseg.files.spreadsheets.headings import plain
from retinaseg.files.spreadsheets.tables import read_table
from retinaseg.files.writing import write_table
from retinaseg.own_masks.measuring import measure
from retinaseg.result.measured import Measured

Fovea = tuple[float, float] | None
ALWAYS = ("path", "subject", "visit", "error", "warnings", "error_detail")
FOVEA = {  # a manifest's headings, as `plain` gives them
    f"fovea_{axis}": re.compile(f"(fovea(centre|center)?{axis}|{axis}fovea)((in)?(px|pixels?))?") for axis in "xy"
}


def _check_kinds(given: Mapping[str, Path]) -> None:
    if not given.keys() - {"field", "cup"}:
        raise MissingFile("Give at least one of --vessel, --artery, --vein, --artery-vein, --disc and --disc-cup.")
    if "disc_cup" in given and given.keys() & {"disc", "cup"}:
        raise InvalidParameter("Give --disc-cup, or --disc and --cup, but not both.")
    if "cup" in given and "disc" not in given:
        raise InvalidParameter("A cup is measured against its disc. Give --disc too.")


def measure_files(files: Mapping[str, Path], options: MeasureOptions, fovea: Fovea = None) -> Measured:
    """As `retinaseg.measure`. The kind `disc_cup` is one picture in three colours: background, rim and cup."""
    _check_kinds(files)
    masks: dict[str, Any] = dict(files)
    if both := masks.pop("disc_cup", None):
        disc, cup = read_disc_and_cup(file_or_array(both, "disc and cup mask"))
        masks |= {"disc": disc, "cup": np.zeros_like(disc) if cup is None else cup}
    return measure(**masks, **options.model_dump(), fovea=fovea)


def _read(manifest: Path, say: Callable[[str], object]) -> list[Entry]:
    """A cohort's manifest, which may also have the two columns of `FOVEA`."""
    table = read_table(manifest)
    taken = [
        (name, heading) for name, fits in FOVEA.items() for heading in table.header if fits.fullmatch(plain(heading))
    ]
    if taken and [name for name, _ in taken] != list(FOVEA):
        found = ", ".join(repr(heading) for _, heading in taken)
        raise UsageError(f"{manifest} needs one column fovea_x and one fovea_y, in pixels, but has {found}.")
    near = [heading for heading in table.header if "fovea" in plain(heading)]
    if near and not taken:
        say(f"Warning: the manifest's {near[0]!r} is not used. The fovea is fovea_x and fovea_y, in pixels.")
    return entries_of(table, say, extra=dict(taken))


def _entries(manifest: Path, sets: Sequence[MaskSet], say: Callable[[str], object]) -> Mapping[str, Entry]:
    """The manifest's line for each set of masks. A line may name the photograph, or one of its masks."""
    sources = [PhotographFile(Path(f"{without_extension(each.name)}.png"), each.name) for each in sets]
    finder = Finder(sources, manifest.parent)
    entries = []
    for entry in _read(manifest, say):
        stem = without_extension(entry.path)
        spellings = (path for path in (entry.path, stem, name_and_kind(stem)[0]) if finder.find(path))
        entries.append(replace(entry, path=next(spellings, entry.path)))
    matched, missing = match(entries, sources, manifest)
    if missing:
        say(f"Warning: {len(missing)} of the manifest's lines name no masks, the first being line {missing[0].line}.")
    return matched


def _fovea(entry: Entry, manifest: Path | None) -> Fovea:
    x, y = (entry.others.get(name, "") for name in FOVEA)
    if {x.lower(), y.lower()} <= UNKNOWN:
        return None
    try:
        return _pixels(x), _pixels(y)
    except ValueError:
        problem = f"the fovea ({x!r}, {y!r}) is not two plain numbers of pixels, like 1024.5"
        raise UsageError(f"{manifest}, line {entry.line}: {problem}.") from None


def _pixels(text: str) -> float:
    """Raises `ValueError` for a number that is ambiguous.

    1,024 and 1.024 may mean a thousand or one. A value up to 1 may be a share of the width, or may stand for none.
    """
    value = float(text.replace(",", "."))
    if re.fullmatch(r"\d[.,]\d{3}", text) or 0 <= value <= 1:
        raise ValueError(text)
    return value


def measure_folders(
    given: Mapping[str, Path],
    out: Path,
    columns: Sequence[str],
    options: MeasureOptions,
    manifest: Path | None = None,
    say: Callable[[str], object] = lambda _: None,
    progress: Callable[[list[MaskSet]], Iterable[MaskSet]] = iter,
) -> list[Row]:
    """Writes a row for each name, with those of `columns` that apply. The manifest overrules `options`."""
    _check_kinds(given)
    sets = mask_sets(given, say)
    entries = _entries(manifest, sets, say) if manifest else {}
    foveas = {name: _fovea(entry, manifest) for name, entry in entries.items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    others = (name for entry in entries.values() for name in entry.others if name not in FOVEA)
    passed = {name: f"manifest_{name}" if name in columns else name for name in others}
    for each in progress(sets):
        entry = entries.get(each.name, Entry())
        stated = {name: getattr(entry, name) for name in MeasureOptions.model_fields if getattr(entry, name)}
        try:
            row = measure_files(each.files, options.model_copy(update=stated), foveas.get(each.name)).row()
        except Refusal as refusal:
            row = failed([refusal])
        codes = [*row.get("warnings", "").split(), *(f"no_{kind}_mask" for kind in given if kind not in each.files)]
        if manifest and each.name not in entries:
            codes.append("not_in_manifest")
        row |= {"path": each.name, "subject": entry.subject, "visit": entry.visit, "warnings": " ".join(codes)}
        rows.append(row | {column: entry.others.get(name) for name, column in passed.items()})
    present = {*ALWAYS, *(name for row in rows for name in row)}
    write_table(out, [*(name for name in columns if name in present), *passed.values()], rows)
    lacking = [each.name for each in sets if len(each.files) < len(given)]
    if lacking:
        say(f"Warning: {len(lacking)} of the names lack a kind of mask, the first being {lacking[0]}.")
    return rows

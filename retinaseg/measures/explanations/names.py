"""From any name of a measure to the path of its field in a reply, and from that path to plain words."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import get_args

from pydantic import BaseModel

from retinaseg.catalogue.fields import LENGTHS, PER_LENGTHS, inputs_of
from retinaseg.catalogue.records import DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.row import COLUMNS, SHARED_COLUMNS, measure_at
from retinaseg.catalogue.warnings import Input
from retinaseg.errors import InvalidParameter

EXPLAINED = re.compile(r"(cdr\w*|disc|cup|rim|disc_shape|disc_fovea|fovea|vessel_density|measurements)\b(?!\.experim)")
# A field may be named without these. An earlier prefix wins, so `superior` is the half of the retina.
PREFIXES = ("", "measurements.", "measurements.vessels.", "measurements.regions.", "disc_shape.", "rim.")
UNIT = re.compile(rf"[._]({'|'.join(PER_LENGTHS + LENGTHS)})$")
ENDINGS = tuple(f".{unit}" for unit in PER_LENGTHS + LENGTHS)
OTHER_NAMES = {"calibre": "measurements.vessels.mean_calibre", "etdrs": "measurements.regions"}
EXAMPLES = "crae, avr, tortuosity, bifurcation_angle, arcade_angle, regions, rim, cdr or disc_shape"
ABBREVIATIONS = "cdr", "crae", "crve", "avr", "etdrs"


def _fields(record: type[BaseModel]) -> Iterator[tuple[str, set[Input]]]:
    """The path of each field at any depth, with the inputs that it or a field above it depends on."""
    for name, field in record.model_fields.items():
        yield field.alias or name, inputs_of(field)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from ((f"{name}.{path}", inputs | inputs_of(field)) for path, inputs in _fields(kind))


@cache
def _inputs_by_path() -> dict[str, set[Input]]:
    return dict([*_fields(VesselNumbers), *_fields(DiscCupNumbers)])


def needs_vessels(path: str) -> bool:
    return path.startswith(("measurements", "vessel_density"))


def is_about_disc(path: str) -> bool:
    """Whether its picture shows the disc and the cup alone."""
    return not (needs_vessels(path) or path.startswith(("disc_fovea", "fovea")))


def needs_disc(path: str) -> bool:
    return "disc" in _inputs_by_path().get(path, ())


def label_of(path: str) -> str:
    """A measure's label in the catalogue. A group of measures, or a field that is no column, gets its path in words."""
    measure = measure_at(path) or measure_at(f"{path}.value")
    if measure:
        return measure.label
    words = re.split(r"[._]", UNIT.sub("", path).removeprefix("measurements."))
    label = " ".join(word.upper() if word in ABBREVIATIONS else word for word in words)
    return label[0].upper() + label[1:]


@cache
def paths_by_name() -> dict[str, str]:
    """Every name that has a picture: fields, the columns of a row, and those columns without their unit."""
    fields = list(_inputs_by_path())
    columns = COLUMNS["vessel"] | COLUMNS["disc-cup"] | SHARED_COLUMNS
    names = {UNIT.sub("", column): UNIT.sub("", path) for column, path in columns.items() if path.endswith(ENDINGS)}
    names |= {"disc_diameter": "measurements.disc_diameter_px"} | OTHER_NAMES
    for prefix in reversed(PREFIXES):
        names |= {path.removeprefix(prefix): path for path in fields if path.startswith(prefix)}
    return {name: path for name, path in (names | columns).items() if EXPLAINED.match(path)}


def path_of(name: str) -> str:
    known = paths_by_name()
    wanted = str(name)[:100].strip().lower()
    if wanted in known:
        return known[wanted]
    nearest = get_close_matches(wanted, known, 3, 0.7)
    advice = f"Did you mean {' or '.join(nearest)}? " if nearest else ""
    raise InvalidParameter(
        f"There is no picture of {wanted!r}. {advice}Name a measure by its column in a row, or by its field, such as "
        f"{EXAMPLES}."
    )

"""From any name of a measure to the path of its field in a reply."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import get_args

from pydantic import BaseModel

from retinaseg.catalogue.records import DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.row import COLUMNS, LENGTHS, PER_LENGTHS, SHARED_COLUMNS
from retinaseg.errors import InvalidParameter

EXPLAINED = re.compile(r"(cdr\w*|disc|cup|rim|disc_shape|disc_fovea|fovea|vessel_density|measurements)\b(?!\.experim)")
# A field may be named without these. An earlier prefix wins, so `superior` is the half of the retina.
PREFIXES = ("", "measurements.", "measurements.vessels.", "measurements.regions.", "disc_shape.", "rim.")
UNIT = re.compile(rf"[._]({'|'.join(PER_LENGTHS + LENGTHS)})$")
ENDINGS = tuple(f".{unit}" for unit in PER_LENGTHS + LENGTHS)
OTHER_NAMES = {"calibre": "measurements.vessels.mean_calibre", "etdrs": "measurements.regions"}
EXAMPLES = "crae, avr, tortuosity, bifurcation_angle, arcade_angle, regions, rim, cdr or disc_shape"


def _field_paths(record: type[BaseModel]) -> Iterator[str]:
    for name, field in record.model_fields.items():
        yield field.alias or name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{path}" for path in _field_paths(kind))


@cache
def paths_by_name() -> dict[str, str]:
    """Every name that has a picture: fields, the columns of a row, and those columns without their unit."""
    fields = [path for record in (VesselNumbers, DiscCupNumbers) for path in _field_paths(record)]
    columns = COLUMNS["vessel"] | COLUMNS["disc-cup"] | SHARED_COLUMNS
    names = {UNIT.sub("", column): UNIT.sub("", path) for column, path in columns.items() if path.endswith(ENDINGS)}
    names |= {"disc_diameter": "measurements.disc_diameter_px"} | OTHER_NAMES
    for prefix in reversed(PREFIXES):
        names |= {path.removeprefix(prefix): path for path in fields if path.startswith(prefix)}
    return {name: path for name, path in (names | columns).items() if EXPLAINED.match(path)}


def path_of(name: str) -> str:
    known, wanted = paths_by_name(), str(name)[:100].strip().lower()
    if wanted in known:
        return known[wanted]
    nearest = get_close_matches(wanted, known, 3, 0.7)
    advice = f"Did you mean {' or '.join(nearest)}? " if nearest else ""
    raise InvalidParameter(
        f"There is no picture of {wanted!r}. {advice}Name a measure by its column in a row, or by its field, such as "
        f"{EXAMPLES}."
    )

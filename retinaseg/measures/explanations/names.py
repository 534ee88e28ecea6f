"""From any name of a measure to the path of its field in a reply, and from that path to plain words."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import get_args

from pydantic import BaseModel

from retinaseg.catalogue.fields import inputs_of
from retinaseg.catalogue.records import REGIONS, DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.row import COLUMNS, LENGTHS, PER_LENGTHS, SHARED_COLUMNS
from retinaseg.catalogue.warnings import Input
from retinaseg.errors import InvalidParameter

EXPLAINED = re.compile(r"(cdr\w*|disc|cup|rim|disc_shape|disc_fovea|fovea|vessel_density|measurements)\b(?!\.experim)")
# A field may be named without these. An earlier prefix wins, so `superior` is the half of the retina.
PREFIXES = ("", "measurements.", "measurements.vessels.", "measurements.regions.", "disc_shape.", "rim.")
UNIT = re.compile(rf"[._]({'|'.join(PER_LENGTHS + LENGTHS)})$")
ENDINGS = tuple(f".{unit}" for unit in PER_LENGTHS + LENGTHS)
OTHER_NAMES = {"calibre": "measurements.vessels.mean_calibre", "etdrs": "measurements.regions"}
EXAMPLES = "crae, avr, tortuosity, bifurcation_angle, arcade_angle, regions, rim, cdr or disc_shape"

UNSAID = ("measurements", "vessels", "regions", "value", *LENGTHS, *PER_LENGTHS)  # steps that a label leaves out
ADJECTIVES = ("vertical", "horizontal", "inferior", "superior", "nasal", "temporal")
WORDS = {name: name.upper() for name in ("cdr", "crae", "crve", "avr", "etdrs")} | {
    **{name: f"{name.upper()} rule" for name in ("isnt", "ist", "is")},
    "area_mm2": "area",
    "disc_diameter_px": "disc diameter",
    "disc_fovea": "disc-to-fovea",
    "disc_shape": "disc",
    "ring_near": "near ring",
    "ring_wide": "wide ring",
    "wide": "in the wide ring",
}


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


def needs_disc(path: str) -> bool:
    return "disc" in _inputs_by_path().get(path, ())


def label_of(path: str) -> str:
    """A measure's name in plain words, such as "Mean calibre, arteries" for `measurements.arteries.mean_calibre.px`."""
    steps = [step for step in path.split(".") if step not in UNSAID]
    if len(steps) > 1 and steps[0] in ("arteries", "veins", *REGIONS):
        place, *steps = steps
        return f"{label_of('.'.join(steps))}, {_in_words(place)}"
    if steps[:1] in (["cdr"], ["rim"]) and steps[-1] in ADJECTIVES:
        steps.reverse()
    words = " ".join(map(_in_words, steps)) or path.rpartition(".")[2]
    return words[0].upper() + words[1:]


def _in_words(step: str) -> str:
    return WORDS.get(step) or " ".join(WORDS.get(word, word) for word in step.split("_"))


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

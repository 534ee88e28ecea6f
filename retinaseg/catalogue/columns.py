"""The dictionary of a row's columns: the records' own descriptions, with each measure's repeatability and drift."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from retinaseg.catalogue.disc import DISC_MEASURES
from retinaseg.catalogue.fields import inputs_of, unit_of
from retinaseg.catalogue.figures import FEWEST_PAIRS, Drift, Study, shipped_drift, shipped_study
from retinaseg.catalogue.records import GIVEN_FACTS, PHOTOGRAPH_MEASURES, DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.row import MEASURES
from retinaseg.catalogue.vessels import VESSEL_MEASURES, Equivalent

CAMERA_UNITS = ("px", "px²", "1/px", "um", "1/um", "mm²")  # a change in these holds for one camera only
SIGNED = tuple(column for measure in MEASURES if measure.is_signed for column in measure.columns)
# The columns that no one field of a reply holds.
COMPOSED = {
    "warnings": "The codes of the doubts about the result, separated by spaces.",
    "error": "The codes of what failed, separated by spaces.",
    "error_detail": "Why it failed.",
    "disc_cup_model": "The checkpoint that drew the disc and cup, as name:version.",
    "vessel_model": "The checkpoint that drew the vessels, as name:version.",
    "ruler_model": "The checkpoint that outlined the disc for the vessel measures, as name:version. Empty in a row of "
    "release 0.4 or earlier, which used the locator's rougher circle.",
    "locator": "The checkpoints that looked first, as name:version.",
}


@dataclass(frozen=True)
class Column:
    """`type` is float, int, bool, str, or list (of floats). Any cell may be None. `unit` is empty where there is none.

    Only a column that `is_measure` has figures. `smallest_change` is in the column's unit, and None where that depends
    on the camera. `smallest_relative_change` is a share of the value, and is given only there. `drift` and `drift_p90`
    are the median and the 90th percentile of the relative change when a photograph is degraded. The column is withheld
    with any of the inputs that it `needs`: `vessels`, `arteries`, `veins`, `disc` and `fovea`.
    """

    name: str
    definition: str
    unit: str = ""
    type: type = str
    is_measure: bool = False
    icc: float | None = None
    smallest_change: float | None = None
    smallest_relative_change: float | None = None
    drift: float | None = None
    drift_p90: float | None = None
    experimental: bool = False
    needs: tuple[str, ...] = ()

    def smallest_change_at(self, value: float) -> float | None:
        """In the column's unit, for an eye whose measure is about `value`. None where it isn't known."""
        relative = self.smallest_relative_change
        return self.smallest_change if relative is None else relative * abs(value)


def _classes(annotation: Any) -> set[Any]:
    """The classes that a field can hold, apart from None."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin in (Union, UnionType):
        return set().union(*map(_classes, arguments)) - {NoneType}
    if origin is Literal:
        return set(map(type, arguments))
    if origin is list:
        return {str} if arguments == (str,) else {list}  # a row joins a list of words into one text
    return _classes(arguments[0]) if origin is Annotated else {annotation}


def _fields_along(record: type[BaseModel], path: str) -> Iterator[tuple[str, FieldInfo]]:
    """Each step of a dotted path into a record, with the field that it names."""
    for key in path.split("."):
        field = next(field for name, field in record.model_fields.items() if key == (field.alias or name))
        yield key, field
        record = next(iter(_classes(field.annotation)))


def _described(name: str, record: type[BaseModel], path: str) -> Column:
    """The definition is the first sentence of each field on the way to the value, then all of the value's own."""
    steps = list(_fields_along(record, path))
    *parents, (_, field) = steps
    sentences = [_first_sentence(parent) for key, parent in parents if key not in ("measurements", "regions")]
    definition = " ".join([*sentences, str(field.description)])
    classes = _classes(field.annotation)
    needs = sorted({needed for _, step in steps for needed in inputs_of(step)})
    return Column(name, definition, unit_of(field), classes.pop() if len(classes) == 1 else str, needs=tuple(needs))


def _first_sentence(field: FieldInfo) -> str:
    return str(field.description).partition(". ")[0].removesuffix(".") + "."


def _with_figures(column: Column, study: Study, drifts: Mapping[str, Drift]) -> Column:
    # Micrometres and millimetres are pixels times a constant of the camera, so they take the pixels' figures.
    name = column.name.removesuffix("um") + "px" if column.name.endswith("_um") else column.name.removesuffix("_mm2")
    column = replace(column, is_measure=True, experimental=True)
    if drift := drifts.get(name):
        column = replace(column, drift=drift.median, drift_p90=drift.p90)
    found = study.columns.get(name)
    if found is None or found.icc is None or found.pairs < FEWEST_PAIRS:
        return column
    column = replace(column, icc=found.icc, experimental=found.is_experimental)
    if column.unit in CAMERA_UNITS:
        return replace(column, smallest_relative_change=found.smallest_relative_change)
    return replace(column, smallest_change=found.smallest_change)


def describe(study: Study, drifts: Mapping[str, Drift]) -> dict[str, Column]:
    """Every column that a row can have, by name, with the figures of this study."""
    columns = {}
    for measures, record in (
        (DISC_MEASURES, DiscCupNumbers),
        (VESSEL_MEASURES, VesselNumbers),
        ((*GIVEN_FACTS, *PHOTOGRAPH_MEASURES), DiscCupNumbers),
    ):
        for measure in measures:
            for name, path in measure.columns.items():
                column = _described(name, record, path)
                has_figures = measure.is_measure and column.type in (float, int)
                columns[name] = _with_figures(column, study, drifts) if has_figures else column
    # The row takes this share from CRAE's record, but it is as much the veins'.
    columns["ring_in_view"] = replace(_described("ring_in_view", Equivalent, "in_view"), needs=("disc", "vessels"))
    return columns | {name: Column(name, definition) for name, definition in COMPOSED.items()}


@cache
def dictionary() -> Mapping[str, Column]:
    """Every column that a row can have, by name, with the shipped figures."""
    return MappingProxyType(describe(shipped_study(), shipped_drift()))


def experimental_measures() -> tuple[str, ...]:
    """The vessel measures that repeat poorly, by their names in a reply. A length is judged by its pixels."""
    judged = (measure for measure in VESSEL_MEASURES if measure.experimental_as)
    return tuple(measure.experimental_as for measure in judged if dictionary()[measure.first_column].experimental)

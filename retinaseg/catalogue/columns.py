"""The dictionary of a row's columns: the records' own descriptions, with each measure's repeatability and drift."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from retinaseg.catalogue.fields import unit_of
from retinaseg.catalogue.figures import FEWEST_PAIRS, Drift, Study, shipped_drift, shipped_study
from retinaseg.catalogue.records import REGIONS, DiscCupNumbers, Equivalent, VesselNumbers
from retinaseg.catalogue.row import COLUMNS, PLAIN_COLUMNS, SHARED_COLUMNS

CAMERA_UNITS = ("px", "px²", "1/px", "um", "1/um", "mm²")  # a change in these holds for one camera only
# Numbers that place or qualify a measure. They say nothing of the eye that could repeat.
NOT_MEASURES = (
    *("disc_x", "disc_y", "cup_x", "cup_y", "cdr_low", "cdr_high", "cdr_percentile", "disc_quality_score"),
    *("rim_narrowest_angle", "crae_count", "crve_count", "ring_in_view", "bifurcations"),
    *("crae_wide_count", "crve_wide_count", "artery_bifurcations", "vein_bifurcations"),
    *("width", "height", "pixel_size_um", "axial_length_mm", "quality_score", "fovea_x", "fovea_y"),
)
SIGNED = ("disc_fovea_angle", "disc_torsion")  # these pass through zero, so a relative change of them means nothing
# What a reply's `experimental` can name, and the column that each is judged by.
JUDGED_BY = {
    **{name: f"vessel_{name}" for name in ("density", "tortuosity")},
    **{name: f"vessel_{name}_per_px" for name in ("length_density", "curvature", "inflections", "tortuosity_density")},
    "mean_calibre": "vessel_calibre_px",
    **{name: f"{name}_px" for name in ("crae", "crve", "crae_wide", "crve_wide", "sparsity")},
    "avr_wide": "avr_wide",
    **{name: name for name in ("avr", "fractal_dimension", "branch_points", "bifurcation_angle", "arcade_angle")},
    **{f"regions.{name}": f"{name}_density" for name in REGIONS},
}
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
    are the median and the 90th percentile of the relative change when a photograph is degraded.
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

    def smallest_change_at(self, value: float) -> float | None:
        """In the column's unit, for an eye whose measure is about `value`. None where it isn't known."""
        relative = self.smallest_relative_change
        return self.smallest_change if relative is None else relative * abs(value)


def _kinds(annotation: Any) -> set[Any]:
    """The classes that a field can hold, but for None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return set().union(*map(_kinds, arguments)) - {NoneType}
    if origin is Literal:
        return set(map(type, arguments))
    if origin is list:
        return {str} if arguments == (str,) else {list}  # a row joins words
    return _kinds(arguments[0]) if origin is Annotated else {annotation}


def _fields(record: type[BaseModel], path: str) -> Iterator[FieldInfo]:
    for key in path.split("."):
        field = next(field for name, field in record.model_fields.items() if key == (field.alias or name))
        if key not in ("measurements", "regions"):
            yield field
        record = next(iter(_kinds(field.annotation)))


def _described(name: str, record: type[BaseModel], path: str) -> Column:
    *parents, field = _fields(record, path)
    openings = (f"{str(parent.description).partition('. ')[0].removesuffix('.')}." for parent in parents)
    kind, *others = _kinds(field.annotation)
    unit = unit_of(field)
    return Column(name, " ".join([*openings, str(field.description)]), unit, str if others else kind)


def _with_figures(column: Column, study: Study, drifts: Mapping[str, Drift]) -> Column:
    # Micrometres and millimetres are pixels times a constant of the camera, so they repeat as well.
    name = column.name.removesuffix("um") + "px" if column.name.endswith("_um") else column.name.removesuffix("_mm2")
    column = replace(column, is_measure=True, experimental=True)
    if (found := study.columns.get(name)) and found.icc is not None and found.pairs >= FEWEST_PAIRS:
        column = replace(column, icc=found.icc, experimental=found.is_experimental)
        if column.unit in CAMERA_UNITS:
            column = replace(column, smallest_relative_change=found.smallest_relative_change)
        else:
            column = replace(column, smallest_change=found.smallest_change)
    return replace(column, drift=drift.median, drift_p90=drift.p90) if (drift := drifts.get(name)) else column


def describe(study: Study, drifts: Mapping[str, Drift]) -> dict[str, Column]:
    """Every column that a row can have, by name, with the figures of this study."""
    columns = {}
    for paths, record in (
        (COLUMNS["disc-cup"], DiscCupNumbers),
        (COLUMNS["vessel"], VesselNumbers),
        ({"ring_in_view": "in_view"}, Equivalent),  # which is the veins' as much as the arteries'
        (PLAIN_COLUMNS | SHARED_COLUMNS, DiscCupNumbers),
    ):
        for name, path in paths.items():
            column = _described(name, record, path)
            is_measure = column.type in (float, int) and name not in NOT_MEASURES
            columns[name] = _with_figures(column, study, drifts) if is_measure else column
    return columns | {name: Column(name, definition) for name, definition in COMPOSED.items()}


@cache
def dictionary() -> Mapping[str, Column]:
    """Every column that a row can have, by name, with the shipped figures."""
    return MappingProxyType(describe(shipped_study(), shipped_drift()))


def experimental_measures() -> tuple[str, ...]:
    """For a reply's `experimental`."""
    return tuple(name for name, column in JUDGED_BY.items() if dictionary()[column].experimental)

"""A photograph's numbers as one flat row, whose columns are the same in every run."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from model_store.errors import Refusal
from model_store.manifest import Task
from retinaseg.catalogue.records import REGIONS, DiscCupNumbers, VesselNumbers

Row = dict[str, Any]

LENGTHS = ("px", "disc_diameters", "um")
PER_LENGTHS = ("per_px", "per_disc_diameter", "per_um")


def _each(column: str, path: str, keys: Iterable[str]) -> dict[str, str]:
    return {f"{column}_{key}": f"{path}.{key}" for key in keys}


def _tree(column: str, path: str) -> dict[str, str]:
    return (
        {f"{column}_density": f"{path}.density", f"{column}_tortuosity": f"{path}.tortuosity"}
        | _each(f"{column}_length_density", f"{path}.length_density", PER_LENGTHS)
        | _each(f"{column}_calibre", f"{path}.mean_calibre", LENGTHS)
        | _each(f"{column}_curvature", f"{path}.curvature", PER_LENGTHS)
        | _each(f"{column}_tortuosity_density", f"{path}.tortuosity_density", PER_LENGTHS)
    )


def _kind(column: str, path: str) -> dict[str, str]:
    branching = "fractal_dimension", "branch_points", "bifurcation_angle", "bifurcations"
    return _tree(column, path) | _each(column, path, branching)


def _region(name: str) -> dict[str, str]:
    """A row has a few of a region's measures. A subfield of the grid holds too few vessels for more than one."""
    path, few = f"measurements.regions.{name}", {"density": "density"}
    if not name.startswith("etdrs"):
        few |= {"tortuosity": "tortuosity", "calibre_disc_diameters": "mean_calibre.disc_diameters"}
    return {f"{name}_{column}": f"{path}.{key}" for column, key in few.items()}


def _equivalent(name: str) -> dict[str, str]:
    path = f"measurements.{name}"
    return _each(name, f"{path}.value", LENGTHS) | _each(name, path, ("count", "widths_px"))


# Each column, with where it stands in the task's reply.
COLUMNS: dict[Task, dict[str, str]] = {
    "disc-cup": {
        **_each("cdr", "cdr", ("vertical", "horizontal", "area")),
        **_each("cdr", "cdr_interval", ("low", "high")),
        **_each("disc", "disc", ("x", "y", "width", "height", "area", "area_mm2")),
        **_each("disc", "disc_shape", ("ovality", "torsion")),
        **_each("cup", "cup", ("x", "y", "width", "height", "area", "area_mm2")),
        **{
            column: path
            for sector in ("inferior", "superior", "nasal", "temporal")
            for column, path in _each(f"rim_{sector}", f"rim.{sector}", LENGTHS).items()
        },
        **_each("rim", "rim", ("narrowest_ratio", "narrowest_angle", "isnt", "ist", "is", "profile_px")),
        **_each("rim", "rim", ("area", "area_mm2")),
        "cup_style": "cup_style",
        "cdr_percentile": "cdr_percentile",
        "cdr_withheld": "withheld",
        **_each("disc_quality", "disc_quality", ("score", "grade", "reasons")),
    },
    "vessel": {
        **_tree("vessel", "measurements.vessels"),
        "vessel_density": "vessel_density",
        **_kind("artery", "measurements.arteries"),
        **_kind("vein", "measurements.veins"),
        **_equivalent("crae"),
        **_equivalent("crve"),
        **{name: f"measurements.{name}" for name in ("avr", "fractal_dimension", "branch_points", "disc_diameter_px")},
        **_equivalent("crae_wide"),
        **_equivalent("crve_wide"),
        "avr_wide": "measurements.avr_wide",
        **_each("sparsity", "measurements.sparsity", LENGTHS),
        "ring_in_view": "measurements.crae.in_view",
        **_each("vessel_inflections", "measurements.vessels.inflections", PER_LENGTHS),
        **{name: f"measurements.{name}" for name in ("bifurcation_angle", "bifurcations", "arcade_angle")},
        **{column: path for name in REGIONS for column, path in _region(name).items()},
        "etdrs_scale_assumed": "measurements.regions.scale_assumed",
        "vessels_withheld": "withheld",
        "ruler_model": "disc_model",
    },
}
SHARED_COLUMNS = {
    "picture_kind": "picture.kind",
    **_each("quality", "quality", ("score", "grade", "reasons")),
    **_each("fovea", "fovea", ("x", "y")),
    **_each("disc_fovea_distance", "disc_fovea.distance", LENGTHS),
    "disc_fovea_angle": "disc_fovea.angle",
    "field_type": "field",
    "retinaseg_version": "provenance.version",
    "input_sha256": "provenance.input_sha256",
    **_each("run", "provenance", ("device", "precision")),
}
PLAIN_COLUMNS = {name: name for name in ("eye", "eye_source", "pixel_size_um", "axial_length_mm")} | {
    name: f"image.{name}" for name in ("width", "height")
}
WORD_LISTS = "quality_reasons", "disc_quality_reasons", "cdr_withheld", "vessels_withheld"  # joined by spaces
MODEL_COLUMNS: dict[Task, str] = {"disc-cup": "disc_cup_model", "vessel": "vessel_model"}
RULER_COLUMN = "ruler_model"


def _at(reply: dict[str, Any], path: str) -> Any:
    return reduce(lambda part, key: part.get(key) if part else None, path.split("."), reply)  # type: ignore[arg-type,return-value]


def cells_of(reply: dict[str, Any], columns: Mapping[str, str]) -> Row:
    """The columns that this kind of reply has."""
    return {column: _at(reply, path) for column, path in columns.items() if path.partition(".")[0] in reply}


def failed(errors: Iterable[Refusal]) -> Row:
    details = {error.code: str(error) for error in errors}
    return {"error": " ".join(details), "error_detail": " ".join(details.values())}


def flatten(answers: Mapping[Task, VesselNumbers | DiscCupNumbers | Refusal]) -> Row:
    row = failed(answer for answer in answers.values() if isinstance(answer, Refusal))
    warnings, locators = [], []
    for task, answer in answers.items():
        if isinstance(answer, Refusal):
            continue
        reply = answer.model_dump(by_alias=True)
        row |= {column: _at(reply, path) for column, path in COLUMNS[task].items()}
        row |= cells_of(reply, PLAIN_COLUMNS)
        row |= {column: _at(reply, path) for column, path in SHARED_COLUMNS.items() if row.get(column) is None}
        row[MODEL_COLUMNS[task]] = answer.model and str(answer.model)
        if isinstance(answer, VesselNumbers):
            row[RULER_COLUMN] = str(answer.disc_model) if answer.disc_model else None
        locators.append(str(answer.locator))
        warnings += [warning.code for warning in answer.warnings]
    row |= {column: " ".join(row[column]) for column in WORD_LISTS if row.get(column) is not None}
    return row | {"warnings": " ".join(dict.fromkeys(warnings)), "locator": " ".join(dict.fromkeys(locators))}

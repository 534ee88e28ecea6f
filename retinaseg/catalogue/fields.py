"""The terms in which a number is declared.

A field of a record, declared with `means`, gives its definition, its unit and what it is computed from. A `Measure`
below that record gives the same number its column, its label, its DICOM code and its sentence in a methods text.
"""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from pydantic.fields import FieldInfo

from retinaseg.catalogue.warnings import Input

Number = Annotated[float, AfterValidator(lambda value: float(f"{value:.6g}")), Field(allow_inf_nan=False)]
LENGTHS = ("px", "disc_diameters", "um")  # the fields of a `Length`
PER_LENGTHS = ("per_px", "per_disc_diameter", "per_um")

Structure = Literal["photograph", "disc", "cup", "vessel", "artery", "vein"]
# How the viewer writes a value: to 2 or 3 decimals, as a percentage, and so on. A `rule` holds or does not.
Display = Literal["ratio", "fine", "percent", "degrees", "count", "length", "area", "rule"]


@dataclass(frozen=True)
class Concept:
    """How a DICOM report names a measure."""

    groups: tuple[Structure, ...]  # the report's groups that hold it
    meaning: str
    code: str = ""  # at most 16 characters, which older archives require; the default is the measure's column
    scheme: str | None = None  # None for retinaseg's private scheme
    is_ratio: bool = True  # whether a number without a unit is a ratio


@dataclass(frozen=True)
class Measure:
    """One value of a reply, as tables, reports and the viewer know it."""

    column: str
    path: str  # of its field in the reply, with dots
    label: str
    dicom: Concept | None = None
    _: KW_ONLY
    units: tuple[str, ...] = ()  # for a length: the units that each get a column, named `column` + `_` + the unit
    method: str = ""  # its sentence in the methods text of a cohort
    shown: Display | None = None  # None if the viewer does not list it
    table_row: str = ""  # the row of the viewer's table of all vessels, arteries and veins that it belongs in
    experimental_as: str = ""  # its name in a reply's `experimental`, if it repeats poorly
    is_measure: bool = True  # False for a number that only places or qualifies others, and so has no repeatability
    is_signed: bool = False  # it passes through zero, so a relative change of it means nothing

    @property
    def columns(self) -> dict[str, str]:
        """Each of its columns, with the path of that column's value."""
        if not self.units:
            return {self.column: self.path}
        return {f"{self.column}_{unit}": f"{self.path}.{unit}" for unit in self.units}

    @property
    def first_column(self) -> str:
        return next(iter(self.columns))


def means(
    description: str, unit: str = "", *, needs: tuple[Input, ...] = (), uses: tuple[Input, ...] = (), **more: Any
) -> Any:
    """Declares a field of a record. `more` goes to pydantic's `Field`.

    The field is null if an input that it `needs` is withheld or missing, or if one that it `uses` is withheld.
    A column's definition is the first sentence of each field on the way to it, then all of its own description.
    """
    declared = {"x-unit": unit, "x-needs": list(needs), "x-uses": list(uses)}
    extra: dict[str, Any] = {key: value for key, value in declared.items() if value}
    return Field(description=description, json_schema_extra=extra or None, **more)


def _declared(field: FieldInfo) -> dict[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def unit_of(field: FieldInfo) -> str:
    return _declared(field).get("x-unit", "")


def inputs_of(field: FieldInfo) -> set[Input]:
    """The inputs with which this field is withheld."""
    return {*_declared(field).get("x-needs", ()), *_declared(field).get("x-uses", ())}


def withhold(record: BaseModel, withheld: Collection[Input], missing: Collection[Input]) -> None:
    """Sets to null each field, at any depth, whose declaration says that it can't be given."""
    for name, field in type(record).model_fields.items():
        value = getattr(record, name)
        if value is None:
            continue
        lacks_an_input = any(needed in missing for needed in _declared(field).get("x-needs", ()))
        if lacks_an_input or inputs_of(field).intersection(withheld):
            setattr(record, name, None)
        elif isinstance(value, BaseModel):
            withhold(value, withheld, missing)


class Length(BaseModel):
    px: Number = means("In the photograph's pixels.", "px")
    disc_diameters: Number | None = means("In disc diameters. Null without a disc.", "disc diameters", needs=("disc",))
    um: Number | None = means("In micrometres. Given when the pixel size is known and plausible.", "um", default=None)


class PerLength(BaseModel):
    per_px: Number = means("Per pixel of the photograph.", "1/px")
    per_disc_diameter: Number | None = means(
        "Per disc diameter. Null without a disc.", "1/disc diameter", needs=("disc",)
    )
    per_um: Number | None = means(
        "Per micrometre. Given when the pixel size is known and plausible.", "1/um", default=None
    )

"""The terms in which a number is declared: its meaning, its unit, and what it is computed from."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field
from pydantic.fields import FieldInfo

from retinaseg.catalogue.warnings import Input

Number = Annotated[float, AfterValidator(lambda value: float(f"{value:.6g}")), Field(allow_inf_nan=False)]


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

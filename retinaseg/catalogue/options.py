"""A request's options, shared by the library, the HTTP routes and the commands."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, WithJsonSchema

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle, parse_style
from model_store.imaging.photograph import Eye
from model_store.manifest import Task
from model_store.store import explain
from retinaseg.catalogue.records import means
from retinaseg.errors import InvalidParameter

TASKS: tuple[Task, ...] = ("vessel", "disc-cup")
USUAL_AXIAL_LENGTH = 24.0  # millimetres: the eye for which a camera's pixel size is taken to hold
PRINCIPAL_POINT = 1.82  # millimetres from the cornea to the eye's second principal point
# A pattern that takes the numbers too. An enum would make /docs show a list, in which no number can be typed.
STYLE_SCHEMA = {
    "anyOf": [
        {"type": "string", "pattern": r"^(narrow|wide|0?\.(2[5-9]|[3-9])[0-9]*|[1-3](\.[0-9]+)?|4(\.0+)?)$"},
        {"type": "number", "minimum": LEAST_POWER, "maximum": MOST_POWER},
    ]
}


class MeasureOptions(BaseModel):
    """The options that apply to a caller's own masks as well as to a photograph."""

    eye: Eye | None = means("Default: the DICOM tag, else detected in the photograph.", default=None)
    pixel_size_um: float | None = means(
        "Micrometres a pixel. Default: the DICOM tag.", default=None, ge=0.001, le=10_000
    )
    axial_length_mm: float | None = means(
        "The eye's axial length. It corrects the pixel size, which is taken to hold for an eye of 24 mm.",
        default=None,
        ge=15,
        le=40,
    )

    def on_retina(self, pixel_size_um: float | None) -> float | None:
        """What a pixel of the camera's size spans on the retina of this eye (Bennett et al. 1994)."""
        if pixel_size_um is None or self.axial_length_mm is None:
            return pixel_size_um
        return pixel_size_um * (self.axial_length_mm - PRINCIPAL_POINT) / (USUAL_AXIAL_LENGTH - PRINCIPAL_POINT)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InvalidParameter(explain(error)) from None


class SegmentOptions(BaseModel):
    """The options that apply to a comparison as well as to an analysis."""

    force: bool = means("Segment even what doesn't look like a fundus, with a warning.", default=False)
    keep_doubtful: bool = means("Give the numbers that would be withheld too, with the same warnings.", default=False)
    cup_style: Annotated[CupStyle, BeforeValidator(parse_style), WithJsonSchema(STYLE_SCHEMA)] | None = means(
        "Where the cup ends: `narrow` (the default, as REFUGE's graders), `wide` (as ORIGA's), or the power to which "
        "its radius over the disc's is raised.",
        default=None,
    )


class Options(SegmentOptions, MeasureOptions):
    """The options of one analysis."""


def chosen_tasks(task: Task | None) -> tuple[Task, ...]:
    if task not in (None, *TASKS):
        raise InvalidParameter(f"task is {' or '.join(TASKS)}, or None for both.")
    return (task,) if task else TASKS

"""Every option of an analysis. The library, the routes, the commands and a result folder all take them from here."""

from typing import Annotated, Any, Self, TypedDict

from pydantic import BaseModel, BeforeValidator, ValidationError, WithJsonSchema

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle, parse_style
from model_store.imaging.photograph import Eye
from model_store.manifest import Task
from model_store.store import explain
from retinaseg.catalogue.fields import means
from retinaseg.errors import InvalidParameter

TASKS: tuple[Task, ...] = ("vessel", "disc-cup")
USUAL_AXIAL_LENGTH = 24.0  # millimetres: the eye for which a camera's pixel size is taken to hold
# A pattern that takes the numbers too. An enum would make /docs show a list, in which no number can be typed.
STYLE_SCHEMA = {
    "anyOf": [
        {"type": "string", "pattern": r"^(narrow|wide|0?\.(2[5-9]|[3-9])[0-9]*|[1-3](\.[0-9]+)?|4(\.0+)?)$"},
        {"type": "number", "minimum": LEAST_POWER, "maximum": MOST_POWER},
    ]
}
CupStyleOption = Annotated[
    Annotated[CupStyle, BeforeValidator(parse_style), WithJsonSchema(STYLE_SCHEMA)] | None,
    means(
        "Where the cup ends: `narrow` (the default, as REFUGE's graders), `wide` (as ORIGA's), or the power to which "
        "its radius over the disc's is raised."
    ),
]


class BaseOptions(BaseModel):
    @classmethod
    def checked(cls, **values: Any) -> Self:
        """The options of a call in Python. An unknown name is an error, as it is for any function."""
        if unknown := values.keys() - cls.model_fields.keys():
            raise TypeError(f"There is no option {min(unknown)!r}. Use one of: {', '.join(cls.model_fields)}.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InvalidParameter(explain(error)) from None

    @classmethod
    def among(cls, record: BaseModel) -> Self:
        """These options, taken from a record that has other fields too, such as a query."""
        return cls(**record.model_dump(include=set(cls.model_fields)))


class MeasureOptions(BaseOptions):
    """Facts about one photograph. They apply to a caller's own masks too, and a manifest can state them."""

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


class SegmentOptions(BaseOptions):
    """Choices that hold for a whole study. They apply to a comparison too, and a result folder remembers them."""

    force: bool = means("Segment even what doesn't look like a fundus, with a warning.", default=False)
    keep_doubtful: bool = means("Give the numbers that would be withheld too, with the same warnings.", default=False)
    cup_style: CupStyleOption = None


class Options(SegmentOptions, MeasureOptions):
    """The options of one analysis."""


# The same options as keyword arguments, for editors and type checkers. A test keeps the two in step.
class MeasureKeywords(TypedDict, total=False):
    eye: Eye | None
    pixel_size_um: float | None
    axial_length_mm: float | None


class SegmentKeywords(TypedDict, total=False):
    force: bool
    keep_doubtful: bool
    cup_style: CupStyle | None


class Keywords(SegmentKeywords, MeasureKeywords, total=False):
    pass


def chosen_tasks(task: Task | None) -> tuple[Task, ...]:
    if task not in (None, *TASKS):
        raise InvalidParameter(f"task is {' or '.join(TASKS)}, or None for both.")
    return (task,) if task else TASKS

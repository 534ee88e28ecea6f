"""Queries and replies: the library's records, with masks as text. A field that was not asked for is left out."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from model_store.errors import ResultWarning
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.options import MeasureOptions, Options, SegmentOptions
from retinaseg.catalogue.records import (
    DiscCupNumbers,
    ModelUsed,
    Overview,
    Size,
    VesselNumbers,
    means,
)
from retinaseg.measures.explanations.names import paths_by_name
from retinaseg.screening.records import ScreenOptions
from retinaseg.visits import ComparisonNumbers
from service.api.formats import Format, ScreenFormat

Png = Annotated[str, Field(json_schema_extra={"contentEncoding": "base64", "contentMediaType": "image/png"})]
DICOM = "For a DICOM upload, `dicom-seg` is a Segmentation and `dicom-sr` a measurement report."
MODEL = "`name` or `name:version`, then `@` and a locator's if not its own. Default: the task's."
PREVIEW = "Add the photograph as a JPEG, for a browser that can't show the file."
MASKS = "`false` leaves the masks out of a JSON reply. The numbers and the outlines of the disc and cup stay."


def _main_measures() -> list[str]:
    """The shortest name of each measure that has a picture, less its variants by unit, kind of vessel and region."""
    names: dict[str, str] = {}
    for name, path in sorted(paths_by_name().items(), key=lambda item: len(item[0])):
        steps = path.removeprefix("measurements.").removeprefix("vessels.").split(".")
        if len(steps) == 1 and "." not in name:
            names.setdefault(path, name)
    return sorted(names.values())


class SegmentQuery(Options):
    model: str | None = means(f"A checkpoint's {MODEL}", default=None)
    format: Format | None = means(
        "Default: what `Accept` names, else `json`. A generated client takes pictures from `/picture`. " + DICOM,
        default=None,
    )
    preview: bool = means(PREVIEW, default=False)
    masks: bool = means(MASKS, default=True)


class VesselQuery(SegmentQuery):
    artery_vein: bool = means("Add the masks of arteries and veins.", default=False)
    measure: bool = means("Add calibre, tortuosity, CRAE, CRVE and the other measurements.", default=False)
    disc_cup_model: str | None = means(f"With `measure`: the checkpoint that outlines the disc. {MODEL}", default=None)


class PictureQuery(Options):
    model: str | None = means(f"A checkpoint's {MODEL}", default=None)
    format: Literal["png", "overlay"] | None = means(
        "The mask, or a JPEG of it over the photograph. Default: what `Accept` names, else `png`.", default=None
    )


class AnalyseQuery(Options):
    model: str | None = means("A checkpoint of either task, which is used for that task.", default=None)
    vessel_model: str | None = means(f"The vessel checkpoint's {MODEL}", default=None)
    disc_cup_model: str | None = means(f"The disc-cup checkpoint's {MODEL}", default=None)
    format: Literal["json", "overlay", "dicom-seg", "dicom-sr"] | None = means(
        "Default: what `Accept` names, else `json`. `overlay` is a JPEG of every mask over the photograph. " + DICOM,
        default=None,
    )
    preview: bool = means(PREVIEW, default=False)
    masks: bool = means(MASKS, default=True)


class RemeasureQuery(Options):
    vessel_model: str | None = means(f"The vessel checkpoint's {MODEL}", default=None)
    disc_cup_model: str | None = means(f"The disc-cup checkpoint's {MODEL}", default=None)


class ExplainQuery(RemeasureQuery):
    name: str = means(
        f"The measure: one of {', '.join(f'`{name}`' for name in _main_measures())}. "
        "Any measure's column in a cohort's table works too, such as the one for arteries or for a region.",
        examples=["crae"],
    )


class ExplanationQuery(ExplainQuery):
    """As `ExplainQuery`, for the route that replies with JSON."""


class CompareQuery(SegmentOptions):
    eye: Eye | None = means("The eye of both photographs. Default: the DICOM tag, else detected.", default=None)
    vessel_model: str | None = means(f"The vessel checkpoint's {MODEL}", default=None)
    disc_cup_model: str | None = means(f"The disc-cup checkpoint's {MODEL}", default=None)
    preview: bool = means("Add the photographs as JPEGs, with the later one warped onto the earlier.", default=False)


class ScreenQuery(ScreenOptions):
    disc_cup_model: str | None = means(f"The disc-cup checkpoint's {MODEL}", default=None)
    format: ScreenFormat | None = means(
        "Default: what `Accept` names, else `json`. `html` is one page, which prints on one sheet.", default=None
    )


class MeasureQuery(MeasureOptions):
    fovea_x: float | None = means("The fovea's centre, in pixels from the left edge.", default=None, ge=0)
    fovea_y: float | None = means("The fovea's centre, in pixels from the top edge.", default=None, ge=0)

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.fovea_x is None) != (self.fovea_y is None):
            raise ValueError("give both fovea_x and fovea_y, or neither")
        return self

    @property
    def fovea(self) -> tuple[float, float] | None:
        return None if self.fovea_x is None or self.fovea_y is None else (self.fovea_x, self.fovea_y)


class Timing(BaseModel):
    decode: float = means("Milliseconds from the file to the networks' inputs.")
    queue: float = means("Milliseconds waiting for a thread, a worker or batch mates.")
    inference: float = means("Milliseconds of the networks' time that are this picture's, the locator's included.")
    encode: float = means("Milliseconds from the last network's outputs to masks and measurements.")
    total: float = means("Milliseconds from the request's first byte, the upload included.")


class Timed(Overview):
    timing_ms: Timing = means("The whole request, by stage.")
    preview: str | None = means("With `preview=true`: a base64 JPEG of at most 2048 pixels a side.", default=None)
    # A `PackedRetina`, only for the library's `Client`. With that type, FastAPI would list it among the schemas.
    packed_retina: SkipJsonSchema[dict[str, Any] | None] = None


class Reply(Timed):
    model: ModelUsed = means("The checkpoint that drew the masks.")


class VesselReply(Reply, VesselNumbers):
    mask: Png | None = means("The vessels, white on black, as a base64 PNG. Absent with `masks=false`.", default=None)
    artery_mask: Png | None = means("With `artery_vein=true`. Null from a model that can't tell.", default=None)
    vein_mask: Png | None = means("With `artery_vein=true`. Null from a model that can't tell.", default=None)


class DiscCupReply(Reply, DiscCupNumbers):
    disc_mask: Png | None = means(
        "The disc, which includes the cup, as a base64 PNG. Absent with `masks=false`.", default=None
    )
    cup_mask: Png | None = means(
        "The cup, as a base64 PNG. No cup is all black. Absent with `masks=false`.", default=None
    )


class AnalyseReply(Timed):
    vessel: VesselReply = means("As `/segment/vessel` gives it, with arteries, veins and measurements.")
    disc_cup: DiscCupReply | None = means("As `/segment/disc-cup` gives it. Null, with a warning, without a disc.")


class ExplanationReply(BaseModel):
    picture: Png = means("How the measure was made, as a square base64 PNG.")
    label: str = means("The measure's name in plain words.")
    value: str = means("Its value and unit, or that it is withheld or not given. Empty for a group of measures.")
    caption: str = means("What the picture shows.")
    legend: dict[str, str] = means("The colour of each thing in the picture, as `#rrggbb`.")
    warnings: list[ResultWarning] = means("Why the number is not given. Empty if it is.")


class CompareReply(ComparisonNumbers):
    """Its pictures are base64 JPEGs of at most 2048 pixels a side, and null without `preview=true`."""

    image: Size = means("The earlier photograph's size. The outlines and the warped picture are in its frame.")
    timing_ms: Timing = means("The whole request, by stage.")
    earlier_preview: str | None = means("The earlier photograph.", default=None)
    warped: str | None = means("The later photograph in the earlier one's frame, if they were aligned.", default=None)
    later_preview: str | None = means("The later photograph as it is, if they were not aligned.", default=None)


class Health(BaseModel):
    status: Literal["live", "ready"] = means("Which probe this is.")
    workers: int = means("How many are ready.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str = means("Always `about:blank`: `code` tells problems apart.")
    title: str = means("The HTTP status in words.")
    status: int = means("The HTTP status.")
    code: str = means("A stable name, such as `not_a_fundus`.")
    detail: str = means("The cause and the remedy.")
    request_id: str = means("As in the header `X-Request-ID` and the server's log.")

"""The records of a reply, and the measures of the photograph as a whole. OpenAPI is made from these records."""

from typing import Literal

from pydantic import BaseModel

from model_store.errors import ResultWarning
from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Task
from model_store.pipelines.kinds import Kind
from model_store.pipelines.quality import Grade
from model_store.pipelines.scene import Centring
from retinaseg.catalogue.disc import Cdr, CdrInterval, DiscShape, Region, Rim
from retinaseg.catalogue.fields import LENGTHS, Concept, Length, Measure, Number, means
from retinaseg.catalogue.vessels import VesselMeasures
from retinaseg.catalogue.warnings import listed_codes

EyeSource = Literal["caller", "dicom", "photograph"]


class Locator(BaseModel):
    name: str = means("The checkpoint's name.")
    version: int = means("Its version, which never changes.")

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"


class ModelUsed(Locator):
    architecture: str = means("The network's design, such as ag-net.")


class Size(BaseModel):
    width: int = means("Its width in pixels, as displayed.", "px")
    height: int = means("Its height in pixels, as displayed.", "px")


class Point(BaseModel):
    x: Number = means("Pixels from the left edge.", "px")
    y: Number = means("Pixels from the top edge.", "px")


class Picture(BaseModel):
    kind: Kind = means(
        "Its kind: `colour`, `red-free`, `wide-field`, `infrared`, `autofluorescence`, `angiogram`, or `other` if it "
        "is unfamiliar."
    )
    stretch: float | None = means(
        "For a stretched picture, the field's width over its height. Lengths and angles are those of the picture made "
        "round at the same area. Places and boxes are in the picture as it was sent.",
        default=None,
    )


class Quality(BaseModel):
    score: Number = means("From 0 to 1: how far the numbers can be trusted. Higher is better.")
    grade: Grade = means("`reject` below a score of 0.4, and `good` from 0.7. A `reject` has its numbers withheld.")
    reasons: list[str] = means(
        "Of `blur`, `haze`, `dark`, `glare`, `shadow`, `low_resolution`, `too_little_retina`, `red_free`, "
        "`not_a_photograph` and `unfamiliar`. Empty if good."
    )


class DiscQuality(Quality):
    reasons: list[str] = means(
        "Of `overexposed`, `shadow`, `haze`, `blur`, `low_resolution`, `unclear_outline`, `swollen`, `cut_off`, "
        "`not_a_photograph` and `unfamiliar`. Empty if good."
    )


class Provenance(BaseModel):
    version: str = means("The version of retinaseg.")
    input_sha256: str = means("The SHA-256 of the file, or of an array's bytes; for masks, of them all in turn.")
    weights_sha256: dict[str, str] = means("Of each checkpoint that ran, by `name:version`.")
    device: str = means("Where the networks ran, such as `cpu` or `cuda:0`.")
    precision: str | None = means("What their convolutions computed in. Null where none ran.")


class DiscFovea(BaseModel):
    distance: Length = means("Its length.")
    angle: Number = means("Its angle to the horizontal, positive where the fovea lies lower than the disc.", "degrees")


class Overview(BaseModel):
    """What is known of the photograph as a whole. The locator `disc-locator` gives no quality or fovea."""

    locator: Locator = means("The checkpoint that looked first.")
    image: Size = means("The photograph's size, and every mask's.")
    pixel_size_um: Number | None = means("Micrometres a pixel, as given or read.", "um/px")
    axial_length_mm: Number | None = means(
        "The eye's axial length as given. Micrometres and square millimetres are corrected for it.", "mm", default=None
    )
    warnings: list[ResultWarning] = means(f"The result stands, but deserves a look. The codes are:\n\n{listed_codes()}")
    picture: Picture | None = means("The picture. Null from a locator that knows no kinds.", default=None)
    quality: Quality | None = means("Whether the photograph is good enough for the vessel measures.", default=None)
    fovea: Point | None = means("The fovea's centre. Null where it is out of view.", default=None)
    disc_fovea: DiscFovea | None = means(
        "The line from the disc's centre to the fovea. Needs both.", needs=("disc", "fovea"), default=None
    )
    field: Centring | None = means("What lies in the middle of the photograph.", default=None)
    provenance: Provenance | None = means("What made these numbers.", default=None)


class VesselNumbers(Overview):
    model: ModelUsed = means("The checkpoint that drew the masks.")
    withheld: list[str] = means(
        "The codes of the warnings for which the vessel measures are withheld. "
        "With `keep_doubtful` the numbers are given, and the codes stay.",
        default=[],
    )
    vessel_density: Number | None = means(
        "Vessel pixels over the visible retina's, 0 to 1. Null where withheld.", needs=("vessels",)
    )
    measurements: VesselMeasures | None = means("On request. Null where withheld.", needs=("vessels",), default=None)
    disc_model: ModelUsed | None = means(
        "With `measurements`: the checkpoint that outlined the disc for them. Null in a result of release 0.4 or "
        "earlier, which used the locator's rougher circle.",
        default=None,
    )
    disc: Region | None = means("With `measurements`: the disc that they use. Null if none was found.", default=None)


class DiscCupNumbers(Overview):
    model: ModelUsed = means("The checkpoint that drew the masks.")
    withheld: list[str] = means(
        "The codes of the warnings for which every number that needs the disc is withheld. "
        "With `keep_doubtful` the numbers are given, and the codes stay.",
        default=[],
    )
    disc_quality: DiscQuality | None = means(
        "Whether the disc can be read. Null from a checkpoint that has no grading.", default=None
    )
    eye: Eye | None = means("Which eye it is. Null where that is unknown.")
    eye_source: EyeSource | None = means("Where the eye's side came from.")
    cup_style: CupStyle | None = means("The cup's style. Null from a checkpoint that has no styles.", default=None)
    cdr: Cdr = means("The cup-to-disc ratios. Each is null where no cup is found, or where withheld.")
    cdr_interval: CdrInterval | None = means(
        "A 90% interval for the vertical CDR. Unless a cup style was named, it covers graders of every known style.",
        needs=("disc",),
    )
    cdr_percentile: Number | None = means(
        "The share of healthy reference eyes with a smaller vertical CDR, 0 to 100, whatever the cup style.",
        "%",
        needs=("disc",),
        default=None,
    )
    disc: Region = means("The disc, which includes the cup.")
    cup: Region | None = means("The cup. Null where none is found.")
    rim: Rim | None = means(
        "The neuroretinal rim. Its disc diameter is that of a circle of `disc.area`.", needs=("disc",)
    )
    disc_shape: DiscShape | None = means("The ellipse that fits the disc.", needs=("disc",), default=None)


NO_CDR = Cdr(vertical=None, horizontal=None, area=None)


def _fact(column: str, path: str, label: str, meaning: str = "", code: str = "") -> Measure:
    """A column that describes the photograph or the run, and not the eye. With a `meaning`, DICOM reports it."""
    return Measure(column, path, label, Concept(("photograph",), meaning, code) if meaning else None, is_measure=False)


# The paths start at either task's reply. A cohort's table puts the first group among its own columns.
GIVEN_FACTS = (
    _fact("eye", "eye", "Eye"),
    _fact("eye_source", "eye_source", "Source of the eye's side", "Source of the laterality"),
    Measure(
        "pixel_size_um",
        "pixel_size_um",
        "Pixel size",
        Concept(("photograph",), "Horizontal Pixel Spacing", "111026", "DCM"),
        method="Lengths in micrometres and areas in square millimetres use the camera's stated pixel size.",
        is_measure=False,
    ),
    _fact("axial_length_mm", "axial_length_mm", "Axial length", "Axial length used to correct magnification"),
    _fact("width", "image.width", "Width"),
    _fact("height", "image.height", "Height"),
)
PHOTOGRAPH_MEASURES = (
    _fact("picture_kind", "picture.kind", "Kind of picture", "Kind of picture"),
    Measure(
        "quality_score",
        "quality.score",
        "Quality score",
        Concept(("photograph",), "Image quality score", is_ratio=False),
        is_measure=False,
    ),
    _fact("quality_grade", "quality.grade", "Quality", "Image quality grade"),
    _fact("quality_reasons", "quality.reasons", "Flaws", "Image quality flaws"),
    _fact("fovea_x", "fovea.x", "Fovea, from the left", "Fovea, from the left edge"),
    _fact("fovea_y", "fovea.y", "Fovea, from the top", "Fovea, from the top edge"),
    Measure(
        "disc_fovea_distance",
        "disc_fovea.distance",
        "Disc to fovea",
        Concept(("photograph",), "Disc-to-fovea distance", "disc_fovea"),
        units=LENGTHS,
        shown="length",
    ),
    Measure(
        "disc_fovea_angle",
        "disc_fovea.angle",
        "Disc-to-fovea angle",
        Concept(("photograph",), "Disc-to-fovea angle, positive below the horizontal"),
        method="The disc-to-fovea distance and angle join the centre of the disc's outline to the fovea that the "
        "locating network found.",
        shown="degrees",
        is_signed=True,
    ),
    _fact("field_type", "field", "Centre of the field", "Centre of the field"),
    _fact("retinaseg_version", "provenance.version", "Version"),
    _fact("input_sha256", "provenance.input_sha256", "The file's SHA-256"),
    _fact("run_device", "provenance.device", "Device"),
    _fact("run_precision", "provenance.precision", "Precision"),
)


class ModelEntry(ModelUsed):
    task: Task = means("What it does.")
    default: bool = means("Whether it is used where no model is named.")
    current: bool = means("False for a checkpoint that is kept for earlier studies.", default=True)
    locator: Locator | None = means("The one that it pins, and runs with when it is named. Null for a locator.")
    default_locator: Locator | None = means("The one that a default runs with when it is not named.", default=None)
    description: str = means("How it was made.")
    scores: dict[str, dict[str, dict[str, float]]] = means("By split, data set and measure.")
    sha256: str = means("Of its weights.")
    terms: str = means("What it may be used for.")


class Models(BaseModel):
    models: list[ModelEntry] = means("The current ones first, then by name and version.")

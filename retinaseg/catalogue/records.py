"""A result's numbers, each with its meaning and unit. OpenAPI and a cohort's columns are made from these."""

from typing import Any, Literal

from pydantic import BaseModel

from model_store.errors import ResultWarning
from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Architecture, Task
from model_store.pipelines.kinds import Kind
from model_store.pipelines.quality import Grade
from model_store.pipelines.scene import Centring
from retinaseg.catalogue.fields import Length, Number, PerLength, means

EyeSource = Literal["caller", "dicom", "photograph"]


class Locator(BaseModel):
    name: str = means("The checkpoint's name.")
    version: int = means("Its version, which never changes.")

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"


class ModelUsed(Locator):
    architecture: Architecture = means("The network's design.")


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
        "Of `overexposed`, `shadow`, `haze`, `blur`, `low_resolution`, `unclear_outline`, `cut_off`, "
        "`not_a_photograph` and `unfamiliar`. Empty if good."
    )


class Provenance(BaseModel):
    version: str = means("The version of retinaseg.")
    input_sha256: str = means("The SHA-256 of the file, or of an array's bytes; for masks, of them all in turn.")
    weights_sha256: dict[str, str] = means("Of each checkpoint that ran, by `name:version`.")
    device: str = means("Where the networks ran, such as `cpu` or `cuda:0`.")
    precision: str | None = means("What their convolutions computed in. Null where none ran.")


class Tree(BaseModel):
    """All vessels, one kind of them, or those of one region."""

    density: Number = means("Their area over the visible area of the retina or, in a region, of that region: 0 to 1.")
    length_density: PerLength = means(
        "Their length over the visible area of the retina or, in a region, of that region."
    )
    mean_calibre: Length | None = means("Their area over their length.")
    tortuosity: Number | None = means("Arc over chord, weighted by length. Straight is 1.")
    curvature: PerLength | None = means(
        "Curvature tortuosity: the radians that whole vessels turn over their length, weighted by width.", default=None
    )
    inflections: PerLength | None = means(
        "Inflection tortuosity: how often whole vessels change the side they turn to, weighted by width.", default=None
    )
    tortuosity_density: PerLength | None = means(
        "Grisan's tortuosity density (2008) of whole vessels, weighted by length and width.", default=None
    )


class KindTree(Tree):
    """The arteries, or the veins."""

    fractal_dimension: Number | None = means("Their skeleton's dimension by box counting, up to 2.", default=None)
    branch_points: int | None = means("The count of places where three or more of them meet.", "count", default=None)
    bifurcation_angle: Number | None = means(
        "The mean angle between the two branches of their bifurcations.", "degrees", needs=("disc",), default=None
    )
    bifurcations: int | None = means(
        "The count of bifurcations whose angle was taken.", "count", needs=("disc",), default=None
    )


def _region(where: str) -> Any:
    return means(f"The vessels of {where}. Null where under 80% of it is in view.", default=None)


class Regions(BaseModel):
    """All but the rings need the fovea, and are laid along the line from the disc to it."""

    ring_near: Tree | None = _region("the ring 0.5 to 1 disc diameter from the disc's edge")
    ring_wide: Tree | None = _region("the ring 0.5 to 2 disc diameters from the disc's edge")
    superior: Tree | None = _region("the half above the disc-to-fovea line")
    inferior: Tree | None = _region("the half below the disc-to-fovea line")
    etdrs_centre: Tree | None = _region("the ETDRS grid's centre, 1 mm across")
    etdrs_inner_superior: Tree | None = _region("the ETDRS grid's superior quarter, 1 to 3 mm across")
    etdrs_inner_inferior: Tree | None = _region("the ETDRS grid's inferior quarter, 1 to 3 mm across")
    etdrs_inner_nasal: Tree | None = _region("the ETDRS grid's nasal quarter, 1 to 3 mm across")
    etdrs_inner_temporal: Tree | None = _region("the ETDRS grid's temporal quarter, 1 to 3 mm across")
    etdrs_outer_superior: Tree | None = _region("the ETDRS grid's superior quarter, 3 to 6 mm across")
    etdrs_outer_inferior: Tree | None = _region("the ETDRS grid's inferior quarter, 3 to 6 mm across")
    etdrs_outer_nasal: Tree | None = _region("the ETDRS grid's nasal quarter, 3 to 6 mm across")
    etdrs_outer_temporal: Tree | None = _region("the ETDRS grid's temporal quarter, 3 to 6 mm across")
    scale_assumed: bool | None = means(
        "Whether the ETDRS grid takes the disc-to-fovea distance as 4.7 mm, for want of a pixel size.", default=None
    )


REGIONS = tuple(name for name in Regions.model_fields if name != "scale_assumed")


class Equivalent(BaseModel):
    """CRAE or CRVE."""

    value: Length | None = means(
        "By Knudtson's formula, raised by up to 11% where the disc's surround is partly out of view. "
        "Null with under four vessels, or under 65% in view."
    )
    count: int = means("The vessels that cross its ring.", "count")
    widths_px: list[Number] = means("The widths used, widest first, in pixels.", "px")
    in_view: Number | None = means(
        "The share of the disc's surround that is in view. CRAE and CRVE are divided by its fourth root.",
        default=None,
    )


class VesselMeasures(BaseModel):
    vessels: Tree = means("Arteries and veins together.")
    arteries: KindTree | None = means("The arteries. Null where they are not told from veins.", needs=("arteries",))
    veins: KindTree | None = means("The veins. Null where they are not told from arteries.", needs=("veins",))
    fractal_dimension: Number | None = means("The skeleton's dimension by box counting, 1 to 2.")
    branch_points: int = means("The count of places where three or more segments meet, crossings included.", "count")
    crae: Equivalent | None = means(
        "The central retinal artery equivalent, 0.5 to 1 disc diameter from the disc's edge. Null without a disc.",
        needs=("arteries", "disc"),
    )
    crve: Equivalent | None = means(
        "The central retinal vein equivalent, 0.5 to 1 disc diameter from the disc's edge. Null without a disc.",
        needs=("veins", "disc"),
    )
    avr: Number | None = means("CRAE over CRVE.", needs=("arteries", "veins", "disc"))
    crae_wide: Equivalent | None = means(
        "CRAE in the ring 0.5 to 2 disc diameters from the disc's edge.", needs=("arteries", "disc"), default=None
    )
    crve_wide: Equivalent | None = means(
        "CRVE in the ring 0.5 to 2 disc diameters from the disc's edge.", needs=("veins", "disc"), default=None
    )
    avr_wide: Number | None = means(
        "CRAE over CRVE in the wide ring.", needs=("arteries", "veins", "disc"), default=None
    )
    sparsity: Length | None = means(
        "The mean distance from the retina to the nearest vessel, leaving out the fovea's surround.",
        uses=("disc",),
        default=None,
    )
    disc_diameter_px: Number | None = means(
        "The unit of the measures in disc diameters: the diameter of a circle with the area of the disc's outline.",
        "px",
        needs=("disc",),
    )
    bifurcation_angle: Number | None = means(
        "The mean angle between the two branches of a bifurcation. A crossing is none.",
        "degrees",
        needs=("disc",),
        default=None,
    )
    bifurcations: int | None = means(
        "The count of bifurcations whose angle was taken.", "count", needs=("disc",), default=None
    )
    arcade_angle: Number | None = means(
        "The angle between the two main temporal vessels, seen from the disc. Needs the fovea.",
        "degrees",
        needs=("disc", "fovea"),
        default=None,
    )
    regions: Regions | None = means("The measures by region. Null without a disc.", needs=("disc",), default=None)
    experimental: list[str] = means("Measures whose ICC between two photographs of one eye is below 0.8.")


class DiscFovea(BaseModel):
    distance: Length = means("Its length.")
    angle: Number = means("Its angle to the horizontal, positive where the fovea lies lower than the disc.", "degrees")


def _area_mm2() -> Any:
    return means(
        "Its area in square millimetres. Given when the pixel size is known and plausible.",
        "mm²",
        needs=("disc",),
        default=None,
    )


class DiscShape(BaseModel):
    ovality: Number = means("Its long axis over its short axis. Above 1.3, a disc is usually called tilted.")
    torsion: Number | None = means(
        "The angle from the perpendicular of the disc-to-fovea line to its long axis: -90 to 90, and positive where "
        "the upper end leans towards the fovea. Null without a fovea, or for an ovality under 1.05.",
        "degrees",
    )


class Rim(BaseModel):
    inferior: Length = means("The mean width of the lower 90 degrees.")
    superior: Length = means("The mean width of the upper 90 degrees.")
    nasal: Length | None = means("The mean width of the 90 degrees towards the nose. Null if the eye is unknown.")
    temporal: Length | None = means("The mean width of the 90 degrees towards the temple. Null likewise.")
    narrowest_ratio: Number = means("The narrowest rim over the disc's diameter on that ray: 0 to 0.5.")
    narrowest_angle: int = means("The narrowest rim's ray, clockwise from the top of the picture.", "degrees")
    isnt: bool | None = means("Whether inferior >= superior >= nasal >= temporal > 0.")
    ist: bool | None = means("Whether inferior >= superior >= temporal > 0.")
    is_rule: bool = means("Whether inferior >= superior > 0.", alias="is")
    profile_px: list[Number] = means("The rim's width in pixels every 5 degrees, clockwise from the top.", "px")
    area: int | None = means("The disc's area less the cup's, in square pixels.", "px²", default=None)
    area_mm2: Number | None = _area_mm2()


class Cdr(BaseModel):
    vertical: Number | None = means("The cup's height over the disc's, 0 to 1.", needs=("disc",))
    horizontal: Number | None = means("The cup's width over the disc's, 0 to 1.", needs=("disc",))
    area: Number | None = means("The cup's area over the disc's, 0 to 1.", needs=("disc",))


class CdrInterval(BaseModel):
    low: Number = means("The lower end, as a ratio.")
    high: Number = means("The upper end, as a ratio.")
    level: float = means("The share of graders' values that it is calibrated to hold: 0.9.")


class Region(BaseModel):
    """A shape's bounding box, area and outline."""

    x: int = means("The box's left edge, in pixels.", "px")
    y: int = means("The box's top edge, in pixels.", "px")
    width: int = means("The box's width, in pixels.", "px")
    height: int = means("The box's height, in pixels.", "px")
    area: int = means("The shape's own area, in square pixels.", "px²")
    area_mm2: Number | None = _area_mm2()
    outline: list[list[Number]] | None = means(
        "A closed polygon around the mask, as a list of [x, y] in the photograph's pixels, where 0 is the picture's "
        "edge. The last point repeats the first. Null only in a result of release 0.4 or earlier.",
        "px",
        default=None,
    )


class Overview(BaseModel):
    """What is known of the photograph as a whole. The locator `disc-locator` gives no quality or fovea."""

    locator: Locator = means("The checkpoint that looked first.")
    image: Size = means("The photograph's size, and every mask's.")
    pixel_size_um: Number | None = means("Micrometres a pixel, as given or read.", "um/px")
    axial_length_mm: Number | None = means(
        "The eye's axial length as given. Micrometres and square millimetres are corrected for it.", "mm", default=None
    )
    warnings: list[ResultWarning] = means("The result stands, but deserves a look.")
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

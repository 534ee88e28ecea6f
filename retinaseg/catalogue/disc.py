"""The measures of the optic disc and cup: first their fields in a reply, then their columns."""

from typing import Any, Literal

from pydantic import BaseModel

from retinaseg.catalogue.fields import LENGTHS, Concept, Length, Measure, Number, Structure, means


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


def _concept(meaning: str, code: str = "") -> Concept:
    return Concept(("disc",), meaning, code)


def _box(shape: Literal["disc", "cup"]) -> list[Measure]:
    def measure(name: str, label: str, concept: Concept | None, **more: Any) -> Measure:
        return Measure(f"{shape}_{name}", f"{shape}.{name}", f"{shape.capitalize()} {label}", concept, **more)

    area = Concept((shape,), "Area", "42798000", "SCT")
    return [
        measure("x", "box, from the left", None, is_measure=False),
        measure("y", "box, from the top", None, is_measure=False),
        measure("width", "width", Concept((shape,), "Width", "103355008", "SCT")),
        measure("height", "height", Concept((shape,), "Height", "121207", "DCM")),
        measure("area", "area", area),
        measure("area_mm2", "area", area, shown="area"),
    ]


def _rim_sector(sector: str) -> Measure:
    concept = _concept(f"Mean width of the {sector} rim")
    label = f"{sector.capitalize()} rim"
    return Measure(f"rim_{sector}", f"rim.{sector}", label, concept, units=LENGTHS, shown="length")


def _rim_rule(rule: str) -> Measure:
    label = f"{rule.upper()} rule"
    return Measure(f"rim_{rule}", f"rim.{rule}", label, _concept(f"{label} holds"), shown="rule")


_BOTH: tuple[Structure, ...] = ("disc", "cup")

# The paths start at the disc-cup reply. The three ratios' codes are from DICOM PS3.16 2025e.
DISC_MEASURES = (
    Measure(
        "cdr_vertical",
        "cdr.vertical",
        "Vertical cup-to-disc ratio",
        Concept(("disc",), "Cup to disc ratio vertical", "131257", "DCM"),
        method="The vertical, horizontal and area cup-to-disc ratios (CDR) are the cup's height, width and area over "
        "the disc's.",
        shown="ratio",
    ),
    Measure(
        "cdr_horizontal",
        "cdr.horizontal",
        "Horizontal CDR",
        Concept(("disc",), "Cup to disc ratio horizontal", "131258", "DCM"),
        shown="ratio",
    ),
    Measure(
        "cdr_area", "cdr.area", "Area CDR", Concept(("disc",), "Cup to disc area ratio", "131256", "DCM"), shown="ratio"
    ),
    Measure(
        "cdr_low",
        "cdr_interval.low",
        "Vertical CDR, low end of its interval",
        _concept("Vertical cup-to-disc ratio, low end of 90% interval"),
        method="The vertical CDR has a 90% prediction interval, which was calibrated on graders' outlines.",
        is_measure=False,
    ),
    Measure(
        "cdr_high",
        "cdr_interval.high",
        "Vertical CDR, high end of its interval",
        _concept("Vertical cup-to-disc ratio, high end of 90% interval"),
        is_measure=False,
    ),
    *_box("disc"),
    Measure(
        "disc_ovality",
        "disc_shape.ovality",
        "Disc ovality",
        _concept("Disc ovality, long axis over short axis"),
        method="The disc's ovality and torsion are those of the ellipse with the same second moments.",
        shown="ratio",
    ),
    Measure(
        "disc_torsion",
        "disc_shape.torsion",
        "Disc torsion",
        _concept("Disc torsion, positive with the top towards the fovea"),
        shown="degrees",
        is_signed=True,
    ),
    *_box("cup"),
    *map(_rim_sector, ("inferior", "superior", "nasal", "temporal")),
    Measure(
        "rim_narrowest_ratio",
        "rim.narrowest_ratio",
        "Narrowest rim ratio",
        _concept("Narrowest rim-to-disc ratio", "rim_least_ratio"),
        method="The neuroretinal rim was measured from the cup's edge to the disc's along 360 rays from the disc's "
        "centre, and averaged in sectors of 90 degrees.",
        shown="ratio",
    ),
    Measure(
        "rim_narrowest_angle",
        "rim.narrowest_angle",
        "Direction of the narrowest rim",
        _concept("Narrowest rim, clockwise from the top", "rim_least_angle"),
        is_measure=False,
    ),
    *map(_rim_rule, ("isnt", "ist", "is")),
    Measure("rim_profile_px", "rim.profile_px", "Rim profile"),
    Measure("rim_area", "rim.area", "Rim area", _concept("Rim area")),
    Measure("rim_area_mm2", "rim.area_mm2", "Rim area", _concept("Rim area", "rim_area"), shown="area"),
    Measure("cup_style", "cup_style", "Cup style", Concept(_BOTH, "Cup style")),
    Measure(
        "cdr_percentile",
        "cdr_percentile",
        "Percentile of the vertical CDR",
        _concept("Percentile of the vertical ratio among healthy eyes"),
        method="The percentile is the share of healthy reference eyes with a smaller vertical CDR.",
        is_measure=False,
    ),
    Measure(
        "cdr_withheld", "withheld", "Withheld for", Concept(_BOTH, "Numbers withheld or doubtful for", "doubtful_for")
    ),
    Measure(
        "disc_quality_score",
        "disc_quality.score",
        "Disc quality score",
        Concept(("disc",), "Disc quality score", "disc_score", is_ratio=False),
        is_measure=False,
    ),
    Measure("disc_quality_grade", "disc_quality.grade", "Disc quality", _concept("Disc quality grade", "disc_grade")),
    Measure(
        "disc_quality_reasons", "disc_quality.reasons", "Disc flaws", _concept("Disc quality flaws", "disc_reasons")
    ),
)

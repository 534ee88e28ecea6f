"""A comparison's numbers, each with its meaning and unit."""

from typing import Any, Literal, get_args

from pydantic import BaseModel

from model_store.errors import ResultWarning
from retinaseg.catalogue.fields import Number, means

Measure = Literal["cdr_vertical", "rim_narrowest", "artery_calibre", "vein_calibre"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
CALIBRES: tuple[Measure, ...] = ("artery_calibre", "vein_calibre")
Reason = Literal[
    "different_eye",
    "eye_not_matched",
    "not_segmented",
    "withheld",
    "different_models",
    "different_cup_style",
    "no_cup",
    "disc_not_shared",
    "too_few_vessels",
]
WhichVisit = Literal["earlier", "later"]
Outline = list[tuple[Number, Number]]


class Transform(BaseModel):
    """Maps a point of the earlier photograph to the later one. Both are in pixels from the top left corner."""

    x: list[float] = means("The later x: the coefficients of 1, x, y, x², xy and y².")
    y: list[float] = means("The later y, likewise.")
    scale: Number = means("How much larger the retina is in the later photograph.")
    rotation: Number = means("How far the retina is turned clockwise in the later photograph.", "degrees")
    matches: int = means("The patches of the vessel masks that agree with the transform.", "count")
    residual_px: Number = means("Their root mean square distance from it, in the earlier photograph's pixels.", "px")


class Difference(BaseModel):
    earlier: Number = means("The value in the earlier photograph.")
    later: Number = means("The value in the later photograph, after it is aligned with the earlier one.")
    change: Number = means("The later value minus the earlier.")


class Change(Difference):
    """The CDR and the narrowest rim are ratios. Calibres are in the earlier photograph's pixels."""

    smallest_change: Number = means("The threshold for this pair. A larger change, either way, is flagged.")
    uncertainty: Number = means("The part of the change's standard error that this pair's own pictures show.")
    relative_change: Number | None = means("For a calibre: the change over the earlier value.", default=None)
    smallest_relative_change: Number | None = means("For a calibre: the threshold, likewise.", default=None)


class RimChange(BaseModel):
    """Widths of the rim in disc diameters, with both discs in the earlier photograph's frame."""

    sectors: dict[str, Difference] = means("`superior` and `inferior`; `nasal` and `temporal` if the eye is known.")
    earlier_profile: list[Number] = means("The earlier width every 5 degrees, clockwise from the top.")
    later_profile: list[Number] = means("The later width along the same directions.")


class Outlines(BaseModel):
    """Closed polygons of (x, y), in the earlier photograph's pixels."""

    disc: Outline = means("The earlier disc.")
    earlier_cup: Outline = means("The earlier cup. Empty if none was found.")
    later_cup: Outline = means("The later cup, aligned. Empty if none was found.")


class ComparisonNumbers(BaseModel):
    """Two photographs compared. Unless they show the same eye, there is no transform and there are no changes."""

    same_eye: bool | None = means("Null where the photographs are too poor, or share too little, to tell.")
    overlap: Number | None = means("The share of the earlier field that the later photograph shows too.", default=None)
    transform: Transform | None = means("From the earlier photograph to the later one.", default=None)
    changes: dict[Measure, Change] = means(
        "Judged measures; with `keep_doubtful`, withheld ones too.", default_factory=dict
    )
    changed: list[Measure] = means("The measures whose change passes its threshold.", default_factory=list)
    not_judged: dict[Measure, Reason] = means("Why each other measure was not judged.", default_factory=dict)
    prevented_by: dict[Measure, list[WhichVisit]] = means(
        "For each of those, the photographs that are the cause. Empty where the cause lies in the pair.",
        default_factory=dict,
    )
    rim: RimChange | None = means("The rim by sector. Null where the disc was not judged.", default=None)
    outlines: Outlines | None = means("Null unless both photographs have a disc.", default=None)
    warnings: list[ResultWarning] = means(
        "What was not compared and why, and then each photograph's own warnings.", default_factory=list
    )

    def row(self) -> dict[str, Any]:
        """The numbers as one flat dict, whose keys are the same for every comparison."""
        row: dict[str, Any] = {"same_eye": self.same_eye, "overlap": self.overlap, "changed": " ".join(self.changed)}
        row["not_judged"] = " ".join(dict.fromkeys(self.not_judged.values()))
        for measure in MEASURES:
            fields = [name for name in Change.model_fields if measure in CALIBRES or "relative" not in name]
            row |= {f"{measure}_{name}": getattr(self.changes.get(measure), name, None) for name in fields}
        return row

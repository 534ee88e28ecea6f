"""The one path from a `Retina` to its numbers. Every interface ends here, whoever drew the masks."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.cdr import extent, ratios
from model_store.imaging.field import Field
from retinaseg.catalogue.fields import withhold
from retinaseg.catalogue.records import Cdr, Point, Provenance, Size
from retinaseg.catalogue.warnings import WARNINGS, Input, warning
from retinaseg.measures.disc_shape import measure_disc_shape, measure_region
from retinaseg.measures.landmarks import measure_disc_fovea
from retinaseg.measures.retina import Retina
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.trees import Tracing
from retinaseg.measures.vessels import gaps, measure_vessels, with_densities
from retinaseg.result.measured import Measured

EDGE = 0.006  # in fields: how well the field's outline is known


def measure_retina(retina: Retina, provenance: Provenance, tracing: Tracing | None = None) -> Measured:
    """Measures everything, and then withholds what the catalogue says can't be given.

    `tracing` is that of the retina's `vessel_maps`, for a caller that has already made it.
    """
    height, width = retina.shape
    measured = Measured(
        image=Size(width=width, height=height),
        pixel_size_um=retina.pixel_size_um,
        axial_length_mm=retina.axial_length_mm,
        eye=retina.eye,
        fovea=Point(x=retina.fovea[0], y=retina.fovea[1]) if retina.fovea else None,
        disc_fovea=measure_disc_fovea(retina.ruler, retina.round_fovea, retina.trusted_pixel_size_um),
        **_disc_and_cup(retina),
        **_vessels(retina, tracing),
        warnings=[],
        provenance=provenance,
    )
    missing: set[Input] = {"disc"} if retina.disc is None else set()
    withhold(measured, retina.withheld, missing)
    measured.warnings = _warnings(retina, measured)
    return measured.of(retina)


def _disc_and_cup(retina: Retina) -> dict[str, Any]:
    """The boxes and areas are those of the masks as shown. Lengths and angles come from the round copy."""
    fields: dict[str, Any] = dict.fromkeys(("disc", "cup", "rim", "disc_shape"))
    fields["cdr"] = Cdr(vertical=None, horizontal=None, area=None)
    pixel_size = retina.trusted_pixel_size_um
    disc = retina.round_disc
    disc_box = None if disc is None else extent(disc)
    if retina.disc is None or disc is None or disc_box is None:
        return fields
    fields["disc"] = measure_region(retina.disc, pixel_size)
    fields["disc_shape"] = measure_disc_shape(disc, retina.round_fovea)
    if retina.cup is None:
        return fields
    cup = retina.transform.rounded(retina.cup)
    if cup_box := extent(cup):
        fields["cup"] = measure_region(retina.cup, pixel_size)
        fields["cdr"] = Cdr(**asdict(ratios(disc_box, cup_box)))
        fields["rim"] = measure_rim(disc[disc_box.window], cup[disc_box.window], retina.eye, pixel_size)
    return fields


def _vessels(retina: Retina, tracing: Tracing | None) -> dict[str, Any]:
    """The densities count the pixels of the masks as shown, so that a caller who counts them gets the same."""
    area = retina.visible_area
    if retina.vessel is None or not area:
        return {"vessel_density": None, "measurements": None}
    measures = None
    if retina.maps:
        measures = measure_vessels(retina.maps, tracing, retina.keep_doubtful)
        measures = with_densities(measures, retina.vessel, retina.artery, area)
    return {"vessel_density": min(1.0, np.count_nonzero(retina.vessel) / area), "measurements": measures}


def _warnings(retina: Retina, measured: Measured) -> list[ResultWarning]:
    """Those that came with the retina, then those that measuring it raises."""
    warnings = [each for each in retina.warnings if not _is_from_measuring(each)]
    if retina.axial_length_mm and not retina.pixel_size_um:
        warnings.append(warning("axial_length_unused"))
    if disc_mm := retina.implausible_disc_mm:
        warnings.append(warning("implausible_pixel_size", pixel_size_um=retina.pixel_size_um, disc_mm=disc_mm))
    if retina.round_disc is None:
        warnings.append(warning("disc_not_found"))
    elif retina.field and touches_edge(retina.round_disc, retina.field):
        warnings.append(warning("disc_at_edge"))
    if retina.cup is not None and measured.cup is None:
        warnings.append(warning("no_cup"))
    if retina.cup is not None and retina.eye is None:
        warnings.append(warning("eye_unknown"))
    if measured.measurements:
        warnings += gaps(measured.measurements)
    return list(dict.fromkeys(warnings))


def _is_from_measuring(given: ResultWarning) -> bool:
    return given.code in WARNINGS and WARNINGS[given.code].source == "measuring"


def touches_edge(disc: np.ndarray, field: Field) -> bool:
    """Whether the disc's mask comes so near to the field's edge that a part of it may be cut off."""
    box = extent(disc)
    if box is None:
        return False
    edges, _ = cv2.findContours(disc[box.window].astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(edges)).reshape(-1, 2)
    corners = hull + np.array([box.x, box.y]) + 0.5
    margin = max(1.5, EDGE * field.square.side)
    margin -= min(field.leeway, 0)  # beside a bright border, the networks see less than the field
    return any(cv2.pointPolygonTest(field.outline, corner, True) <= margin for corner in corners.tolist())

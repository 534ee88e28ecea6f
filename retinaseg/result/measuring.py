"""The checks that depend on the disc's place and size."""

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.field import USUAL_DISC, Field
from model_store.pipelines.scene import Scene
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.warnings import warning

EDGE = 0.006  # in fields: how well the field's outline is known
DISC_MILLIMETRES = 0.6, 4.5  # nearly every disc is 1.1 to 2.6 wide


def edge_warnings(outline: np.ndarray, field: Field) -> list[ResultWarning]:
    """`outline` is points (x, y) on the disc's edge."""
    margin = max(1.5, EDGE * field.square.side) - min(field.leeway, 0)  # beside a border, the networks see less
    if all(cv2.pointPolygonTest(field.outline, point, True) > margin for point in outline.tolist()):
        return []
    return [warning("disc_at_edge")]


def pixel_size_warnings(pixel_size_um: float | None, disc_diameter: float) -> list[ResultWarning]:
    if not pixel_size_um:
        return []
    disc_mm = disc_diameter * pixel_size_um / 1000
    if DISC_MILLIMETRES[0] <= disc_mm <= DISC_MILLIMETRES[1]:
        return []
    return [warning("implausible_pixel_size", pixel_size_um=pixel_size_um, disc_mm=disc_mm)]


def about_scale(scene: Scene, options: MeasureOptions) -> list[ResultWarning]:
    size = options.pixel_size_um or scene.photograph.pixel_size_um
    if options.axial_length_mm and not size:
        return [warning("axial_length_unused")]
    return pixel_size_warnings(size, scene.disc.diameter if scene.disc else USUAL_DISC * scene.view.square.side)


def plausible_pixel_size(scene: Scene, options: MeasureOptions) -> float | None:
    """The size of a pixel on this eye's retina, or None if the camera's pixel size is unknown or implausible."""
    if scene.transform.stretch or about_scale(scene, options):
        return None
    return options.on_retina(options.pixel_size_um or scene.photograph.pixel_size_um)

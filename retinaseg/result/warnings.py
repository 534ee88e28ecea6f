"""Every doubt about a result: of the photograph, of what the caller said, and of the outlines."""

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.field import USUAL_DISC, Field
from model_store.imaging.percentiles import percentiles
from model_store.imaging.photograph import Eye
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.scene import Scene
from retinaseg.result.options import MeasureOptions, Options
from retinaseg.result.withholding import about_modality, about_vessels

LOWEST_RESOLUTION = 350  # pixels across a whole field
DARKEST_HIGHLIGHT = 70
MOST_BURNT = 0.1
LEAST_SHARPNESS = 0.33  # sharp training photographs score 0.36 to 0.8
EDGE = 0.006  # in fields: how well the field's outline is known
PLAIN_EYE = 0.95  # the locator's probability, for it to contradict the caller or the tag
DISC_MILLIMETRES = 0.6, 4.5  # nearly every disc is 1.1 to 2.6 wide

CODES = (
    *("not_a_fundus", "poor_quality", "low_resolution", "underexposed", "overexposed", "blurred", "several_discs"),
    *("disc_not_found", "disc_at_edge", "disc_uncertain", "no_cup", "eye_unknown", "eye_conflict"),
    *("implausible_pixel_size", "unequal_pixel_spacing", "too_few_vessels", "too_few_arteries", "too_few_veins"),
    *("no_artery_output", "no_cdr_interval", "no_cup_style", "unknown_parameter", "field_assumed", "cup_outside_disc"),
    *("swapped_colours", "one_kind_only", "artery_level_assumed", "axial_length_unused", "red_free"),
    *("disc_unreadable", "unfamiliar_picture", "not_a_photograph", "stretched_picture", "wide_field"),
    *("different_eye", "eye_not_matched", "change_not_judged"),
)
NO_DISC = ResultWarning("disc_not_found", "No disc was found, so nothing is given that depends on it.")
NO_CUP = ResultWarning("no_cup", "No cup was found, so there are no ratios and no rim.")
NO_ARTERIES = ResultWarning("no_artery_output", "This model doesn't tell arteries from veins.")
AXIAL_LENGTH_UNUSED = ResultWarning(
    "axial_length_unused", "The axial length only corrects micrometres and millimetres. Give pixel_size_um as well."
)
WIDE_FIELD = ResultWarning(
    "wide_field",
    "This is a wide-field picture. Its whole-field measures, such as the density, can't be compared with those of a "
    "45-degree photograph. Those around the disc and the fovea can.",
)
EYE_UNKNOWN = ResultWarning(
    "eye_unknown", "The eye could not be detected, so nasal and temporal are unknown. Give eye=right or eye=left."
)


def burnt_share(scene: Scene, inside: np.ndarray) -> float:
    """Red saturates in many good photographs, so it is green that counts."""
    return float(np.mean(scene.picture[..., 1][inside] >= 235))


def sharpness(scene: Scene, inside: np.ndarray) -> float:
    """The strongest fine detail over the strongest coarse detail, in the green channel. Contrast cancels."""
    green = scene.picture[..., 1].astype(np.float32)
    zoom = scene.view.whole_square(scene.disc).side / scene.view.square.side  # above 1 in a close crop
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), zoom * sigma) for sigma in (0.6, 1.2, 3))
    small, large = (percentiles(np.abs(band[inside]), 98)[0] for band in (fine - middle, middle - coarse))
    return float(small / (large + 0.5))


def interior(scene: Scene) -> np.ndarray:
    """The field in the locator's picture, clear of its edge."""
    field = scene.view.mask(scene.view.square, len(scene.picture))
    return cv2.erode(field, np.ones((21, 21), np.uint8), borderValue=(0,)) > 0


def quality_warnings(scene: Scene) -> list[ResultWarning]:
    warnings, inside, flaws = [], interior(scene), set(scene.quality.reasons if scene.quality else ())
    if scene.view.whole_square(scene.disc).side < LOWEST_RESOLUTION:
        warnings.append(
            ResultWarning("low_resolution", "The resolution is very low: thin vessels and the cup's edge are lost.")
        )
    if scene.view.highlight < DARKEST_HIGHLIGHT or "dark" in flaws:
        warnings.append(ResultWarning("underexposed", "The photograph is very dark, so the masks are less sure."))
    elif "glare" in flaws or (inside.any() and burnt_share(scene, inside) > MOST_BURNT):
        warnings.append(
            ResultWarning(
                "overexposed", "Part of the photograph is burnt out or under glare, so the masks are less sure."
            )
        )
    if flaws & {"blur", "haze"} or (inside.any() and sharpness(scene, inside) < LEAST_SHARPNESS):
        warnings.append(ResultWarning("blurred", "The photograph is blurred or hazy, so the masks are less sure."))
    return warnings


def edge_warnings(outline: np.ndarray, field: Field) -> list[ResultWarning]:
    """`outline` is points (x, y) on the disc's edge."""
    margin = max(1.5, EDGE * field.square.side) - min(field.leeway, 0)  # beside a border, the networks see less
    if all(cv2.pointPolygonTest(field.outline, point, True) > margin for point in outline.tolist()):
        return []
    return [ResultWarning("disc_at_edge", "The disc touches the picture's edge, so its size and ratios may be wrong.")]


def pixel_size_warnings(pixel_size_um: float | None, disc_diameter: float) -> list[ResultWarning]:
    if (
        not pixel_size_um
        or DISC_MILLIMETRES[0] <= (width := disc_diameter * pixel_size_um / 1000) <= DISC_MILLIMETRES[1]
    ):
        return []
    message = (
        f"At {pixel_size_um:g} micrometres a pixel, the disc would be {width:.3g} mm wide, where about 1.8 is usual. "
        "So no length is given in micrometres. Check the pixel size and its unit."
    )
    return [ResultWarning("implausible_pixel_size", message)]


def _ruler(scene: Scene) -> float:
    """The disc's diameter in pixels or, with none in view, what it would usually be."""
    return scene.disc.diameter if scene.disc else USUAL_DISC * scene.view.square.side


def plausible_pixel_size(scene: Scene, options: MeasureOptions) -> float | None:
    """The size of a pixel on this eye's retina, or None if the camera's pixel size is unknown or implausible."""
    size = options.pixel_size_um or scene.photograph.pixel_size_um
    return None if scene.stretch or pixel_size_warnings(size, _ruler(scene)) else options.on_retina(size)


def _eye_warnings(scene: Scene, options: MeasureOptions) -> list[ResultWarning]:
    plain = scene.eye if max(scene.right_eye, 1 - scene.right_eye) >= PLAIN_EYE else None
    told = {"the caller": options.eye, "the DICOM tag": scene.photograph.eye, "the photograph": plain}
    if len(set(filter(None, told.values()))) < 2:
        return []
    said = ", ".join(f"{eye} by {source}" for source, eye in told.items() if eye)
    return [
        ResultWarning("eye_conflict", f"The eye is {said}. The first is taken, so nasal and temporal may be swapped.")
    ]


def about_scene(scene: Scene, options: MeasureOptions) -> list[ResultWarning]:
    warnings = about_vessels(scene) + about_modality(scene) + quality_warnings(scene) + _eye_warnings(scene, options)
    warnings += [WIDE_FIELD] * (scene.pole is not None)
    if scene.stretch:
        message = (
            f"The field is an ellipse of {max(scene.stretch.ratio, 1 / scene.stretch.ratio):.2f} to 1, so the picture "
            "was stretched. It was measured as round. For lengths in micrometres, send the original."
        )
        warnings.append(ResultWarning("stretched_picture", message))
    red, _, blue, _ = cv2.mean(scene.picture)
    if blue > 1.5 * red:
        message = "The retina is blue, so red and blue may be swapped, as OpenCV reads them. Give it as RGB."
        warnings.append(ResultWarning("swapped_colours", message))
    if red == blue and scene.kind in (None, "red-free", "wide-field"):
        message = "The photograph has no colour, so its numbers may differ from a colour photograph's of the same eye."
        warnings.append(ResultWarning("red_free", message))
    if scene.several_discs:
        message = "The picture seems to hold two discs, and only one is measured. Send each eye on its own."
        warnings.append(ResultWarning("several_discs", message))
    if not options.pixel_size_um:
        warnings += scene.photograph.warnings
    pixel_size = options.pixel_size_um or scene.photograph.pixel_size_um
    if options.axial_length_mm and not pixel_size:
        warnings.append(AXIAL_LENGTH_UNUSED)
    return warnings + pixel_size_warnings(pixel_size, _ruler(scene))


def about_disc_cup(scene: Scene, found: DiscCup, options: Options, eye: Eye | None) -> list[ResultWarning]:
    box = found.disc_extent
    edges, _ = cv2.findContours(found.disc[box.window].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(edges))[:, 0]
    warnings = edge_warnings(hull + np.array([box.x, box.y]) + 0.5, scene.field)
    if found.uncertain or (found.quality and found.quality.grade == "usable"):
        message = "The outlines are unsure, as beside atrophy or under glare. Look at them before you use the ratios."
        warnings.append(ResultWarning("disc_uncertain", message))
    warnings += [NO_CUP] * (found.cdr is None) + [EYE_UNKNOWN] * (eye is None)
    if found.cdr and found.cdr_interval is None:
        message = "This model had too few validation photographs to calibrate an interval for the CDR."
        warnings.append(ResultWarning("no_cdr_interval", message))
    if options.cup_style and found.cup_style is None:
        warnings.append(
            ResultWarning("no_cup_style", "This model learnt no single cup style, so cup_style was not applied.")
        )
    return warnings

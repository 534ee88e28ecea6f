"""Turns the networks' judgements of a photograph and of its disc into warnings.

The catalogue says what each warning withholds. The disc and the vessels are judged separately, because either can be
readable when the other is not.
"""

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.percentiles import percentiles
from model_store.manifest import FLAWS
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.kinds import MODALITIES
from model_store.pipelines.quality import Quality
from model_store.pipelines.scene import Scene
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.warnings import warning, withholding

LOWEST_RESOLUTION = 350  # pixels across a whole field
SURE_OF_EYE = 0.95  # the probability from which the locator contradicts the caller or the DICOM tag
KIND_REASONS = ("unfamiliar", "not_a_photograph")  # reasons for a grade that have warnings of their own
WARNING_OF_FINDING = {"hidden_retina": "hidden_by_lesions", "lesions": "retinal_lesions", "myopia": "myopic_changes"}
REMEDIES = {
    "overexposed": "with a weaker flash",
    "glare": "with the camera centred on the pupil",
    "shadow": "with a wider pupil and the lids clear",
    "dark": "with a stronger flash or a wider pupil",
    "blur": "in focus",
    "haze": "through a clean lens and a wider pupil",
    "low_resolution": "at a higher resolution, or send the original file",
    "cut_off": "with the whole disc in view",
}

# These limits stand in for the grade of a locator that has none.
DARKEST_HIGHLIGHT = 70
MOST_BURNT = 0.1
LEAST_SHARPNESS = 0.33  # sharp training photographs score 0.36 to 0.8


def about_photograph(scene: Scene, options: Options) -> list[ResultWarning]:
    """The warnings that follow from what the locator saw. They hold for every task."""
    warnings = [*_about_kind(scene), *_about_quality(scene), *_about_eye(scene, options)]
    warnings += [warning(code) for finding, code in WARNING_OF_FINDING.items() if finding in scene.findings]
    if scene.pole is not None:  # the posterior pole is marked out only in a wide-field picture
        warnings.append(warning("wide_field"))
    stretch = scene.transform.stretch  # the field's width over its height, or None if the picture is not stretched
    if stretch:
        warnings.append(warning("stretched_picture", ratio=max(stretch, 1 / stretch)))
    warnings += _about_colours(scene)
    if scene.several_discs:
        warnings.append(warning("several_discs"))
    if not options.pixel_size_um:  # the file's own warnings are about its pixel size, which the caller's replaces
        warnings += scene.photograph.warnings
    return warnings


def about_outlines(found: DiscCup, earlier: list[ResultWarning], options: Options) -> list[ResultWarning]:
    """The warnings about the disc and cup that the network drew. `earlier` are those about the photograph."""
    warnings = []
    if found.quality and found.quality.grade == "reject" and not withholding(earlier, "disc"):
        is_swollen = "swollen" in found.quality.reasons
        warnings.append(
            warning("swollen_disc") if is_swollen else warning("disc_unreadable", advice=_advice(found.quality))
        )
        if found.quality.reasons[:1] == ("overexposed",):  # the photograph's own grade misses an even overexposure
            warnings.append(warning("overexposed"))
    if found.uncertain and not withholding([*earlier, *warnings], "disc"):  # it advises a check of given numbers
        warnings.append(warning("disc_uncertain"))
    if found.cdr and found.cdr_interval is None:
        warnings.append(warning("no_cdr_interval"))
    if options.cup_style and found.cup_style is None:
        warnings.append(warning("no_cup_style"))
    return warnings


def withholds_disc(scene: Scene, found: DiscCup) -> bool:
    """Whether an analysis with the default options withholds the numbers that need this disc."""
    warnings = about_photograph(scene, Options())
    warnings += about_outlines(found, warnings, Options())
    return bool(withholding(warnings, "disc"))


def _about_kind(scene: Scene) -> list[ResultWarning]:
    if not scene.is_fundus:
        return [warning("not_a_fundus")]
    if scene.kind == "other":
        return [warning("unfamiliar_picture")]
    if scene.kind in MODALITIES:
        return [warning("not_a_photograph", kind=scene.kind)]
    return []


def _about_quality(scene: Scene) -> list[ResultWarning]:
    warnings = []
    quality = scene.quality
    flaws = set(quality.reasons) if quality else _flaws_without_a_grade(scene)
    if quality and quality.grade == "reject" and flaws & {*FLAWS, "low_resolution"}:
        warnings.append(warning("poor_quality", advice=_advice(quality)))
    if scene.view.whole_square(scene.disc).side < LOWEST_RESOLUTION:
        warnings.append(warning("low_resolution"))
    if "dark" in flaws:
        warnings.append(warning("underexposed"))
    elif "glare" in flaws:
        warnings.append(warning("overexposed"))
    if flaws & {"blur", "haze"}:
        warnings.append(warning("blurred"))
    return warnings


def _advice(quality: Quality) -> str:
    """The reasons for a poor grade, and the remedy for the strongest one that has a remedy."""
    reasons = [reason for reason in quality.reasons if reason not in KIND_REASONS]
    remedies = [REMEDIES[reason] for reason in reasons if reason in REMEDIES]
    remedy = f"Take it again {remedies[0]}." if remedies else "Have a grader outline it."
    return f"{', '.join(reasons).replace('_', ' ')}. {remedy}"


def _flaws_without_a_grade(scene: Scene) -> set[str]:
    """The flaws that plain statistics of the picture show, for a locator that gives no grade."""
    flaws = {"dark"} if scene.view.highlight < DARKEST_HIGHLIGHT else set()
    field = scene.view.mask(scene.view.square, len(scene.picture))
    inside = cv2.erode(field, np.ones((21, 21), np.uint8), borderValue=(0,)) > 0
    if not inside.any():
        return flaws
    green = scene.picture[..., 1]  # red saturates in many good photographs
    if np.mean(green[inside] >= 235) > MOST_BURNT:
        flaws.add("glare")
    zoom = scene.view.whole_square(scene.disc).side / scene.view.square.side  # above 1 in a close crop
    if _sharpness(green.astype(np.float32), inside, zoom) < LEAST_SHARPNESS:
        flaws.add("blur")
    return flaws


def _sharpness(green: np.ndarray, inside: np.ndarray, zoom: float) -> float:
    """The strongest fine detail over the strongest coarse detail. The picture's contrast cancels out."""
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), zoom * sigma) for sigma in (0.6, 1.2, 3))
    fine_detail = percentiles(np.abs(fine - middle)[inside], 98)[0]
    coarse_detail = percentiles(np.abs(middle - coarse)[inside], 98)[0]
    return float(fine_detail / (coarse_detail + 0.5))


def _about_eye(scene: Scene, options: Options) -> list[ResultWarning]:
    is_sure = max(scene.right_eye, 1 - scene.right_eye) >= SURE_OF_EYE
    eyes = {
        "the caller": options.eye,
        "the DICOM tag": scene.photograph.eye,
        "the photograph": scene.eye if is_sure else None,
    }
    known = {source: eye for source, eye in eyes.items() if eye}
    if len(set(known.values())) < 2:
        return []
    return [warning("eye_conflict", statements=", ".join(f"{eye} by {source}" for source, eye in known.items()))]


def _about_colours(scene: Scene) -> list[ResultWarning]:
    red, _, blue, _ = cv2.mean(scene.picture)
    if blue > 1.5 * red:
        return [warning("swapped_colours")]
    if red == blue and scene.kind in (None, "red-free", "wide-field"):
        return [warning("red_free")]
    return []

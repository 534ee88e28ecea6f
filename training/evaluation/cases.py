"""One photograph through the served pipeline, scored at its label's resolution. A disc that isn't found scores 0."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from model_store.errors import DiscNotFound
from model_store.imaging import overlay
from model_store.imaging.cup_style import CupStyle
from model_store.imaging.geometry import Circle, Square
from model_store.pipelines.disc_cup import DiscCup, segment_disc_cup
from model_store.pipelines.network import Run
from model_store.pipelines.scene import FOVEA_DISTANCE, Scene
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint
from retinaseg.result.doubts import withholds_disc
from training.datasets import Labels, Sample
from training.evaluation.diseased import diagnosed_disc_scores, finding_scores
from training.evaluation.scores import centre_line_scores, dice, disc_cup_scores, iou, pixel_scores

LARGE_CUP, SMALL_CUP = 0.7, 0.4
PANEL = 480


@dataclass(frozen=True)
class Case:
    scores: dict[str, float]
    merit: float  # ranks the best and the worst
    draw: Callable[[], np.ndarray]


def vessel_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    vessels = segment_vessels(scene, checkpoint, run)
    if sample.haemorrhages:
        return _haemorrhage_case(scene, vessels.mask(), sample.haemorrhages())
    truth = labels.vessel
    assert truth is not None
    found, probability, inside = vessels.mask(), vessels.probability(), labels.field
    if inside is None:
        square, size = scene.field.square, len(vessels.vessel)
        inside = square.paste(scene.field.mask(square, size), truth.shape) > 127
    frame, field = (
        pixel_scores(found, probability, truth),
        pixel_scores(found[inside], probability[inside], truth[inside]),
    )
    frame_lines, field_lines = centre_line_scores(found, truth, True, inside)
    scores = frame | frame_lines | {f"field_{name}": value for name, value in (field | field_lines).items()}
    if labels.artery is not None and labels.vein is not None and (artery := vessels.artery()) is not None:
        known = found & (labels.artery | labels.vein)
        scores["artery_vein_accuracy"] = float(np.mean(artery[known] == labels.artery[known])) if known.any() else 0.0

    def draw() -> np.ndarray:
        """White is right, yellow is missed, blue is found where there is none."""
        picture = scene.photograph.pixels // 2
        for mask, colour in ((truth, overlay.ARTERY), (found, overlay.VESSEL), (found & truth, (255, 255, 255))):
            overlay.fill(picture, mask, colour)
        return scene.field.square.cut(picture, PANEL)

    return Case(scores, scores["dice"], draw)


def _haemorrhage_case(scene: Scene, found: np.ndarray, haemorrhages: np.ndarray) -> Case:
    share = float(found[haemorrhages].mean())
    return Case(
        {"haemorrhage_as_vessel": share},
        1 - share,
        lambda: _outlined(scene, scene.field.square, (haemorrhages,), (found,)),
    )


def _diagnosed_case(sample: Sample, scene: Scene, found: DiscCup | None) -> Case:
    """With no mask to compare with, the best cases are those with the best grade."""
    merit = found.quality.score if found and found.quality else 0
    square = found.maps.square if found and found.maps else scene.field.square
    masks = (found.disc, found.cup) if found else ()
    return Case(diagnosed_disc_scores(sample, scene, found), merit, lambda: _outlined(scene, square, (), masks))


def disc_cup_case(
    sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run, cup_style: CupStyle = "narrow"
) -> Case:
    try:
        found = segment_disc_cup(scene, checkpoint, run, cup_style) if scene.is_fundus else None
    except DiscNotFound:
        found = None
    true_disc, true_cup = labels.disc, labels.cup
    if true_disc is None:
        return _diagnosed_case(sample, scene, found)
    disc, cup = (found.disc, found.cup) if found else (np.zeros_like(true_disc),) * 2
    scores = {"disc_overlap_error": 1 - iou(disc, true_disc), "disc_dice": dice(disc, true_disc)}
    if true_cup is not None:
        scores = disc_cup_scores(disc, cup, true_disc, true_cup)
        scores |= _about_cdr(scores, found, bool(checkpoint.manifest.cdr_interval))
    scores |= {"disc_found": float(disc.any()), "disc_uncertain": float(bool(found and found.uncertain))}
    if checkpoint.manifest.grading:
        scores["disc_graded_good"] = float(bool(found and found.quality and found.quality.grade == "good"))
        scores["cdr_withheld"] = float(found is None or withholds_disc(scene, found))
        if sample.glaucoma is not None:
            scores[f"{'case' if sample.glaucoma else 'control'}_cdr_withheld"] = scores["cdr_withheld"]
    if sample.glaucoma is False and found and found.percentile is not None:
        scores["control_percentile"] = found.percentile
        scores["control_above_90th_percentile"] = float(found.percentile > 90)
    if sample.pathological:
        scores["pathological_disc_dice"] = scores["disc_dice"]
    if sample.glaucoma is not None:
        scores["glaucoma"] = float(sample.glaucoma)

    def draw() -> np.ndarray:
        circle = Circle.of(true_disc)
        square = Square.around(circle.x, circle.y, 1.8 * circle.diameter)
        return _outlined(scene, square, (true_disc,) if true_cup is None else (true_disc, true_cup), (disc, cup))

    return Case(scores, (scores["disc_dice"] + scores.get("cup_dice", scores["disc_dice"])) / 2, draw)


def _about_cdr(scores: dict[str, float], found: DiscCup | None, calibrated: bool) -> dict[str, float]:
    """Both intervals' coverage and width, and the bias and the coverage again if the cup is large or small.

    `interval` is the one for the style that is scored. `default_interval` is what a caller gets who names no style.
    """
    truth, about, widths = scores["true_cdr"], {"cdr_bias": scores["cdr_bias"]}, {}
    in_style, default = (found.cdr_interval, found.any_style_interval) if found else (None, None)
    for name, interval in {"interval": in_style, "default_interval": default}.items():
        if calibrated:
            about[f"{name}_coverage"] = float(interval is not None and interval[0] <= truth <= interval[1])
        if interval:
            widths[f"{name}_width"] = interval[1] - interval[0]
    if not SMALL_CUP < truth < LARGE_CUP:
        about |= {f"{'large' if truth >= LARGE_CUP else 'small'}_cup_{name}": value for name, value in about.items()}
    return about | widths


def locator_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    scores, frame = {"taken_for_fundus": float(scene.is_fundus)}, scene.photograph.shape
    merit = scene.fundus if sample.fundus else 1 - scene.fundus
    found = [scene.disc.mask(frame) if scene.disc else np.zeros(frame, bool)]
    truth = [] if labels.disc is None else [labels.disc]
    if sample.fundus:
        scores |= {"disc_found": float(scene.disc is not None), "several_discs": float(scene.several_discs)}
    if sample.fundus and scene.quality:
        scores |= {f"graded_{grade}": float(scene.quality.grade == grade) for grade in ("good", "reject")}
    if sample.fundus and scene.recognition:
        scores["taken_for_wide_field"] = float(scene.kind == "wide-field")
        scores["other_kind_or_unfamiliar"] = float(scene.kind not in ("colour", "red-free", "wide-field"))
    if sample.fundus and checkpoint.manifest.network.kinds:
        scores |= finding_scores(sample, scene)
    if labels.disc is not None:
        scores["circle_dice"] = merit = dice(found[0], labels.disc)
    if labels.fovea and checkpoint.manifest.network.fovea:
        radius = _disc_diameter(labels) / 2
        miss = math.dist(scene.fovea, labels.fovea) / radius if scene.fovea else math.inf
        scores["fovea_within_disc_radius"], merit = float(miss <= 1), 1 / (1 + miss)
        truth.append(Circle(*labels.fovea, radius).mask(frame))
        found += [Circle(*scene.fovea, radius).mask(frame)] if scene.fovea else []
    if sample.eye:
        scores["eye_accuracy"] = float(scene.eye == sample.eye)
    return Case(scores, merit, lambda: _outlined(scene, scene.field.square, tuple(truth), tuple(found)))


def _disc_diameter(labels: Labels) -> float:
    """Where only the centres are marked, by their usual distance."""
    if labels.disc is not None:
        return Circle.of(labels.disc).diameter
    assert labels.fovea
    assert labels.disc_centre
    return math.dist(labels.fovea, labels.disc_centre) / FOVEA_DISTANCE


def _outlined(scene: Scene, square: Square, truth: tuple[np.ndarray, ...], found: tuple[np.ndarray, ...]) -> np.ndarray:
    """The label in white, and what was found in blue."""
    picture = square.cut(scene.photograph.pixels, PANEL)
    for masks, colour in ((truth, overlay.DISC), (found, overlay.VESSEL)):
        for mask in masks:
            overlay.outline(picture, square.cut(mask * np.uint8(255), PANEL, cv2.INTER_LINEAR) > 127, colour, 1)
    return picture

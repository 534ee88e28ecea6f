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
from training.evaluation.scores import (
    artery_vein_accuracy,
    centre_line_scores,
    dice,
    disc_cup_scores,
    iou,
    pixel_scores,
)

LARGE_CUP = 0.7
SMALL_CUP = 0.4
PANEL = 480
FIELD_SIZE = 1024  # where a set has no mask of the field, ours is drawn this wide and then resized


@dataclass(frozen=True)
class Case:
    scores: dict[str, float]
    merit: float  # ranks the best and the worst
    draw: Callable[[], np.ndarray]


def vessel_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    vessels = segment_vessels(scene, checkpoint, run)
    if sample.haemorrhages:
        return _haemorrhage_case(scene, vessels.mask(), sample.haemorrhages())
    artery = None if labels.artery is None else vessels.artery_mask()
    found = Labels(vessels.mask(), artery, None if artery is None else ~artery)
    return scored_vessels(scene, labels, found, vessels.probability_map("vessel"))


def _field_mask(scene: Scene) -> np.ndarray:
    square = scene.field.square
    return square.paste(scene.field.mask(square, FIELD_SIZE), scene.photograph.shape) > 127


def scored_vessels(scene: Scene, labels: Labels, predicted: Labels, probability: np.ndarray | None = None) -> Case:
    """Scores vessel masks from any source: over the whole frame, and again inside the field."""
    truth = labels.vessel
    found = predicted.vessel
    assert truth is not None
    assert found is not None
    inside = _field_mask(scene) if labels.field is None else labels.field
    frame_lines, field_lines = centre_line_scores(found, truth, True, inside)
    scores = pixel_scores(found, probability, truth) | frame_lines
    in_field = pixel_scores(found[inside], None if probability is None else probability[inside], truth[inside])
    scores |= {f"field_{name}": value for name, value in (in_field | field_lines).items()}
    if labels.artery is not None and predicted.artery is not None:
        assert labels.vein is not None
        assert predicted.vein is not None
        scores["artery_vein_accuracy"] = artery_vein_accuracy(
            found, predicted.artery, predicted.vein, labels.artery, labels.vein
        )

    def draw() -> np.ndarray:
        """White is correct, yellow is missed, and blue is found where there is no vessel."""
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


def scored_disc_and_cup(sample: Sample, scene: Scene, labels: Labels, predicted: Labels) -> Case:
    """Scores a disc and a cup from any source. One that is missing is scored as an empty mask."""
    true_disc = labels.disc
    assert true_disc is not None
    disc, cup = (np.zeros_like(true_disc) if mask is None else mask for mask in (predicted.disc, predicted.cup))
    if labels.cup is None:
        truth: tuple[np.ndarray, ...] = (true_disc,)
        scores = {"disc_overlap_error": 1 - iou(disc, true_disc), "disc_dice": dice(disc, true_disc)}
    else:
        truth = true_disc, labels.cup
        scores = disc_cup_scores(disc, cup, true_disc, labels.cup)
        scores |= _by_cup_size({"cdr_bias": scores["cdr_bias"]}, scores["true_cdr"])
    scores["disc_found"] = float(disc.any())
    if sample.pathological:
        scores["pathological_disc_dice"] = scores["disc_dice"]
    if sample.glaucoma is not None:
        scores["glaucoma"] = float(sample.glaucoma)

    def draw() -> np.ndarray:
        circle = Circle.of(true_disc)
        return _outlined(scene, Square.around(circle.x, circle.y, 1.8 * circle.diameter), truth, (disc, cup))

    merit = (scores["disc_dice"] + scores.get("cup_dice", scores["disc_dice"])) / 2
    return Case(scores, merit, draw)


def disc_cup_case(
    sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run, cup_style: CupStyle = "narrow"
) -> Case:
    """The masks' scores, and those of the intervals, grades and percentiles that only a checkpoint gives."""
    try:
        found = segment_disc_cup(scene, checkpoint, run, cup_style) if scene.is_fundus else None
    except DiscNotFound:
        found = None
    if labels.disc is None:
        return _diagnosed_case(sample, scene, found)
    case = scored_disc_and_cup(sample, scene, labels, Labels(disc=found.disc, cup=found.cup) if found else Labels())
    scores = case.scores
    if labels.cup is not None:
        scores |= _interval_scores(scores["true_cdr"], found, bool(checkpoint.manifest.cdr_interval))
    scores["disc_uncertain"] = float(bool(found and found.uncertain))
    if checkpoint.manifest.grading:
        scores["disc_graded_good"] = float(bool(found and found.quality and found.quality.grade == "good"))
        scores["cdr_withheld"] = float(found is None or withholds_disc(scene, found))
        if sample.glaucoma is not None:
            scores["case_cdr_withheld" if sample.glaucoma else "control_cdr_withheld"] = scores["cdr_withheld"]
    if sample.glaucoma is False and found and found.percentile is not None:
        scores["control_percentile"] = found.percentile
        scores["control_above_90th_percentile"] = float(found.percentile > 90)
    return case


def _by_cup_size(scores: dict[str, float], true_cdr: float) -> dict[str, float]:
    """The same scores under a second name if the true cup is large or small, so that those get means of their own."""
    if SMALL_CUP < true_cdr < LARGE_CUP:
        return {}
    size = "large" if true_cdr >= LARGE_CUP else "small"
    return {f"{size}_cup_{name}": value for name, value in scores.items()}


def _interval_scores(true_cdr: float, found: DiscCup | None, calibrated: bool) -> dict[str, float]:
    """The coverage and the width of both intervals of the CDR.

    `interval` is the one for the style that is scored. `default_interval` is what a caller gets who names no style.
    """
    intervals = {
        "interval": found.cdr_interval if found else None,
        "default_interval": found.any_style_interval if found else None,
    }
    coverage = {}
    widths = {}
    for name, interval in intervals.items():
        if calibrated:
            coverage[f"{name}_coverage"] = float(interval is not None and interval[0] <= true_cdr <= interval[1])
        if interval:
            widths[f"{name}_width"] = interval[1] - interval[0]
    return coverage | _by_cup_size(coverage, true_cdr) | widths


def locator_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    """Scores what the locator saw in one picture, against whichever labels the sample has."""
    scores = {"taken_for_fundus": float(scene.is_fundus)}
    frame = scene.photograph.shape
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
        merit = dice(found[0], labels.disc)
        scores["circle_dice"] = merit
    if labels.fovea and checkpoint.manifest.network.fovea:
        radius = _disc_diameter(labels) / 2
        miss = math.dist(scene.fovea, labels.fovea) / radius if scene.fovea else math.inf
        scores["fovea_within_disc_radius"] = float(miss <= 1)
        merit = 1 / (1 + miss)
        truth.append(Circle(*labels.fovea, radius).mask(frame))
        if scene.fovea:
            found.append(Circle(*scene.fovea, radius).mask(frame))
    if sample.eye:
        scores["eye_accuracy"] = float(scene.eye == sample.eye)
    return Case(scores, merit, lambda: _outlined(scene, scene.field.square, tuple(truth), tuple(found)))


def _disc_diameter(labels: Labels) -> float:
    """From the disc's mask or, where only centres are marked, from the usual distance of the fovea from the disc."""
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

"""One photograph through the served pipeline, scored at its label's resolution. A disc that isn't found scores 0."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from model_store import overlay
from model_store.errors import DiscNotFound
from model_store.geometry import Circle, Square
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import Scene
from model_store.pipelines.network import Run
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint
from training.datasets import Labels, Sample
from training.scores import centre_line_dice, dice, disc_cup_scores, pixel_scores

LARGE_CUP, SMALL_CUP = 0.7, 0.4
PANEL = 480


@dataclass(frozen=True)
class Case:
    scores: dict[str, float]
    merit: float  # ranks the best and the worst
    draw: Callable[[], np.ndarray]


def vessel_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    truth, vessels = labels.vessel, segment_vessels(scene, checkpoint, run)
    assert truth is not None
    found, probability, inside = vessels.mask(), vessels.probability(), labels.field
    if inside is None:
        square, size = scene.field.square, checkpoint.manifest.input.size
        inside = square.paste(scene.field.mask(square, size), truth.shape) > 127
    frame, field = (
        pixel_scores(found, probability, truth),
        pixel_scores(found[inside], probability[inside], truth[inside]),
    )
    frame["centre_line_dice"], field["centre_line_dice"] = centre_line_dice(found, truth, True, inside)
    scores = frame | {f"field_{name}": value for name, value in field.items()}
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


def disc_cup_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    true_disc, true_cup = labels.disc, labels.cup
    assert true_disc is not None and true_cup is not None
    try:
        found = segment_disc_cup(scene, checkpoint, run)
        disc, cup, interval = found.disc, found.cup, found.cdr_interval
    except DiscNotFound:
        disc, cup, interval = np.zeros_like(true_disc), np.zeros_like(true_disc), None
    scores = disc_cup_scores(disc, cup, true_disc, true_cup) | {"disc_found": float(disc.any())}
    about_cdr = {"cdr_bias": scores["cdr_bias"]}
    if checkpoint.manifest.cdr_interval:
        about_cdr["interval_coverage"] = float(
            interval is not None and interval[0] <= scores["true_cdr"] <= interval[1]
        )
        scores |= about_cdr | ({"interval_width": interval[1] - interval[0]} if interval else {})
    if not SMALL_CUP < scores["true_cdr"] < LARGE_CUP:
        kind = "large" if scores["true_cdr"] >= LARGE_CUP else "small"
        scores |= {f"{kind}_cup_{name}": value for name, value in about_cdr.items()}
    if sample.glaucoma is not None:
        scores["glaucoma"] = float(sample.glaucoma)

    def draw() -> np.ndarray:
        circle = Circle.of(true_disc)
        square = Square.around(circle.x, circle.y, 1.8 * circle.diameter)
        return _outlined(scene, square, (true_disc, true_cup), (disc, cup))

    return Case(scores, (scores["disc_dice"] + scores["cup_dice"]) / 2, draw)


def locator_case(sample: Sample, scene: Scene, labels: Labels, checkpoint: Checkpoint, run: Run) -> Case:
    scores = {"taken_for_fundus": float(scene.is_fundus)}
    merit = scene.fundus if sample.fundus else 1 - scene.fundus
    found = np.zeros(scene.photograph.shape, np.uint8)
    if scene.disc:
        cv2.circle(found, (int(scene.disc.x), int(scene.disc.y)), round(scene.disc.diameter / 2), (1,), -1)
    if sample.fundus:
        scores["disc_found"] = float(scene.disc is not None)
    if labels.disc is not None:
        scores["circle_dice"] = merit = dice(found.view(bool), labels.disc)
    if sample.eye:
        scores["eye_accuracy"] = float(scene.eye == sample.eye)
    truth = () if labels.disc is None else (labels.disc,)
    return Case(scores, merit, lambda: _outlined(scene, scene.field.square, truth, (found.view(bool),)))


def _outlined(scene: Scene, square: Square, truth: tuple[np.ndarray, ...], found: tuple[np.ndarray, ...]) -> np.ndarray:
    """The label in white, and what was found in blue."""
    picture = square.cut(scene.photograph.pixels, PANEL)
    for masks, colour in ((truth, overlay.DISC), (found, overlay.VESSEL)):
        for mask in masks:
            overlay.outline(picture, square.cut(mask * np.uint8(255), PANEL, cv2.INTER_LINEAR) > 127, colour, 1)
    return picture

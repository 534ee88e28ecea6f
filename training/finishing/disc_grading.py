"""Fits `disc_quality` to how far the CDR moves when the disc is bleached, shadowed, blurred or under glare."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from model_store.errors import DiscNotFound
from model_store.imaging.geometry import Circle, Square, resize
from model_store.manifest import Grading
from model_store.pipelines.disc_cup import DiscCup, segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint
from training.console import console
from training.datasets import load, read_set, unseen_first
from training.examples.augment import compressed, log_uniform
from training.examples.degrade import degraded, drawn_strengths, overexposed
from training.finishing.logistic import fit_logistic, with_cuts
from training.recipe import DiscQualityData

AROUND = 3.6  # the degraded square's side, in disc diameters
HARMLESS, HARMFUL = 0.06, 0.12  # moves of the CDR. Between the two, a copy counts partly as each.
REJECT_BELOW, GOOD_FROM = 0.87, 0.93  # the fitted probability that the CDR holds
UNWEIGHED = "cut", "level", "pixels"  # these have limits of their own


@dataclass(frozen=True)
class Copy:
    signs: dict[str, float]
    move: float | None  # of the vertical CDR from the clear photograph's. None for the clear photograph itself.


def _degraded(rng: Generator, scene: Scene, disc: Circle) -> Scene:
    """The locator's circle moves a little too, as it would in the degraded photograph."""
    square, pixels, kind = (
        Square.around(disc.x, disc.y, AROUND * disc.diameter),
        scene.photograph.pixels.copy(),
        rng.random(),
    )
    window, size = square.windows(pixels.shape, square.side)[0], min(square.side, 400)
    part = square.cut(pixels, size)
    if kind < 0.3:
        mask = disc.into(square, size).mask(part.shape[:2]) * np.uint8(255)
        part = overexposed(rng, part, mask, rng.uniform(0.1, 1))
        part = cv2.convertScaleAbs(part, alpha=max(1, rng.uniform(0.6, 1.4)))
    elif kind < 0.37:
        small = round(AROUND * log_uniform(rng, 12, 50))
        part = compressed(rng, resize(part, (small, small)))
    else:
        part = degraded(rng, part, drawn_strengths(rng), size / AROUND / 0.14)
    if rng.random() < 0.5:
        part = compressed(rng, part)
    inner = square.windows(pixels.shape, square.side)[1]
    pixels[window] = resize(part, (square.side, square.side), cv2.INTER_CUBIC)[inner]
    x, y = rng.normal((disc.x, disc.y), 0.02 * disc.diameter).tolist()
    return replace(scene, photograph=replace(scene.photograph, pixels=pixels), disc=Circle(x, y, disc.diameter))


def _cdr(found: DiscCup) -> float:
    return found.cdr.vertical if found.cdr else 0


def degraded_discs(
    wanted: DiscQualityData, data: Path, checkpoint: Checkpoint, locator: Checkpoint, run: Run
) -> list[Copy]:
    graded = replace(
        checkpoint, manifest=checkpoint.manifest.model_copy(update={"grading": Grading(weights={}, bias=0)})
    )

    def segmented(scene: Scene) -> DiscCup | None:
        try:
            return segment_disc_cup(scene, graded, lambda _, picture: run(checkpoint, picture))
        except DiscNotFound:
            return None

    copies = []
    for name, count in wanted.degraded.items():
        samples = unseen_first(read_set(data, name, "locator"), count)
        for index, sample in enumerate(track(samples, f"Degrading {name}", console=console, transient=True)):
            scene, rng = locate(load(sample, None)[0], locator, run), np.random.default_rng([index, *name.encode()])
            if scene.disc is None or (clear := segmented(scene)) is None or clear.uncertain:
                continue
            copies.append(Copy(clear.signs or {}, None))
            found = filter(None, (segmented(_degraded(rng, scene, scene.disc)) for _ in range(wanted.copies)))
            copies += [Copy(copy.signs or {}, abs(_cdr(copy) - _cdr(clear))) for copy in found]
    return copies


def fit_grading(copies: list[Copy]) -> Grading:
    """A clear photograph counts double, since degraded copies far outnumber a clinic's unreadable discs."""
    names = [name for name in copies[0].signs if name not in UNWEIGHED]
    signs = np.array([[copy.signs[name] for name in names] for copy in copies])
    trust = np.interp([copy.move or 0 for copy in copies], (HARMLESS, HARMFUL), (1, 0))
    weights = np.array([1 + (copy.move is None) for copy in copies])
    return with_cuts(fit_logistic(names, signs, trust, weights, harmful=names), REJECT_BELOW, GOOD_FROM)

"""The reference population of `cdr_percentile`, as the network would read it if it had not trained on it.

A network reads a photograph that trained it too nearly as the grader drew it. So each training eye's difference from
its grader is given the mean and the spread of the differences on the validation photographs.
"""

from pathlib import Path

import numpy as np
from rich.progress import track

from model_store.errors import DiscNotFound
from model_store.manifest import HealthyEyes
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.store import Checkpoint
from training.console import console
from training.datasets import load, read_set
from training.errors import TrainingError
from training.evaluation.scores import vertical_cdr
from training.recipe import Recipe

FEWEST_HEALTHY = 50
FEWEST_UNSEEN = 20


def as_if_unseen(ours: np.ndarray, graders: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Our CDRs, with those that `trained` marks corrected.

    The differences are taken from a line through the graders' values, which keeps the network's pull to the middle.
    """
    expected = np.polyval(np.polyfit(graders[trained], ours[trained], 1), graders)
    residuals = ours - expected
    widening = max(1, residuals[~trained].std() / residuals[trained].std())
    corrected = expected + residuals[~trained].mean() + residuals * widening
    return np.where(trained, corrected.clip(0, 1), ours)


def healthy_eyes(recipe: Recipe, data: Path, checkpoint: Checkpoint, locator: Checkpoint, run: Run) -> HealthyEyes:
    assert recipe.healthy_eyes is not None
    name = recipe.healthy_eyes.set
    rows = []
    samples = [sample for sample in read_set(data, name, "disc-cup") if sample.split != "test"]
    for sample in track(samples, f"Reading {name}", console=console, transient=True):
        photograph, labels = load(sample, "disc-cup")
        try:
            found = segment_disc_cup(locate(photograph, locator, run), checkpoint, run)
        except DiscNotFound:
            continue
        if found.cdr and labels.disc is not None and labels.cup is not None:
            theirs = vertical_cdr(labels.disc, labels.cup) ** recipe.data.cup_styles.get(name, 1)
            rows.append((found.cdr.vertical, theirs, sample.split == "train", sample.glaucoma is False))
    ours, graders, trained, healthy = np.array(rows).reshape(-1, 4).T
    if healthy.sum() < FEWEST_HEALTHY or (1 - trained).sum() < FEWEST_UNSEEN:
        raise TrainingError(
            f"healthy_eyes needs {FEWEST_HEALTHY} eyes known to have no glaucoma in {name}, and {FEWEST_UNSEEN} "
            "validation photographs."
        )
    cdrs = np.sort(as_if_unseen(ours, graders, trained > 0)[healthy > 0]).round(4)
    return HealthyEyes(population=recipe.healthy_eyes.population, cdrs=tuple(cdrs.tolist()))

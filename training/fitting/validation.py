"""Everything that is chosen on the validation split: the best weights, the threshold and the CDR's interval."""

import math
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from model_store.engines.engine import Engine
from model_store.engines.runtime import Runtime
from model_store.errors import DiscNotFound, OutputNotANumber
from model_store.imaging.cup_style import POWERS, nearest_style, power_of
from model_store.manifest import Interval, Manifest
from model_store.networks import build
from model_store.pipelines.disc_cup import DiscCup, segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.network import named_outputs
from model_store.pipelines.scene import Scene
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint
from training.datasets import Labels, Sample, load, read_set
from training.datasets.public import READERS
from training.evaluation.degradations import DEGRADATIONS, degraded_copy
from training.evaluation.scores import artery_vein_accuracy, dice, vertical_cdr
from training.examples import locator
from training.recipe import Recipe

THRESHOLDS = [step / 20 for step in sorted(range(2, 19), key=lambda step: abs(step - 10))]  # a tie goes to the middle
LOCATOR_VIEWS = 3
FEWEST_CASES = 9  # fewer photographs can't give a 90% interval


class Validation:
    """Scores weights in training through the served pipeline. Sets count by their shares in the recipe.

    Without labelled sets, the labels are the teacher's, which the start may match already. So the photographs are
    degraded. With `scores_arteries`, a user's own labels of arteries and veins count too. The samples in
    `for_threshold` are never scored, but help to choose the vessel threshold.
    """

    def __init__(
        self,
        recipe: Recipe,
        samples: dict[str, list[Sample]],
        manifest: Manifest,
        locator_checkpoint: Checkpoint | None,
        device: torch.device,
        scores_arteries: bool = False,
        for_threshold: dict[str, list[Sample]] | None = None,
    ) -> None:
        self.for_threshold = for_threshold or {}
        self.scores_arteries = scores_arteries
        self.recipe = recipe
        self.samples = samples
        self.locator = locator_checkpoint
        self.draft = Checkpoint(Path(), manifest)
        self.runtime = Runtime(device)
        self._scenes: dict[Sample, tuple[Scene, Labels]] = {}

    def use(self, network: nn.Module) -> None:
        """Makes this the network that is scored."""
        self.runtime.engines[self.draft] = Engine.of(self.draft, self.runtime.device, network=network)

    def use_weights(self, weights: bytes) -> None:
        network = build(self.recipe.network)
        network.load_state_dict(safetensors.torch.load(weights))
        self.use(network)

    def scenes(self, name: str) -> Iterator[tuple[Scene, Labels]]:
        return self._scenes_of(self.samples[name])

    def _scenes_of(self, samples: list[Sample]) -> Iterator[tuple[Scene, Labels]]:
        assert self.locator is not None
        for sample, degrade in zip(samples, cycle(DEGRADATIONS.values())):
            if sample not in self._scenes:
                photograph, labels = load(sample, self.recipe.task)
                if not self.recipe.data.sets:
                    photograph = degraded_copy(photograph, degrade)
                self._scenes[sample] = locate(photograph, self.locator, self.runtime), labels
            yield self._scenes[sample]

    def scores(self) -> dict[str, float]:
        """Each set's score, from 0 to 1."""
        return {name: float(np.mean(cases)) for name, cases in self.cases().items()}

    def cases(self) -> dict[str, list[float]]:
        """Each photograph's score, by set. A network whose output is not a number scores 0."""
        score = {"vessel": self._vessels, "disc-cup": self._disc_cup, "locator": self._locator}[self.recipe.task]
        try:
            return {name: list(score(name)) for name in self.samples}
        except OutputNotANumber:
            return {name: [0.0] * len(samples) for name, samples in self.samples.items()}

    def cases_of(self, checkpoint: Checkpoint, own_locator: Checkpoint | None) -> dict[str, list[float]]:
        """As `cases`, for another checkpoint with its own settings."""
        other = copy(self)
        other.draft = checkpoint
        if own_locator is not self.locator:
            other.locator = own_locator
            other._scenes = {}
        return other.cases()

    def cases_with(self, manifest: Manifest) -> dict[str, list[float]]:
        """As `cases`, for the network in use with this manifest's thresholds."""
        checkpoint = Checkpoint(Path(), manifest)
        self.runtime.engines[checkpoint] = self.runtime.engines[self.draft]
        return self.cases_of(checkpoint, self.locator)

    def overall_of(self, cases: dict[str, list[float]]) -> float:
        return self.overall({name: float(np.mean(scores)) for name, scores in cases.items()})

    def overall(self, scores: dict[str, float]) -> float:
        shares = self.recipe.data.sets or self.recipe.data.model_labelled
        return float(np.average(list(scores.values()), weights=[shares[name] for name in scores]))

    def _vessels(self, name: str) -> Iterator[float]:
        """Dice or, with a user's arteries and veins, its mean with their accuracy. Public sets use Dice alone."""
        for scene, labels in self.scenes(name):
            assert labels.vessel is not None
            vessels = segment_vessels(scene, self.draft, self.runtime)
            mask = vessels.mask()
            score = dice(mask, labels.vessel)
            artery = vessels.artery_mask() if self.scores_arteries and name not in READERS else None
            if artery is not None and labels.artery is not None and labels.vein is not None:
                score = (score + artery_vein_accuracy(mask, artery, ~artery, labels.artery, labels.vein)) / 2
            yield score

    def _discs(self, name: str) -> Iterator[tuple[DiscCup | None, Labels]]:
        for scene, labels in self.scenes(name):
            try:
                yield segment_disc_cup(scene, self.draft, self.runtime), labels
            except DiscNotFound:
                yield None, labels

    def _disc_cup(self, name: str) -> Iterator[float]:
        """The mean Dice of the disc and the cup, in the set's own style. A set without cups is scored on the disc."""
        for found, labels in self._discs(name):
            if found is None:
                yield 0.0
                continue
            styled = found.in_style(1 / self.recipe.data.cup_styles.get(name, 1))
            pairs = (styled.disc, labels.disc), (styled.cup, labels.cup)
            scores = [dice(ours, theirs) for ours, theirs in pairs if theirs is not None]
            yield float(np.mean(scores)) if scores else 0.0

    def _locator(self, name: str) -> Iterator[float]:
        """Fixed random views, since whole photographs are too easy: the mean of disc Dice and both verdicts."""
        rng = np.random.default_rng(0)
        for sample in self.samples[name]:
            source = locator.prepare(self.recipe, sample, *load(sample, "locator"))
            views = []
            for _ in range(LOCATOR_VIEWS):
                picture, target = locator.draw(self.recipe, source, rng)
                [logits] = named_outputs(self.draft, [picture], self.runtime)
                truth = dict(zip(locator.PLANES, target[0, 0] > 0, strict=True))
                scores = [
                    dice(logits["disc"] > 0, target[::2, ::2, 0] > 127),
                    (logits["fundus"] > 0) == truth["fundus"],
                ]
                if truth["eye_known"]:
                    scores.append((logits["right_eye"] > 0) == truth["right_eye"])
                views.append(np.mean(scores))
            yield float(np.mean(views))

    def calibrated(self) -> Manifest:
        """The manifest with the vessel threshold, or the CDR's interval, that suits the weights in use."""
        manifest = self.draft.manifest
        if not self.recipe.data.sets:  # a teacher's labels can calibrate neither
            return manifest
        if manifest.task == "vessel":
            return self._with_best_threshold(manifest)
        if manifest.task == "disc-cup":
            return manifest.model_copy(update=self._intervals())
        return manifest

    def _intervals(self) -> dict[str, Interval | None]:
        """The manifest's fields for the CDR's interval in each cup style.

        A style's interval covers each set that is drawn in that style, and the pool of all sets converted to it.
        """
        has_styles = self.draft.manifest.cup_style is not None
        powers = {"cdr_interval": 1.0}
        if has_styles:
            powers["wide_cdr_interval"] = power_of("wide")
        # Rows of (error, doubt) for each field. The sets that are drawn in another style go under the name "".
        errors: dict[str, dict[str, list[tuple[float, float]]]] = {key: defaultdict(list) for key in powers}
        for name in self.samples:
            to_narrow = self.recipe.data.cup_styles.get(name, 1)
            for found, labels in self._discs(name):
                if found is None:
                    continue
                for key, power in powers.items():
                    ours = found.in_style(power)
                    theirs = labels.restyled(to_narrow * power)
                    if ours.cdr and theirs.disc is not None and theirs.cup is not None:
                        is_drawn_so = not has_styles or POWERS[nearest_style(1 / to_narrow)] == power
                        error = abs(ours.cdr.vertical - vertical_cdr(theirs.disc, theirs.cup))
                        errors[key][name if is_drawn_so else ""].append((error, ours.doubt))
        return {
            key: fit_interval([np.array(rows) for name, rows in sets.items() if name], np.array(sets.get("", [])))
            for key, sets in errors.items()
        }

    def _with_best_threshold(self, manifest: Manifest) -> Manifest:
        options = [manifest.model_copy(update={"thresholds": manifest.thresholds | {"vessel": t}}) for t in THRESHOLDS]
        totals = np.zeros(len(options))
        for name in self.recipe.thresholds.sets or self.samples:
            samples = self.samples[name] + self.for_threshold.get(name, [])
            for scene, labels in self._scenes_of(samples):
                assert labels.vessel is not None
                found = segment_vessels(scene, self.draft, self.runtime)
                scores = [dice(replace(found, manifest=option).mask(), labels.vessel) for option in options]
                totals += np.array(scores) * self.recipe.data.sets[name] / len(samples)
        return options[int(np.argmax(totals))]


def training_samples_for_threshold(recipe: Recipe, data: Path) -> dict[str, list[Sample]]:
    """Each set's training photographs, if the recipe lets them help to choose the vessel threshold."""
    names = recipe.data.sets if recipe.thresholds.with_training else ()
    return {name: [s for s in read_set(data, name, recipe.task) if s.split == "train"] for name in names}


def _conformal(ratios: np.ndarray) -> float:
    """The 90% quantile with the correction for a finite sample that split conformal prediction uses."""
    rank = math.ceil(0.9 * (len(ratios) + 1))
    return float(np.sort(ratios)[rank - 1])


def _covering_scale(cases: np.ndarray, offset: float) -> float:
    """The scale at which `scale * (doubt + offset)` covers 90% of the errors in these rows of (error, doubt)."""
    errors = cases[:, 0]
    doubts = cases[:, 1]
    return _conformal(errors / (doubts + offset))


def fit_interval(sets: list[np.ndarray], others: np.ndarray | None = None) -> Interval | None:
    """Split conformal, from each set's rows of (error, doubt): the narrowest interval that covers 90% of every set.

    Covering the pool alone would leave the set with the most uncertain labels well short. `others` only join the pool.
    """
    pool = np.concatenate([*sets, np.reshape([] if others is None else others, (-1, 2))])
    groups = [cases for cases in (*sets, pool) if len(cases) >= FEWEST_CASES]
    if not groups:
        return None
    usual = float(np.median(pool[:, 1]))
    offsets = [share * usual + 1e-3 for share in (0, 0.5, 1)]
    scales = {offset: max(_covering_scale(cases, offset) for cases in groups) for offset in offsets}
    offset = min(offsets, key=lambda offset: scales[offset] * (usual + offset))
    return Interval(floor=round(scales[offset] * offset, 4), scale=round(scales[offset], 4))

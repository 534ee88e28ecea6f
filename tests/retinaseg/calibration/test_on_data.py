"""The bias that is left on a set's test split, after calibrating on 20 photographs. `-s` prints the figures."""

from functools import cache

import numpy as np
import pytest

from retinaseg import Analyser
from retinaseg.calibration.fitting import fit
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.readings import read
from retinaseg.files.archive import Contents
from training.datasets import read_set
from training.evaluation.scores import vertical_cdr


@pytest.fixture(scope="module")
def biases(data):
    analyser, samples_of = Analyser(), cache(lambda name: read_set(data, name, "disc-cup"))

    @cache
    def reading(sample):
        labels = sample.labels()
        graded = Graded(sample.image.name, sample.image, vertical_cdr(labels.disc, labels.cup))
        return read(
            graded, Contents(sample.image.parent), analyser, force=sample.split == "test"
        )  # every test photograph is scored

    def mean_size(name, from_test, draws):
        """Each draw is scored on the test photographs that are not in it."""
        rng, found = np.random.default_rng(0), []
        pool = [sample for sample in samples_of(name) if (sample.split == "test") == from_test]
        for _ in range(draws):
            drawn = [pool[k] for k in rng.choice(len(pool), 20, replace=False)]
            style = fit([each for each in map(reading, drawn) if each.by_power is not None], "model").cup_style
            scored = [reading(sample) for sample in samples_of(name) if sample.split == "test" and sample not in drawn]
            found.append([np.mean([each.in_style(s) - each.graded.cdr for each in scored]) for s in ("narrow", style)])
        before, after = np.abs(found).mean(0)
        print(f"{name}, from its {'test' if from_test else 'training'} split: {before:.4f} before, {after:.4f} after")
        return after

    return mean_size


@pytest.mark.parametrize(("name", "bound"), [("Drishti-GS", 0.02), ("ORIGA", 0.025)])
def test_from_training_photographs(biases, name, bound):
    """The network has seen these photographs, so their style suits new ones less well than a user's would."""
    assert biases(name, from_test=False, draws=20) <= bound


@pytest.mark.parametrize("name", ["Drishti-GS", "ORIGA"])
def test_from_photographs_that_the_network_has_not_seen_as_a_users_are(biases, name):
    assert biases(name, from_test=True, draws=200) <= 0.02

"""Checkpoints of format 3 are judged by the numbers that their release had in its code."""

import json
import math

import pytest

from model_store.manifest import Manifest
from model_store.pipelines.disc_quality import FEATURES_BY_REASON, graded_disc
from model_store.store import MANIFEST

CLEAR = {name: 0 for names in FEATURES_BY_REASON.values() for name in names} | {"level": 120, "pixel_size": 1 / 90}


@pytest.mark.parametrize(
    ("feature", "within", "past", "reason"),
    [
        ("burnt_rim", 0.39, 0.41, "overexposed"),
        ("faint_lines", 1.39, 1.41, "haze"),
        ("pixel_size", 1 / 26, 1 / 24, "low_resolution"),
        ("doubt", 0.59, 0.61, "unclear_outline"),
        ("cut", 0.11, 0.13, "cut_off"),
    ],
)
def test_a_format_3_disc_grade_keeps_its_limits(store, feature, within, past, reason):
    grading = store.find("retinaseg-disc-cup:2").manifest.grading
    assert graded_disc(CLEAR | {feature: within}, grading).grade == "good"
    rejected = graded_disc(CLEAR | {feature: past}, grading)
    assert (rejected.grade, rejected.reasons[0]) == ("reject", reason)


def test_a_format_3_locator_keeps_its_multipliers(store):
    correction = store.find("retinaseg-locator:2").manifest.familiarity
    nothing = dict.fromkeys(correction.weights, 0)
    assert math.exp(correction.of(nothing)) == 1
    assert math.exp(correction.of(nothing | {"plain_pole": 1})) == pytest.approx(1 / 1.3)
    assert math.exp(correction.of(nothing | {"no_landmark": 1})) == pytest.approx(1.8)


def test_every_stored_field_survives_the_upgrade_and_another_reading(store):
    def holds(opened, stored):
        if isinstance(stored, dict):
            return all(holds(opened[key], value) for key, value in stored.items())
        return opened == stored

    for checkpoint in store.checkpoints:
        opened = checkpoint.manifest.model_dump(mode="json")
        assert holds(opened, json.loads((checkpoint.folder / MANIFEST).read_bytes())), checkpoint.folder
        assert Manifest.model_validate(opened) == checkpoint.manifest

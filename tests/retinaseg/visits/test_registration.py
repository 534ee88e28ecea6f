from dataclasses import replace

import cv2
import numpy as np
import pytest

from model_store.imaging.geometry import Circle
from retinaseg.visits import MEASURES, compare_visits
from retinaseg.visits.quadratic import Quadratic
from tests.support.visits import moved, sample_visit, within
from training.visits.known_changes import mirrored

CAMERAS = {
    "turned": (cv2.getRotationMatrix2D((500, 500), 25, 1), (1000, 1000)),
    "upside down": (cv2.getRotationMatrix2D((500, 500), 180, 1), (1000, 1000)),
    "larger, with a margin": ([[2.3, 0, 200], [0, 2.3, 0]], (2700, 2300)),
    "smaller": ([[0.6, 0, 0], [0, 0.6, 0]], (600, 600)),
    "stretched": ([[1.4, 0, 0], [0, 1, 0]], (1400, 1000)),
}


def mapping_of(comparison):
    return Quadratic(np.column_stack([comparison.transform.x, comparison.transform.y]))


def assert_unchanged(comparison):
    assert (comparison.same_eye, comparison.changed, comparison.not_judged) == (True, [], {})
    for name, change in comparison.changes.items():
        assert abs(change.relative_change or change.change) < 0.025, name


@pytest.mark.parametrize("camera", CAMERAS)
def test_another_camera_is_aligned_within_a_pixel_and_changes_nothing(camera):
    matrix, size = CAMERAS[camera]
    comparison = compare_visits(sample_visit(), moved(sample_visit(), matrix, size))
    assert_unchanged(comparison)
    points = np.array([(150.0, 450.0), (500, 200), (700, 750)])
    expected = cv2.transform(points[None], np.array(matrix, float))[0]
    assert np.abs(mapping_of(comparison)(points) - expected).max() < 1.2 * comparison.transform.scale + 0.5
    assert comparison.overlap > 0.95
    assert np.abs(comparison.warped().astype(int) - sample_visit().pixels)[200:800, 200:800].mean() < 1.5


def test_a_stretched_earlier_picture_is_measured_as_round_and_outlined_as_given():
    stretched = moved(sample_visit(), [[1, 0, 0], [0, 1.3, 0]], (1000, 1300))
    comparison = compare_visits(stretched, sample_visit())
    assert_unchanged(comparison)
    box = cv2.boundingRect(np.float32(comparison.outlines.disc))
    assert box == pytest.approx(cv2.boundingRect(stretched.disc.view(np.uint8)), abs=3)
    assert comparison.warped(650).shape == (650, 500, 3)


def test_a_disc_centred_field_is_compared_with_a_macula_centred_one():
    disc = Circle.of(sample_visit().disc)
    around_disc = within(sample_visit(), Circle(disc.x, disc.y, 700))
    around_disc = moved(around_disc, [[1.4, 0, 500 - 1.4 * disc.x], [0, 1.4, 500 - 1.4 * disc.y]])
    comparison = compare_visits(sample_visit(), around_disc)
    assert_unchanged(comparison)
    assert 0.25 < comparison.overlap < 0.45
    assert comparison.transform.scale == pytest.approx(1.4, abs=0.01)


def test_a_wide_field_is_compared_around_its_disc():
    wide = moved(sample_visit(), [[1, 0, 1200], [0, 1, 1000]], (3000, 3000))
    periphery = Circle(1500, 1500, 2950).mask((3000, 3000)) & (wide.pixels[..., 0] < 30)
    wide.pixels[periphery] = 150, 60, 40
    assert_unchanged(compare_visits(sample_visit(), wide))
    assert compare_visits(wide, sample_visit()).same_eye


def test_the_vessels_alone_are_enough_to_align():
    later = moved(sample_visit(), *CAMERAS["turned"])
    comparison = compare_visits(sample_visit(), replace(later, disc=None, cup=None))
    assert comparison.transform.rotation == pytest.approx(-25, abs=0.2)
    assert comparison.not_judged == dict.fromkeys(("cdr_vertical", "rim_narrowest"), "not_segmented")


@pytest.mark.parametrize("other", [mirrored, lambda visit: moved(visit, [[1, 0, 0], [0, -1, 930]])])
def test_a_mirror_image_is_a_different_eye(other):
    comparison = compare_visits(sample_visit(), other(sample_visit()))
    assert (comparison.same_eye, comparison.changes, comparison.transform) == (False, {}, None)
    assert comparison.warped() is None
    assert comparison.discs().shape == (320, 640, 3)
    assert [warning.code for warning in comparison.warnings] == ["different_eye"]


def test_too_poor_a_photograph_is_neither_the_same_eye_nor_another():
    other, nothing = mirrored(sample_visit()), np.zeros((1000, 1000), bool)
    black = replace(other, pixels=0 * other.pixels, vessel=nothing, artery=nothing, disc=nothing, cup=nothing)
    for later in (replace(other, grade="reject"), replace(other, vessel=other.vessel & other.disc), black):
        for pair in ((sample_visit(), later), (later, sample_visit())):
            comparison = compare_visits(*pair)
            assert comparison.same_eye is None
            assert comparison.not_judged == dict.fromkeys(MEASURES, "eye_not_matched")

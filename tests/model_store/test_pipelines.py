from dataclasses import replace

import numpy as np
import pytest

from model_store.imaging.cdr import Extent
from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import Photograph
from model_store.manifest import FLAWS, Interval
from model_store.pipelines.disc_cup import DiscCup, _doubt, segment_disc_cup
from model_store.pipelines.locate import likeliest_disc, locate
from model_store.pipelines.vessels import segment_vessels
from retinaseg.measures.rim import measure_rim
from tests.support.pictures import DISC, FOVEA, dice, fundus
from training.examples.degrade import degraded


@pytest.fixture(scope="module")
def segmented(store, run):
    def masks(pixels):
        vessel, disc = store.model("vessel"), store.model("disc-cup")
        scene = locate(Photograph(np.ascontiguousarray(pixels)), vessel.locator, run)
        found = segment_disc_cup(scene, disc.segmenter, run)
        return scene.eye, np.stack([segment_vessels(scene, vessel.segmenter, run).mask(), found.disc, found.cup])

    return masks


def test_of_two_discs_the_one_level_with_the_fovea_is_taken():
    below, left, right = Circle(230, 480, 45), Circle(25, 230, 40), Circle(400, 260, 40)
    fovea = 205, 250
    assert likeliest_disc([below, left], fovea) == left
    assert likeliest_disc([right, left], fovea) == right
    assert likeliest_disc([below, left], None) == below
    assert likeliest_disc([below], fovea) == below
    assert likeliest_disc([], fovea) is None


def test_a_mirrored_photograph_gives_mirrored_masks_and_the_other_eye(segmented):
    (eye, plain), (other_eye, mirrored) = segmented(fundus()), segmented(fundus()[:, ::-1])
    assert (eye, other_eye) == ("left", "right")
    assert np.all(np.array(list(map(dice, plain, mirrored[..., ::-1]))) > (0.9, 0.96, 0.9))


def test_a_padded_photograph_gives_padded_masks(segmented):
    margins = (31, 170), (250, 9)
    plain, padded = segmented(fundus())[1], segmented(np.pad(fundus(), (*margins, (0, 0))))[1]
    assert np.all(np.array(list(map(dice, np.pad(plain, ((0, 0), *margins)), padded))) > (0.93, 0.97, 0.93))


def test_the_interval_is_wider_where_the_cup_is_unclear(store):
    radius = np.hypot(*np.mgrid[-150:150, -150:150]).astype(np.float32)
    manifest = store.find("disc-cup-ag-net").manifest.model_copy(update={"cdr_interval": Interval(floor=0.05, scale=1)})

    def width(softness):
        disc, cup = np.clip(0.5 + (100 - radius) / 2, 0, 1), np.clip(0.5 + (50 - radius) / softness, 0, 1)
        boxes = Extent(0, 0, 200, 200, 31416), Extent(0, 0, 100, 100, 7854)
        low, high = DiscCup(manifest, disc > 0.5, cup > 0.5, *boxes, _doubt(disc, cup)).cdr_interval
        assert low < 0.5 < high
        return high - low

    assert width(30) > width(2) + 0.2


@pytest.fixture(scope="module")
def scene(store, run):
    return locate(Photograph(fundus()), store.default("locator"), run)


def drawing(disc, cup, softness=1):
    """A network whose outlines lie at these rows of the polar picture: numbers, or one for each column."""
    rows = np.arange(256)[:, None] + np.zeros(288)
    return lambda *_: [(np.stack([(disc - rows) / softness, (cup - rows) / 2]).astype(np.float16),)]


@pytest.mark.parametrize("name", ["disc-cup-ag-net", "disc-cup-std-net", "retinaseg-disc-cup"])
def test_the_outline_has_no_step_where_the_polar_pictures_ends_meet(store, scene, name):
    found = segment_disc_cup(scene, store.find(name), drawing(160, np.linspace(60, 110, 288)))
    widths = np.array(measure_rim(found.disc, found.cup, None, None).profile_px)
    assert np.abs(widths - np.roll(widths, 1)).max() < 3  # the two ends are 10 pixels apart


@pytest.mark.parametrize(("radius", "softness", "uncertain"), [(160, 1, False), (160, 20, True), (80, 1, True)])
def test_a_blurred_outline_or_one_unlike_the_locators_is_uncertain(store, scene, radius, softness, uncertain):
    assert segment_disc_cup(scene, store.find("disc-cup-ag-net"), drawing(radius, 40, softness)).uncertain == uncertain


def test_a_second_look_mends_the_locators_miss(store, scene, run):
    astray = replace(scene, disc=replace(scene.disc, x=scene.disc.x + 0.25 * scene.disc.diameter))
    plain, mended = (segment_disc_cup(each, store.default("disc-cup"), run) for each in (scene, astray))
    assert dice(plain.disc, mended.disc) > 0.96
    assert mended.maps.square.centre == pytest.approx(DISC[:2], abs=10)


def test_each_style_has_its_cup_and_its_interval(store, scene, run):
    narrow = segment_disc_cup(scene, store.default("disc-cup"), run)
    for style, power in (("wide", 1 / 1.3), (1.5, 1.5)):
        found = narrow.in_style(style)
        assert found.cdr.vertical == pytest.approx(narrow.cdr.vertical**power, abs=0.025)
        assert np.mean(found.cdr_interval) == pytest.approx(found.cdr.vertical)
    wide = narrow.manifest.wide_cdr_interval
    assert np.ptp(narrow.in_style("wide").cdr_interval) == pytest.approx(2 * (wide.floor + wide.scale * narrow.doubt))


def test_the_fovea_and_what_the_field_is_centred_on(store, scene, run):
    assert scene.fovea == pytest.approx(FOVEA, abs=DISC[2] / 4)
    assert scene.centring == "macula-centred"
    nasal = locate(Photograph(fundus()[180:410, :215].copy()), store.default("locator"), run)
    assert (nasal.fovea, nasal.centring) == (None, "disc-centred")
    assert "too_little_retina" in nasal.quality.reasons


def test_a_locator_of_format_1_leaves_out_what_it_lacks(store, run):
    old = locate(Photograph(fundus()), store.find("disc-locator"), run)
    assert old.disc
    assert (old.fovea, old.centring, old.quality) == (None, None, None)


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_strong_flaw_is_named(store, scene, run, flaw):
    copy = degraded(np.random.default_rng(1), fundus(), {flaw: 0.95}, 640)
    quality = locate(Photograph(copy), store.default("locator"), run).quality
    assert scene.quality.grade == "good" != quality.grade
    assert flaw in quality.reasons

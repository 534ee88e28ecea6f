import numpy as np
import pytest

from model_store.cdr import Extent
from model_store.manifest import Interval
from model_store.photograph import Photograph
from model_store.pipelines.disc_cup import DiscCup, _doubt, segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.vessels import segment_vessels
from tests.support.pictures import dice, fundus


@pytest.fixture(scope="module")
def segmented(store, run):
    def masks(pixels):
        vessel, disc = store.model("vessel"), store.model("disc-cup")
        scene = locate(Photograph(np.ascontiguousarray(pixels)), vessel.locator, run)
        found = segment_disc_cup(scene, disc.segmenter, run)
        return scene.eye, np.stack([segment_vessels(scene, vessel.segmenter, run).mask(), found.disc, found.cup])

    return masks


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

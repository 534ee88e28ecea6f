import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import retinaseg
from retinaseg.catalogue.warnings import CODES
from retinaseg.cohort.tabulating.table import columns
from tests.support.dicom import dicom
from tests.support.pictures import FOVEA, dice, fundus, opened, saved

WITHOUT_DISC = fundus()[:, 220:]
SETTINGS = """
import logging, os, sys, warnings
import cv2, pydicom, scipy.ndimage, scipy.special, skimage.morphology, tifffile
from PIL import Image, ImageFile

def settings():
    levels = {name: x.level for name, x in logging.root.manager.loggerDict.items() if getattr(x, "level", 0)}
    libraries = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, cv2.getNumThreads()
    return dict(os.environ), list(warnings.filters), levels, libraries, cv2.utils.logging.getLogLevel()

before = settings()
import retinaseg
retinaseg.Analyser, retinaseg.Client, retinaseg.measure
import service
assert settings() == before and "torch" not in sys.modules
"""


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.fixture(scope="module")
def result():
    return retinaseg.analyse(fundus())


def test_importing_loads_no_torch_and_changes_no_setting():
    subprocess.run([sys.executable, "-c", SETTINGS], check=True)


def test_the_result(result, store):
    assert (codes(result), result.quality.grade, result.field, result.eye) == ([], "good", "macula-centred", "left")
    assert (result.fovea.x, result.fovea.y) == pytest.approx(FOVEA, abs=24)
    assert 0.2 < result.cdr.vertical < 0.55
    assert np.array_equal(result.artery_mask ^ result.vein_mask, result.vessel_mask)
    for name in ("vessel", "disc", "cup"):
        assert dice(result.probability(name) > 0.5, getattr(result, f"{name}_mask")) > 0.93
    assert result.probability("artery")[result.artery_mask].min() > 0.49
    assert result.vessel_density == result.measurements.vessels.density
    assert result.provenance.input_sha256 == hashlib.sha256(fundus().tobytes()).hexdigest()
    assert result.provenance.weights_sha256["retinaseg-vessel:3"] == store.find("retinaseg-vessel").manifest.sha256
    assert opened(result._repr_jpeg_()).shape == fundus().shape


def test_the_row_has_the_tables_names(result):
    row, table = result.row(), set(columns(["vessel", "disc-cup"]))
    assert row.keys() <= table
    assert row["cdr_vertical"] == result.cdr.vertical
    assert row["quality_grade"] == "good"
    assert {name for name in table - row.keys() if not name.endswith(("_mask", "_probability"))} == {
        *(
            "path",
            "subject",
            "visit",
            "cdr_difference",
            "overlay",
            "disc_crop",
            "segments_file",
            "dicom_seg",
            "dicom_sr",
        )
    }


def test_every_form_of_input_gives_one_result_from_threads_that_share_an_analyser(result, tmp_path):
    (file := tmp_path / "eye.png").write_bytes(saved(fundus()))
    opaque, deep = np.dstack([fundus(), np.full((640, 664), 255, np.uint8)]), fundus().astype(np.uint16) * 257
    forms = [
        file,
        str(file),
        file.read_bytes(),
        Image.open(file),
        opaque,
        deep,
        np.asfortranarray(fundus().astype(int)),
    ]
    analyser = retinaseg.Analyser(device="cpu")
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda form: analyser.analyse(form, task="disc-cup"), forms))
    assert all(each.cdr == result.cdr and each.vessel_mask is None for each in found)


@pytest.mark.parametrize(
    ("photograph", "options", "code", "said"),
    [
        (fundus() / 255, {}, "invalid_parameter", "float64"),
        (np.moveaxis(fundus(), -1, 0), {}, "invalid_parameter", "channels first"),
        (fundus()[None], {}, "invalid_parameter", "1 x 640 x 664 x 3"),
        (fundus()[:20], {}, "image_too_small", "64"),
        ([1, 2], {}, "invalid_parameter", "list"),
        ("no-such-eye.jpg", {}, "missing_file", "no-such-eye.jpg"),
        (b"%PDF-1.4" * 30, {}, "unsupported_format", "JPEG"),
        (0 * fundus(), {}, "not_a_fundus", "force"),
        (WITHOUT_DISC, {"task": "disc-cup"}, "disc_not_found", "disc"),
        (fundus(), {"cup_style": "broad"}, "invalid_parameter", "narrow, wide"),
        (fundus(), {"eye": "both"}, "invalid_parameter", "eye"),
        (fundus(), {"task": "cup"}, "invalid_parameter", "disc-cup"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(photograph, options, code, said):
    with pytest.raises(retinaseg.Refusal) as refused:
        retinaseg.analyse(photograph, **options)
    assert refused.value.code == code
    assert said in refused.value.detail


def test_without_a_disc_the_vessels_are_still_given():
    found = retinaseg.analyse(WITHOUT_DISC)
    assert (found.cdr.vertical, found.disc_mask, found.row()["error"]) == (None, None, "disc_not_found")
    assert found.vessel_density > 0.05
    assert codes(found).count("disc_not_found") == 1


@pytest.mark.parametrize(
    ("photograph", "options", "code"),
    [
        (fundus(), {"eye": "right"}, "eye_conflict"),
        (fundus()[..., ::-1], {"force": True, "keep_doubtful": True}, "swapped_colours"),
        (fundus()[..., 1], {}, "red_free"),
        (fundus() * np.uint8([0, 1, 0]), {}, "red_free"),
        (dicom(fundus(), ImageLaterality="R"), {}, "eye_conflict"),
        (dicom(fundus(), ImageLaterality="R"), {"eye": "left"}, "eye_conflict"),
        (dicom(fundus(), PixelSpacing=[1, 1]), {}, "implausible_pixel_size"),
        (fundus(), {"pixel_size_um": 0.018}, "implausible_pixel_size"),
        (np.hstack([fundus(), fundus()[:, ::-1]]), {}, "several_discs"),
        (np.hstack([fundus()[:, :630], fundus()[:, 10:]]), {"keep_doubtful": True}, "several_discs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_gets_its_warning(photograph, options, code):
    found = retinaseg.analyse(photograph, task="disc-cup", **options)
    assert code in codes(found)
    assert set(codes(found)) <= set(CODES)
    assert found.rim.inferior.um is None


def test_a_checkpoint_without_styles_says_so():
    found = retinaseg.Analyser(disc_cup_model="disc-cup-ag-net").analyse(fundus(), cup_style="wide", task="disc-cup")
    assert (codes(found), found.disc_cup.numbers.cup_style, found.quality) == (["no_cup_style"], None, None)


def test_float32_is_named_and_near_the_tuned_path(result):
    exact = retinaseg.Analyser(precision="float32").analyse(fundus(), task="disc-cup")
    assert exact.provenance.precision == "float32"
    assert exact.cdr.vertical == pytest.approx(result.cdr.vertical, abs=0.02)


def test_measuring_the_products_own_masks_gives_its_numbers_again(result):
    masks = {name: getattr(result, f"{name}_mask") for name in ("vessel", "artery", "vein", "disc", "cup")}
    again = retinaseg.measure(**masks, field=fundus().max(2) > 15, eye="left")
    assert (again.cdr, again.rim) == (result.cdr, result.rim)
    assert again.vessel_density == pytest.approx(result.vessel_density, rel=0.03)
    assert again.measurements.vessels.tortuosity == pytest.approx(result.measurements.vessels.tortuosity, abs=0.01)

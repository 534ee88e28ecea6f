import re
from types import SimpleNamespace

import numpy as np
import pytest

from retinaseg.cohort.outputs.report import write_report
from retinaseg.cohort.pictures import draw_pictures
from tests.support.pictures import ellipse, opened

CLEAN = {"locator": "l:1", "quality_grade": "good", "cdr_vertical": 0.4, "cdr_low": 0.27, "cdr_high": 0.53}
ROWS = {
    "clean": CLEAN | {"warnings": "too_few_veins not_in_manifest no_cup_style"},
    "cupped": CLEAN | {"cdr_vertical": 0.8, "quality_grade": "usable"},
    "poor": CLEAN | {"quality_grade": "reject", "warnings": "poor_quality blurred"},
    "no-disc": {"locator": "l:1", "quality_grade": "good", "error_detail": "No disc."}
    | dict.fromkeys(("error", "warnings"), "disc_not_found"),
    "cat": {"error": "not_a_fundus", "error_detail": "No fundus.", "overlay": None},
}


@pytest.fixture
def page(tmp_path):
    rows = ({"path": name, "overlay": f"{name}.jpg"} | row for name, row in ROWS.items())
    summary = write_report(tmp_path / "report.html", rows, ["These differ: 1 and 01."])
    assert summary == "5 photographs, 2 with an error. 2 good, 1 usable, 1 rejected, 1 failed."
    return (tmp_path / "report.html").read_text()


def test_it_leads_with_the_counts(page):
    counts = re.findall(r"<b>(\d+)</b> (\w+)", page.partition("<p>")[0])
    assert counts == [("2", "good"), ("1", "usable"), ("1", "rejected"), ("1", "failed")]


def test_only_doubtful_photographs_are_shown_as_such(page):
    doubtful, unusual = (re.findall(r'src="([^"]*).jpg"', part) for part in page.split("Unusual values"))
    assert (doubtful, unusual) == (["poor", "no-disc"], ["cupped"])


def test_each_doubt_counts_once_and_in_words(page):
    assert ">No disc was found<td>1" in page and not re.search(r"[a-z]_[a-z]", re.sub("<.*?>", "", page))


@pytest.mark.parametrize("side", [200, 565, 1400])
def test_an_outline_is_more_its_colour_than_black(side):
    disc, none = ellipse((side, side), (side // 2, side // 2), (side // 8, side // 8)), np.zeros((side, side), bool)
    masks = dict.fromkeys(("vessel_mask", "artery_mask", "vein_mask")) | {"disc_mask": disc, "cup_mask": none}
    result = SimpleNamespace(pixels=np.full((side, side, 3), 128, np.uint8), **masks)
    overlay = opened(draw_pictures(result)["overlay"])
    assert (overlay > 190).sum() > (overlay < 66).sum() > 0

import re
from types import SimpleNamespace

import numpy as np
import pytest

from model_store.imaging import overlay
from retinaseg.cohort.changes.stored import Compared
from retinaseg.cohort.pictures import CROP_SIDE, draw_pictures
from retinaseg.visits import ComparisonNumbers, judge
from retinaseg.visits.records import Change
from tests.support.cohort import thresholds, write, write_study
from tests.support.pictures import ellipse, opened

STUDY = [
    "A,1,R,0.4 warning=too_few_veins",
    "A,1,L,0.8",
    "B,1,R,0.3 rejected",
    "B,1,L,0.9 unreadable",
    "C,1,R,disc_not_found",
    "C,1,L,corrupt_image",
]


@pytest.fixture
def out(stand_in, tmp_path):
    said = stand_in.run(*write_study(tmp_path, *STUDY), "--cup-style", "wide")
    assert "6 photographs, 2 with an error. 3 good, 0 usable, 1 rejected, 1 failed, 1 without a disc." in said
    return tmp_path / "out"


def test_it_leads_with_the_counts_and_the_cup_style(out):
    page = (out / "report.html").read_text()
    counts = dict(re.findall(r"<b>(\d+)</b> (good|without a disc|usable)", page.partition("<p>")[0]))
    assert counts == {"3": "good", "0": "usable", "1": "without a disc"}
    assert "The cup style is <b>wide</b>" in page


def test_doubtful_photographs_are_shown_with_their_discs_and_their_reasons_in_words(out):
    page = (out / "report.html").read_text()
    doubtful, unusual = (re.findall(r'src="disc-crops/(\d)', part) for part in page.split('id="unusual"'))
    assert (doubtful, unusual) == (["3", "2"], ["1"])
    assert page.count("larger than the other eye") == 1
    assert "Too poor for vessel measures (blur, dark)" in page
    assert "be read (shadow)" in page
    assert ">No disc was found<td>1" in page
    assert not re.search(r"[a-z]_[a-z]", re.sub("<.*?>", "", page))


def section(page, anchor):
    return re.search(f'id="{anchor}">(.*?)<h[23]', page, re.DOTALL)[1]


def whole_photographs(page, anchor):
    return re.findall(r'href="overlays/(\d+)', section(page, anchor))


def test_eyes_and_people_count_once_and_each_that_needs_a_look_is_shown(stand_in, tmp_path):
    lines = [
        *("A,1,R,0.3", "A,2,R,0.5", "A,3,R,0.7"),
        *("B,1,R,0.3 stranger", "B,2,R,0.3", "B,3,R,0.3"),
        *("C,1,R,0.3", "C,2,R,0.3 unreadable"),
        *("D,spring,R,0.3", "D,autumn,R,0.3"),
    ]
    said = stand_in.run(*write_study(tmp_path, *lines), "--refer-cdr", "0.6")
    page = (tmp_path / "out/report.html").read_text()
    assert "People: 1 refer, 1 review, 1 retake, 1 pass." in said
    assert "Changed eyes: 1<" in page
    assert re.search(r"Suspected mix-ups: 1\s*<", page)
    assert whole_photographs(page, "referred") == ["2"]
    assert whole_photographs(page, "to-review") == ["3"]
    assert whole_photographs(page, "to-retake") == ["7"]
    assert whole_photographs(page, "changed") == ["0", "1", "2"]
    assert whole_photographs(page, "mix-ups") == ["3", "4", "5"]
    assert whole_photographs(page, "not-judged") == ["6", "7", "8", "9"]
    links = set(re.findall(r'href="#([\w-]+)"', page))
    assert links == set(re.findall(r' id="([\w-]+)"', page))


def with_comparisons(stand_in, numbers_for):
    def compare(earlier, later):
        return Compared(numbers_for(earlier.photograph[:3], later.photograph[:3]).model_dump_json(), None)

    stand_in.compare = compare


def test_a_slow_growth_of_the_cup_is_named_beside_another_measures_change(stand_in, tmp_path):
    def numbers_for(earlier, later):
        measure = {(b"0.4", b"0.5"): "rim_narrowest", (b"0.3", b"0.5"): "cdr_vertical"}.get((earlier, later))
        change = Change(earlier=0.3, later=0.5, change=0.2, smallest_change=0, uncertainty=0)
        return judge(ComparisonNumbers(same_eye=True, changes={measure: change} if measure else {}), thresholds(0.05))

    with_comparisons(stand_in, numbers_for)
    stand_in.run(*write_study(tmp_path, "A,1,R,0.3", "A,2,R,0.4", "A,3,R,0.5"))
    changed = section((tmp_path / "out/report.html").read_text(), "changed")
    assert "Visits 2 and 3: Narrowest rim +0.20." in changed
    assert "Visits 1 and 3: Vertical CDR +0.20." in changed


def test_mix_ups_that_could_not_be_looked_for_are_not_counted_as_none(stand_in, tmp_path):
    unmatched = ComparisonNumbers(same_eye=None, not_judged={"cdr_vertical": "eye_not_matched"})
    with_comparisons(stand_in, lambda *_: unmatched)
    said = stand_in.run(*write_study(tmp_path, "A,1,R,0.3", "A,2,R,0.4"), "--task", "vessel")
    assert "1 eye could not be checked for a mix-up. Run them with --task both." in said
    assert "Suspected mix-ups: not checked" in (tmp_path / "out/report.html").read_text()
    assert "could not be ruled out in 1 eye" in (tmp_path / "out/methods.txt").read_text()


def test_every_doubtful_photograph_is_named(stand_in, tmp_path):
    stand_in.run(write(tmp_path, {f"{k}.jpg": f"0.4 warning=blurred number={k}" for k in range(30)}), "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert sorted(map(int, re.findall(r">(\d+).jpg<", page))) == list(range(30))


@pytest.mark.parametrize("flags", [[], ["--keep-doubtful"]])
def test_the_plots_have_the_trusted_numbers_and_each_pair_of_eyes_once(stand_in, tmp_path, monkeypatch, flags):
    plotted = {name: name for name in ("cdr_vertical", "cdr_difference", "vessel_density")}
    monkeypatch.setattr("retinaseg.cohort.outputs.report.PLOTTED", plotted)
    stand_in.run(*write_study(tmp_path, *STUDY), *flags)
    captions = re.findall(r"<br>median (\S+) of (\d+)", (tmp_path / "out/report.html").read_text())
    assert captions == [("0.400", "3"), ("-0.400", "1"), ("0.100", "4")]


def test_the_methods_count_people_and_exclusions_and_cite_only_what_was_used(out):
    text = (out / "methods.txt").read_text()
    assert "6 fundus photographs" in text
    assert "6 eyes of 3 participants" in text
    assert [re.split(r"  +", line) for line in text.split("\n\n")[1].splitlines()] == [
        ["Photographs excluded, by reason", "Disc and cup measures", "Vessel measures"],
        ["The file is damaged", "1", "1"],
        ["No disc was found", "1", "0"],
        ["The disc can't be read", "1", "0"],
        ["Too poor for vessel measures", "0", "1"],
        ["Total", "3", "2"],
    ]
    assert "Attention guided network" in text
    assert "Knudtson" not in text
    assert "follow-up" not in text


def test_the_methods_and_the_report_say_which_kinds_of_picture_are_mixed(stand_in, tmp_path):
    marks = ["colour warning=stretched_picture", "colour", "wide-field warning=wide_field", "angiogram rejected"]
    stand_in.run(write(tmp_path, {f"{k}.jpg": f"0.4 kind={mark}" for k, mark in enumerate(marks)}), "--out", tmp_path)
    text, page = ((tmp_path / name).read_text() for name in ("methods.txt", "report.html"))
    assert "2 colour, 1 wide-field." in text
    assert "2 colour, 1 wide-field." in page
    assert "angiogram" not in text
    assert "not comparable with those of a 45-degree" in text
    assert "stretched in 1 photograph," in text


def test_the_methods_count_what_is_unknown_or_not_judged(stand_in, tmp_path):
    stand_in.run(*write_study(tmp_path, "A,1,R,0.4", "A,2,R,0.4 unreadable", "B,1,,corrupt_image"))
    text = (tmp_path / "out/methods.txt").read_text()
    assert "from 2 participants" in text
    assert "unknown for 1 photograph, and the others showed 1 eye." in text
    assert "for these reasons: a photograph's numbers are withheld (1)." in text


def test_the_disc_fills_its_crop_and_no_vessel_colour_covers_it():
    shape = 1500, 2000
    disc, cup = ellipse(shape, (100, 700), (90, 90)), ellipse(shape, (100, 700), (40, 40))
    masks = {"vessel_mask": np.ones(shape, bool), "artery_mask": None, "vein_mask": None}
    result = SimpleNamespace(pixels=np.full((*shape, 3), 128, np.uint8), disc_mask=disc, cup_mask=cup, **masks)
    crop = opened(draw_pictures(result)["disc_crop"]).astype(int)
    white, green, blue = (np.abs(crop - colour).max(2) < 50 for colour in (overlay.DISC, overlay.CUP, overlay.VESSEL))
    assert np.ptp(np.nonzero(white)[0]) > CROP_SIDE / 2
    assert green.any()
    assert blue.mean() < 0.001


@pytest.mark.parametrize("side", [200, 565, 1400])
def test_an_outline_is_more_its_colour_than_black(side):
    disc, none = ellipse((side, side), (side // 2, side // 2), (side // 8, side // 8)), np.zeros((side, side), bool)
    masks = dict.fromkeys(("vessel_mask", "artery_mask", "vein_mask")) | {"disc_mask": disc, "cup_mask": none}
    result = SimpleNamespace(pixels=np.full((side, side, 3), 128, np.uint8), **masks)
    overlay = opened(draw_pictures(result)["overlay"])
    assert (overlay > 190).sum() > (overlay < 66).sum() > 0

import re

import numpy as np
import pytest
from scipy import stats

from retinaseg import Refusal
from retinaseg.calibration import advice
from retinaseg.calibration.fitting import fit
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import LeftOut
from retinaseg.calibration.page import bland_altman_plots, write_page
from retinaseg.calibration.readings import POWERS, Reading

OURS = np.linspace(0.25, 0.75, 20)
NOISE = np.tile([1, -1, -1, 1], 5)


def readings(graders, name="{}.jpg"):
    return [Reading(Graded(name.format(k), None, theirs), OURS[k] ** POWERS) for k, theirs in enumerate(graders)]


@pytest.mark.parametrize(("power", "side"), [(0.6, "larger"), (0.83, "larger"), (1.4, "smaller")])
def test_the_graders_power_is_found(power, side):
    found = fit(readings(OURS**power + 0.02 * NOISE), "model:1")
    assert (found.cup_style, found.gain, found.warnings) == (power, True, [])
    assert found.after.error == pytest.approx(0.02, abs=0.0015)
    assert abs(found.after.bias) < 0.002
    assert side in advice.style_verdict(found)
    assert all(str(power) in use for use in advice.style_uses(found))


def test_the_figures_before_are_bland_and_altmans():
    differences = OURS - (graders := OURS**0.8 + 0.02 * NOISE)
    before = fit(readings(graders), "model:1").before
    assert before.bias_interval == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval(), abs=1e-6)
    assert before.limits == pytest.approx(differences.mean() + np.array([-1.96, 1.96]) * stats.tstd(differences), 1e-4)


def test_a_photographs_own_grade_has_no_say_in_its_value_after():
    graders = OURS**0.8
    graders[7] += 0.35
    found = fit(readings(graders), "model:1")
    assert found.fitted < 0.77
    assert found.cases[7].after == pytest.approx(OURS[7] ** 0.8, abs=1e-5)
    assert re.search(r"pulls the fit: 7.jpg\. ", found.warnings[0])


@pytest.mark.parametrize(
    ("graders", "in_use", "why"),
    [
        (OURS + 0.006, "narrow", "under 0.01 already"),
        (OURS ** (1 / 1.3), "wide", "under 0.01 already"),
        (OURS + 0.02 + 0.08 * NOISE, "narrow", "could be chance"),
        (OURS + 0.15 * (np.arange(20) % 4 == 0), 1.0, "no smaller error"),
    ],
)
def test_no_gain_is_said_with_its_reason(graders, in_use, why):
    found = fit(readings(graders), "model:1", in_use)
    assert (found.gain, found.cup_style, advice.style_uses(found)) == (False, in_use, [])
    assert advice.style_verdict(found).startswith(f"No gain: keep the cup style {in_use}.")
    assert why in advice.style_verdict(found)


def test_graders_who_agree_are_seldom_told_to_change():
    rng = np.random.default_rng(0)
    assert sum(fit(readings(OURS + rng.normal(0, 0.07, 20)), "model:1").gain for _ in range(200)) <= 15


@pytest.mark.parametrize(("grade", "limit"), [(0.97, 0.25), (0.01, 4)])
def test_a_fit_at_the_limit_says_so(grade, limit):
    found = fit(readings(np.full(20, grade)), "model:1")
    assert found.fitted == limit
    assert f"stops at {limit:g}, the limit" in found.warnings[0]


def test_few_photographs_are_warned_of_and_too_few_refused():
    assert "only 5 photographs" in fit(readings(OURS**0.8)[:5], "model:1").warnings[0]
    with pytest.raises(Refusal, match=r"(?s)at least 5.*Usable: 4.*Left out a.jpg: Why.*And 2 more"):
        fit(readings(OURS)[:4], "model:1", left_out=[LeftOut("a.jpg", "Why.")] * 12)


def test_the_page_plots_each_difference_against_the_mean_and_keeps_names_as_text(tmp_path):
    name, graders = "<img onerror>$x&.jpg", OURS**0.7 + 0.02 * NOISE
    graders[0] += 0.4
    named = readings(graders, name)
    write_page(found := fit(named, "model:1", left_out=[LeftOut(name, name)]), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<img onerror" not in page
    assert "&lt;img onerror&gt;$x&amp;.jpg" in page
    assert 'src="http' not in page
    assert f"--cup-style {found.fitted}" in page
    for plot, ours in zip(bland_altman_plots(found), (OURS, [case.after for case in found.cases]), strict=True):
        x, y = np.array(plot.axes.collections[0].get_offsets()).T
        assert (x, y) == (pytest.approx((ours + graders) / 2, abs=1e-4), pytest.approx(ours - graders, abs=1e-4))
        assert np.abs(y).max() < plot.axes.get_ylim()[1]
        assert plot.uri in page

import pickle
from dataclasses import replace

import pytest

import retinaseg
from model_store.errors import ResultWarning
from model_store.imaging.cup_style import restyled
from model_store.imaging.photograph import Photograph
from retinaseg.visits import MEASURES, Visit, compare_visits
from tests.support.visits import moved, sample_result, sample_visit
from training.evaluation.degradations import DEGRADATIONS, degraded_copy
from training.visits.known_changes import narrowed, with_larger_cup


def test_narrower_arteries_are_flagged_and_the_veins_are_not():
    visit = sample_visit()
    comparison = retinaseg.compare(sample_result(), narrowed(visit.pixels, visit.artery))
    assert comparison.changed == ["artery_calibre"]
    assert comparison.changes["artery_calibre"].relative_change == pytest.approx(-0.1, abs=0.025)
    assert abs(comparison.changes["vein_calibre"].relative_change) < 0.015


def test_a_larger_cup_is_flagged_and_thins_the_rim():
    visit = sample_visit()
    comparison = retinaseg.compare(sample_result(), with_larger_cup(visit.pixels, visit.disc, visit.cup))
    assert "cdr_vertical" in comparison.changed
    assert not {"artery_calibre", "vein_calibre"} & set(comparison.changed)
    assert comparison.changes["cdr_vertical"].change == pytest.approx(0.1, abs=0.05)
    assert comparison.rim.sectors["superior"].change + comparison.rim.sectors["inferior"].change < -0.04


def test_a_cup_that_is_only_outlined_differently_has_not_changed():
    visit = sample_visit()
    comparison = compare_visits(visit, replace(visit, cup=restyled(visit.disc, visit.cup, 0.75)))
    assert comparison.changes["cdr_vertical"].change > 0.08
    assert comparison.changed == []


@pytest.mark.parametrize("flaw", ["haze", "blur", "shadow"])
def test_a_poorer_picture_does_not_change_the_calibres(flaw):
    visit = sample_visit()
    poorer = replace(visit, pixels=degraded_copy(Photograph(visit.pixels), DEGRADATIONS[flaw]).pixels)
    for comparison in (compare_visits(visit, poorer), compare_visits(poorer, visit)):
        assert comparison.changed == []
        assert all(abs(comparison.changes[name].relative_change) < 0.03 for name in ("artery_calibre", "vein_calibre"))


def test_a_withheld_number_is_not_judged_even_where_it_is_kept():
    visit = sample_visit()
    later = replace(visit, pixels=narrowed(visit.pixels, visit.artery), vessels_withheld=True)
    plain, kept = (compare_visits(visit, later, keep_doubtful=keep) for keep in (False, True))
    assert list(plain.changes) == ["cdr_vertical", "rim_narrowest"]
    assert kept.changes["artery_calibre"].relative_change < -0.07
    for comparison in (plain, kept):
        assert comparison.changed == []
        assert set(comparison.not_judged.values()) == {"withheld"}
        assert comparison.prevented_by == {"artery_calibre": ["later"], "vein_calibre": ["later"]}
        assert [warning.code for warning in comparison.warnings] == ["change_not_judged"]


@pytest.mark.parametrize(
    ("difference", "reason"),
    [
        ({"disc_withheld": True}, "withheld"),
        ({"disc_cup_model": "mine:1"}, "different_models"),
        ({"cup_style": "wide"}, "different_cup_style"),
    ],
)
def test_discs_that_were_not_read_alike_are_not_judged(difference, reason):
    comparison = compare_visits(sample_visit(), replace(sample_visit(), **difference))
    assert comparison.not_judged == {"cdr_vertical": reason, "rim_narrowest": reason}
    assert comparison.rim is None


@pytest.mark.parametrize("mirrored", [False, True])
def test_each_photographs_own_warnings_are_kept(mirrored):
    result = sample_result()
    overview = result.overview.model_copy(update={"warnings": [ResultWarning("red_free", "It is grey.")]})
    later = Visit.of(replace(result, overview=overview))
    if mirrored:
        later = moved(later, [[-1, 0, 999], [0, 1, 0]])
    comparison = compare_visits(result, later)
    assert comparison.same_eye is not mirrored
    assert comparison.warnings[-1] == ResultWarning("red_free", "The later photograph: It is grey.")


def test_a_result_agrees_with_itself_and_the_comparison_can_be_pickled():
    comparison = pickle.loads(pickle.dumps(retinaseg.compare(sample_result(), sample_result())))
    assert [comparison.changes[name].change for name in MEASURES] == pytest.approx([0] * 4, abs=0.008)
    assert comparison.row()["cdr_vertical_earlier"] == pytest.approx(sample_result().cdr.vertical, abs=0.01)

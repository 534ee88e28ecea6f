import numpy as np
import pytest

from model_store.imaging.cdr import extent, ratios
from model_store.imaging.cup_style import parse_style, restyled, vertical_cdrs
from tests.support.pictures import dice, ellipse

SHAPE = (500, 600)
DISC = ellipse(SHAPE, (300, 250), (180, 200))


@pytest.mark.parametrize("ratio", [0.15, 0.45, 0.8])
@pytest.mark.parametrize("power", [1 / 1.3, 1.3, 2])
def test_a_central_cups_ratio_is_raised_to_the_power(ratio, power):
    cup = restyled(DISC, ellipse(SHAPE, (300, 250), (180 * ratio, 200 * ratio)), power)
    found = ratios(extent(DISC), extent(cup))
    assert (found.vertical, found.horizontal) == pytest.approx([ratio**power] * 2, abs=0.008)


def test_an_off_centre_cup_stays_in_its_disc_and_comes_back():
    cup = ellipse(SHAPE, (370, 280), (90, 110), 20)
    wide = restyled(DISC, cup, 0.5)
    assert not (wide & ~DISC).any()
    assert not (cup & ~wide).any()
    assert dice(restyled(DISC, wide, 2), cup) > 0.97


@pytest.mark.parametrize("centre", [(300, 250), (370, 280), (300, 130)], ids=["central", "aside", "at the disc's edge"])
def test_the_cdrs_at_many_powers_are_those_of_the_restyled_masks(centre):
    cup, powers = ellipse(SHAPE, centre, (90, 110), 20) & DISC, np.array([0.25, 0.7, 1, 1.5, 4])
    drawn = [extent(restyled(DISC, cup, power)).height / extent(DISC).height for power in powers]
    assert vertical_cdrs(DISC, cup, powers) == pytest.approx(drawn, abs=0.003)


def test_no_cup_stays_none():
    assert not restyled(DISC, DISC & False, 0.5).any()


def test_styles_as_people_write_them():
    assert list(map(parse_style, ["Wide", " narrow", "0.9", 1])) == ["wide", "narrow", 0.9, 1.0]
    for wrong in ("broad", "0", "-1", "nan", "inf", "9", True):
        with pytest.raises(ValueError, match="narrow, wide, or a number"):
            parse_style(wrong)

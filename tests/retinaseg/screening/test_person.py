import numpy as np
import pytest

import retinaseg
from model_store.errors import DiscNotFound
from retinaseg.errors import InvalidParameter
from retinaseg.screening.person import screen_person
from retinaseg.screening.records import ScreenOptions
from service.errors import Overloaded
from tests.support.pictures import fundus, jpeg


def test_paths_and_arrays_are_screened_and_a_missing_file_is_listed(tmp_path):
    (tmp_path / "os.jpg").write_bytes(jpeg())
    screening = retinaseg.screen([tmp_path / "os.jpg", np.fliplr(fundus()), tmp_path / "lost.jpg"], refer_cdr=0.3)
    assert [(eye.eye, eye.mark) for eye in screening.eyes] == [("right", "refer"), ("left", "refer")]
    assert [(one.name, one.error) for one in screening.photographs] == [
        ("os.jpg", None),
        (None, None),
        ("lost.jpg", "missing_file"),
    ]
    assert screening.html().count("data:image/jpeg") == 4


def test_a_single_path_is_one_photograph():
    assert [one.name for one in retinaseg.screen("lost.jpg", refer_cdr=0.6).photographs] == ["lost.jpg"]


@pytest.mark.parametrize(
    ("photographs", "options"),
    [([], {"refer_cdr": 0.6}), ([b"x"], {}), ([np.zeros((99, 99))], {"refer_cdr": 0.6})],
    ids=["no photograph", "no cut-off", "an array of floats"],
)
def test_a_mistake_in_the_call_is_an_error_and_no_retake(photographs, options):
    with pytest.raises(InvalidParameter):
        retinaseg.screen(photographs, **options)


def test_a_busy_server_is_an_error_and_no_retake():
    def busy(*_, **__):
        raise Overloaded("Try again shortly.")

    with pytest.raises(Overloaded):
        screen_person([jpeg()], busy, ScreenOptions(refer_cdr=0.6))


def test_a_photograph_without_a_disc_keeps_its_warnings_as_in_a_cohort(monkeypatch):
    def no_disc(*_):
        raise DiscNotFound("No disc was found.")

    monkeypatch.setattr("retinaseg.analysis.segment_disc_cup", no_disc)
    [eye] = retinaseg.screen(jpeg(), refer_cdr=0.6).eyes
    assert (eye.mark, eye.reason_codes) == ("retake", ["disc_not_found"])
    assert retinaseg.screen([jpeg(), jpeg()], refer_cdr=0.6).referral == "review"

import pytest

from retinaseg.cohort.jobs import Output
from service.benchmark.cohort import cohort_cost


@pytest.mark.slow
def test_a_replayed_cohort_is_measured():
    cost = cohort_cost(40, Output({"locator": "l:1", "cdr_vertical": 0.4}, {"overlay": b"a picture"}))
    assert cost.rows == 40
    assert cost.peak_mb > 10
    assert cost.process_ms_a_row > 0

import pytest

from service.benchmark.load import Reply, SteadyState, put_load
from service.benchmark.report import print_report
from service.benchmark.results import NetworkTimes, Pass, ProcessorTime, Results
from tests.support.pictures import jpeg


def test_the_rate_leaves_out_the_start_the_end_and_what_was_refused():
    state = SteadyState(clients=4, requests=20)
    moments = [10 + k / 10 for k in range(4)] + [10.3 + k / 4 for k in range(1, 21)] + [30, 31, 32]
    for moment in moments:
        state.add(Reply(0, moment - 0.01, None))
        state.add(Reply(0, moment, {}))
    assert state.is_over
    assert state.rate == pytest.approx(4)


@pytest.mark.slow
def test_the_report_gives_what_was_measured_and_no_target(server, capsys):
    load = put_load(server, "disc-cup", "small", jpeg(), 2, 4)
    assert load.requests >= 4
    assert (load.refused, load.megapixels) == (0, 0.42496)
    assert load.stage_ms["inference"] < load.median_ms <= load.p95_ms <= load.p99_ms
    assert load.peak_mb > 100
    form = put_load(server, "screen", "largest, 16 bits", jpeg(), 1, 2)
    assert form.stage_ms == {}

    shipped = {"retinaseg-vessel": Pass(eager_ms=150, tuned_ms=100)}
    networks = NetworkTimes(processor="A processor", precision="int8", paper_size_ms={"ag-net": 500}, shipped=shipped)
    milliseconds = {"http_ms": 6, "pixel_workers_ms": 25, "networks_ms": 90, "pillow_decode_ms": 40}
    times = ProcessorTime(task="vessel", photograph="small", pixel_workers=2, **milliseconds)
    figures = {"ready_seconds": 5, "cuda_graphs": 12, "cohort_ms": 300, "soak_mb": [900, 901]}
    print_report(Results(device="cuda:0", networks=networks, loads=[load, form], processor_times=[times], **figures))
    printed = capsys.readouterr().out
    for expected in ("1.50", "0.15", "0.4, 16 bits", "12 CUDA graphs", "900, 901"):
        assert expected in printed
    assert "target" not in printed.lower()

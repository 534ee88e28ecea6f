"""The benchmark's tables. They are Markdown too, to be pasted as they are."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from service.benchmark.results import Load, Results
from service.metrics import PAPER_SECONDS

STAGES = ("decode", "queue", "inference", "encode")


def _table(header: str, rows: Iterable[Iterable[object]]) -> Table:
    def shown(value: object) -> str:
        return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}" if isinstance(value, float) else str(value)

    table = Table(*header.split("|"), box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(shown, row))
    return table


def _size(load: Load) -> str:
    _, comma, depth = load.photograph.partition(",")
    return f"{load.megapixels:.1f}{comma}{depth}"


def print_report(results: Results) -> None:
    networks, console = results.networks, Console(markup=False, highlight=False, width=200)
    paper = {architecture: 1000 * seconds for architecture, seconds in PAPER_SECONDS.items()}
    console.print(f"{networks.processor}; the tuned path computes in {networks.precision}. Times are milliseconds.")
    console.print(
        _table(
            "Papers' size, eager float32|Here|Paper's Table 3 (Titan X)",
            ((name, ms, paper.get(name, "")) for name, ms in networks.paper_size_ms.items()),
        ),
        _table(
            "Checkpoint|Eager float32|Tuned|Speed-up",
            ((name, t.eager_ms, t.tuned_ms, t.eager_ms / t.tuned_ms) for name, t in networks.shipped.items()),
        ),
        _table(
            "Route|Megapixels|Clients|Median|95th|99th|Images/s|Decode|Queue|Inference|Encode|Peak MB|Refused",
            (
                [x.task, _size(x), x.clients, x.median_ms, x.p95_ms, x.p99_ms, x.images_per_second]
                + [x.stage_ms[stage] for stage in STAGES]
                + [x.peak_mb, x.refused]
                for x in results.loads
            ),
        ),
        _table(
            "Around the networks|Photograph|Processor time|In Pillow decodings of the large photograph",
            (dict(cost).values() for cost in results.pixel_work.costs),
        ),
        _table(
            "With instant networks|Pixel workers|A second, on one core|On two|Two cores over the best on one",
            (
                (
                    x.work,
                    "" if x.pixel_workers is None else x.pixel_workers,
                    x.one_core,
                    x.two_cores,
                    results.pixel_work.gain(x),
                )
                for x in results.pixel_work.scalings
            ),
        ),
        *(
            _table("A real cohort|Time for each photograph", [("retinaseg segment", ms)])
            for ms in [results.cohort_ms]
            if ms
        ),
        *(
            _table("A cohort's rows|Peak MB|Processor time a row", (dict(c).values() for c in (x.small, x.large)))
            for x in filter(None, [results.cohort])
        ),
        _table(
            "Target|Measured|Limit|Met",
            (
                (t.name, t.measured, f"at {'least' if t.at_least else 'most'} {t.limit:g}", "yes" if t.met else "NO")
                for t in results.targets
            ),
        ),
    )

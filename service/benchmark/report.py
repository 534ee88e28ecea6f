"""The benchmark's tables. They are Markdown too, to be pasted as they are."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from service.benchmark.results import Load, PixelWork, Results, Scaling, Target
from service.metrics import PAPER_SECONDS

STAGES = ("decode", "queue", "inference", "encode")


def _cell(value: object) -> str:
    """A float keeps about three significant digits."""
    if not isinstance(value, float):
        return str(value)
    if value >= 100:
        return f"{value:.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _table(header: str, rows: Iterable[Iterable[object]]) -> Table:
    table = Table(*header.split("|"), box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _size(load: Load) -> str:
    _, comma, depth = load.photograph.partition(",")
    return f"{load.megapixels:.1f}{comma}{depth}"


def _load_row(load: Load) -> list[object]:
    latencies = load.median_ms, load.p95_ms, load.p99_ms
    stages = [load.stage_ms[stage] for stage in STAGES]
    request = load.task, _size(load), load.clients
    return [*request, *latencies, load.images_per_second, *stages, load.peak_mb, load.refused]


def _scaling_row(scaling: Scaling, work: PixelWork) -> list[object]:
    workers = "" if scaling.pixel_workers is None else scaling.pixel_workers
    return [scaling.work, workers, scaling.one_core, scaling.two_cores, work.gain(scaling)]


def _target_row(target: Target) -> list[object]:
    bound = "at least" if target.at_least else "at most"
    return [target.name, target.measured, f"{bound} {target.limit:g}", "yes" if target.met else "NO"]


def _tables(results: Results) -> Iterator[Table]:
    networks = results.networks
    paper = {architecture: 1000 * seconds for architecture, seconds in PAPER_SECONDS.items()}
    yield _table(
        "Papers' size, eager float32|Here|Paper's Table 3 (Titan X)",
        ((name, ms, paper.get(name, "")) for name, ms in networks.paper_size_ms.items()),
    )
    yield _table(
        "Checkpoint|Eager float32|Tuned|Speed-up",
        ((name, t.eager_ms, t.tuned_ms, t.eager_ms / t.tuned_ms) for name, t in networks.shipped.items()),
    )
    yield _table(
        "Route|Megapixels|Clients|Median|95th|99th|Images/s|Decode|Queue|Inference|Encode|Peak MB|Refused",
        map(_load_row, results.loads),
    )
    yield _table(
        "Around the networks|Photograph|Processor time|In Pillow decodings of the large photograph",
        (dict(cost).values() for cost in results.pixel_work.costs),
    )
    yield _table(
        "With instant networks|Pixel workers|A second, on one core|On two|Two cores over the best on one",
        (_scaling_row(scaling, results.pixel_work) for scaling in results.pixel_work.scalings),
    )
    if results.cohort_ms:
        yield _table("A real cohort|Time for each photograph", [("retinaseg segment", results.cohort_ms)])
    if results.cohort:
        costs = results.cohort.small, results.cohort.large
        yield _table("A cohort's rows|Peak MB|Processor time a row", (dict(cost).values() for cost in costs))
    yield _table("Target|Measured|Limit|Met", map(_target_row, results.targets))


def print_report(results: Results) -> None:
    networks = results.networks
    console = Console(markup=False, highlight=False, width=200)
    console.print(f"{networks.processor}; the tuned path computes in {networks.precision}. Times are milliseconds.")
    console.print(*_tables(results))

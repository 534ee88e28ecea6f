"""The benchmark's tables. They are Markdown too, to be pasted as they are."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from service.benchmark.results import Load, ProcessorTime, Results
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
    stages = [load.stage_ms.get(stage, "") for stage in STAGES]
    request = load.task, _size(load), load.clients
    return [*request, *latencies, load.images_per_second, *stages, load.peak_mb, load.refused]


def _processor_row(times: ProcessorTime) -> list[object]:
    request = times.task, times.photograph, times.pixel_workers
    milliseconds = times.http_ms, times.pixel_workers_ms if times.pixel_workers else "", times.networks_ms
    return [*request, *milliseconds, times.http_ms / times.pillow_decode_ms]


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
        "Processor time|Photograph|Pixel workers|HTTP process|In the pixel workers|Networks|HTTP process in decodings",
        map(_processor_row, results.processor_times),
    )
    yield _table("A real cohort|Time for each photograph", [("retinaseg segment", results.cohort_ms)])
    if results.cohort:
        costs = results.cohort.small, results.cohort.large
        yield _table("A cohort's rows|Peak MB|Processor time a row", (dict(cost).values() for cost in costs))


def print_report(results: Results) -> None:
    networks = results.networks
    console = Console(markup=False, highlight=False, width=200)
    console.print(f"{networks.processor}; the tuned path computes in {networks.precision}. Times are milliseconds.")
    console.print(*_tables(results))
    health_ms = max(load.slowest_health_ms for load in results.loads)
    console.print(f"The server was ready in {results.ready_seconds:.0f} s. /health/live took up to {health_ms:.0f} ms.")
    if results.device != "cpu":
        console.print(f"The server's worker captured {results.cuda_graphs} CUDA graphs.")
    if results.soak_mb:
        console.print(f"Memory after each tenth of the soak, in MB: {', '.join(map(_cell, results.soak_mb))}.")

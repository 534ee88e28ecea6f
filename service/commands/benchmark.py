"""`retinaseg benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from service.commands.flags import Device, plain_errors, settings_from


def benchmark(
    json: Annotated[Path, typer.Option(dir_okay=False, help="Where the figures are written.")] = Path("benchmark.json"),
    device: Device = None,
    small: Annotated[Path | None, typer.Option(exists=True, help="A photograph of 0.3 megapixels.")] = None,
    large: Annotated[Path | None, typer.Option(exists=True, help="A JPEG of 8 megapixels.")] = None,
    wide: Annotated[Path | None, typer.Option(exists=True, help="A wide-field photograph, to time as well.")] = None,
    photographs: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder whose first 36 photographs are a cohort."),
    ] = None,
    requests: Annotated[int, typer.Option(min=1, help="Requests a row; at least two a client.")] = 32,
    soak: Annotated[int, typer.Option(min=0, help="More requests, to see whether memory stays flat.")] = 0,
    cohort: Annotated[bool, typer.Option(help="Run cohorts of 2,000 and 20,000 replayed rows too.")] = True,
) -> None:
    """Time the networks, and whole requests through a real server."""
    from service.benchmark.report import print_report
    from service.benchmark.run import run_benchmark

    with plain_errors():
        results = run_benchmark(settings_from(device=device), small, large, requests, soak, cohort, photographs, wide)
        json.write_text(results.model_dump_json(indent=1), encoding="utf-8")
    print_report(results)
    typer.echo(f"Wrote {json}")

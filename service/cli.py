"""The `retinaseg` command. Each subcommand imports what it needs, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.table import Table

from model_store.errors import Refusal
from model_store.store import explain
from retinaseg import __version__
from service import NOTICE
from service.errors import UsageError
from service.settings import Settings

app = typer.Typer(
    help=f"Vessels, optic disc and cup in fundus photographs. {NOTICE}",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)


def _flag(name: str, meaning: str) -> Any:
    """An unset flag leaves the setting to its variable, or to its default."""
    default = Settings.model_fields[name].default
    return typer.Option(help=f"{meaning} [RETINASEG_{name.upper()}]", show_default=default is not None and str(default))


Device = Annotated[str | None, _flag("device", "auto, cpu, cuda, or a list such as cuda:0,cuda:1.")]
Workers = Annotated[int | None, _flag("workers", "Worker processes in all. Default: one a device.")]
OwnStore = Annotated[Path | None, _flag("store", "A folder of your own checkpoints, beside the shipped ones.")]
VesselModel = Annotated[str | None, _flag("vessel_model", "The default for vessels: a name or name:version.")]
DiscCupModel = Annotated[str | None, _flag("disc_cup_model", "The default for disc and cup.")]
Precision = Annotated[str | None, _flag("precision", "auto, or float32 for the same numbers on every processor.")]


class Tasks(StrEnum):
    both = "both"
    vessel = "vessel"
    disc_cup = "disc-cup"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (UsageError, Refusal, OSError, ValidationError) as error:
        typer.echo(f"Error: {explain(error) if isinstance(error, ValidationError) else error}", err=True)
        raise typer.Exit(1) from None


def _settings(**flags: Any) -> Settings:
    return Settings(**{name: value for name, value in flags.items() if value is not None})


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"retinaseg {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str | None, _flag("host", "The address to listen on.")] = None,
    port: Annotated[int | None, _flag("port", "The port; 0 takes a free one.")] = None,
    device: Device = None,
    workers: Workers = None,
    store: OwnStore = None,
    compare: Annotated[bool | None, _flag("compare", "Time the papers' networks at the start.")] = None,
    threads: Annotated[int | None, _flag("threads", "Cores to use. Default: all.")] = None,
    max_batch: Annotated[int | None, _flag("max_batch", "Pictures a batch.")] = None,
    max_queue: Annotated[int | None, _flag("max_queue", "Requests in flight.")] = None,
    max_mib_in_flight: Annotated[int | None, _flag("max_mib_in_flight", "Uploads held at once.")] = None,
    max_megapixels_in_flight: Annotated[int | None, _flag("max_megapixels_in_flight", "Pixels admitted.")] = None,
    max_megapixels_decoded: Annotated[int | None, _flag("max_megapixels_decoded", "Pixels in memory.")] = None,
    upload_timeout: Annotated[float | None, _flag("upload_timeout", "Seconds for an upload.")] = None,
    request_timeout: Annotated[float | None, _flag("request_timeout", "Seconds for a whole request.")] = None,
    worker_timeout: Annotated[float | None, _flag("worker_timeout", "Seconds before a worker counts as hung.")] = None,
    vessel_model: VesselModel = None,
    disc_cup_model: DiscCupModel = None,
    precision: Precision = None,
) -> None:
    """Start the server. With RETINASEG_API_KEY set, callers must send that key."""
    from service.api import app as server

    with _plain_errors():
        server.serve(_settings(**context.params))


@app.command()
def models(store: OwnStore = None) -> None:
    """List the checkpoints."""
    from service.api.catalogue import catalogue, open_store

    with _plain_errors():
        entries = catalogue(open_store(_settings(store=store))).models
    table = Table("name", "version", "task", "architecture", "default", caption=NOTICE)
    table.columns[0].overflow = "fold"
    for entry in entries:
        table.add_row(entry.name, str(entry.version), entry.task, entry.architecture, "yes" * entry.default)
    Console(markup=False).print(table)


@app.command()
def segment(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Photographs, and folders of them at any depth.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="For masks, overlays, results.csv and report.html.")],
    url: Annotated[str | None, typer.Option(help="A running server. Its key is read from RETINASEG_API_KEY.")] = None,
    manifest: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A CSV: path, subject, visit, eye, pixel_size_um.")
    ] = None,
    task: Tasks = Tasks.both,
    vessel_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    disc_cup_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Segment even what doesn't look like a fundus.")] = False,
    device: Device = None,
    workers: Workers = None,
    store: OwnStore = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow (the default), wide, or a power.")] = None,
    precision: Precision = None,
    dicom: Annotated[bool, typer.Option("--dicom", help="Add a Segmentation and a report of each DICOM file.")] = False,
) -> None:
    """Segment and measure many photographs. After a kill, the same command resumes."""
    from retinaseg.options import Wishes
    from service.cohort.run import run_cohort

    asked: dict[Any, str | None] = {"vessel": vessel_model, "disc-cup": disc_cup_model}
    with _plain_errors():
        settings = _settings(device=device, workers=workers, store=store, precision=precision)
        chosen = {name: model for name, model in asked.items() if task in (Tasks.both, name)}
        style = Wishes.checked(cup_style=cup_style).cup_style
        try:
            typer.echo(run_cohort(paths, out, chosen, settings, url, manifest, force, cup_style=style, dicom=dicom))
        except KeyboardInterrupt:
            typer.echo("Stopped. The same command resumes the run.", err=True)
            raise typer.Exit(130) from None


@app.command()
def benchmark(
    json: Annotated[Path, typer.Option(dir_okay=False, help="Where the figures are written.")] = Path("benchmark.json"),
    device: Device = None,
    small: Annotated[Path | None, typer.Option(exists=True, help="A photograph of 0.3 megapixels.")] = None,
    large: Annotated[Path | None, typer.Option(exists=True, help="A JPEG of 8 megapixels.")] = None,
    requests: Annotated[int, typer.Option(min=1, help="Requests a row; at least one a client.")] = 32,
    soak: Annotated[int, typer.Option(min=0, help="More requests, to see whether memory stays flat.")] = 0,
) -> None:
    """Time the networks, and whole requests through a real server."""
    from service.benchmark.report import print_report
    from service.benchmark.run import run_benchmark

    with _plain_errors():
        results = run_benchmark(_settings(device=device), small, large, requests, soak)
        json.write_text(results.model_dump_json(indent=1), encoding="utf-8")
    print_report(results)
    typer.echo(f"Wrote {json}")


if __name__ == "__main__":
    app()

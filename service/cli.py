"""The `retinaseg` command. Its longer subcommands are in `commands/`."""

from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from retinaseg import NOTICE
from retinaseg.version_flag import version_flag
from service.commands.benchmark import benchmark
from service.commands.calibrate import calibrate
from service.commands.compare import compare
from service.commands.flags import (
    Device,
    DiscCupModel,
    OwnStore,
    Precision,
    VesselModel,
    Workers,
    flag,
    plain_errors,
    settings_from,
)
from service.commands.measure import measure
from service.commands.pacs import pacs
from service.commands.repeatability import repeatability
from service.commands.segment import segment

app = typer.Typer(
    help=f"Vessels, optic disc and cup in fundus photographs. {NOTICE}",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
app.callback()(version_flag)


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str | None, flag("host", "The address to listen on.")] = None,
    port: Annotated[int | None, flag("port", "The port; 0 takes a free one.")] = None,
    device: Device = None,
    workers: Workers = None,
    pixel_workers: Annotated[int | None, flag("pixel_workers", "Processes for pixel work. Default: by device.")] = None,
    store: OwnStore = None,
    cors_origins: Annotated[
        str | None, typer.Option(help="Origins that browsers may call from, with commas. [RETINASEG_CORS_ORIGINS]")
    ] = None,
    compare: Annotated[bool | None, flag("compare", "Time the papers' networks at the start.")] = None,
    threads: Annotated[int | None, flag("threads", "Cores to use. Default: all.")] = None,
    max_batch: Annotated[int | None, flag("max_batch", "Pictures a batch.")] = None,
    max_queue: Annotated[int | None, flag("max_queue", "Requests in flight.")] = None,
    max_mib_in_flight: Annotated[int | None, flag("max_mib_in_flight", "Uploads held at once.")] = None,
    max_megapixels_in_flight: Annotated[int | None, flag("max_megapixels_in_flight", "Pixels admitted.")] = None,
    max_megapixels_decoded: Annotated[
        int | None, flag("max_megapixels_decoded", "Pixels in memory. Default: by cores and memory.")
    ] = None,
    upload_timeout: Annotated[float | None, flag("upload_timeout", "Seconds for an upload.")] = None,
    request_timeout: Annotated[float | None, flag("request_timeout", "Seconds for a whole request.")] = None,
    worker_timeout: Annotated[float | None, flag("worker_timeout", "Seconds before a worker counts as hung.")] = None,
    vessel_model: VesselModel = None,
    disc_cup_model: DiscCupModel = None,
    precision: Precision = None,
) -> None:
    """Start the server. With RETINASEG_API_KEY set, callers must send that key."""
    from service.api import app as server

    with plain_errors():
        server.serve(settings_from(**context.params))


@app.command()
def models(store: OwnStore = None) -> None:
    """List the checkpoints."""
    from service.catalogue import catalogue, open_store

    with plain_errors():
        entries = catalogue(open_store(settings_from(store=store))).models
    table = Table("name", "version", "task", "network", "status", caption=NOTICE)
    table.columns[0].overflow = "fold"
    for entry in entries:
        status = "current" if entry.current else "for earlier studies"
        table.add_row(
            entry.name, str(entry.version), entry.task, entry.architecture, "default" if entry.default else status
        )
    Console(markup=False).print(table)


for command in (segment, compare, measure, calibrate, repeatability, pacs, benchmark):
    app.command()(command)

if __name__ == "__main__":
    app()

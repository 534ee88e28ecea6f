"""`retinaseg segment`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from service.commands.flags import Device, OwnStore, Precision, Workers, plain_errors, settings_from


class Tasks(StrEnum):
    both = "both"
    vessel = "vessel"
    disc_cup = "disc-cup"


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
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Save the probability maps too.")] = False,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler to run on, as tcp://HOST:PORT.")] = None,
) -> None:
    """Segment and measure many photographs. After a kill, the same command resumes."""
    from retinaseg.errors import UsageError
    from retinaseg.options import Options
    from service.backends.run import run_cohort

    asked: dict[Any, str | None] = {"vessel": vessel_model, "disc-cup": disc_cup_model}
    with plain_errors():
        if workers and scheduler:
            raise UsageError("With --scheduler, the workers are those that `dask worker` starts. Leave out --workers.")
        settings = settings_from(device=device, workers=workers, store=store, precision=precision)
        chosen = {name: model for name, model in asked.items() if task in (Tasks.both, name)}
        style = Options.checked(cup_style=cup_style).cup_style
        more: dict[str, Any] = {"dicom": dicom, "probabilities": probabilities, "scheduler": scheduler}
        try:
            typer.echo(run_cohort(paths, out, chosen, settings, url, manifest, force, cup_style=style, **more))
        except KeyboardInterrupt:
            typer.echo("Stopped. The same command resumes the run.", err=True)
            raise typer.Exit(130) from None

"""`retinaseg segment`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from service.commands.flags import Device, OwnStore, Precision, Workers, plain_errors, settings_from


class Tasks(StrEnum):
    both = "both"
    vessel = "vessel"
    disc_cup = "disc-cup"


def segment(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Photographs, and folders of them at any depth.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="For masks, overlays, results.csv and report.html.")],
    manifest: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A table: path, subject, visit, eye and more.")
    ] = None,
    task: Annotated[Tasks | None, typer.Option(show_default="both")] = None,
    vessel_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    disc_cup_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow (the default), wide, or a power.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Segment even what doesn't look like a fundus.")] = False,
    keep_doubtful: Annotated[
        bool, typer.Option("--keep-doubtful", help="Give the numbers that would be withheld too.")
    ] = False,
    dicom: Annotated[bool, typer.Option("--dicom", help="Add a Segmentation and a report of each DICOM file.")] = False,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Save the probability maps too.")] = False,
    segments: Annotated[bool, typer.Option("--segments", help="Save each vessel segment in Parquet.")] = False,
    refer_cdr: Annotated[float | None, typer.Option(help="Refer eyes whose vertical CDR is at least this.")] = None,
    refer_percentile: Annotated[
        float | None, typer.Option(help="Refer eyes whose cdr_percentile is at least this, from 0 to 100.")
    ] = None,
    thresholds: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Your thresholds for change, from `retinaseg repeatability`."),
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="SETTING", help="Drop a remembered setting, such as cup-style.")
    ] = None,
    patient_ids: Annotated[
        bool, typer.Option("--patient-ids", help="Name DICOM files' subjects by their patient IDs, not by pseudonyms.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let changed files and the manifest replace rows' results and subjects.")
    ] = False,
    erase_deleted: Annotated[
        bool, typer.Option("--erase-deleted", help="Erase all that the folder holds of photographs that are gone.")
    ] = False,
    url: Annotated[str | None, typer.Option(help="A running server. Its key is read from RETINASEG_API_KEY.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler to run on, as tcp://HOST:PORT.")] = None,
    device: Device = None,
    workers: Workers = None,
    store: OwnStore = None,
    precision: Precision = None,
) -> None:
    """Segment and measure many photographs.

    After a kill, the same command resumes. The result folder remembers its settings and its manifest.
    """
    from retinaseg.catalogue.options import Options
    from retinaseg.cohort.folder.settings import FolderSettings
    from retinaseg.cohort.identity.entering import Permissions
    from retinaseg.errors import UsageError
    from service.backends.run import run_cohort
    from service.workers.process import prepare_for_pixel_work, spare_idle_cores

    prepare_for_pixel_work()
    spare_idle_cores(spins=500)  # an idle worker's threads must not spin, since other photographs need the cores
    with plain_errors():
        if workers and scheduler:
            raise UsageError("With --scheduler, the workers are those that `dask worker` starts. Leave out --workers.")
        settings = settings_from(device=device, workers=workers, store=store, precision=precision)
        flags = {
            "task": task.value if task and task != Tasks.both else None,
            "vessel_model": vessel_model,
            "disc_cup_model": disc_cup_model,
            "manifest": manifest,
            "cup_style": Options.checked(cup_style=cup_style).cup_style,
            "force": force,
            "keep_doubtful": keep_doubtful,
            "dicom": dicom,
            "probabilities": probabilities,
            "segments": segments,
            "patient_ids": patient_ids,
            "refer_cdr": refer_cdr,
            "refer_percentile": refer_percentile,
            "thresholds": thresholds,
        }
        forgotten = list(forget or ())
        if task == Tasks.both:
            forgotten.append("task")
        asked = FolderSettings.from_flags(flags, forgotten)
        permissions = Permissions(replace=replace, erase_deleted=erase_deleted)
        try:
            typer.echo(run_cohort(paths, out, asked, settings, url, scheduler, permissions=permissions))
        except KeyboardInterrupt:
            typer.echo("Stopped. The same command resumes the run.", err=True)
            raise typer.Exit(130) from None

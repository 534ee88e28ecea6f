"""`retinaseg pacs`."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import retinaseg
from retinaseg.errors import UsageError
from service.commands.flags import Device, DiscCupModel, OwnStore, Precision, VesselModel, plain_errors, settings_from
from service.settings import Settings

if TYPE_CHECKING:
    from service.pacs.filing import Filer


def pacs(
    archive: Annotated[str, typer.Argument(metavar="URL", help="The archive's DICOMweb address.")],
    watch: Annotated[bool, typer.Option("--watch", help="Keep looking for new photographs.")] = False,
    interval: Annotated[float, typer.Option(min=0.1, help="Seconds between two looks, with --watch.")] = 30,
    study: Annotated[list[str] | None, typer.Option(metavar="UID", help="Only this study.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only studies from this date on.")
    ] = None,
    modality: Annotated[
        list[str] | None, typer.Option(help="A photograph's modality.", show_default="OP XC OT SC")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for one request to the archive.")] = 60,
    url: Annotated[str | None, typer.Option(help="A running server. Its key is read from RETINASEG_API_KEY.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow (the default), wide, or a power.")] = None,
    vessel_model: VesselModel = None,
    disc_cup_model: DiscCupModel = None,
    device: Device = None,
    store: OwnStore = None,
    precision: Precision = None,
) -> None:
    """File a Segmentation and a report beside each photograph of a DICOMweb archive that has none yet.

    Credentials are read from RETINASEG_PACS_USER and RETINASEG_PACS_PASSWORD, or from RETINASEG_PACS_TOKEN.
    """
    from retinaseg.catalogue.options import Options
    from service.pacs.archive import Archive, Credentials
    from service.pacs.filing import PHOTOGRAPH_MODALITIES, Filer

    with plain_errors():
        retinaseg.dicom.require_extra()
        if url and (device or store or precision):
            raise UsageError("With --url, the server's own --device, --store and --precision apply. Leave them out.")
        if study and since:
            raise UsageError("Give either --study or --since.")
        source = Archive(archive, Credentials(), timeout)
        style = Options.checked(cup_style=cup_style).cup_style
        settings = settings_from(
            device=device, store=store, precision=precision, vessel_model=vessel_model, disc_cup_model=disc_cup_model
        )
        analyse = partial(_analyser(settings, url), cup_style=style)
        modalities = [name.upper() for name in modality] if modality else PHOTOGRAPH_MODALITIES
        filer = Filer(source, analyse, modalities, study or (), since)
        if watch:
            _watch(filer, interval)
        counts = _print_pass(filer)
    typer.echo(f"{counts['stored']} stored, {counts['skipped']} skipped, {counts['failed']} failed. {retinaseg.NOTICE}")
    if counts["failed"]:
        raise typer.Exit(1)


def _analyser(settings: Settings, url: str | None) -> Callable[..., Any]:
    models: dict[str, Any] = {"vessel_model": settings.vessel_model, "disc_cup_model": settings.disc_cup_model}
    if url:
        key = settings.api_key.get_secret_value() if settings.api_key else None
        return retinaseg.Client(url, key, **models).analyse
    return retinaseg.Analyser(settings.device, settings.store, precision=settings.precision, **models).analyse


def _print_pass(filer: "Filer") -> Counter[str]:
    counts: Counter[str] = Counter()
    for outcome in filer.one_pass():
        typer.echo(outcome)
        counts[outcome.kind] += 1
    return counts


def _watch(filer: "Filer", interval: float) -> None:
    """Runs until it is interrupted. A fault that lasts is reported once."""
    typer.echo(f"Looking for new photographs every {interval:g} s. {retinaseg.NOTICE}")
    last_fault = None
    while True:
        try:
            _print_pass(filer)
            if last_fault:
                typer.echo("Working again.", err=True)
            last_fault = None
        except UsageError as error:
            if str(error) != last_fault:
                typer.echo(f"Error: {error} Trying again every {interval:g} s.", err=True)
            last_fault = str(error)
        time.sleep(interval)

"""`retinaseg calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinaseg.errors import UsageError
from service.commands.flags import Device, DiscCupModel, OwnStore, Precision, plain_errors, progress, settings_from
from service.commands.printing import print_table

if TYPE_CHECKING:
    from retinaseg.calibration import Calibration


def calibrate(
    photographs: Annotated[
        Path,
        typer.Argument(exists=True, help="A folder or a zip file. Without --grades, it holds images/ and masks/."),
    ],
    grades: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A CSV or Excel table: path, cdr, diagnosis.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(help="The CDR's column. Repeat it to average graders.")] = None,
    diagnosis: Annotated[str | None, typer.Option(help="The column of diagnoses, if it has another name.")] = None,
    positive: Annotated[
        list[str] | None, typer.Option(help="A diagnosis that means glaucoma. It may be repeated.")
    ] = None,
    negative: Annotated[
        list[str] | None, typer.Option(help="A diagnosis that means a control. It may be repeated.")
    ] = None,
    sensitivity: Annotated[float | None, typer.Option(help="Choose a cut-off with this sensitivity, as 0.9.")] = None,
    specificity: Annotated[float | None, typer.Option(help="Or choose one with this specificity.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="The style in use, to compare with. Default: narrow.")] = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The page with the plots.")] = Path("calibration.html"),
    json: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the figures here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Fit the style to doubtful photographs too.")] = False,
    disc_cup_model: DiscCupModel = None,
    store: OwnStore = None,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Fit the cup style to your graders' CDRs or masks, and a referral cut-off to your diagnoses."""
    from retinaseg import NOTICE, Analyser, calibration
    from retinaseg.calibration.page import write_page
    from retinaseg.catalogue.options import Options

    with plain_errors():
        if photographs.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"):
            raise UsageError(f"Give the photographs' folder too: retinaseg calibrate FOLDER --grades {photographs}")
        if out.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--out names a web page, so it should end in .html, unlike {out}.")
        settings = settings_from(device=device, store=store, disc_cup_model=disc_cup_model, precision=precision)
        found = calibration.calibrate(
            photographs,
            grades,
            columns=column or (),
            diagnosis=diagnosis,
            positive=positive or (),
            negative=negative or (),
            sensitivity=sensitivity,
            specificity=specificity,
            cup_style=Options.checked(cup_style=cup_style).cup_style,
            force=force,
            analyser=Analyser(settings.device, settings.store, None, settings.disc_cup_model, settings.precision),
            say=typer.echo,
            progress=progress,
        )
        flags = []  # that the advised commands must repeat
        if settings.store:
            flags += ["--store", str(settings.store)]
        if settings.precision != "auto":
            flags += ["--precision", settings.precision]
        _show_style(found)
        _show_screening(found, flags)
        out.parent.mkdir(parents=True, exist_ok=True)
        write_page(found, out, flags)
        typer.echo(f"\nThe plots are in {out}\n{NOTICE}")
        if json:
            json.parent.mkdir(parents=True, exist_ok=True)
            json.write_text(found.model_dump_json(indent=1), encoding="utf-8")


def _show_style(found: "Calibration") -> None:
    from retinaseg.calibration import StyleCalibration, advice
    from retinaseg.calibration.fitting import listed

    for warning in found.warnings:
        typer.echo(f"Warning: {warning}")
    if isinstance(found, StyleCalibration):
        typer.echo("\n".join([*listed(found.left_out), advice.style_method(found), ""]))
        print_table(advice.HEADER, advice.style_rows(found))
        typer.echo("\n".join(["", advice.style_verdict(found), *(f"  {use}" for use in advice.style_uses(found))]))


def _show_screening(found: "Calibration", flags: list[str]) -> None:
    from retinaseg.calibration import advice
    from retinaseg.calibration.fitting import listed

    screening = found.screening
    if not screening:
        return
    typer.echo("\n".join(["", *listed(screening.left_out), *advice.screening_summary(screening), ""]))
    if screening.cdr_vertical:
        print_table(advice.CUT_OFF_HEADER, advice.cut_off_rows(screening))
        typer.echo()
        print_table(advice.DECISIONS_HEADER, advice.decision_rows(screening.cdr_vertical))
        typer.echo()
    for warning in screening.warnings:
        typer.echo(f"Warning: {warning}")
    typer.echo(advice.screening_verdict(screening))
    if commands := advice.referral_commands(found, flags):
        typer.echo(f"To screen a cohort, run {'either of these' if len(commands) > 1 else 'this'}:")
        for command in commands:
            typer.echo(f"  {command}")

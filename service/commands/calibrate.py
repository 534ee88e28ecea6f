"""`retinaseg calibrate`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from retinaseg.errors import UsageError
from service.commands.flags import Device, DiscCupModel, OwnStore, Precision, plain_errors, progress, settings_from


def calibrate(
    photographs: Annotated[
        Path,
        typer.Argument(exists=True, help="A folder or a zip file. Without --grades, it holds images/ and masks/."),
    ],
    grades: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A CSV of your graders' vertical CDRs: path, cdr.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(help="The CDR's column. Repeat it to average graders.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="The style in use, to compare with. Default: narrow.")] = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The page with the plots.")] = Path("calibration.html"),
    json: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the figures here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Keep poor photographs and doubtful fundi.")] = False,
    disc_cup_model: DiscCupModel = None,
    store: OwnStore = None,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Fit the cup's style to your graders, from about 20 photographs with their CDRs or masks."""
    from retinaseg import Analyser, calibration
    from retinaseg.calibration import advice
    from retinaseg.calibration.fitting import listed
    from retinaseg.calibration.page import write_page
    from retinaseg.options import Options

    with plain_errors():
        if photographs.suffix.lower() in (".csv", ".tsv", ".txt"):
            raise UsageError(f"Give the photographs' folder too: retinaseg calibrate FOLDER --grades {photographs}")
        if out.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--out names a web page, so it should end in .html, unlike {out}.")
        settings = settings_from(device=device, store=store, disc_cup_model=disc_cup_model, precision=precision)
        found = calibration.calibrate(
            photographs,
            grades,
            columns=column or (),
            cup_style=Options.checked(cup_style=cup_style).cup_style,
            force=force,
            analyser=Analyser(settings.device, settings.store, None, settings.disc_cup_model, settings.precision),
            say=typer.echo,
            progress=progress,
        )
        table = Table(*advice.HEADER, box=None, pad_edge=False)
        for row in advice.rows(found):
            table.add_row(*row)
        typer.echo("\n".join([*listed(found.left_out), advice.method(found), ""]))
        Console(markup=False).print(table)
        lines = *(f"Warning: {warning}" for warning in found.warnings), advice.verdict(found)
        typer.echo("\n".join(["", *lines, *(f"  {use}" for use in advice.uses(found))]))
        out.parent.mkdir(parents=True, exist_ok=True)
        write_page(found, out)
        typer.echo(f"The Bland-Altman plots are in {out}")
        if json:
            json.parent.mkdir(parents=True, exist_ok=True)
            json.write_text(found.model_dump_json(indent=1), encoding="utf-8")

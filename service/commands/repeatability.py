"""`retinaseg repeatability`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from retinaseg.result.figures import Half, Study
from service.commands.flags import Device, OwnStore, Precision, Workers, plain_errors, settings_from


def repeatability(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Two photographs of each eye: NAME_1 and NAME_2.")
    ],
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Keeps the results, with repeatability.json and .csv.")
    ] = None,
    half: Annotated[Half | None, typer.Option(help="Only every other subject, in name order.")] = None,
    with_rejects: Annotated[bool, typer.Option("--with-rejects", help="Keep pairs that have a rejected one.")] = False,
    url: Annotated[str | None, typer.Option(help="A running server. Its key is read from RETINASEG_API_KEY.")] = None,
    vessel_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    disc_cup_model: Annotated[str | None, typer.Option(help="A name or name:version.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow (the default), wide, or a power.")] = None,
    device: Device = None,
    workers: Workers = None,
    store: OwnStore = None,
    precision: Precision = None,
) -> None:
    """Give each measure's ICC between two photographs of one eye, and the smallest change that it can tell.

    With --out, the same command resumes after a kill.
    """
    from retinaseg.cohort.folder.settings import FolderSettings
    from retinaseg.cohort.outputs.rows import read_rows
    from retinaseg.files.photographs import find_photographs
    from retinaseg.options import Options
    from retinaseg.repeatability.pairing import find_pairs
    from retinaseg.repeatability.study import rows_of_pairs, study_rows
    from retinaseg.repeatability.tables import CSV, JSON, write_study
    from service.backends.run import run_cohort

    with plain_errors(), nullcontext(out) if out else TemporaryDirectory(prefix="retinaseg-") as kept:
        settings = settings_from(device=device, workers=workers, store=store, precision=precision)
        style, results = Options.checked(cup_style=cup_style).cup_style, Path(kept)
        pairs = find_pairs(find_photographs([folder], results), partial(typer.echo, err=True), half)
        asked = FolderSettings.from_flags(
            {"vessel_model": vessel_model, "disc_cup_model": disc_cup_model, "cup_style": style}
        )
        run_cohort([file for pair in pairs for file in pair.files], results, asked, settings, url)
        study = study_rows(
            rows_of_pairs(pairs, read_rows(results)), len({pair.subject for pair in pairs}), with_rejects
        )
        write_study(study, results)
    _show(study)
    if out:
        typer.echo(f"Wrote {out / JSON} and {out / CSV}")


def _show(study: Study) -> None:
    from retinaseg.repeatability.tables import HEADINGS, cells, summary
    from retinaseg.result.columns import dictionary

    rows = [
        ["Column", *HEADINGS],
        *([name, *cells(dictionary()[name], found)] for name, found in study.columns.items()),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:  # not Rich's table, which cuts the names short in a pipe
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    typer.echo(summary(study))

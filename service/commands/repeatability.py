"""`retinaseg repeatability`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinaseg.catalogue.figures import Half
from service.commands.flags import Device, OwnStore, Precision, Workers, plain_errors, progress, settings_from
from service.commands.printing import print_table

if TYPE_CHECKING:
    from retinaseg.catalogue.row import Row
    from retinaseg.repeatability.pairing import Pair
    from retinaseg.visits import ComparisonNumbers


def repeatability(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Two photographs of each eye: NAME_1 and NAME_2.")
    ],
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Keeps the results, the figures and thresholds.json.")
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

    With --out, it also writes your own thresholds for `compare`, and the same command resumes after a kill.
    """
    from retinaseg.catalogue.options import Options
    from retinaseg.cohort.folder.settings import FolderSettings
    from retinaseg.files.archive import private_folder
    from retinaseg.files.photographs import find_photographs
    from retinaseg.repeatability.pairing import find_pairs
    from retinaseg.repeatability.tables import CSV, JSON, THRESHOLDS
    from service.backends.run import run_cohort

    with plain_errors(), nullcontext(out) if out else private_folder() as results:
        settings = settings_from(device=device, workers=workers, store=store, precision=precision)
        style = Options.checked(cup_style=cup_style).cup_style
        pairs = find_pairs(find_photographs([folder], results), partial(typer.echo, err=True), half)
        asked = FolderSettings.from_flags(
            {"vessel_model": vessel_model, "disc_cup_model": disc_cup_model, "cup_style": style}
        )
        run_cohort([file for pair in pairs for file in pair.files], results, asked, settings, url)
        _study(pairs, results, with_rejects)
    if out:
        typer.echo(f"Wrote {out / JSON} and {out / CSV}")
        typer.echo(f"To judge change by your own pairs, give compare or segment --thresholds {out / THRESHOLDS}")
    else:
        typer.echo("To keep these figures and your own thresholds, add --out.")


def _compare(pair: "Pair", rows: tuple["Row", "Row"], results: Path) -> "ComparisonNumbers":
    """As a cohort compares two visits: from the masks in the result folder, so no network runs."""
    from retinaseg.cohort.changes.stored import read_visit
    from retinaseg.visits import ComparisonNumbers, compare_visits

    if not all(row.get("vessel_mask") for row in rows):
        return ComparisonNumbers(same_eye=None)
    first, second = (read_visit(results, row, file).opened() for row, file in zip(rows, pair.files, strict=True))
    return compare_visits(first, second).numbers


def _study(pairs: list["Pair"], results: Path, with_rejects: bool) -> None:
    """Compares the pairs that have been segmented into `results`, then writes and prints their figures."""
    from retinaseg.catalogue.columns import dictionary
    from retinaseg.cohort.tabulating.rows import read_rows
    from retinaseg.repeatability import tables
    from retinaseg.repeatability.pairing import some_of
    from retinaseg.repeatability.study import rows_of_pairs, study_rows
    from retinaseg.visits import fit_thresholds

    paired = rows_of_pairs(pairs, read_rows(results))
    compared = {pair: _compare(pair, paired[pair], results) for pair in progress(pairs)}
    different = [pair for pair, numbers in compared.items() if numbers.same_eye is False]
    if different:
        names = some_of([pair.name for pair in different])
        typer.echo(f"Warning: these and their partners show different eyes, and are left out: {names}.", err=True)
    study = study_rows(paired, different, with_rejects)
    thresholds = fit_thresholds(compared.values())
    tables.write_study(study, thresholds, results)

    figures = ([name, *tables.cells(dictionary()[name], found)] for name, found in study.columns.items())
    print_table(["Column", *tables.HEADINGS], figures)
    typer.echo(f"{tables.summary(study)}\n")
    print_table(tables.THRESHOLD_HEADINGS, tables.threshold_rows(list(compared.values()), thresholds))

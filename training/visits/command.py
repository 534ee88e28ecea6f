"""`retinaseg-train visits`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from retinaseg.catalogue.figures import Half
from training.console import console, plain_errors
from training.errors import TrainingError


def visits(
    pairs: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Unchanged eyes, as NAME_1 and NAME_2.")],
    half: Annotated[Half | None, typer.Option(help="Only every second subject. Default: all.")] = None,
    fit: Annotated[Path | None, typer.Option(dir_okay=False, help="Only fit thresholds, and write them here.")] = None,
    thresholds: Annotated[Path | None, typer.Option(help="Judge by these. Default: the shipped ones.")] = None,
    different: Annotated[int, typer.Option(min=0, help="Pairs of different people's eyes to compare.")] = 500,
    page: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Renew the figures in this page of the manual.")
    ] = None,
) -> None:
    """Measure how well visits are compared: false alarms, known changes, and different eyes taken for one."""
    from retinaseg.analyser import Analyser
    from retinaseg.files.photographs import find_photographs
    from retinaseg.repeatability.pairing import find_pairs
    from retinaseg.visits import fit_thresholds, read_thresholds
    from training.evaluation.markdown import replace_block
    from training.visits.study import UNCHANGED, Study
    from training.visits.tables import as_markdown

    with plain_errors():
        found = find_pairs(find_photographs([pairs], pairs), console.print, half)
        study = Study(Analyser().analyse, read_thresholds(thresholds))
        for pair in track(found, "Pairs", console=console, transient=True):
            study.add_pair(pair, altered=not fit)
        if not study.eyes:
            raise TrainingError("Every pair has a photograph that is graded reject, or that shows no retina.")
        if fit:
            fitted = fit_thresholds(study.cases[UNCHANGED])
            fit.write_text(fitted.model_dump_json(indent=1) + "\n", encoding="utf-8")
            return console.print(f"Wrote {fit}. Pairs for each measure: {fitted.pairs}")
        for one, other in track(study.different_eyes(different), "Other eyes", console=console, transient=True):
            study.add_different_eyes(one, other)
        figures = as_markdown(study)
        typer.echo(figures)
        if page:
            replace_block(page, "figures", figures)

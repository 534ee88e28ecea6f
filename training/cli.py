"""The `retinaseg-train` command. Torch is imported only by the commands that use it, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from model_store.errors import BadCheckpoint, Refusal
from model_store.imaging.cup_style import parse_style
from model_store.store import Store
from retinaseg import __version__
from training.console import console
from training.errors import NoSuchSplit, TrainingError
from training.recipe import read_recipe

if TYPE_CHECKING:
    from training.evaluation.report import Report

app = typer.Typer(
    help="Train and evaluate retinaseg's checkpoints. For research; not a medical device.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
Data = Annotated[Path, typer.Option(exists=True, file_okay=False, help="Public sets by name, or images/ and masks/.")]


class Part(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"
    all = "all"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (TrainingError, Refusal, BadCheckpoint, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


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
def fit(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, or a shipped recipe such as own-vessel.")],
    data: Data,
    store: Annotated[Path, typer.Option(file_okay=False, help="Where the checkpoint is published.")],
    start: Annotated[str | None, typer.Option(help="Starting weights, in place of the recipe's.")] = None,
) -> None:
    """Train a recipe and publish its checkpoint. After a kill, the same command resumes."""
    with _plain_errors():
        parsed = read_recipe(recipe)
        from training.fitting import loop

        if checkpoint := loop.fit(parsed.model_copy(update={"start": start or parsed.start}), data, store):
            typer.echo(f"Published {checkpoint.manifest.reference} in {checkpoint.folder}")


@app.command()
def evaluate(
    checkpoint: Annotated[str, typer.Argument(help="A name, name:version or checkpoint folder.")],
    data: Data,
    store: Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="Your own store.")] = None,
    sets: Annotated[list[str] | None, typer.Option("--set", help="A set to score. Default: all found.")] = None,
    split: Part = Part.test,
    out: Annotated[Path | None, typer.Option(help="For JSON and pictures. Default: evaluation/NAME.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow, wide or a power. Default: each set's own.")] = None,
    small_cups: Annotated[bool, typer.Option("--small-cups", help="Warp each cup to a CDR of 0.1 to 0.3.")] = False,
) -> None:
    """Score a checkpoint through the served pipeline, and draw its best and worst cases."""
    from training import evaluation
    from training.fitting.starting import find_checkpoint

    with _plain_errors():
        beside = Path(checkpoint).resolve().parent.parent if Path(checkpoint, "manifest.json").is_file() else None
        known = Store(store or beside)
        name, _, locator = (checkpoint, "", "") if beside else checkpoint.partition("@")
        found = find_checkpoint(name, known)
        if locator and found.manifest.locator:
            pinned = known.find(locator, "locator").manifest.reference
            found = replace(found, manifest=found.manifest.model_copy(update={"locator": pinned}))
        out = out or Path("evaluation", found.manifest.name)
        out.mkdir(parents=True, exist_ok=True)
        if cup_style and not found.manifest.cup_style:
            raise TrainingError(f"{found.manifest.reference} learnt no single cup style, so leave out --cup-style.")
        try:
            style = parse_style(cup_style) if cup_style else None
        except ValueError as error:
            raise TrainingError(f"--cup-style: {error}") from None
        chosen: Any = None if split == Part.all else split.value
        with TemporaryDirectory(dir=out, prefix=".") as scratch:
            try:
                report = evaluation.evaluate(found, known, data, sets or (), chosen, Path(scratch), style, small_cups)
            except NoSuchSplit as error:
                raise TrainingError(f"{error} Choose another with --split, such as all.") from None
            Path(scratch, evaluation.SCORES).write_text(report.model_dump_json(indent=1), encoding="utf-8")
            if kept := evaluation.set_aside(out):
                console.print(f"The earlier scores are now in {kept}")
            for file in Path(scratch).iterdir():
                file.replace(out / file.name)
    _print(report)
    console.print(f"Wrote scores.json and the best and worst cases in {out}")


def _print(report: "Report") -> None:
    for name, result in report.sets.items():
        title = f"{report.checkpoint.reference} on {name}, {report.split}, {result.size}"
        title += f", cup style {result.cup_style}" * bool(result.cup_style) + ", small cups" * report.small_cups
        table = Table("measure", "value", "95% interval", "photographs", title=title)
        for measure, e in result.summary.items():
            table.add_row(measure, f"{e.value:.4f}", f"{e.low:.4f} to {e.high:.4f}", str(e.count))
        Console(markup=False).print(table)


@app.command()
def compare(
    data: Data,
    out: Annotated[Path, typer.Option(help="For the runs' weights and JSON.")] = Path("runs/comparison"),
    page: Annotated[Path | None, typer.Option(exists=True, help="The page whose tables to rewrite.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Just this row, such as drive-m-net.")] = None,
) -> None:
    """Run the papers' comparisons: at their size on a GPU, narrow on a CPU. Finished runs are kept."""
    from model_store.engines.runtime import default_device
    from training.comparison.runs import ROWS, Study

    study, rows = (
        Study(out, default_device().type == "cuda"),
        {row.recipe: row for rows in ROWS.values() for row in rows},
    )
    with _plain_errors():
        if unknown := set(only or ()) - set(rows):
            raise TrainingError(f"There is no row {unknown.pop()}. The rows are {', '.join(rows)}.")
        if only and page:
            raise TrainingError("--page needs every row, so leave out --only.")
        for name in only or rows:
            study.run(rows[name], data)
        if page:
            from training.comparison.page import write_page

            write_page(study, data, page)


@app.command()
def ship(
    checkpoint: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The checkpoint's folder.")],
    data: Data,
    store: Annotated[Path, typer.Option(file_okay=False, help="Where to publish it.")],
) -> None:
    """Publish a checkpoint again with the store's latest locator, its test scores and a model card."""
    from training.publishing import shipping

    with _plain_errors():
        typer.echo(f"Published {shipping.ship(checkpoint, data, store).folder}")


if __name__ == "__main__":
    app()

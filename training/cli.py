"""The `retinaseg-train` command. Torch is imported only by the commands that use it, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from model_store.imaging.cup_style import CupStyle, parse_style
from model_store.store import Checkpoint, Store
from retinaseg.files.archive import folder_or_archive
from retinaseg.version_flag import version_flag
from training.console import console, plain_errors
from training.errors import NoSuchSplit, TrainingError
from training.recipe import read_recipe
from training.visits.command import visits

app = typer.Typer(
    help="Train and evaluate retinaseg's checkpoints. For research; not a medical device.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
app.callback()(version_flag)
MAINTAINERS = "For retinaseg's maintainers"  # the help's second list of commands
Data = Annotated[Path, typer.Option(exists=True, help="Public sets by name, or your own: a folder or a zip file.")]
Named = Annotated[str, typer.Argument(help="A name, name:version or checkpoint folder.")]
OwnStore = Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="Your own store.")]


class Part(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"
    all = "all"


def _checkpoint(reference: str, store: Path | None) -> tuple[Checkpoint, Store]:
    """By its folder, or as `name`, `name:version` or `name@locator`."""
    from training.fitting.starting import find_checkpoint

    beside = Path(reference).resolve().parent.parent if Path(reference, "manifest.json").is_file() else None
    known = Store(store or beside)
    name, _, locator = (reference, "", "") if beside else reference.partition("@")
    found = find_checkpoint(name, known)
    if locator and found.manifest.locator:
        pinned = known.find(locator, "locator").manifest.reference
        found = replace(found, manifest=found.manifest.model_copy(update={"locator": pinned}))
    return found, known


@app.command()
def fit(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, or a shipped recipe such as own-vessel.")],
    data: Data,
    store: Annotated[Path, typer.Option(file_okay=False, help="Where the checkpoint is published.")],
    start: Annotated[str | None, typer.Option(help="Starting weights, in place of the recipe's.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps, in place of the recipe's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, help="In place of the recipe's seed.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    threads: Annotated[int | None, typer.Option(min=1, help="Threads to compute with. Default: one a core.")] = None,
    allow_worse: Annotated[
        bool, typer.Option("--allow-worse", help="Publish even if validation is worse than with the start.")
    ] = False,
) -> None:
    """Train a recipe and publish its checkpoint. After a kill, the same command resumes."""
    with plain_errors(), folder_or_archive(data) as data:
        parsed = read_recipe(recipe)
        from training.fitting import processes, run

        if threads:
            processes.use_threads(threads)
        given = {name: value for name, value in {"steps": steps, "seed": seed}.items() if value is not None}
        schedule = parsed.train.model_copy(update=given)
        parsed = parsed.model_copy(update={"start": start or parsed.start, "train": schedule})
        checkpoint = run.fit(parsed, data, store, device, allow_worse)
        if checkpoint:
            typer.echo(f"Published {checkpoint.manifest.reference} in {checkpoint.folder}")


@app.command()
def evaluate(
    checkpoint: Named,
    data: Data,
    store: OwnStore = None,
    sets: Annotated[list[str] | None, typer.Option("--set", help="A set to score. Default: all found.")] = None,
    split: Part = Part.test,
    out: Annotated[Path | None, typer.Option(help="For JSON and pictures. Default: evaluation/NAME.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow, wide or a power. Default: each set's own.")] = None,
    small_cups: Annotated[bool, typer.Option("--small-cups", help="Warp each cup to a CDR of 0.1 to 0.3.")] = False,
    against: Annotated[str | None, typer.Option(help="A checkpoint to compare with, photograph by photograph.")] = None,
    degraded: Annotated[bool, typer.Option("--degraded", help="Give the drift of degraded copies instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="With --degraded: photographs a set.")] = 10,
) -> None:
    """Score a checkpoint through the served pipeline, and draw its best and worst cases."""
    from training import evaluation
    from training.evaluation import drift, paired, printing
    from training.trained_on import training_photographs

    with plain_errors(), folder_or_archive(data) as data, _advice_on_splits():
        if degraded and (against or cup_style or small_cups):
            raise TrainingError("--degraded can't go with --against, --cup-style or --small-cups.")
        found, known = _checkpoint(checkpoint, store)
        other = _checkpoint(against, store) if against else None
        if other and other[0].manifest.task != found.manifest.task:
            raise TrainingError(f"--against needs a {found.manifest.task} checkpoint, and {against} is none.")
        style = _style(cup_style, [found, *(other[:1] if other else ())])
        chosen: Any = None if split == Part.all else split.value
        out = out or Path("evaluation", found.manifest.name)
        names = sets or evaluation.sets_in(data, found.manifest.task)
        with _results_in(out, drift.DRIFT if degraded else evaluation.SCORES) as scratch:
            if degraded:
                moved = drift.measure_drift(found, known, data, names, chosen, limit)
                _write(moved, scratch / drift.DRIFT)
                return printing.print_drift(moved)
            report = evaluation.evaluate(found, known, data, names, chosen, scratch, style, small_cups)
            _write(report, scratch / evaluation.SCORES)
            printing.print_scores(report)
            if other:
                theirs = evaluation.evaluate(*other, data, names, chosen, None, style, small_cups)
                seen = {name: training_photographs([found, other[0]], data, name) for name in names}
                _write(comparison := paired.compare_reports(report, theirs, seen), scratch / evaluation.AGAINST)
                printing.print_comparison(comparison)


def _style(asked: str | None, checkpoints: list[Checkpoint]) -> CupStyle | None:
    if asked and not any(checkpoint.manifest.cup_style for checkpoint in checkpoints):
        raise TrainingError(
            f"{checkpoints[0].manifest.reference} learnt no single cup style, so leave out --cup-style."
        )
    try:
        return parse_style(asked) if asked else None
    except ValueError as error:
        raise TrainingError(f"--cup-style: {error}") from None


@contextmanager
def _advice_on_splits() -> Iterator[None]:
    try:
        yield
    except NoSuchSplit as error:
        raise TrainingError(f"{error} Choose another with --split, such as all.") from None


@contextmanager
def _results_in(out: Path, name: str) -> Iterator[Path]:
    """A scratch folder, whose files replace the earlier evaluation's only once all are written."""
    from training.evaluation import set_aside

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".") as scratch:
        yield Path(scratch)
        if kept := set_aside(out, name):
            console.print(f"The earlier {name} is now in {kept}")
        written = [file.replace(out / file.name).name for file in sorted(Path(scratch).iterdir())]
    console.print(f"Wrote {', '.join(written)} in {out}")


def _write(record: BaseModel, file: Path) -> None:
    file.write_text(record.model_dump_json(indent=1), encoding="utf-8")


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

    study = Study(out, default_device().type == "cuda")
    rows = {row.recipe: row for rows in ROWS.values() for row in rows}
    with plain_errors(), folder_or_archive(data) as data:
        if unknown := set(only or ()) - set(rows):
            raise TrainingError(f"There is no row {unknown.pop()}. The rows are {', '.join(rows)}.")
        if only and page:
            raise TrainingError("--page needs every row, so leave out --only.")
        for name in only or rows:
            study.run(rows[name], data)
        if page:
            from training.comparison.page import write_page

            write_page(study, data, page)


@app.command(rich_help_panel=MAINTAINERS)
def ship(
    checkpoint: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The checkpoint's folder.")],
    data: Data,
    store: Annotated[Path, typer.Option(file_okay=False, help="Where to publish it.")],
    recipe: Annotated[Path | None, typer.Option(help="Fit again what this recipe fits after training.")] = None,
) -> None:
    """Publish a checkpoint again with the store's latest locator, its test scores and a model card."""
    from training.publishing import shipping

    with plain_errors(), folder_or_archive(data) as data:
        shipped = shipping.ship(checkpoint, data, store, read_recipe(recipe) if recipe else None)
        typer.echo(f"Published {shipped.folder}")


@app.command()
def export(
    checkpoint: Named,
    store: OwnStore = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="The ONNX file. Default: NAME.onnx.")] = None,
) -> None:
    """Write a checkpoint as ONNX, with a description of its inputs, outputs and thresholds."""
    from training.publishing.export import export as write

    with plain_errors():
        found = _checkpoint(checkpoint, store)[0]
        out = out or Path(f"{found.manifest.name}.onnx")
        typer.echo(f"Wrote {out} and {write(found, out)}")


app.command(rich_help_panel=MAINTAINERS)(visits)

if __name__ == "__main__":
    app()

"""The `retinaseg-train` command. Torch is imported only by the commands that use it, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from model_store.store import MANIFEST, Checkpoint, Store
from retinaseg.files.archive import folder_or_archive
from retinaseg.version_flag import version_flag
from training.console import plain_errors
from training.errors import NoSuchSplit, TrainingError
from training.recipe import read_recipe
from training.visits.command import visits

if TYPE_CHECKING:
    from training.evaluation.command import Contender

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


class MaskTask(StrEnum):
    vessel = "vessel"
    disc_cup = "disc-cup"


class Size(StrEnum):
    narrow = "narrow"
    paper = "paper"


def _checkpoint(reference: str, store: Path | None) -> tuple[Checkpoint, Store]:
    """A checkpoint by its folder, or as `name`, `name:version` or `name@locator`, and the store of its locator."""
    from training.fitting.starting import find_checkpoint

    if Path(reference, MANIFEST).is_file():
        known = Store(store or Path(reference).resolve().parent.parent)
        return find_checkpoint(reference, known), known
    known = Store(store)
    name, _, locator = reference.partition("@")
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
    checkpoint: Annotated[
        str, typer.Argument(help="A name, name:version or checkpoint folder, or a folder of predicted masks.")
    ],
    data: Data,
    store: OwnStore = None,
    sets: Annotated[list[str] | None, typer.Option("--set", help="A set to score. Default: all found.")] = None,
    split: Part = Part.test,
    out: Annotated[Path | None, typer.Option(help="For JSON and pictures. Default: evaluation/NAME.")] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow, wide or a power. Default: each set's own.")] = None,
    small_cups: Annotated[bool, typer.Option("--small-cups", help="Warp each cup to a CDR of 0.1 to 0.3.")] = False,
    against: Annotated[
        str | None, typer.Option(help="A checkpoint or a folder of masks to compare with, photograph by photograph.")
    ] = None,
    task: Annotated[MaskTask | None, typer.Option(help="What predicted masks show, if no checkpoint tells.")] = None,
    degraded: Annotated[bool, typer.Option("--degraded", help="Give the drift of degraded copies instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="With --degraded: photographs a set.")] = 10,
) -> None:
    """Score a checkpoint, or another tool's masks, and draw the best and worst cases."""
    from training.evaluation.command import report_drift, report_scores

    with plain_errors(), folder_or_archive(data) as data, _advice_on_splits():
        if degraded and (against or cup_style or small_cups):
            raise TrainingError("--degraded can't go with --against, --cup-style or --small-cups.")
        contenders = _contenders([checkpoint, against] if against else [checkpoint], store, task)
        first = contenders[0]
        second = contenders[1] if against else None
        chosen: Any = None if split == Part.all else split.value
        out = out or Path("evaluation", first.name)
        if degraded:
            report_drift(first, data, sets or (), chosen, out, limit)
        else:
            report_scores(first, second, data, sets or (), chosen, out, cup_style, small_cups)


def _is_folder_of_masks(reference: str, store: Store) -> bool:
    """A checkpoint's name wins over a folder of that name, which can be given as `./name`."""
    folder = Path(reference)
    if not folder.is_dir() or (folder / MANIFEST).exists() or any(folder.glob(f"*/{MANIFEST}")):
        return False
    return all(checkpoint.manifest.name != reference for checkpoint in store.checkpoints)


def _contenders(references: list[str], store: Path | None, task: MaskTask | None) -> list["Contender"]:
    """Each reference as a checkpoint or a folder of masks. All must be of one task."""
    from training.evaluation.command import Contender
    from training.evaluation.predicted import PredictedMasks

    known = Store(store)
    checkpoints = {each: _checkpoint(each, store) for each in references if not _is_folder_of_masks(each, known)}
    tasks: list[Any] = [task.value] if task else []
    tasks += [checkpoint.manifest.task for checkpoint, _ in checkpoints.values()]
    if not tasks:
        raise TrainingError("Say what the predicted masks show, with --task vessel or --task disc-cup.")
    for reference, (checkpoint, _) in checkpoints.items():
        if checkpoint.manifest.task != tasks[0]:
            flag = "--task" if task else "--against"
            raise TrainingError(f"{flag} needs a {tasks[0]} checkpoint, and {reference} is none.")
    if tasks[0] == "locator" and any(each not in checkpoints for each in references):
        raise TrainingError("A locator can't be compared with a folder of masks.")
    return [
        Contender(*checkpoints[each]) if each in checkpoints else Contender(PredictedMasks(Path(each), tasks[0]), known)
        for each in references
    ]


@contextmanager
def _advice_on_splits() -> Iterator[None]:
    try:
        yield
    except NoSuchSplit as error:
        raise TrainingError(f"{error} Choose another with --split, such as all.") from None


@app.command()
def compare(
    data: Data,
    out: Annotated[Path, typer.Option(help="For the runs' weights and reports.")] = Path("runs/comparison"),
    page: Annotated[
        Path | None, typer.Option(exists=True, help="The page whose tables to rewrite. The reports go beside it.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Just this row, such as drive-m-net.")] = None,
    size: Annotated[Size, typer.Option(help="narrow takes minutes a network on a CPU, and paper hours.")] = Size.narrow,
    width: Annotated[int | None, typer.Option(min=1, max=128, help="The width, in place of the size's.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps, in place of each recipe's.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Runs of each network, in place of the size's.")] = None,
) -> None:
    """Run the papers' comparisons on the sets in --data. Finished runs are kept."""
    from training.comparison.runs import Study, chosen_rows

    report_folder = page.with_name(f"{page.stem}-reports") if page else None
    study = Study(out, size == Size.paper, steps, seeds, report_folder, width)
    with plain_errors(), folder_or_archive(data) as data:
        for row in chosen_rows(data, only or ()):
            study.run(row, data)
        if page:
            from training.comparison.page import write_page

            write_page(study, page)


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

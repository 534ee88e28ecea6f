"""The checkpoints of a run, and of the result folder that it goes into."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from model_store.errors import UnknownModel
from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Journal, State
from retinaseg.cohort.folder.stamps import RunOptions, TaskOptions
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.options import TASKS
from retinaseg.result.records import Locator, ModelEntry, Models
from retinaseg.result.row import MODEL_COLUMNS, Row

MEASURED_SINCE: dict[Task, tuple[int, int]] = {"vessel": (0, 3), "disc-cup": (0, 2)}  # the last change of a method


def _entry(models: Models, task: Task, reference: str | None) -> ModelEntry:
    known = [entry for entry in models.models if entry.task == task]
    for entry in reversed(known):
        if reference in (str(entry), entry.name) or (not reference and entry.default):
            return entry
    raise UnknownModel(f"There is no {task} model {reference!r}. Use one of: {', '.join(map(str, known))}.")


def _paired(entry: ModelEntry, locator: Locator | None) -> str:
    return f"{entry}@{locator}" if locator and str(locator) != str(entry.locator) else str(entry)


def pinned(models: Models, task: Task, reference: str | None) -> str:
    """`name:version`, with any other locator than its own, fixed for the run even if a newer version appears."""
    name, _, locator = (reference or "").partition("@")
    entry = _entry(models, task, name)
    return _paired(entry, _entry(models, "locator", locator) if locator else None if name else entry.default_locator)


def weights_of(models: Models) -> dict[str, str]:
    """By what `pinned` gives, the SHA-256 of each checkpoint and of its locator."""
    locators = [entry for entry in models.models if entry.task == "locator"]
    return {
        _paired(entry, locator): f"{entry.sha256} {locator.sha256}"
        for entry in models.models
        for locator in locators
        if entry.locator
    }


def options_in_table(states: Iterable[State], task: Task) -> Iterator[TaskOptions]:
    """The options that the table's results for one task were computed with, row by row."""
    stamps = (state.stamp for state in states if state.place.listed and state.has_masks)
    return (stamp.tasks[task] for stamp in stamps if stamp and task in stamp.tasks)


def choose(offered: Models, task: Task, reference: str | None, journal: Journal, say: Callable[[str], object]) -> str:
    """With no model named, a result folder goes on with its own, whatever the default has become."""
    used = Counter(options.model for options in options_in_table(journal.states(), task))
    if reference or not used:
        return pinned(offered, task, reference)
    own, flag = used.most_common(1)[0][0], f"--{task}-model"
    if own in weights_of(offered):
        if own != pinned(offered, task, None):
            say(f"Going on with {own}, which made this folder's results. It is not the default; {flag} changes it.")
        return own
    if any(options_in_table((state for state in journal.states() if not state.in_run), task)):
        raise UsageError(
            f"This folder's results come from {own}, which is not on offer. Give its --store or its server, "
            f"or name another model with {flag}."
        )
    default = pinned(offered, task, None)
    say(f"Warning: {own}, which made this folder's results, is not on offer. They are made again with {default}.")
    return default


def tasks_of(
    state: State, chosen: dict[Task, str], weights: dict[str, str], run: RunOptions
) -> dict[Task, TaskOptions]:
    """A photograph keeps a task that it has and this run lacks, so that `--task` costs no row its other half."""
    entry, earlier = state.place.entry or Entry(), state.stamp.tasks if state.stamp else {}
    tasks = {task: options for task, options in earlier.items() if options.model in weights}
    tasks |= {task: TaskOptions(**dict(run), model=model) for task, model in chosen.items()}
    shared = {"eye": entry.eye, "pixel_size_um": entry.pixel_size_um, "precision": run.precision}
    if "vessel" in tasks:  # or it would hand its style to a disc-cup task that has none
        tasks["vessel"] = tasks["vessel"].model_copy(update={"cup_style": None})
    return {
        task: options.model_copy(update=shared | {"weights": weights.get(options.model)})
        for task, options in sorted(tasks.items(), reverse=True)
    }


def mixtures(journal: Journal) -> Iterator[str]:
    """A warning for each task whose results come from more than one checkpoint or cup style."""
    for task in TASKS:
        kinds = Counter((one.model, one.weights, one.cup_style) for one in options_in_table(journal.states(), task))
        used = Counter(model for model, _, _ in kinds.elements())
        remedy = f"To have one, run all of the photographs with --{task}-model."
        if len(used) > 1:
            counts = " and ".join(f"{model} ({rows})" for model, rows in used.most_common())
            yield f"Warning: the table mixes the {task} models {counts}. {remedy}"
        elif len({weights for _, weights, _ in kinds if weights}) > 1:
            yield f"Warning: the table mixes results from different weights of {next(iter(used))}. {remedy}"
        if task == "disc-cup" and len(styles := {str(style or "narrow") for _, _, style in kinds}) > 1:
            yield f"Warning: the table mixes the cup styles {' and '.join(sorted(styles))}. Use one --cup-style."


def has_older_measures(row: Row, task: Task) -> bool:
    """By the version that measured, which may be a server's. 0.1.0 didn't state its own."""
    version = tuple(map(int, re.findall(r"\d+", row.get("retinaseg_version") or "")[:2]))
    return bool(row.get(MODEL_COLUMNS[task])) and version < MEASURED_SINCE[task]


def older_releases(rows: Iterable[Row]) -> Iterator[str]:
    if older := sum(any(has_older_measures(row, task) for task in MODEL_COLUMNS) for row in rows):
        yield (
            f"Warning: an earlier release measured {older} of the rows. They keep its values, and their newer columns "
            "are empty. To measure all of them alike, run the photographs into a new --out. With --url, upgrade the "
            "server first."
        )

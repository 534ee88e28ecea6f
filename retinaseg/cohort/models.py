"""The checkpoints and options of each photograph, and warnings about a table that mixes several."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from model_store.errors import UnknownModel
from model_store.manifest import Task
from model_store.store import RESERVED
from retinaseg.cohort.folder.journal import Journal, State
from retinaseg.cohort.folder.settings import MODEL_SETTINGS, FolderSettings
from retinaseg.cohort.folder.stamps import TaskOptions, measuring_options
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.result.options import TASKS
from retinaseg.result.records import Locator, ModelEntry, Models
from retinaseg.result.row import MODEL_COLUMNS, Row

SHARED_OPTIONS = ("precision", "force", "keep_doubtful")  # one request serves both tasks, so they share these
MEASURED_SINCE: dict[Task, tuple[int, int]] = {"vessel": (0, 3), "disc-cup": (0, 2)}  # the last change of a method


def _entry(models: Models, task: Task, reference: str | None) -> ModelEntry:
    known = [entry for entry in models.models if entry.task == task]
    for entry in reversed(known):
        if reference in (str(entry), entry.name) or (not reference and entry.default):
            return entry
    raise UnknownModel(f"There is no {task} model {reference!r}. Use one of: {', '.join(map(str, known))}.")


def _paired(entry: ModelEntry, locator: Locator | ModelEntry | None) -> str:
    return f"{entry}@{locator}" if locator and str(locator) != str(entry.locator) else str(entry)


def pinned(models: Models, task: Task, reference: str | None) -> str:
    """`name:version`, with any other locator than its own, fixed for the run even if a newer version appears."""
    name, _, locator = (reference or "").partition("@")
    entry = _entry(models, task, name)
    if not locator and name.startswith(RESERVED) and ":" not in name:  # as in the store, it stands for the latest
        return _paired(entry, _entry(models, "locator", None))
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


class Choices:
    """Decides each photograph's models and options.

    What the run was `asked` for applies to all of its photographs. For the rest, a row keeps the options that it has,
    and a new photograph takes the folder's `settings`. So a flag that is left out never changes a result.
    """

    def __init__(self, offered: Models, settings: FolderSettings, asked: FolderSettings) -> None:
        self.asked, self.weights, models = asked, weights_of(offered), {}
        for task in settings.tasks:
            name = MODEL_SETTINGS[task]
            remembered = None if asked.given(name) else getattr(settings, name)
            models[name] = remembered or pinned(offered, task, getattr(settings, name))
        self.settings = settings.model_copy(update=models)

    def tasks_of(self, state: State) -> dict[Task, TaskOptions]:
        tasks = dict(state.stamp.tasks) if state.stamp else {}
        if not state.has_masks:
            tasks = {task: options for task, options in tasks.items() if options.model in self.weights}
        shared = next(iter(tasks.values()), self.settings).model_dump(include=set(SHARED_OPTIONS))
        for task in self.settings.tasks if self.asked.given("task") or not tasks else ():
            model = getattr(self.settings, MODEL_SETTINGS[task])
            style = self.settings.cup_style if task == "disc-cup" else None
            tasks.setdefault(task, TaskOptions(model=model, cup_style=style, **shared))
        for task, options in tasks.items():
            changes = self.asked.given(*SHARED_OPTIONS, *["cup_style"] * (task == "disc-cup"))
            model = getattr(self.settings, name) if self.asked.given(name := MODEL_SETTINGS[task]) else options.model
            changes |= {"model": model, "weights": self.weights.get(model, options.weights)}
            tasks[task] = options.model_copy(update=changes | measuring_options(state.place.entry or Entry()))
        return dict(sorted(tasks.items(), reverse=True))

    def runnable(self, tasks: dict[Task, TaskOptions]) -> dict[Task, TaskOptions]:
        """The options that a photograph is segmented with now. A run has one precision, whatever its rows had."""
        for task, options in tasks.items():
            if options.model not in self.weights:
                raise UsageError(
                    f"This folder's results come from {options.model}, which is not on offer. Give its --store or its "
                    f"server, or name another model with --{task}-model."
                )
        return {task: one.model_copy(update={"precision": self.settings.precision}) for task, one in tasks.items()}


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

"""The checkpoints and options of each photograph, and warnings about a table that mixes several."""

from collections import Counter
from collections.abc import Iterable, Iterator

from model_store.manifest import Task
from model_store.references import reference_of, resolve
from retinaseg.catalogue.options import TASKS, SegmentOptions
from retinaseg.catalogue.records import Models
from retinaseg.catalogue.row import MODEL_COLUMNS, RULER_COLUMN, Row
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import State
from retinaseg.cohort.folder.settings import MODEL_SETTINGS, FolderSettings
from retinaseg.cohort.folder.stamps import TaskOptions, measuring_options
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry

# One request serves both tasks, so they share every choice but the cup's style.
SHARED_OPTIONS = ("precision", *(name for name in SegmentOptions.model_fields if name != "cup_style"))


def pinned(models: Models, task: Task, reference: str | None) -> str:
    """`name:version`, with any other locator than its own, fixed for the run even if a newer version appears."""
    defaults = {entry.task: entry for entry in models.models if entry.default}
    default = defaults.get(task)
    if not reference and default:  # a server may pair its default with any locator, and its list says with which
        reference = f"{default}@{default.default_locator or default.locator}"
    default_names = str(default or ""), str(defaults.get("locator", ""))
    return reference_of(*resolve(models.models, task, reference or "", *default_names))


def weights_of(models: Models) -> dict[str, str]:
    """For each reference that `pinned` can give, the SHA-256 of its checkpoint and of its locator."""
    locators = [entry for entry in models.models if entry.task == "locator"]
    return {
        reference_of(entry, locator): f"{entry.sha256} {locator.sha256}"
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
        self.asked = asked
        self.weights = weights_of(offered)
        models = {}
        for task in settings.tasks:
            name = MODEL_SETTINGS[task]
            remembered = None if asked.given(name) else getattr(settings, name)
            models[name] = remembered or pinned(offered, task, getattr(settings, name))
        self.settings = settings.model_copy(update=models)

    def tasks_of(self, state: State) -> dict[Task, TaskOptions]:
        """The tasks that this photograph's row should have after the run, each with its options."""
        tasks = dict(state.stamp.tasks) if state.stamp else {}
        if not state.has_masks:  # a failed row has no results to keep, so it can drop a model that is gone
            tasks = {task: options for task, options in tasks.items() if options.model in self.weights}
        if self.asked.given("task") or not tasks:
            shared = next(iter(tasks.values()), self.settings).model_dump(include=set(SHARED_OPTIONS))
            for task in self.settings.tasks:
                model = getattr(self.settings, MODEL_SETTINGS[task])
                style = self.settings.cup_style if task == "disc-cup" else None
                tasks.setdefault(task, TaskOptions(model=model, cup_style=style, **shared))
        entry = state.place.entry or Entry()
        return {task: self._as_asked(task, tasks[task], entry) for task in TASKS if task in tasks}

    def _as_asked(self, task: Task, options: TaskOptions, entry: Entry) -> TaskOptions:
        """A row's options for one task, changed by this run's flags and by its line of the manifest."""
        changes = self.asked.given(*SHARED_OPTIONS)
        if task == "disc-cup":
            changes |= self.asked.given("cup_style")
        setting = MODEL_SETTINGS[task]
        model = getattr(self.settings, setting) if self.asked.given(setting) else options.model
        changes |= {"model": model, "weights": self.weights.get(model, options.weights)}
        return options.model_copy(update=changes | measuring_options(entry))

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
        styles = {str(style or "narrow") for _, _, style in kinds}
        if task == "disc-cup" and len(styles) > 1:
            yield f"Warning: the table mixes the cup styles {' and '.join(sorted(styles))}. Use one --cup-style."


def has_older_measures(row: Row, task: Task) -> bool:
    """Whether this task's numbers were measured by an earlier method, here or on a server of an earlier release.

    Up to release 0.4, the vessel measures took the locator's circle for the disc, so those rows name no ruler.
    The disc's measures last changed after release 0.1, whose rows state no version.
    """
    if not row.get(MODEL_COLUMNS[task]):
        return False
    return not row.get(RULER_COLUMN if task == "vessel" else "retinaseg_version")


def older_releases(rows: Iterable[Row]) -> Iterator[str]:
    """A warning if some rows were measured by an earlier method, and one if the others have different rulers."""
    older = 0
    rulers: Counter[str] = Counter()
    for row in rows:
        if any(has_older_measures(row, task) for task in MODEL_COLUMNS):
            older += 1
        elif row.get(RULER_COLUMN) and not row.get(MODEL_COLUMNS["disc-cup"]):  # `mixtures` covers the other rows
            rulers[row[RULER_COLUMN]] += 1
    if older:
        yield (
            f"Warning: an earlier release measured {older} of the rows. They keep its values, and their newer columns, "
            f"such as {RULER_COLUMN}, are empty. Their CRAE, CRVE, AVR, sparsity and measures that use the disc can't "
            "be compared with those of newer rows. To measure all of them alike, run the photographs into a new "
            "--out. With --url, upgrade the server first."
        )
    if len(rulers) > 1:
        counts = " and ".join(f"{model} ({count})" for model, count in rulers.most_common())
        yield (
            f"Warning: the vessel measures use discs that were outlined by {counts}. To have one, run all of the "
            "photographs with --disc-cup-model."
        )

"""The checkpoints of a run, and of the result folder that it goes into."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from model_store.errors import UnknownModel
from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Record
from retinaseg.cohort.folder.stamps import Order
from retinaseg.errors import UsageError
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


def _orders(records: Iterable[Record], task: Task) -> Iterator[Order]:
    """Those that the table's results come from."""
    stamps = (record.stamp for record in records if record.place.listed and record.pictured)
    return (stamp.orders[task] for stamp in stamps if stamp and task in stamp.orders)


def choose(
    offered: Models,
    task: Task,
    reference: str | None,
    records: Collection[Record],
    run: Collection[str],
    say: Callable[[str], object],
) -> str:
    """With no model named, a result folder goes on with its own, whatever the default has become."""
    used = Counter(order.model for order in _orders(records, task))
    if reference or not used:
        return pinned(offered, task, reference)
    own, flag = used.most_common(1)[0][0], f"--{task}-model"
    if own in weights_of(offered):
        if own != pinned(offered, task, None):
            say(f"Going on with {own}, which made this folder's results. It is not the default; {flag} changes it.")
        return own
    if any(_orders((record for record in records if record.name not in run), task)):
        raise UsageError(
            f"This folder's results come from {own}, which is not on offer. Give its --store or its server, "
            f"or name another model with {flag}."
        )
    default = pinned(offered, task, None)
    say(f"Warning: {own}, which made this folder's results, is not on offer. They are made again with {default}.")
    return default


def mixtures(records: Collection[Record]) -> Iterator[str]:
    """A warning for each task whose results come from more than one checkpoint."""
    tasks: tuple[Task, ...] = ("vessel", "disc-cup")
    for task in tasks:
        kinds = Counter((order.model, order.weights, order.cup_style) for order in _orders(records, task))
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


def ages(rows: Iterable[Row]) -> Iterator[str]:
    if older := sum(any(has_older_measures(row, task) for task in MODEL_COLUMNS) for row in rows):
        yield (
            f"Warning: an earlier release measured {older} of the rows. They keep its values, and their newer columns "
            "are empty. To measure all of them alike, run the photographs into a new --out. With --url, upgrade the "
            "server first."
        )

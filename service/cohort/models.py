"""The checkpoints of a run, and of the result folder that it goes into."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from model_store.errors import UnknownModel
from model_store.manifest import Task
from service.cohort.journal import Record
from service.cohort.stamps import Order
from service.errors import UsageError
from service.schemas import Models


def pinned(models: Models, task: Task, reference: str | None) -> str:
    """`name:version`, fixed for the whole run even if the server takes in a newer version."""
    known = {f"{entry.name}:{entry.version}": entry for entry in models.models if entry.task == task}
    for name, entry in reversed(known.items()):
        if reference in (name, entry.name) or (reference is None and entry.default):
            return name
    raise UnknownModel(f"There is no {task} model {reference!r}. Use one of: {', '.join(known)}.")


def weights_of(models: Models) -> dict[str, str]:
    """By `name:version`, the SHA-256 of each checkpoint and of its locator."""
    own = {(entry.name, entry.version): entry.sha256 for entry in models.models}
    return {
        f"{entry.name}:{entry.version}": f"{entry.sha256} {own.get((entry.locator.name, entry.locator.version), '')}"
        for entry in models.models
        if entry.locator
    }


def _orders(records: Iterable[Record], task: Task) -> list[Order]:
    """Those that the table's results come from."""
    stamps = (record.stamp for record in records if record.place.listed and record.pictured)
    return [stamp.orders[task] for stamp in stamps if stamp and task in stamp.orders]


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
        if not any(entry.default and own == f"{entry.name}:{entry.version}" for entry in offered.models):
            say(f"Going on with {own}, which made this folder's results. It is not the default; {flag} changes it.")
        return own
    if _orders((record for record in records if record.name not in run), task):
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
        orders = _orders(records, task)
        remedy = f"To have one, run all of the photographs with --{task}-model."
        if len(used := Counter(order.model for order in orders)) > 1:
            counts = " and ".join(f"{model} ({rows})" for model, rows in used.most_common())
            yield f"Warning: the table mixes the {task} models {counts}. {remedy}"
        elif len({order.weights for order in orders if order.weights}) > 1:
            yield f"Warning: the table mixes results from different weights of {orders[0].model}. {remedy}"

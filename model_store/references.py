"""What a reference such as `name`, `name:version` or `name:version@locator` stands for.

The rule works on any list of checkpoints: the manifests of a store, or the list that a server gives.
"""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from model_store.errors import UnknownModel
from model_store.manifest import Task

RESERVED = "retinaseg-"  # names that begin so are for shipped checkpoints, so that none collides with a user's


class Listed(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int: ...

    @property
    def task(self) -> Task: ...

    @property
    def locator(self) -> object:
        """The locator that it pins, which prints as `name:version`."""


Entry = TypeVar("Entry", bound=Listed)


def _versioned(entry: Listed) -> str:
    return f"{entry.name}:{entry.version}"


def find(listing: Sequence[Entry], reference: str, task: Task | None = None) -> Entry:
    """The checkpoint `name:version`, or the latest of `name`."""
    known = [entry for entry in listing if task in (None, entry.task)]
    matching = [entry for entry in known if reference in (entry.name, _versioned(entry))]
    if not matching:
        kind = f"{task} model" if task else "model"
        raise UnknownModel(f"There is no {kind} {reference[:80]!r}. Use one of: {', '.join(map(_versioned, known))}.")
    return max(matching, key=lambda entry: entry.version)


def resolve(
    listing: Sequence[Entry], task: Task, reference: str, default: str, default_locator: str
) -> tuple[Entry, Entry]:
    """The checkpoint and the locator that the reference stands for. Without a name, it stands for `default`.

    A checkpoint comes with the locator that it pins, so that its results stay, unless `@locator` follows. A name that
    begins with `retinaseg-` and has no version stands for the latest, so it gets the default locator.
    """
    name, _, locator = reference.partition("@")
    segmenter = find(listing, name or default, task)
    if not locator:
        is_latest = ":" not in name and segmenter.name.startswith(RESERVED)
        locator = default_locator if is_latest else str(segmenter.locator)
    return segmenter, find(listing, locator, "locator")


def reference_of(segmenter: Listed, locator: Listed) -> str:
    """The reference that always resolves to this very pair."""
    if _versioned(locator) == str(segmenter.locator):
        return _versioned(segmenter)
    return f"{_versioned(segmenter)}@{_versioned(locator)}"

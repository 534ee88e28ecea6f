"""A cohort's run under the command's settings."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from retinaseg.cohort.backend import Backend
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.identity.entering import Permissions
from retinaseg.cohort.run import NO_PERMISSIONS, run_on
from retinaseg.errors import UsageError
from service.backends.cluster import check_address, cluster
from service.backends.local import local
from service.backends.remote import remote
from service.settings import Settings


def _to_stderr(note: str) -> None:
    print(note, file=sys.stderr)


def run_cohort(
    paths: Sequence[Path],
    out: Path,
    asked: FolderSettings,
    settings: Settings,
    url: str | None = None,
    scheduler: str | None = None,
    say: Callable[[str], object] = _to_stderr,
    permissions: Permissions = NO_PERMISSIONS,
) -> str:
    """`asked` has the flags that were given, and `say` gets the warnings. Returns a summary."""
    if url is not None and scheduler is not None:
        raise UsageError("Give --url or --scheduler, not both.")
    if url is not None and asked.probabilities:
        raise UsageError("A server sends no probability maps. Leave out --url, or --probabilities.")
    if scheduler is not None:
        check_address(scheduler)

    def connect(folder: FolderSettings) -> AbstractContextManager[Backend]:
        # A remembered store may have gone. That matters only once one of its checkpoints is needed.
        store = folder.store if folder.store and folder.store.is_dir() else None
        chosen = settings.model_copy(update={"precision": folder.precision, "store": store})
        if scheduler is not None:
            return cluster(chosen, scheduler, say)
        return local(chosen) if url is None else remote(chosen, url)

    # These two may come from the environment as well as from a flag.
    given = settings.model_dump(include={"precision", "store"}, exclude_unset=True)
    if settings.store:
        given["store"] = settings.store.resolve()
    return run_on(connect, paths, out, asked.model_copy(update=given), say, permissions)

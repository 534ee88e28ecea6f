"""Folders of checkpoints: `<store>/<name>/<version>/` holds `manifest.json` and `weights.safetensors`.

A version's number is never used twice, even after its folder is deleted. To that end, the file
`<store>/.versions/<name>/<version>` keeps the SHA-256 of the weights that took the number.
"""

import hashlib
import json
import logging
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from model_store.errors import BadCheckpoint
from model_store.manifest import FORMAT_VERSION, Manifest, Reference, Task, output_names
from model_store.references import RESERVED, find, reference_of, resolve

SHIPPED = Path(__file__).parent / "checkpoints"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
CARD = "README.md"
USED_VERSIONS = ".versions"
SUPERSEDED = {"retinaseg-vessel-fast"}  # names that will get no further version
DEFAULTS: dict[Task, str] = {
    "vessel": "retinaseg-vessel",
    "disc-cup": "retinaseg-disc-cup",
    "locator": "retinaseg-locator",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def version(self) -> int:
        return self.manifest.version

    @property
    def task(self) -> Task:
        return self.manifest.task

    @property
    def locator(self) -> Reference | None:
        return self.manifest.locator

    @property
    def is_shipped(self) -> bool:
        return self.folder.is_relative_to(SHIPPED)

    def weights(self) -> bytes:
        """The safetensors file, checked against the manifest."""
        try:
            content = (self.folder / WEIGHTS).read_bytes()
        except OSError as error:
            raise BadCheckpoint(f"{self.folder}: {error}") from error
        if hashlib.sha256(content).hexdigest() != self.manifest.sha256:
            raise BadCheckpoint(f"{self.folder}: the weights are truncated or altered (SHA-256 differs); copy it again")
        return content


@dataclass(frozen=True)
class Model:
    """A vessel or disc-cup checkpoint with the locator that runs before it."""

    segmenter: Checkpoint
    locator: Checkpoint

    @property
    def manifest(self) -> Manifest:
        return self.segmenter.manifest

    @property
    def reference(self) -> str:
        """What `Store.model` takes to give this very pair again."""
        return reference_of(self.segmenter, self.locator)


def explain(error: ValidationError) -> str:
    """Pydantic's findings on one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for problem in error.errors()
    )


def read_checkpoint(folder: Path) -> Checkpoint:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise BadCheckpoint(f"{folder}: its format {fields['format_version']} needs a newer retinaseg")
        checkpoint = Checkpoint(folder, Manifest.model_validate(fields))
    except ValidationError as error:
        raise BadCheckpoint(f"{folder}: {MANIFEST} is not valid: {explain(error)}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadCheckpoint(f"{folder}: {MANIFEST} can't be read: {error!r}") from error
    checkpoint.weights()
    return checkpoint


def _is_intact(checkpoint: Checkpoint) -> bool:
    try:
        return read_checkpoint(checkpoint.folder).manifest == checkpoint.manifest
    except BadCheckpoint:
        return False


def _version_folders(root: Path, name: str = "[!.]*") -> list[Path]:
    return sorted(folder for folder in root.glob(f"{name}/*") if folder.name.isdecimal())


def _fingerprint(folder: Path) -> tuple[tuple[int, int], ...]:
    """The sizes and times of a checkpoint's files, which tell cheaply whether it has changed."""
    try:
        statuses = [(folder / name).stat() for name in (MANIFEST, WEIGHTS)]
    except OSError:
        return ()
    return tuple((status.st_size, status.st_mtime_ns) for status in statuses)


def _version_record(folder: Path) -> Path:
    """The file that says which weights took the number of this checkpoint's folder."""
    return folder.parent.parent / USED_VERSIONS / folder.parent.name / folder.name


def _record_version(folder: Path, sha256: str) -> None:
    """Raises `FileExistsError` if the number is taken. Version control keeps the shipped store's history."""
    if folder.resolve().is_relative_to(SHIPPED.resolve()):
        return
    record = _version_record(folder)
    record.parent.mkdir(parents=True, exist_ok=True)
    with record.open("x", encoding="ascii") as file:
        file.write(sha256)


def _recorded_sha256(folder: Path) -> str:
    try:
        return _version_record(folder).read_text("ascii").strip()
    except (OSError, ValueError):
        return ""


class Store:
    """The shipped checkpoints and those of a user's folder. `refresh` follows what was published or removed since.

    `defaults` names the checkpoints to use where a caller names none.
    """

    def __init__(self, folder: Path | None = None, defaults: Mapping[Task, str | None] | None = None) -> None:
        self._chosen = {task: reference for task, reference in (defaults or {}).items() if reference}
        self.roots = [SHIPPED, folder.resolve()] if folder else [SHIPPED]
        self.checkpoints: tuple[Checkpoint, ...] = ()
        self._fingerprints: dict[Path, object] = {}  # of each folder when it was last read
        self._ever_served: dict[Path, Manifest] = {}
        self._orphans: list[Checkpoint] = []  # sound, but waiting for their locator
        self.refresh()

    def refresh(self) -> None:
        self.drop_removed()
        self.add(self.discover())

    def discover(self) -> list[Checkpoint]:
        """The sound checkpoints not seen before. An unsound one is logged once, and tried again if it changes."""
        found: list[Checkpoint] = []
        for folder in self._changed_folders():
            self._orphans = [orphan for orphan in self._orphans if orphan.folder != folder]
            try:
                found.append(self._read_new(folder, found))
            except BadCheckpoint as error:
                log.warning("Skipped checkpoint %s", error)
        return self._with_locators(found)

    def _changed_folders(self) -> list[Path]:
        """The folders that are not served, and are new or have changed since they were last read."""
        served = {checkpoint.folder for checkpoint in self.checkpoints}
        folders = [folder for root in self.roots for folder in _version_folders(root)]
        for gone in self._fingerprints.keys() - set(folders) - served:
            del self._fingerprints[gone]
        return [folder for folder in folders if folder not in served and self._has_changed(folder)]

    def _has_changed(self, folder: Path) -> bool:
        """Whether the folder has changed since the last call."""
        before = self._fingerprints.get(folder)
        self._fingerprints[folder] = _fingerprint(folder)
        return self._fingerprints[folder] != before

    def _read_new(self, folder: Path, found: list[Checkpoint]) -> Checkpoint:
        checkpoint = read_checkpoint(folder)
        manifest = checkpoint.manifest
        reference = manifest.reference
        if str(reference) != f"{folder.parent.name}:{folder.name}":
            raise BadCheckpoint(f"{folder}: its manifest calls it {reference}; rename one to match the other")
        if any(other.manifest.reference == reference for other in (*self.checkpoints, *found)):
            raise BadCheckpoint(f"{folder}: {reference} exists already; publish it as a new version")
        other_weights = _recorded_sha256(folder) not in ("", manifest.sha256)
        if other_weights or self._ever_served.get(folder, manifest) != manifest:
            raise BadCheckpoint(f"{folder}: {reference} was another checkpoint before; publish it as a new version")
        return checkpoint

    def _with_locators(self, found: list[Checkpoint]) -> list[Checkpoint]:
        """Those of the new and the waiting checkpoints whose locator is there. The others wait for it."""
        available = {checkpoint.manifest.reference for checkpoint in (*self.checkpoints, *found)}
        candidates = [*found, *self._orphans]
        self._orphans = [c for c in candidates if c.manifest.locator and c.manifest.locator not in available]
        for orphan in self._orphans:
            if orphan in found:
                log.warning("Skipped checkpoint %s: its locator %s is missing", orphan.folder, orphan.manifest.locator)
        return [checkpoint for checkpoint in candidates if checkpoint not in self._orphans]

    def add(self, checkpoints: Sequence[Checkpoint]) -> None:
        self._ever_served |= {checkpoint.folder: checkpoint.manifest for checkpoint in checkpoints}
        together = (*self.checkpoints, *checkpoints)
        self.checkpoints = tuple(sorted(together, key=lambda c: (c.manifest.name, c.manifest.version)))

    def remove(self, checkpoint: Checkpoint) -> list[Checkpoint]:
        """Takes out a checkpoint and those that it is the locator of, which then wait for it. Returns them all."""
        reference = checkpoint.manifest.reference
        dependants = [other for other in self.checkpoints if other.manifest.locator == reference]
        removed = [checkpoint, *dependants]
        self.checkpoints = tuple(other for other in self.checkpoints if other not in removed)
        self._orphans += dependants
        return removed

    def drop_removed(self) -> list[Checkpoint]:
        """Takes out the user's checkpoints whose folders were deleted or altered, and returns them."""
        self._orphans = [orphan for orphan in self._orphans if orphan.folder.exists()]
        removed: list[Checkpoint] = []
        for checkpoint in self.checkpoints:
            if checkpoint.is_shipped or checkpoint in removed:
                continue
            if self._has_changed(checkpoint.folder) and not _is_intact(checkpoint):
                del self._fingerprints[checkpoint.folder]  # so that `discover` reads whatever is there now
                removed += self.remove(checkpoint)
        return removed

    def record_versions(self) -> None:
        """Records the numbers of checkpoints that were copied in rather than published, if the folder is writable."""
        for checkpoint in self.checkpoints:
            with suppress(OSError):
                _record_version(checkpoint.folder, checkpoint.manifest.sha256)

    def is_current(self, checkpoint: Checkpoint) -> bool:
        """False for an older version, and for a shipped name that is superseded. Those are kept for earlier studies."""
        return _is_current(checkpoint, self.checkpoints)

    def find(self, reference: str, task: Task | None = None) -> Checkpoint:
        """The checkpoint `name:version`, or the latest of `name`."""
        return find(_current_first(self.checkpoints), reference, task)

    def _default_name(self, task: Task) -> str:
        return self._chosen.get(task, "").partition("@")[0] or DEFAULTS[task]

    def default(self, task: Task) -> Checkpoint:
        return self.find(self._default_name(task), task)

    def model(self, task: Task, reference: str | None = None) -> Model:
        """The checkpoint and its locator, by the rule of `references.resolve`."""
        reference = reference or self._chosen.get(task, "")
        defaults = self._default_name(task), self._default_name("locator")
        return Model(*resolve(_current_first(self.checkpoints), task, reference, *defaults))

    def paired(self, segmenter: Checkpoint) -> Model:
        return Model(segmenter, self.find(str(segmenter.manifest.locator), "locator"))


def _is_current(checkpoint: Checkpoint, checkpoints: Sequence[Checkpoint]) -> bool:
    is_superseded = checkpoint.name in SUPERSEDED or not checkpoint.name.startswith(RESERVED)
    if checkpoint.is_shipped and is_superseded:
        return False
    versions = [other.version for other in checkpoints if other.name == checkpoint.name]
    return checkpoint.version >= max(versions, default=0)


@lru_cache(maxsize=1)  # every request looks a checkpoint up, and a store seldom changes
def _current_first(checkpoints: tuple[Checkpoint, ...]) -> tuple[Checkpoint, ...]:
    """The order in which an error lists the known checkpoints."""
    return tuple(sorted(checkpoints, key=lambda checkpoint: not _is_current(checkpoint, checkpoints)))


def _claim_next_version(store: Path, name: str, sha256: str) -> int:
    """The number after the highest that the name has ever had. Two processes at once get different numbers."""
    roots = (SHIPPED, store, store / USED_VERSIONS)
    version = max((int(path.name) for root in roots for path in _version_folders(root, name)), default=0)
    while True:
        version += 1
        folder = store / name / str(version)
        try:
            _record_version(folder, sha256)
        except FileExistsError:
            if _version_record(folder).exists():
                continue
            raise
        return version


def publish(
    store: Path,
    manifest: Manifest,
    weights: bytes,
    card: str | None = None,
    files: Mapping[str, bytes] | None = None,
) -> Checkpoint:
    """Writes the next version of the manifest's name. The folder appears whole, by one rename, or not at all."""
    sha256 = hashlib.sha256(weights).hexdigest()
    (store / manifest.name).mkdir(parents=True, exist_ok=True)
    manifest = manifest.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "version": _claim_next_version(store, manifest.name, sha256),
            "outputs": output_names(manifest.task, manifest.network),
            "sha256": sha256,
        }
    )
    folder = store / manifest.name / str(manifest.version)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(weights)
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        if card:
            (draft / CARD).write_text(card, encoding="utf-8")
        for name, content in (files or {}).items():  # such as the card's pictures
            (draft / name).write_bytes(content)
        draft.rename(folder)
    return Checkpoint(folder, manifest)

"""Folders of checkpoints: `<store>/<name>/<version>/` holds `manifest.json` and `weights.safetensors`."""

import hashlib
import json
import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from model_store.errors import BadCheckpoint, UnknownModel
from model_store.manifest import FORMAT_VERSION, Manifest, Task, output_names

SHIPPED = Path(__file__).parent / "checkpoints"
MANIFEST, WEIGHTS, CARD = "manifest.json", "weights.safetensors", "README.md"
RESERVED = "retinaseg-"  # names that begin so are for shipped checkpoints, so that none collides with a user's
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
        locator = self.locator.manifest.reference
        return str(self.manifest.reference) + f"@{locator}" * (locator != self.manifest.locator)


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


def _version_folders(root: Path, name: str = "[!.]*") -> list[Path]:
    return sorted(folder for folder in root.glob(f"{name}/*") if folder.name.isdecimal())


def _fingerprint(folder: Path) -> tuple[tuple[int, int], ...]:
    try:
        return tuple((s.st_size, s.st_mtime_ns) for s in ((folder / name).stat() for name in (MANIFEST, WEIGHTS)))
    except OSError:
        return ()


class Store:
    """The shipped checkpoints and those of a user's folder. `refresh` takes in what was published since.

    `defaults` names the checkpoints to use where a caller names none.
    """

    def __init__(self, folder: Path | None = None, defaults: Mapping[Task, str | None] | None = None) -> None:
        self._chosen = {task: reference for task, reference in (defaults or {}).items() if reference}
        self.roots = [SHIPPED, *([folder.resolve()] if folder else [])]
        self.checkpoints: tuple[Checkpoint, ...] = ()
        self._seen: dict[Path, object] = {}
        self._orphans: list[Checkpoint] = []  # sound, but waiting for their locator
        self.refresh()

    def refresh(self) -> None:
        self.add(self.discover())

    def discover(self) -> list[Checkpoint]:
        """The sound checkpoints not seen before. An unsound one is logged once, and tried again if it changes."""
        found: list[Checkpoint] = []
        served = {checkpoint.folder for checkpoint in self.checkpoints}
        for folder in (folder for root in self.roots for folder in _version_folders(root)):
            if folder in served or self._seen.get(folder) == (fingerprint := _fingerprint(folder)):
                continue
            self._seen[folder] = fingerprint
            self._orphans = [orphan for orphan in self._orphans if orphan.folder != folder]
            try:
                checkpoint = read_checkpoint(folder)
                reference = checkpoint.manifest.reference
                if str(reference) != f"{folder.parent.name}:{folder.name}":
                    raise BadCheckpoint(f"{folder}: its manifest calls it {reference}; rename one to match the other")
                if any(other.manifest.reference == reference for other in (*self.checkpoints, *found)):
                    raise BadCheckpoint(f"{folder}: {reference} exists already; publish it as a new version")
                found.append(checkpoint)
            except BadCheckpoint as error:
                log.warning("Skipped checkpoint %s", error)
        locators = {c.manifest.reference for c in (*self.checkpoints, *found) if c.manifest.task == "locator"}
        found += [orphan for orphan in self._orphans if orphan.manifest.locator in locators]
        self._orphans = [orphan for orphan in self._orphans if orphan not in found]
        for orphan in [c for c in found if c.manifest.locator and c.manifest.locator not in locators]:
            log.warning("Skipped checkpoint %s: its locator %s is missing", orphan.folder, orphan.manifest.locator)
            found.remove(orphan)
            self._orphans.append(orphan)
        return found

    def add(self, checkpoints: Sequence[Checkpoint]) -> None:
        together = (*self.checkpoints, *checkpoints)
        self.checkpoints = tuple(sorted(together, key=lambda c: (c.manifest.name, c.manifest.version)))

    def remove(self, checkpoint: Checkpoint) -> None:
        """One that proved unsound, with those that it is the locator of."""
        reference = checkpoint.manifest.reference
        self.checkpoints = tuple(
            c for c in self.checkpoints if reference not in (c.manifest.reference, c.manifest.locator)
        )

    def find(self, reference: str, task: Task | None = None) -> Checkpoint:
        """The checkpoint `name:version`, or the latest of `name`."""
        known = [c for c in self.checkpoints if task in (None, c.manifest.task)]
        for checkpoint in reversed(known):
            if reference in (checkpoint.manifest.name, str(checkpoint.manifest.reference)):
                return checkpoint
        names = ", ".join(str(checkpoint.manifest.reference) for checkpoint in known)
        raise UnknownModel(f"There is no {task + ' ' if task else ''}model {reference[:80]!r}. Use one of: {names}.")

    def default(self, task: Task) -> Checkpoint:
        return self.find(self._chosen.get(task, "").partition("@")[0] or DEFAULTS[task], task)

    def model(self, task: Task, reference: str | None = None) -> Model:
        """A checkpoint comes with the locator that it pins, so that its results stay, unless `@locator` follows.

        A name that begins with `retinaseg-` and has no version stands for the latest, so it gets the latest locator.
        """
        name, _, locator = (reference or self._chosen.get(task, "")).partition("@")
        segmenter = self.find(name, task) if name else self.default(task)
        if not locator and ":" not in name and segmenter.manifest.name.startswith(RESERVED):
            return Model(segmenter, self.default("locator"))
        return Model(segmenter, self.find(locator, "locator")) if locator else self.paired(segmenter)

    def paired(self, segmenter: Checkpoint) -> Model:
        return Model(segmenter, self.find(str(segmenter.manifest.locator), "locator"))


def publish(
    store: Path,
    manifest: Manifest,
    weights: bytes,
    card: str | None = None,
    files: Mapping[str, bytes] | None = None,
) -> Checkpoint:
    """Writes the next version of the manifest's name. The folder appears whole, by one rename, or not at all."""
    taken = [int(folder.name) for root in (SHIPPED, store) for folder in _version_folders(root, manifest.name)]
    manifest = manifest.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "version": max(taken, default=0) + 1,
            "outputs": output_names(manifest.task, manifest.network),
            "sha256": hashlib.sha256(weights).hexdigest(),
        }
    )
    folder = store / manifest.name / str(manifest.version)
    folder.parent.mkdir(parents=True, exist_ok=True)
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

"""Which photographs trained a checkpoint, so that a comparison can leave them out.

`fit` writes their digests to a file in the checkpoint's folder. A digest is taken from a file's content, so it finds a
photograph again under another name or in another split.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from model_store.manifest import TERMS
from model_store.store import Checkpoint
from training.datasets import read_set, read_unlabelled
from training.datasets.public import READERS
from training.recipe import Recipe

RECORD = "trained-on.txt"


def _digest(photograph: Path) -> str:
    return hashlib.sha256(photograph.read_bytes()).hexdigest()[:16]


def _recorded(checkpoints: Iterable[Checkpoint | None]) -> set[str]:
    files = [checkpoint.folder / RECORD for checkpoint in checkpoints if checkpoint]
    return {digest for file in files if file.exists() for digest in file.read_text("ascii").split()}


def _as_file(digests: set[str]) -> dict[str, bytes]:
    return {RECORD: "".join(f"{digest}\n" for digest in sorted(digests)).encode()} if digests else {}


def record_of(recipe: Recipe, data: Path, ancestors: Iterable[Checkpoint | None]) -> dict[str, bytes]:
    """The file to publish. It lists the run's training split, and whatever trained its start and its teacher."""
    sets = [read_set(data, name, recipe.task) for name in recipe.data.sets]
    sets += [read_unlabelled(data, name, recipe.task) for name in recipe.data.model_labelled]
    training = [sample.image for samples in sets for sample in samples if sample.split == "train"]
    own = {_digest(image) for image in training if image.name not in recipe.data.leave_out}
    return _as_file(own | _recorded(ancestors))


def copied_record(checkpoint: Checkpoint) -> dict[str, bytes]:
    """The file to publish with the same weights under a new version."""
    return _as_file(_recorded([checkpoint]))


def _may_know_training_split(checkpoint: Checkpoint, root: Path, name: str) -> bool:
    """Whether the set's training split may have trained the checkpoint, although no record lists those photographs.

    No record covers what trained a shipped ancestor, or a checkpoint from before 0.4.
    """
    manifest = checkpoint.manifest
    if root.resolve().name in READERS and manifest.terms == TERMS:  # the terms mark whatever learnt from public sets
        return True
    sets = {key.removesuffix(" (model-labelled)") for key in manifest.provenance.data}
    return not (checkpoint.folder / RECORD).exists() and bool(sets & {".", name, root.resolve().name})


def training_photographs(checkpoints: list[Checkpoint], data: Path, name: str) -> list[str]:
    """The photographs of one set that trained any of the checkpoints, or may have, by their paths within the set."""
    digests = _recorded(checkpoints)
    whole_split = any(_may_know_training_split(checkpoint, data / name, name) for checkpoint in checkpoints)
    return [
        sample.image.relative_to(data / name).as_posix()
        for sample in read_set(data, name, checkpoints[0].manifest.task)
        if (whole_split and sample.split == "train") or (digests and _digest(sample.image) in digests)
    ]

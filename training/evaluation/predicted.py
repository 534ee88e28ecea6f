"""A folder of masks that another tool predicted, matched by name with a data set's photographs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from model_store.errors import Refusal
from model_store.manifest import Task
from retinaseg.errors import UsageError
from retinaseg.files.mask_sets import folded, name_and_kind, without_extension
from retinaseg.files.masks import read_mask
from retinaseg.files.photographs import pictures
from training.datasets import Labels, Sample
from training.datasets.labels import ARTERY_VEIN_KINDS, read_disc_cup, vessel_labels
from training.errors import TrainingError

KINDS: dict[Task, tuple[str, ...]] = {"vessel": ("vessel", *ARTERY_VEIN_KINDS), "disc-cup": ("disc_cup", "disc", "cup")}
PREDICTION = re.compile(r"[ _.-](pred|prediction|predicted)$", re.IGNORECASE)  # an ending that names no kind
MOST_LISTED = 5


@dataclass(frozen=True)
class PredictedMasks:
    folder: Path
    task: Task

    @property
    def name(self) -> str:
        return self.folder.resolve().name


@dataclass(frozen=True)
class _MaskFile:
    file: Path
    kind: str
    folders: frozenset[str]  # the names of the subfolders that it lies in


def _index(masks: PredictedMasks) -> dict[str, list[_MaskFile]]:
    """The task's masks, by each name that their photograph may have. A name without a kind has the task's usual one."""
    usual_kind = KINDS[masks.task][0]
    index = defaultdict(list)
    for file in pictures(masks.folder):
        whole = file.relative_to(masks.folder).with_suffix("").as_posix()
        name, kind = name_and_kind(PREDICTION.sub("", whole))
        path = PurePosixPath(folded(without_extension(name)))
        if kind is None or kind in KINDS[masks.task]:
            index[path.name].append(_MaskFile(file, kind or usual_kind, frozenset(path.parent.parts)))
        whole_path = PurePosixPath(folded(without_extension(whole)))
        if whole_path != path:  # the photograph's own name may end as a kind does
            index[whole_path.name].append(_MaskFile(file, usual_kind, frozenset(whole_path.parent.parts)))
    return index


def _closest(candidates: list[_MaskFile], sample: Sample, folders: set[str]) -> dict[str, Path]:
    """For each kind, the file that shares most of the photograph's `folders`."""
    chosen = {}
    for kind in dict.fromkeys(mask.kind for mask in candidates):
        shared = {mask.file: len(mask.folders & folders) for mask in candidates if mask.kind == kind}
        best = [file for file, count in shared.items() if count == max(shared.values())]
        if len(best) > 1:
            raise TrainingError(f"{best[0]} and {best[1]} may both be the mask of {sample.image}. Keep one.")
        chosen[kind] = best[0]
    return chosen


def match_masks(
    masks: PredictedMasks, data: Path, wanted: Sequence[Sample], others: Sequence[Sample]
) -> dict[Path, dict[str, Path]]:
    """For each wanted photograph, its mask files by kind.

    Subfolders matter only where they have the name of one of the data's folders: `P2/left.png` is never the mask of
    `P1/left.jpg`. `others` are the data's other photographs, which tell those names.
    """

    def folders_of(sample: Sample) -> set[str]:
        return set(map(folded, sample.image.relative_to(data).parent.parts))

    index = _index(masks)
    data_folders = {name for sample in (*wanted, *others) for name in folders_of(sample)}
    matches = {}
    owners: dict[Path, Path] = {}
    for sample in wanted:
        folders = folders_of(sample)
        named = index.get(folded(without_extension(sample.image.name)), [])
        candidates = [mask for mask in named if mask.folders & data_folders <= folders]
        matches[sample.image] = _closest(candidates, sample, folders)
        for file in matches[sample.image].values():
            owner = owners.setdefault(file, sample.image)
            if owner != sample.image:
                raise TrainingError(
                    f"{file} may be the mask of {owner} or of {sample.image}. Give the masks the same subfolders."
                )
    missing = [image.name for image, files in matches.items() if not files]
    if missing:
        raise TrainingError(
            f"{masks.folder} has no mask for {len(missing)} of the {len(wanted)} photographs, such as "
            f"{', '.join(missing[:MOST_LISTED])}. Give each a mask of its name, which is empty where the tool found "
            "nothing, or choose other photographs with --set and --split."
        )
    return matches


def _disc_and_cup(disc_cup: Path | None = None, disc: Path | None = None, cup: Path | None = None) -> Labels:
    if disc_cup or cup is None:
        return read_disc_cup(disc_cup or disc)
    if disc is None:
        raise TrainingError("the cup's mask has no mask of the disc beside it")
    disc_mask = read_mask(disc, "disc")
    cup_mask = read_mask(cup, "cup")
    if disc_mask.shape != cup_mask.shape:
        raise TrainingError("the masks of the disc and of the cup differ in size")
    return Labels(disc=disc_mask | cup_mask, cup=cup_mask)  # some tools mark only the rim as disc


def read_predicted(files: dict[str, Path], task: Task) -> Labels:
    try:
        return vessel_labels(**files) if task == "vessel" else _disc_and_cup(**files)
    except (Refusal, UsageError, TrainingError) as error:
        raise TrainingError(f"{' and '.join(map(str, files.values()))}: {error}") from error

"""Training examples. Each task's module prepares a photograph once, as a source, and draws examples from that."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from model_store.engines.runtime import Runtime
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from model_store.pipelines.locate import locate
from model_store.pipelines.network import gamma_corrected
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint, Store
from training.console import console
from training.datasets import Labels, Sample, load, read_set, read_unlabelled, spread
from training.errors import TrainingError
from training.examples import disc_cup, locator, vessels
from training.examples.teaching import Teacher, teacher_masks
from training.recipe import Recipe

GRADES = ("good", "usable", "reject")
MOST_HELD_OUT = 20  # of a set without labels
MAKERS: dict[Task, ModuleType] = {"vessel": vessels, "disc-cup": disc_cup, "locator": locator}


class Examples(Dataset[tuple[Tensor, Tensor]]):
    """Item n is the batch of step n. It depends on the seed, the step and the rank alone, so a run resumes exactly.

    `recipe` is the one given, less an output that the data can't train.
    """

    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        teacher: Checkpoint | None,
        runtime: Runtime,
        rank: int = 0,
        store: Store | None = None,
        kept_labels: Path | None = None,
    ) -> None:
        self.recipe = recipe
        self.rank = rank
        self._kept_labels = kept_labels
        self.sources: dict[str, list[Any]] = {}
        self.validation: dict[str, list[Sample]] = {}
        self._teacher = teacher if teacher and teacher.manifest.task == recipe.task else None
        self._runtime = runtime
        self._store = store or Store()
        problems = []
        for name in recipe.data.sets:
            self.sources[name] = []
            self.validation[name] = []
            for sample in read_set(data, name, recipe.task):
                try:
                    if recipe.task == "disc-cup" and "disc" in sample.lacks:
                        continue
                    if sample.split == "train":
                        self.sources[name].append(self._labelled(sample, name))
                    elif sample.split == "validation":
                        load(sample, recipe.task)
                        self.validation[name].append(sample)
                except TrainingError as problem:
                    problems.append(str(problem))
        if problems:
            raise TrainingError("\n".join(["Mend or remove these before training:", *problems]))
        for name, sources in self.sources.items():
            if not sources or not self.validation[name]:
                raise TrainingError(
                    f"{data / name} needs photographs of two patients or more: to train and to validate"
                )
        for name in recipe.data.model_labelled:
            self._take_unlabelled(data, name)
        if recipe.task == "vessel" and recipe.network.outputs == 2:
            self._teach_or_drop_arteries()
        shares = np.array([*recipe.data.sets.values(), *recipe.data.model_labelled.values()])
        self._shares = shares / shares.sum()

    def _scene(self, photograph: Photograph) -> Scene:
        return locate(photograph, self._store.find(self.recipe.locator, "locator"), self._runtime)

    def _taught(self, source: vessels.VesselField, share: float) -> vessels.VesselField:
        assert self._teacher is not None
        teacher = Teacher(self._teacher, self._runtime, self.recipe.teaching, self._kept_labels)
        return vessels.blended(self.recipe, source, teacher, share)

    def _labelled(self, sample: Sample, name: str) -> Any:
        recipe = self.recipe
        photograph, labels = load(sample, self.recipe.task)
        if recipe.task == "vessel":
            source = vessels.prepare(recipe, self._scene(photograph), labels)
            return self._taught(source, recipe.data.blend[name]) if name in recipe.data.blend else source
        if recipe.network.fovea and self._teacher:
            labels = locator.with_taught_fovea(photograph, labels, self._teacher, self._runtime)
        styled = labels.restyled(recipe.data.cup_styles.get(name, 1))
        return MAKERS[recipe.task].prepare(recipe, sample, photograph, styled)

    def _take_unlabelled(self, data: Path, name: str) -> None:
        """Has the teacher label a set. Without any labelled set, its masks also serve for validation."""
        recipe = self.recipe
        samples = read_unlabelled(data, name, self.recipe.task)
        allowed = [s for s in samples if s.split == "train" and s.image.name not in recipe.data.leave_out]
        chosen = spread(allowed, recipe.data.model_labelled_limit)
        sources = list(filter(None, map(self._model_labelled, chosen)))
        self.sources[f"{name} (model-labelled)"] = sources
        why = f"unreadable, no fundus, or graded worse than `{recipe.data.model_labelled_grade}`"
        if len(sources) < len(chosen):
            console.print(f"{len(chosen) - len(sources)} of {len(chosen)} photographs in {name} are left out: {why}.")
        if not recipe.data.sets:
            held = spread([sample for sample in samples if sample.split == "validation"], MOST_HELD_OUT)
            self.validation[name] = list(filter(None, map(self._with_teachers_masks, held)))
        if not sources or self.validation.get(name) == []:
            raise TrainingError(f"{data / name} needs photographs of two patients or more that are not {why}.")

    def _teachable(self, sample: Sample) -> Scene | None:
        """None for a photograph that the teacher can't be trusted with."""
        try:
            scene = self._scene(load(sample, None)[0])
        except TrainingError:
            return None
        worst = GRADES.index(self.recipe.data.model_labelled_grade)
        return None if scene.quality and GRADES.index(scene.quality.grade) > worst else scene

    def _model_labelled(self, sample: Sample) -> Any:
        recipe = self.recipe
        teacher = self._teacher
        run = self._runtime
        assert teacher is not None
        if recipe.task == "locator":
            return locator.model_labelled(recipe, sample, load(sample, None)[0], teacher, run)
        scene = self._teachable(sample)
        if scene is None:
            return None
        if recipe.task == "vessel":
            return self._model_labelled_vessels(sample, scene) if scene.is_fundus else None
        scene = locate(scene.photograph, self._store.paired(teacher).locator, run)
        return disc_cup.model_labelled(recipe, sample, scene, teacher, run)

    def _model_labelled_vessels(self, sample: Sample, scene: Scene) -> vessels.VesselField:
        source = self._taught(vessels.prepare(self.recipe, scene, Labels()), 1)
        if sample.haemorrhages is None:
            return source
        return vessels.without_haemorrhages(self.recipe, source, scene, sample.haemorrhages())

    def _with_teachers_masks(self, sample: Sample) -> Sample | None:
        assert self._teacher is not None
        scene = self._teachable(sample)
        if scene is None or not scene.is_fundus:
            return None
        masks = teacher_masks(scene, self._teacher, self._runtime)
        return replace(sample, labels=partial(replace, masks), lacks=()) if masks else None

    def _teach_or_drop_arteries(self) -> None:
        """Without artery labels, the teacher makes them or the output is dropped. Left untrained, it would drift."""
        recipe = self.recipe
        teacher = self._teacher
        labelled = any(source.target[..., 1:3].any() for sources in self.sources.values() for source in sources)
        if recipe.loss.artery and labelled:
            return
        if recipe.loss.artery and teacher and teacher.manifest.network.outputs == 2:
            console.print(f"No label tells arteries from veins, so {teacher.manifest.name} teaches that.")
            for sources in self.sources.values():
                sources[:] = (vessels.with_taught_kinds(recipe, source, teacher, self._runtime) for source in sources)
        else:
            console.print("Nothing can train the artery output, so this checkpoint won't tell arteries from veins.")
            self.recipe = recipe.model_copy(update={"network": recipe.network.model_copy(update={"outputs": 1})})

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Pictures and targets, N x rows x columns x channels, uint8."""
        recipe = self.recipe
        sets = list(self.sources.values())
        rng = np.random.default_rng([recipe.train.seed, step, self.rank])
        pictures = []
        targets = []
        for index in rng.choice(len(sets), recipe.train.batch, p=self._shares):
            picture, target = MAKERS[recipe.task].draw(recipe, sets[index][rng.integers(len(sets[index]))], rng)
            pictures.append(gamma_corrected(picture, recipe.input))
            targets.append(target)
        return torch.from_numpy(np.stack(pictures)), torch.from_numpy(np.stack(targets))

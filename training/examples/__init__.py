"""Training examples. Each task's module prepares a photograph once, as a `Source`, and draws examples from that."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from model_store.manifest import Task
from model_store.pipelines.network import gamma_corrected
from model_store.runtime import Runtime
from model_store.store import Checkpoint
from training.datasets import Sample, load, read_set
from training.errors import TrainingError
from training.examples import disc_cup, locator, vessels
from training.recipe import Recipe

MAKERS: dict[Task, ModuleType] = {"vessel": vessels, "disc-cup": disc_cup, "locator": locator}


class Examples(Dataset[tuple[Tensor, Tensor]]):
    """Item n is the batch of step n. It depends on the seed, the step and the rank alone, so a run resumes exactly."""

    def __init__(self, recipe: Recipe, data: Path, teacher: Checkpoint | None, runtime: Runtime, rank: int = 0) -> None:
        self.recipe, self.rank = recipe, rank
        self.sources: dict[str, list[Any]] = {}
        self.validation: dict[str, list[Sample]] = {}
        maker, problems = MAKERS[recipe.task], []
        for name in recipe.data.sets:
            self.sources[name], self.validation[name] = [], []
            for sample in read_set(data, name, recipe.task):
                try:
                    if sample.split == "train":
                        self.sources[name].append(maker.prepare(recipe, sample, *load(sample, recipe.task)))
                    elif sample.split == "validation":
                        load(sample, recipe.task)
                        self.validation[name].append(sample)
                except TrainingError as problem:
                    problems.append(str(problem))
        if problems:
            raise TrainingError("\n".join(["Mend or remove these before training:", *problems]))
        for name in recipe.data.model_labelled:
            samples = [sample for sample in read_set(data, name, recipe.task) if sample.split == "train"]
            self.sources[f"{name} (model-labelled)"] = [
                source
                for sample in _spread(samples, recipe.data.model_labelled_limit)
                if (source := maker.model_labelled(recipe, sample, load(sample, None)[0], teacher, runtime))
            ]
        for name, sources in self.sources.items():
            if not sources or not self.validation.get(name, [name]):
                raise TrainingError(
                    f"{data / name} needs photographs of two patients or more: to train and to validate"
                )
        shares = np.array([*recipe.data.sets.values(), *recipe.data.model_labelled.values()])
        self._shares = shares / shares.sum()

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Pictures and targets, N x rows x columns x channels, uint8."""
        recipe, sets = self.recipe, list(self.sources.values())
        rng = np.random.default_rng([recipe.train.seed, step, self.rank])
        pictures, targets = [], []
        for index in rng.choice(len(sets), recipe.train.batch, p=self._shares):
            picture, target = MAKERS[recipe.task].draw(recipe, sets[index][rng.integers(len(sets[index]))], rng)
            pictures.append(gamma_corrected(picture, recipe.input))
            targets.append(target)
        return torch.from_numpy(np.stack(pictures)), torch.from_numpy(np.stack(targets))


def _spread(samples: list[Sample], limit: int) -> Iterable[Sample]:
    return samples[:: max(1, len(samples) // limit)][:limit]

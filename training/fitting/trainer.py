"""One network in training: a step, the running average of its weights, and all that must survive a kill."""

import copy
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from model_store.engines.tuning import fast_dtype, memory_format
from model_store.manifest import Task
from training.fitting import losses
from training.fitting.muon import Muon
from training.recipe import Recipe, Schedule

LOSSES: dict[Task, Callable[..., dict[str, Tensor]]] = {
    "vessel": losses.vessel_losses,
    "disc-cup": losses.disc_cup_losses,
    "locator": losses.locator_losses,
}


def rate_factor(step: int, schedule: Schedule) -> float:
    """The learning rate's share at this step: a linear warm-up, then a cosine decay to 1% if the recipe asks."""
    warm_up = min(1, (step + 1) / (schedule.warm_up + 1))
    if not schedule.cosine:
        return warm_up
    decay = 0.01 + 0.99 * (1 + math.cos(math.pi * step / schedule.steps)) / 2
    return warm_up * decay


class Trainer:
    def __init__(self, recipe: Recipe, network: nn.Module, new_layers: set[str], device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.step = 0
        schedule = recipe.train
        self.network = network.to(device, memory_format=memory_format(network)).train()  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(self.network) if schedule.average else self.network
        kept = network.state_dict().items() if schedule.keep_start else ()
        self._start = {name: value.clone() for name, value in kept if name not in new_layers}
        for name, module in network.named_modules():
            if schedule.freeze_norm and isinstance(module, nn.BatchNorm2d) and f"{name}.weight" not in new_layers:
                module.eval()
        self._forward: nn.Module = self.network
        if distributed.is_initialized():  # a recipe without side outputs leaves their heads unused
            self._forward = DistributedDataParallel(self.network, find_unused_parameters=not recipe.loss.side_outputs)

        self._rates = schedule.rate, schedule.new_layer_rate or schedule.rate
        groups = [  # the start's layers, and then the new ones: each has its own rate
            {"params": [value for name, value in network.named_parameters() if (name in new_layers) == new]}
            for new in (False, True)
        ]
        decay = 0 if schedule.optimiser == "adam" else schedule.weight_decay  # without decay, AdamW is Adam
        optimiser_class = Muon if schedule.optimiser == "muon" else torch.optim.AdamW
        self.optimiser = optimiser_class(groups, weight_decay=decay, fused=True)
        self._dtype = fast_dtype(device) if schedule.mixed_precision else torch.float32
        self.scaler = torch.amp.GradScaler(device.type, enabled=self._dtype == torch.float16)

    def train(self, pictures: Tensor, targets: Tensor) -> tuple[dict[str, float], Tensor]:
        """One step. Returns its losses and the logits."""
        image, target = (x.to(self.device).permute(0, 3, 1, 2) / 255 for x in (pictures, targets))
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_factor(self.step, self.recipe.train)
        with torch.autocast(self.device.type, self._dtype, enabled=self._dtype != torch.float32):
            output = self._forward(image)
        terms = LOSSES[self.recipe.task](output, target.contiguous(), self.recipe.loss)
        self.optimiser.zero_grad()
        self.scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.step += 1
        if self.averaged is not self.network:
            self._average()
        return {name: term.item() for name, term in terms.items()}, output.logits.detach()

    @torch.no_grad()
    def _average(self) -> None:
        """Moves the running average towards the weights. It follows them faster in the first steps."""
        decay = min(self.recipe.train.average, self.step / (self.step + 9))
        for old, new in zip(self.averaged.state_dict().values(), self.network.state_dict().values(), strict=True):
            if old.is_floating_point():
                old.lerp_(new, 1 - decay)

    @torch.no_grad()
    def candidate(self) -> nn.Module:
        """The network to validate and publish: the averaged weights, drawn back towards the starting ones."""
        network = copy.deepcopy(self.averaged)
        for name, value in network.state_dict().items():
            if name in self._start and value.is_floating_point():
                value.lerp_(self._start[name], self.recipe.train.keep_start)
        return network

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimiser": self.optimiser, "scaler": self.scaler}

    def state(self) -> dict[str, Any]:
        return {"step": self.step} | {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for name, part in self._parts().items():
            if state[name]:  # a scaler has no state on a device that needs none
                part.load_state_dict(state[name])

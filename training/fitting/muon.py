"""Muon (Jordan et al. 2024) for convolutions, and AdamW for the rest.

PyTorch's own takes only matrices, and works in bfloat16, which most processors are slow at.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
LARGEST = 160_000  # weights. Larger kernels cost more to orthogonalise than they gain.


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.AdamW):
    """Its steps are scaled to the size of AdamW's, so that one rate and one decay serve both."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        if getattr(self, "found_inf", False):  # the gradient scaler leaves it to a fused optimiser to skip an overflow
            return None
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None or kernel.shape[2:] != (3, 3) or kernel.numel() > LARGEST:
                    continue
                state = self.state[kernel]
                momentum = state.setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                state.setdefault("step", torch.zeros(()))  # AdamW looks for one when it loads a state
                update = orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
                size = 0.2 * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)
                kernel.grad = None  # so that AdamW passes over it
        return super().step(closure)

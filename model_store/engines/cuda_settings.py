"""PyTorch's settings for CUDA belong to the whole process, so they are changed only while a network runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

_changing = threading.Lock()  # or one thread would put the settings back while another still needs them


@contextmanager
def repeatable_arithmetic(exact: bool) -> Iterator[None]:
    """Makes a GPU give the same digits after each restart. `exact` also stops it from rounding float32 to TF32.

    With `benchmark`, cuDNN would choose its algorithms by a timed trial. `cudnn.flags` is not used, because it raises
    an error in a program that has set any of the `fp32_precision` options.
    """
    cudnn = torch.backends.cudnn
    with _changing, ExitStack() as restore:
        for name, value in (("benchmark", False), ("deterministic", True)):
            restore.callback(setattr, cudnn, name, getattr(cudnn, name))
            setattr(cudnn, name, value)
        for operation in (cudnn.conv, torch.backends.cuda.matmul):  # type: ignore[attr-defined]
            if exact and operation.fp32_precision == "tf32":
                restore.callback(_allow_tf32_again, operation)
                operation.fp32_precision = "ieee"
        yield


def _allow_tf32_again(operation: Any) -> None:
    """PyTorch doesn't tell an operation's own option from one that it inherits, so inheriting is tried first."""
    operation.fp32_precision = "none"
    if operation.fp32_precision != "tf32":
        operation.fp32_precision = "tf32"

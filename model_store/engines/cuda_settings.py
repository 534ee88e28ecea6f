"""PyTorch's settings for CUDA belong to the whole process, so they are changed only while a network runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

_changing = threading.Lock()  # or one thread would put the settings back while another still needs them


@contextmanager
def repeatable_arithmetic(exact: bool) -> Iterator[None]:
    """Makes a GPU give the same digits after each restart. `exact` also stops it from rounding float32 to TF32.

    With `benchmark`, cuDNN would choose its algorithms by a timed trial. `cudnn.flags` is not used, because it raises
    an error in a program that has set any of the `fp32_precision` options.
    """
    cudnn = torch.backends.cudnn
    settings: list[tuple[object, str, object]] = [(cudnn, "benchmark", False), (cudnn, "deterministic", True)]
    if exact:
        settings.append((cudnn.conv, "fp32_precision", "ieee"))  # type: ignore[attr-defined]
        settings.append((torch.backends.cuda.matmul, "fp32_precision", "ieee"))
    with _changing, ExitStack() as restore:
        for owner, name, value in settings:
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield

"""One photograph of a data set, with where its labels are."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from model_store.photograph import Eye

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, eq=False)
class Labels:
    """Boolean masks at the photograph's size; None where the set has no such label."""

    vessel: np.ndarray | None = None
    artery: np.ndarray | None = None
    vein: np.ndarray | None = None
    field: np.ndarray | None = None
    disc: np.ndarray | None = None
    cup: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    image: Path
    split: Split
    labels: Callable[[], Labels]
    patient: str | None = None
    eye: Eye | None = None
    glaucoma: bool | None = None
    fundus: bool = True

"""One photograph of a data set, with where its labels are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from model_store.imaging.cup_style import restyled
from model_store.imaging.photograph import Eye
from model_store.imaging.stretch import Transform
from retinaseg.files.labelled import Split


@dataclass(frozen=True, eq=False)
class Labels:
    """Boolean masks at the photograph's size; None where the set has no such label."""

    vessel: np.ndarray | None = None
    artery: np.ndarray | None = None
    vein: np.ndarray | None = None
    field: np.ndarray | None = None
    disc: np.ndarray | None = None
    cup: np.ndarray | None = None
    fovea: tuple[float, float] | None = None  # x and y
    disc_centre: tuple[float, float] | None = None

    def restyled(self, power: float) -> "Labels":
        if self.disc is None or self.cup is None:
            return self
        return replace(self, cup=restyled(self.disc, self.cup, power))

    def rounded(self, transform: Transform) -> "Labels":
        """The labels of a stretched picture's round copy."""

        def moved(label: Any) -> Any:
            return transform.rounded_point(*label) if isinstance(label, tuple) else transform.rounded(label)

        return Labels(**{name: moved(label) for name, label in vars(self).items() if label is not None})


@dataclass(frozen=True, eq=False)
class Sample:
    image: Path
    split: Split
    labels: Callable[[], Labels]
    patient: str | None = None
    eye: Eye | None = None
    glaucoma: bool | None = None
    fundus: bool = True
    lacks: tuple[str, ...] = ()  # masks that are rightly absent or empty
    marked: bool = False  # its labels are points
    grade: str | None = None  # of quality, by the set's graders: good, usable or reject
    pathological: bool = False  # myopia
    diagnoses: tuple[str, ...] = ()  # in the set's own words
    haemorrhages: Callable[[], np.ndarray] | None = None  # reads their mask

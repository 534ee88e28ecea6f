"""Analysis in this process. PyTorch is loaded when the first `Analyser` is made."""

import threading
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from model_store.manifest import Precision, Task
from model_store.store import Model, Store
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.options import Options, chosen_tasks
from retinaseg.errors import InvalidParameter
from retinaseg.files.inputs import Picture, decoded, file_or_array, sha256
from retinaseg.result.result import Result
from retinaseg.visits.comparing import Comparable, compare_photographs
from retinaseg.visits.comparison import Comparison
from retinaseg.visits.thresholds import ThresholdsOrPath

_making_default = threading.Lock()


class Analyser:
    """Keeps its networks warm. Threads may share one, and it can be sent to a process pool.

    `store` is a folder of your own checkpoints. A model is a `name` or `name:version`. `precision="float32"` gives the
    same numbers on every processor, and `auto` the quickest that this one has.
    """

    def __init__(
        self,
        device: str = "auto",
        store: str | PathLike[str] | None = None,
        vessel_model: str | None = None,
        disc_cup_model: str | None = None,
        precision: Precision = "auto",
    ) -> None:
        from model_store.engines.runtime import Runtime, named_device

        if precision not in ("auto", "float32"):
            raise InvalidParameter(f"precision is auto or float32, not {precision!r}.")
        if store is not None and not Path(store).is_dir():
            raise InvalidParameter(f"store: there is no folder {store}.")
        known = Store(None if store is None else Path(store))
        asked: dict[Task, str | None] = {"vessel": vessel_model, "disc-cup": disc_cup_model}
        self.models: dict[Task, Model] = {task: known.model(task, name) for task, name in asked.items()}
        try:
            self._runtime = Runtime(named_device(device), tune=precision == "auto")
        except ValueError as error:
            raise InvalidParameter(str(error)) from None
        references = (model.reference for model in self.models.values())
        self._arguments = device, store and Path(store).resolve(), *references, precision

    def __reduce__(self) -> tuple[Any, ...]:
        """A pool sends the analyser with every task, so the receiving process builds it once and keeps it."""
        return _shared, self._arguments

    def analyse(
        self,
        photograph: Picture,
        *,
        eye: Eye | None = None,
        pixel_size_um: float | None = None,
        axial_length_mm: float | None = None,
        cup_style: CupStyle | None = None,
        force: bool = False,
        keep_doubtful: bool = False,
        task: Task | None = None,
    ) -> Result:
        """Both tasks unless one is named. Raises a `Refusal`, whose `code` and `detail` are the HTTP API's."""
        options = Options.checked(
            eye=eye,
            pixel_size_um=pixel_size_um,
            axial_length_mm=axial_length_mm,
            cup_style=cup_style,
            force=force,
            keep_doubtful=keep_doubtful,
        )
        models, given = {name: self.models[name] for name in chosen_tasks(task)}, file_or_array(photograph)
        return analyse_photograph(decoded(given), sha256(given), models, options, self._runtime)

    def compare(
        self,
        earlier: Comparable,
        later: Comparable,
        *,
        thresholds: ThresholdsOrPath = None,
        cup_style: CupStyle | None = None,
        force: bool = False,
        keep_doubtful: bool = False,
    ) -> Comparison:
        """Aligns two photographs of one eye, or their results, and says what has changed."""
        analyse = partial(self.analyse, force=force)
        return compare_photographs(earlier, later, analyse, thresholds, cup_style, keep_doubtful)


@cache
def _shared(*arguments: Any) -> Analyser:
    return Analyser(*arguments)


def analyse(
    photograph: Picture,
    *,
    eye: Eye | None = None,
    pixel_size_um: float | None = None,
    axial_length_mm: float | None = None,
    cup_style: CupStyle | None = None,
    force: bool = False,
    keep_doubtful: bool = False,
    task: Task | None = None,
) -> Result:
    """A path, a file's bytes, a Pillow image or an RGB array, through the default checkpoints."""
    with _making_default:
        analyser = _shared()
    return analyser.analyse(
        photograph,
        eye=eye,
        pixel_size_um=pixel_size_um,
        axial_length_mm=axial_length_mm,
        cup_style=cup_style,
        force=force,
        keep_doubtful=keep_doubtful,
        task=task,
    )


def compare(
    earlier: Comparable,
    later: Comparable,
    *,
    thresholds: ThresholdsOrPath = None,
    cup_style: CupStyle | None = None,
    force: bool = False,
    keep_doubtful: bool = False,
) -> Comparison:
    """As `Analyser.compare`, by the default checkpoints. Two results are compared without loading a network."""
    return compare_photographs(earlier, later, partial(analyse, force=force), thresholds, cup_style, keep_doubtful)

"""Analysis in this process. PyTorch is loaded when the first `Analyser` is made."""

import threading
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from model_store.manifest import Precision, Task
from model_store.store import Model, Store
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.options import Keywords, Options, SegmentKeywords, SegmentOptions, chosen_tasks
from retinaseg.errors import InvalidParameter
from retinaseg.files.inputs import Picture, decoded, file_or_array, sha256
from retinaseg.result.result import Result
from retinaseg.screening.person import screen_person
from retinaseg.screening.records import Screening, ScreenKeywords, ScreenOptions
from retinaseg.visits.comparing import Comparable, compare_photographs
from retinaseg.visits.comparison import Comparison
from retinaseg.visits.thresholds import ThresholdsOrPath

_making_default = threading.Lock()


class Analyser:
    """Keeps its networks loaded. Threads may share one, and it can be sent to a process pool.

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
        checkpoints = Store(None if store is None else Path(store))
        asked: dict[Task, str | None] = {"vessel": vessel_model, "disc-cup": disc_cup_model}
        self.models: dict[Task, Model] = {task: checkpoints.model(task, name) for task, name in asked.items()}
        try:
            self._runtime = Runtime(named_device(device), tune=precision == "auto")
        except ValueError as error:
            raise InvalidParameter(str(error)) from None
        references = (model.reference for model in self.models.values())
        folder = None if store is None else Path(store).resolve()
        self._arguments = (device, folder, *references, precision)  # to build the same analyser in another process

    def __reduce__(self) -> tuple[Any, ...]:
        """A pool sends the analyser with every task, so the receiving process builds it once and keeps it."""
        return _shared, self._arguments

    def analyse(
        self,
        photograph: Picture,
        *,
        task: Task | None = None,
        **options: Unpack[Keywords],
    ) -> Result:
        """Runs both tasks unless one is named. The options are those of `retinaseg.catalogue.options.Options`.

        Raises a `Refusal`, whose `code` and `detail` are the HTTP API's.
        """
        checked = Options.checked(**options)
        models = {name: self.models[name] for name in chosen_tasks(task)}
        given = file_or_array(photograph)
        return analyse_photograph(
            decoded(given), sha256(given), models, checked, self._runtime, ruler=self.models["disc-cup"]
        )

    def compare(
        self,
        earlier: Comparable,
        later: Comparable,
        *,
        thresholds: ThresholdsOrPath = None,
        **options: Unpack[SegmentKeywords],
    ) -> Comparison:
        """Aligns two photographs of one eye, or their results, and says what has changed."""
        return compare_photographs(earlier, later, self.analyse, thresholds, SegmentOptions.checked(**options))

    def screen(self, photographs: Picture | Iterable[Picture], **options: Unpack[ScreenKeywords]) -> Screening:
        """Marks one person, and each of their eyes, from up to eight photographs and a cut-off."""
        return screen_person(photographs, self.analyse, ScreenOptions.checked(**options))


@cache
def _shared(*arguments: Any) -> Analyser:
    return Analyser(*arguments)


def analyse(
    photograph: Picture,
    *,
    task: Task | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Analyses a path, a file's bytes, a Pillow image or an RGB array with the default checkpoints.

    The options are those of the HTTP API, such as `eye`, `pixel_size_um`, `cup_style` and `keep_doubtful`.
    """
    with _making_default:
        analyser = _shared()
    return analyser.analyse(photograph, task=task, **options)


def compare(
    earlier: Comparable,
    later: Comparable,
    *,
    thresholds: ThresholdsOrPath = None,
    **options: Unpack[SegmentKeywords],
) -> Comparison:
    """As `Analyser.compare`, by the default checkpoints. Two results are compared without loading a network."""
    return compare_photographs(earlier, later, analyse, thresholds, SegmentOptions.checked(**options))


def screen(photographs: Picture | Iterable[Picture], **options: Unpack[ScreenKeywords]) -> Screening:
    """Marks one person, and each of their eyes, `refer`, `review`, `retake` or `pass`, with the default checkpoints.

    Give up to eight photographs, and `refer_cdr` or `refer_percentile`. A file that can't be read is a `retake`.
    """
    return screen_person(photographs, analyse, ScreenOptions.checked(**options))

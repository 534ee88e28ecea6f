"""From a photograph to its result.

The library, the routes and a cohort all call `analyse_photograph`. They differ only in the `Runner`, which decides
where the networks run.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from model_store.errors import DiscNotFound, Refusal, ResultWarning
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate_unstretched, require_fundus
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint, Model
from retinaseg import __version__
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import (
    Provenance,
)
from retinaseg.catalogue.warnings import warning
from retinaseg.result.building import FirstLook, disc_cup_result, overview, vessel_result
from retinaseg.result.doubts import about_photograph
from retinaseg.result.measuring import about_scale
from retinaseg.result.result import Result


class Runner(Protocol):
    """Runs a network on a picture, and says afterwards on which device and in which precision it ran."""

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> tuple[np.ndarray, ...]: ...

    @property
    def device(self) -> object: ...

    @property
    def precision(self) -> str: ...


def analyse_photograph(
    photograph: Photograph,
    input_sha256: str,
    models: Mapping[Task, Model],
    options: Options,
    run: Runner,
    measure: bool = True,
    warnings: Sequence[ResultWarning] = (),
) -> Result:
    """Locates the retina, segments and measures the vessels, then the disc and cup, and gathers the result.

    `models` holds the tasks to run. `measure=False` skips the vessel measures other than the density. The caller's
    `warnings` are added to the result's. A missing disc is a refusal only if the vessels were not asked for.
    """
    locators = dict.fromkeys(model.locator for model in models.values())  # the tasks usually share one
    looks = {locator: first_look(photograph, locator, options, run, warnings) for locator in locators}

    measuring, disc_cup = None, None
    errors: dict[Task, Refusal] = {}
    with ThreadPoolExecutor(1, "measuring") as aside:  # the vessels are measured while the disc's network runs
        if model := models.get("vessel"):
            look = looks[model.locator]
            vessels = segment_vessels(look.scene, model.segmenter, run)
            origin = provenance(input_sha256, [model], run)
            measuring = aside.submit(vessel_result, vessels, look, model, options, origin, measure)
        if model := models.get("disc-cup"):
            look = looks[model.locator]
            try:
                outlines = segment_disc_cup(look.scene, model.segmenter, run, options.cup_style or "narrow")
            except DiscNotFound as error:
                if "vessel" not in models:
                    raise
                errors["disc-cup"] = DiscNotFound(error.detail)  # without the traceback, which holds this frame
            else:
                disc_cup = disc_cup_result(outlines, look, model, options, provenance(input_sha256, [model], run))
    vessel = measuring.result() if measuring else None

    all_warnings = [warning("disc_not_found")] if errors else []
    all_warnings += [each for part in (disc_cup, vessel) if part for each in part.numbers.warnings]
    look = max(looks.values(), key=lambda look: (bool(look.scene.recognition), bool(look.scene.quality)))  # knows most
    whole = overview(look, options, provenance(input_sha256, models.values(), run), all_warnings)
    return Result(photograph.pixels, whole, vessel, disc_cup, errors)


def first_look(
    photograph: Photograph, locator: Checkpoint, options: Options, run: Runner, warnings: Sequence[ResultWarning]
) -> FirstLook:
    """Raises `NotAFundus` before any other network runs."""
    scene = locate_unstretched(photograph, locator, run)
    if not options.force:
        require_fundus(scene)
    return FirstLook(locator, scene, [*warnings, *about_photograph(scene, options), *about_scale(scene, options)])


def provenance(input_sha256: str, models: Iterable[Model], run: Runner) -> Provenance:
    manifests = [checkpoint.manifest for model in models for checkpoint in (model.locator, model.segmenter)]
    return Provenance(
        version=__version__,
        input_sha256=input_sha256,
        weights_sha256={str(manifest.reference): manifest.sha256 for manifest in manifests},
        device=str(run.device),
        precision=run.precision,
    )

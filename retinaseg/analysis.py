"""A photograph to its result. The library, the routes and a cohort all come here, and differ only in the `Runner`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache
from typing import Any, Protocol

import numpy as np

from model_store.errors import DiscNotFound, Refusal
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Eye, Notice, Photograph
from model_store.manifest import Task
from model_store.pipelines.disc_cup import DiscCup, segment_disc_cup
from model_store.pipelines.locate import Scene, locate, require_fundus
from model_store.pipelines.network import probability
from model_store.pipelines.vessels import Vessels, segment_vessels
from model_store.store import Checkpoint, Model
from retinaseg import __version__
from retinaseg.measures.landmarks import measure_disc_fovea, place_in
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import FAINT, SIZE, gaps, measure_vessels, with_densities
from retinaseg.options import Wishes
from retinaseg.result import warnings
from retinaseg.result.records import NO_CDR, DiscCupNumbers, EyeSource, Overview, VesselMeasures, VesselNumbers
from retinaseg.result.result import DiscCupResult, Result, VesselResult


class Runner(Protocol):
    """A pipeline's `Run` that can say afterwards where and how the networks ran."""

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> tuple[np.ndarray, ...]: ...

    @property
    def device(self) -> object: ...

    @property
    def precision(self) -> str: ...


def analyse_photograph(
    photograph: Photograph,
    input_sha256: str,
    models: Mapping[Task, Model],
    wishes: Wishes,
    run: Runner,
    measure: bool = True,
    notices: Sequence[Notice] = (),
) -> Result:
    """`models` holds the tasks to run. With no disc in view, the vessels are still given if they were asked for."""

    @cache
    def first_look(locator: Checkpoint) -> tuple[Scene, list[Notice]]:
        scene = locate(photograph, locator, run)
        return scene, [*notices, *require_fundus(scene, wishes.force), *warnings.about_scene(scene, wishes)]

    def shared(locator: Checkpoint, used: Sequence[Checkpoint], more: Sequence[Notice]) -> dict[str, Any]:
        scene, seen = first_look(locator)
        weights = {str(checkpoint.manifest.reference): checkpoint.manifest.sha256 for checkpoint in used}
        made = {"version": __version__, "input_sha256": input_sha256, "weights_sha256": weights}
        made |= {"device": str(run.device), "precision": run.precision}
        return overview(scene, locator, wishes, [*seen, *more]) | {"provenance": made}

    def numbers(model: Model, fields: dict[str, Any], more: list[Notice]) -> dict[str, Any]:
        everything.extend([*first_look(model.locator)[1], *more])
        return fields | model_used(model) | shared(model.locator, (model.locator, model.segmenter), more)

    vessel = disc_cup = None
    errors: dict[Task, Refusal] = {}
    everything: list[Notice] = []
    with ThreadPoolExecutor(1, "measuring") as aside:  # the vessels are measured while the disc's network runs
        if vessel_model := models.get("vessel"):
            scene = first_look(vessel_model.locator)[0]
            found = segment_vessels(scene, vessel_model.segmenter, run)
            mask = found.mask()
            arteries = cache(lambda: None if (artery := found.artery()) is None else mask & artery)
            about = aside.submit(describe_vessels, scene, found, mask, arteries() if measure else None, wishes, measure)
        if model := models.get("disc-cup"):
            scene = first_look(model.locator)[0]
            try:
                outlines = segment_disc_cup(scene, model.segmenter, run, wishes.cup_style or "narrow")
            except DiscNotFound as error:
                if vessel_model is None:
                    raise
                errors["disc-cup"] = DiscNotFound(error.detail)  # without the traceback, which holds this frame
                everything.append(warnings.NO_DISC)
            else:
                fields = numbers(model, *describe_disc_cup(scene, outlines, wishes))
                disc_cup = DiscCupResult(DiscCupNumbers(**fields), outlines.disc, outlines.cup, outlines.chances)
    if vessel_model:
        vessel = VesselResult(VesselNumbers(**numbers(vessel_model, *about.result())), mask, arteries, found.chances)
    used = [checkpoint for model in models.values() for checkpoint in (model.locator, model.segmenter)]
    wisest = max((model.locator for model in models.values()), key=lambda locator: bool(locator.manifest.grading))
    return Result(photograph.pixels, Overview(**shared(wisest, used, everything)), vessel, disc_cup, errors)


def overview(scene: Scene, locator: Checkpoint, wishes: Wishes, notices: Sequence[Notice]) -> dict[str, Any]:
    height, width = scene.photograph.shape
    return {
        "locator": locator.manifest.reference.model_dump(),
        "image": {"width": width, "height": height},
        "pixel_size_um": wishes.pixel_size_um or scene.photograph.pixel_size_um,
        "warnings": [asdict(notice) for notice in dict.fromkeys(notices)],
        "quality": scene.quality and asdict(scene.quality),
        "fovea": scene.fovea and dict(zip("xy", scene.fovea, strict=True)),
        "disc_fovea": measure_disc_fovea(scene.disc, scene.fovea, warnings.plausible_pixel_size(scene, wishes)),
        "field": scene.centring,
    }


def model_used(model: Model) -> dict[str, Any]:
    return {"model": model.manifest.reference.model_dump() | {"architecture": model.manifest.network.architecture}}


def describe_vessels(
    scene: Scene, found: Vessels, mask: np.ndarray, arteries: np.ndarray | None, wishes: Wishes, measure: bool
) -> tuple[dict[str, Any], list[Notice]]:
    fields: dict[str, Any] = {"vessel_density": min(1.0, np.count_nonzero(mask) / scene.field.area)}
    if not measure:
        return fields, []
    measures = with_densities(_measures(scene, found, wishes), mask, arteries, scene.field.area)
    notices = [warnings.NO_ARTERIES] * (found.artery_logits is None) + gaps(measures)
    if scene.disc:
        notices += warnings.edge_notices(warnings.circle_outline(scene.disc), scene.field)
    return fields | {"measurements": measures}, notices


def _measures(scene: Scene, found: Vessels, wishes: Wishes) -> VesselMeasures:
    thresholds, artery = found.manifest.thresholds, None
    if found.artery_logits is not None:
        artery = resize(probability(found.artery_logits), (SIZE, SIZE)) > thresholds["artery"]
    chance, scale = resize(found.vessel, (SIZE, SIZE)), found.square.side / SIZE
    area, circle = scene.field.area / scale**2, scene.disc.into(found.square, SIZE) if scene.disc else None
    vessel, faint = chance > thresholds["vessel"], chance > FAINT
    field, fovea = scene.field.mask(found.square, SIZE) > 0, place_in(scene.fovea, found.square, SIZE)
    green = scene.field.cut(scene.photograph.pixels, found.square, SIZE)[..., 1] if circle else None
    pixel_size = warnings.plausible_pixel_size(scene, wishes)
    return measure_vessels(vessel, artery, area, circle, scale, pixel_size, faint, field, fovea, green)


def which_eye(scene: Scene, wishes: Wishes) -> tuple[Eye | None, EyeSource | None]:
    told: dict[EyeSource, Eye | None] = {"caller": wishes.eye, "dicom": scene.photograph.eye, "photograph": scene.eye}
    return next(((eye, source) for source, eye in told.items() if eye), (None, None))


def describe_disc_cup(scene: Scene, found: DiscCup, wishes: Wishes) -> tuple[dict[str, Any], list[Notice]]:
    (eye, source), pixel_size = which_eye(scene, wishes), warnings.plausible_pixel_size(scene, wishes)
    window, interval = found.disc_extent.window, found.cdr_interval
    fields = {
        "eye": eye,
        "eye_source": source,
        "cup_style": found.cup_style,
        "cdr": asdict(found.cdr) if found.cdr else NO_CDR,
        "cdr_interval": interval and {"low": interval[0], "high": interval[1], "level": 0.9},
        "disc": asdict(found.disc_extent),
        "cup": found.cup_extent and asdict(found.cup_extent),
        "rim": found.cdr and measure_rim(found.disc[window], found.cup[window], eye, pixel_size),
    }
    return fields, warnings.about_disc_cup(scene, found, wishes, eye)

"""A photograph to its result. The library, the routes and a cohort all come here, and differ only in the `Runner`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache
from typing import Any, Protocol

import numpy as np

from model_store.errors import DiscNotFound, Refusal, ResultWarning
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Eye, Photograph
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
from retinaseg.options import Options
from retinaseg.result.records import NO_CDR, DiscCupNumbers, EyeSource, Overview, VesselMeasures, VesselNumbers
from retinaseg.result.result import DiscCupResult, Result, VesselResult
from retinaseg.result.warnings import (
    NO_ARTERIES,
    NO_DISC,
    about_disc_cup,
    about_scene,
    circle_outline,
    edge_warnings,
    plausible_pixel_size,
)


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
    options: Options,
    run: Runner,
    measure: bool = True,
    warnings: Sequence[ResultWarning] = (),
) -> Result:
    """`models` holds the tasks to run. With no disc in view, the vessels are still given if they were asked for."""

    @cache
    def first_look(locator: Checkpoint) -> tuple[Scene, list[ResultWarning]]:
        scene = locate(photograph, locator, run)
        return scene, [*warnings, *require_fundus(scene, options.force), *about_scene(scene, options)]

    def shared(locator: Checkpoint, used: Sequence[Checkpoint], more: Sequence[ResultWarning]) -> dict[str, Any]:
        scene, seen = first_look(locator)
        weights = {str(checkpoint.manifest.reference): checkpoint.manifest.sha256 for checkpoint in used}
        made = {"version": __version__, "input_sha256": input_sha256, "weights_sha256": weights}
        made |= {"device": str(run.device), "precision": run.precision}
        return overview(scene, locator, options, [*seen, *more]) | {"provenance": made}

    def numbers(model: Model, fields: dict[str, Any], more: list[ResultWarning]) -> dict[str, Any]:
        everything.extend([*first_look(model.locator)[1], *more])
        return fields | model_used(model) | shared(model.locator, (model.locator, model.segmenter), more)

    vessel = disc_cup = None
    errors: dict[Task, Refusal] = {}
    everything: list[ResultWarning] = []
    with ThreadPoolExecutor(1, "measuring") as aside:  # the vessels are measured while the disc's network runs
        if vessel_model := models.get("vessel"):
            scene = first_look(vessel_model.locator)[0]
            found = segment_vessels(scene, vessel_model.segmenter, run)
            mask = found.mask()
            arteries = cache(lambda: None if (artery := found.artery()) is None else mask & artery)
            about = aside.submit(
                describe_vessels, scene, found, mask, arteries() if measure else None, options, measure
            )
        if model := models.get("disc-cup"):
            scene = first_look(model.locator)[0]
            try:
                outlines = segment_disc_cup(scene, model.segmenter, run, options.cup_style or "narrow")
            except DiscNotFound as error:
                if vessel_model is None:
                    raise
                errors["disc-cup"] = DiscNotFound(error.detail)  # without the traceback, which holds this frame
                everything.append(NO_DISC)
            else:
                fields = numbers(model, *describe_disc_cup(scene, outlines, options))
                disc_cup = DiscCupResult(
                    DiscCupNumbers(**fields), outlines.disc, outlines.cup, outlines.probability_map
                )
    if vessel_model:
        vessel = VesselResult(
            VesselNumbers(**numbers(vessel_model, *about.result())), mask, arteries, found.probability_map
        )
    used = [checkpoint for model in models.values() for checkpoint in (model.locator, model.segmenter)]
    wisest = max((model.locator for model in models.values()), key=lambda locator: bool(locator.manifest.grading))
    return Result(photograph.pixels, Overview(**shared(wisest, used, everything)), vessel, disc_cup, errors)


def overview(scene: Scene, locator: Checkpoint, options: Options, warnings: Sequence[ResultWarning]) -> dict[str, Any]:
    height, width = scene.photograph.shape
    return {
        "locator": locator.manifest.reference.model_dump(),
        "image": {"width": width, "height": height},
        "pixel_size_um": options.pixel_size_um or scene.photograph.pixel_size_um,
        "warnings": list(dict.fromkeys(warnings)),
        "quality": scene.quality and asdict(scene.quality),
        "fovea": scene.fovea and dict(zip("xy", scene.fovea, strict=True)),
        "disc_fovea": measure_disc_fovea(scene.disc, scene.fovea, plausible_pixel_size(scene, options)),
        "field": scene.centring,
    }


def model_used(model: Model) -> dict[str, Any]:
    return {"model": model.manifest.reference.model_dump() | {"architecture": model.manifest.network.architecture}}


def describe_vessels(
    scene: Scene, found: Vessels, mask: np.ndarray, arteries: np.ndarray | None, options: Options, measure: bool
) -> tuple[dict[str, Any], list[ResultWarning]]:
    fields: dict[str, Any] = {"vessel_density": min(1.0, np.count_nonzero(mask) / scene.field.area)}
    if not measure:
        return fields, []
    measures = with_densities(_measures(scene, found, options), mask, arteries, scene.field.area)
    warnings = [NO_ARTERIES] * (found.artery_logits is None) + gaps(measures)
    if scene.disc:
        warnings += edge_warnings(circle_outline(scene.disc), scene.field)
    return fields | {"measurements": measures}, warnings


def _measures(scene: Scene, found: Vessels, options: Options) -> VesselMeasures:
    thresholds, artery = found.manifest.thresholds, None
    if found.artery_logits is not None:
        artery = resize(probability(found.artery_logits), (SIZE, SIZE)) > thresholds["artery"]
    chance, scale = resize(found.vessel, (SIZE, SIZE)), found.square.side / SIZE
    area, circle = scene.field.area / scale**2, scene.disc.into(found.square, SIZE) if scene.disc else None
    vessel, faint = chance > thresholds["vessel"], chance > FAINT
    field, fovea = scene.field.mask(found.square, SIZE) > 0, place_in(scene.fovea, found.square, SIZE)
    green = scene.field.cut(scene.photograph.pixels, found.square, SIZE)[..., 1] if circle else None
    pixel_size = plausible_pixel_size(scene, options)
    return measure_vessels(vessel, artery, area, circle, scale, pixel_size, faint, field, fovea, green)


def which_eye(scene: Scene, options: Options) -> tuple[Eye | None, EyeSource | None]:
    told: dict[EyeSource, Eye | None] = {"caller": options.eye, "dicom": scene.photograph.eye, "photograph": scene.eye}
    return next(((eye, source) for source, eye in told.items() if eye), (None, None))


def describe_disc_cup(scene: Scene, found: DiscCup, options: Options) -> tuple[dict[str, Any], list[ResultWarning]]:
    (eye, source), pixel_size = which_eye(scene, options), plausible_pixel_size(scene, options)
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
    return fields, about_disc_cup(scene, found, options, eye)

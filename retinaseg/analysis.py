"""From a photograph to its result.

The library, the routes and a cohort all call `analyse_photograph`. They differ only in the `Runner`, which decides
where the networks run.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Protocol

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
from retinaseg.measures.disc_shape import measure_disc_shape, measure_region
from retinaseg.measures.landmarks import measure_disc_fovea, place_in
from retinaseg.measures.maps import FAINT, SIZE, VesselMaps
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import gaps, measure_vessels, with_densities
from retinaseg.options import Options
from retinaseg.result.records import (
    NO_CDR,
    Cdr,
    CdrInterval,
    DiscCupNumbers,
    EyeSource,
    Locator,
    ModelUsed,
    Overview,
    Point,
    Provenance,
    Quality,
    Size,
    VesselNumbers,
)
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
    """Runs a network on a picture, and says afterwards on which device and in which precision it ran."""

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> tuple[np.ndarray, ...]: ...

    @property
    def device(self) -> object: ...

    @property
    def precision(self) -> str: ...


@dataclass(frozen=True)
class FirstLook:
    """What a locator saw, and the warnings that hold for every task that builds on it."""

    locator: Checkpoint
    scene: Scene
    warnings: list[ResultWarning]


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

    all_warnings = [NO_DISC] if errors else []
    all_warnings += [warning for part in (disc_cup, vessel) if part for warning in part.numbers.warnings]
    look = max(looks.values(), key=lambda look: look.scene.quality is not None)  # prefer a locator that grades
    whole = overview(look, options, provenance(input_sha256, models.values(), run), all_warnings)
    return Result(photograph.pixels, whole, vessel, disc_cup, errors)


def first_look(
    photograph: Photograph, locator: Checkpoint, options: Options, run: Runner, warnings: Sequence[ResultWarning]
) -> FirstLook:
    """Raises `NotAFundus` before any other network runs."""
    scene = locate(photograph, locator, run)
    return FirstLook(locator, scene, [*warnings, *require_fundus(scene, options.force), *about_scene(scene, options)])


def vessel_result(
    found: Vessels, look: FirstLook, model: Model, options: Options, origin: Provenance, measure: bool
) -> VesselResult:
    scene, mask = look.scene, found.mask()
    arteries, maps, measures, warnings = None, None, None, list(look.warnings)
    if measure:
        artery = found.artery()
        arteries = None if artery is None else mask & artery
        maps = vessel_maps(scene, found, options)
        measures = with_densities(measure_vessels(maps), mask, arteries, scene.field.area)
        warnings += [NO_ARTERIES] * (arteries is None) + gaps(measures)
        if scene.disc:
            warnings += edge_warnings(circle_outline(scene.disc), scene.field)
    numbers = VesselNumbers(
        **dict(overview(look, options, origin, warnings)),
        model=model_used(model),
        vessel_density=min(1.0, np.count_nonzero(mask) / scene.field.area),
    )
    if measure:  # otherwise the field stays unset, and a reply leaves it out
        numbers.measurements = measures
    return VesselResult(numbers, mask, arteries, found, maps)


def vessel_maps(scene: Scene, found: Vessels, options: Options) -> VesselMaps:
    """The network's square at a fixed size, so that the photograph's resolution does not matter to the measures."""
    square, size, thresholds, artery = found.square, SIZE, found.manifest.thresholds, None
    if found.artery_logits is not None:
        artery = resize(probability(found.artery_logits), (size, size)) > thresholds["artery"]
    vessel_probability = resize(found.vessel, (size, size))
    return VesselMaps(
        square=square,
        vessel=vessel_probability > thresholds["vessel"],
        field=scene.field.mask(square, size) > 0,
        field_area=scene.field.area * (size / square.side) ** 2,
        artery=artery,
        faint=vessel_probability > FAINT,
        picture=scene.field.cut(scene.photograph.pixels, square, size),
        disc=scene.disc.into(square, size) if scene.disc else None,
        fovea=place_in(scene.fovea, square, size),
        pixel_size_um=plausible_pixel_size(scene, options),
    )


def disc_cup_result(
    found: DiscCup, look: FirstLook, model: Model, options: Options, origin: Provenance
) -> DiscCupResult:
    scene, window, interval = look.scene, found.disc_extent.window, found.cdr_interval
    (eye, eye_source), pixel_size = which_eye(scene, options), plausible_pixel_size(scene, options)
    warnings = look.warnings + about_disc_cup(scene, found, options, eye)
    numbers = DiscCupNumbers(
        **dict(overview(look, options, origin, warnings)),
        model=model_used(model),
        eye=eye,
        eye_source=eye_source,
        cup_style=found.cup_style,
        cdr=Cdr(**asdict(found.cdr)) if found.cdr else NO_CDR,
        cdr_interval=CdrInterval(low=interval[0], high=interval[1], level=0.9) if interval else None,
        disc=measure_region(found.disc_extent, pixel_size),
        cup=measure_region(found.cup_extent, pixel_size) if found.cup_extent else None,
        rim=measure_rim(found.disc[window], found.cup[window], eye, pixel_size) if found.cdr else None,
        disc_shape=measure_disc_shape(found.disc, scene.fovea),
    )
    return DiscCupResult(numbers, found.disc, found.cup, found)


def which_eye(scene: Scene, options: Options) -> tuple[Eye | None, EyeSource | None]:
    """The caller overrules the DICOM tag, and the tag overrules the locator."""
    eyes: dict[EyeSource, Eye | None] = {"caller": options.eye, "dicom": scene.photograph.eye, "photograph": scene.eye}
    return next(((eye, source) for source, eye in eyes.items() if eye), (None, None))


def overview(look: FirstLook, options: Options, origin: Provenance, warnings: Sequence[ResultWarning]) -> Overview:
    """The fields that describe the photograph as a whole. Each task's numbers repeat them."""
    scene, (height, width) = look.scene, look.scene.photograph.shape
    return Overview(
        locator=Locator(name=look.locator.manifest.name, version=look.locator.manifest.version),
        image=Size(width=width, height=height),
        pixel_size_um=options.pixel_size_um or scene.photograph.pixel_size_um,
        axial_length_mm=options.axial_length_mm,
        warnings=list(dict.fromkeys(warnings)),
        quality=Quality(**asdict(scene.quality)) if scene.quality else None,
        fovea=Point(x=scene.fovea[0], y=scene.fovea[1]) if scene.fovea else None,
        disc_fovea=measure_disc_fovea(scene.disc, scene.fovea, plausible_pixel_size(scene, options)),
        field=scene.centring,
        provenance=origin,
    )


def model_used(model: Model) -> ModelUsed:
    manifest = model.manifest
    return ModelUsed(name=manifest.name, version=manifest.version, architecture=manifest.network.architecture)


def provenance(input_sha256: str, models: Iterable[Model], run: Runner) -> Provenance:
    manifests = [checkpoint.manifest for model in models for checkpoint in (model.locator, model.segmenter)]
    return Provenance(
        version=__version__,
        input_sha256=input_sha256,
        weights_sha256={str(manifest.reference): manifest.sha256 for manifest in manifests},
        device=str(run.device),
        precision=run.precision,
    )

"""From a photograph to its result.

The library, the routes and a cohort all call `analyse_photograph`. They differ only in the `Runner`, which decides
where the networks run.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Protocol

from model_store.errors import DiscNotFound, Refusal, ResultWarning
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from model_store.pipelines.disc_cup import disc_not_found, segment_disc_cup
from model_store.pipelines.locate import locate, locate_unstretched, require_fundus
from model_store.pipelines.network import Run
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint, Model
from retinaseg import __version__
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import Provenance
from retinaseg.measures.retina import Retina
from retinaseg.measures.trees import Tracing
from retinaseg.result.building import (
    FirstLook,
    FoundDisc,
    FoundVessels,
    Reporter,
    is_withheld,
    located_retina,
    with_disc,
    with_vessels,
)
from retinaseg.result.doubts import about_photograph
from retinaseg.result.measuring import measure_retina
from retinaseg.result.result import Result


class Runner(Run, Protocol):
    """Runs the networks, and says afterwards on which device and in which precision they ran."""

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
    ruler: Model | None = None,
    with_arteries: bool = True,
) -> Result:
    """Locates the retina, runs the networks, gathers their masks into one `Retina`, and measures it.

    `models` holds the tasks to run. `measure=False` skips the vessel measures other than the density. A caller that
    also needs no artery mask says so with `with_arteries`. The caller's `warnings` are added to the result's. A missing
    disc is a refusal only if the vessels were not asked for.

    Many vessel measures need the disc. Where `models` has no disc-cup task, the `ruler` model outlines it for them.
    """
    vessel_model = models.get("vessel")
    disc_model = models.get("disc-cup") or (ruler if measure else None)
    used = [model for model in (vessel_model, disc_model) if model]
    looks = _first_looks(photograph, [model.locator for model in used], options, run, warnings)
    if not options.force:
        for model in models.values():
            require_fundus(looks[model.locator].scene)
    retina = located_retina(photograph, next(iter(looks.values())), options)

    vessels = None
    if vessel_model:
        vessels = _find_vessels(vessel_model, looks[vessel_model.locator], options, run, with_arteries or measure)
    disc = None
    errors: dict[Task, Refusal] = {}
    with ThreadPoolExecutor(1, "tracing") as aside:  # the vessels are traced while the disc's network runs
        traced = aside.submit(_with_traced_vessels, retina, vessels, options, measure) if vessels else None
        try:
            disc = _find_disc(disc_model, looks[disc_model.locator], options, run) if disc_model else None
        except DiscNotFound as error:
            if not vessels:
                raise
            if "disc-cup" in models:
                errors["disc-cup"] = DiscNotFound(error.detail)  # without the traceback, which holds this frame
    retina, tracing = traced.result() if traced else (retina, None)
    if disc:
        retina = with_disc(retina, disc, options, with_cup="disc-cup" in models)

    measured = measure_retina(retina, provenance(input_sha256, used, run), tracing)
    if disc_model is None:  # no disc was looked for
        measured.warnings = [each for each in measured.warnings if each.code != "disc_not_found"]
    reporter = Reporter(measured, options, list(looks.values()), disc)
    vessel_part = disc_part = None
    if vessels:
        origin = provenance(input_sha256, used if measure else [vessels.model], run)
        vessel_part = reporter.vessels(vessels, disc_model, origin, measure)
    if disc and "disc-cup" in models:
        disc_part = reporter.disc_and_cup(disc, provenance(input_sha256, [disc.model], run))
    return reporter.result(vessel_part, disc_part, errors)


def _first_looks(
    photograph: Photograph,
    locators: Iterable[Checkpoint],
    options: Options,
    run: Runner,
    warnings: Sequence[ResultWarning],
) -> dict[Checkpoint, FirstLook]:
    """What each locator sees. The tasks usually share one.

    The locator with the most outputs comes first. It decides whether the picture was stretched, and any other is
    shown the same round copy, so that all masks have one transform.
    """

    def outputs(locator: Checkpoint) -> int:
        return len(locator.manifest.outputs)

    first, *others = sorted(dict.fromkeys(locators), key=outputs, reverse=True)
    main = locate_unstretched(photograph, first, run)
    scenes = {first: main}
    for locator in others:
        scenes[locator] = replace(locate(main.photograph, locator, run), transform=main.transform)
    return {
        locator: FirstLook(locator, scene, [*warnings, *about_photograph(scene, options)])
        for locator, scene in scenes.items()
    }


def _find_vessels(model: Model, look: FirstLook, options: Options, run: Runner, with_arteries: bool) -> FoundVessels:
    with_arteries = with_arteries and not is_withheld("arteries", look.warnings, options)
    return FoundVessels(model, look, segment_vessels(look.scene, model.segmenter, run, with_arteries))


def _find_disc(model: Model, look: FirstLook, options: Options, run: Runner) -> FoundDisc:
    output = segment_disc_cup(look.scene, model.segmenter, run, options.cup_style or "narrow")
    transform = look.scene.transform
    if not transform.rounded(transform.restored(output.disc)).any():  # a speck can vanish in a stretched picture
        raise disc_not_found(look.scene.kind)
    return FoundDisc.of(model, look, output, options)


def _with_traced_vessels(
    retina: Retina, vessels: FoundVessels, options: Options, measure: bool
) -> tuple[Retina, Tracing | None]:
    retina = with_vessels(retina, vessels, options, measure)
    return retina, Tracing.of(retina.vessel_maps) if retina.vessel_maps else None


def provenance(input_sha256: str, models: Iterable[Model], run: Runner) -> Provenance:
    manifests = [checkpoint.manifest for model in models for checkpoint in (model.locator, model.segmenter)]
    return Provenance(
        version=__version__,
        input_sha256=input_sha256,
        weights_sha256={str(manifest.reference): manifest.sha256 for manifest in manifests},
        device=str(run.device),
        precision=run.precision,
    )

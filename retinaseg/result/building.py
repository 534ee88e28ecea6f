"""Turns what the pipelines found into a result's records, in the pixels of the picture that the caller sent."""

from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.cdr import extent
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Eye
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.network import probability
from model_store.pipelines.scene import Scene
from model_store.pipelines.vessels import Vessels, vessel_view
from model_store.store import Checkpoint, Model
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import (
    NO_CDR,
    Cdr,
    CdrInterval,
    DiscCupNumbers,
    DiscQuality,
    EyeSource,
    Locator,
    ModelUsed,
    Overview,
    Picture,
    Point,
    Provenance,
    Quality,
    Size,
    VesselNumbers,
)
from retinaseg.catalogue.warnings import warning, withholding
from retinaseg.measures.disc_shape import measure_disc_shape, measure_region
from retinaseg.measures.landmarks import measure_disc_fovea, place_in
from retinaseg.measures.maps import FAINT, SIZE, VesselMaps
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import gaps, measure_vessels, with_densities
from retinaseg.result.doubts import about_outlines
from retinaseg.result.measuring import edge_warnings, plausible_pixel_size
from retinaseg.result.result import DiscCupResult, VesselResult


@dataclass(frozen=True)
class FirstLook:
    """What a locator saw, and the warnings that hold for every task that builds on it."""

    locator: Checkpoint
    scene: Scene
    warnings: list[ResultWarning]


def vessel_result(
    found: Vessels, look: FirstLook, model: Model, options: Options, origin: Provenance, measure: bool
) -> VesselResult:
    scene, mask, doubts = look.scene, found.mask(), withholding(look.warnings, "vessels")
    is_given, is_partial = options.keep_doubtful or not doubts, _lacks_landmarks(look, options)
    if is_partial and any(each.code == "not_a_photograph" for each in look.warnings):
        scene, found = replace(scene, disc=None, fovea=None), replace(found, artery_logits=None)
    arteries, maps, measures, warnings = None, None, None, list(look.warnings)
    if measure and is_given:
        artery = found.artery()
        arteries = None if artery is None else mask & artery
        maps = vessel_maps(scene, found, options)
        measures = with_densities(measure_vessels(maps), mask, arteries, scene.field.area)
        if not is_partial:
            warnings += [warning("no_artery_output")] * (arteries is None) + gaps(measures)
        if scene.disc:
            warnings += edge_warnings(scene.disc.outline(), scene.field)
    numbers = VesselNumbers(
        **dict(overview(look, options, origin, warnings)),
        model=model_used(model),
        withheld=[doubt.code for doubt in doubts],
        vessel_density=min(1.0, np.count_nonzero(mask) / scene.field.area) if is_given else None,
    )
    if measure:  # otherwise the field stays unset, and a reply leaves it out
        numbers.measurements = measures
    if scene.transform.stretch:
        mask, arteries = scene.transform.restored(mask), None
    return VesselResult(numbers, mask, arteries, found, maps, scene.transform)


def vessel_maps(scene: Scene, found: Vessels, options: Options) -> VesselMaps:
    """The network's square at a fixed size, so that the photograph's resolution does not matter to the measures."""
    square, size, thresholds, artery = found.square, vessel_view(scene, SIZE)[1], found.manifest.thresholds, None
    if found.artery_logits is not None:
        artery = resize(probability(found.artery_logits), (size, size)) > thresholds["artery"]
    vessel_probability, picture = resize(found.vessel, (size, size)), found.picture
    if picture is None or len(picture) != size:
        picture = scene.field.cut(scene.photograph.pixels, square, size)
    return VesselMaps(
        square=square,
        vessel=resize(found.continued, (size, size)) > thresholds["vessel"],
        field=scene.field.mask(square, size) > 0,
        field_area=scene.field.area * (size / square.side) ** 2,
        artery=artery,
        faint=vessel_probability > FAINT,
        picture=picture,
        disc=scene.disc.into(square, size) if scene.disc else None,
        fovea=place_in(scene.fovea, square, size),
        pixel_size_um=plausible_pixel_size(scene, options),
        stretch=scene.transform,
    )


def disc_cup_result(
    found: DiscCup, look: FirstLook, model: Model, options: Options, origin: Provenance
) -> DiscCupResult:
    scene, window = look.scene, found.disc_extent.window
    warnings = look.warnings + about_outlines(found, look.warnings, options)
    doubts = withholding(warnings, "disc")
    (eye, eye_source), is_given = which_eye(scene, options), options.keep_doubtful or not doubts
    pixel_size, cdr = (plausible_pixel_size(scene, options), found.cdr) if is_given else (None, None)
    interval = found.cdr_interval if options.cup_style else found.any_style_interval
    disc, cup, disc_box, cup_box = found.disc, found.cup, found.disc_extent, found.cup_extent
    if scene.transform.stretch:
        disc, cup = scene.transform.restored(disc), scene.transform.restored(cup)
        disc_box, cup_box = extent(disc) or disc_box, extent(cup)
    edges, _ = cv2.findContours(found.disc[window].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(edges))[:, 0]
    warnings += edge_warnings(hull + np.array([found.disc_extent.x, found.disc_extent.y]) + 0.5, scene.field)
    if found.cdr is None:
        warnings.append(warning("no_cup"))
    if eye is None:
        warnings.append(warning("eye_unknown"))
    numbers = DiscCupNumbers(
        **dict(overview(look, options, origin, warnings)),
        model=model_used(model),
        withheld=[doubt.code for doubt in doubts],
        disc_quality=DiscQuality(**asdict(found.quality)) if found.quality else None,
        eye=eye,
        eye_source=eye_source,
        cup_style=found.cup_style,
        cdr=Cdr(**asdict(cdr)) if cdr else NO_CDR,
        cdr_interval=CdrInterval(low=interval[0], high=interval[1], level=0.9) if cdr and interval else None,
        cdr_percentile=found.percentile if cdr else None,
        disc=measure_region(disc_box, pixel_size),
        cup=measure_region(cup_box, pixel_size) if cup_box else None,
        rim=measure_rim(found.disc[window], found.cup[window], eye, pixel_size) if cdr else None,
        disc_shape=measure_disc_shape(found.disc, scene.fovea) if is_given else None,
    )
    return DiscCupResult(numbers, disc, cup, found, scene.transform)


def _lacks_landmarks(look: FirstLook, options: Options) -> bool:
    """The locator has learnt the disc and the fovea in photographs only."""
    return not options.keep_doubtful and bool(withholding(look.warnings, "fovea"))


def which_eye(scene: Scene, options: Options) -> tuple[Eye | None, EyeSource | None]:
    """The caller overrules the DICOM tag, and the tag overrules the locator."""
    eyes: dict[EyeSource, Eye | None] = {"caller": options.eye, "dicom": scene.photograph.eye, "photograph": scene.eye}
    return next(((eye, source) for source, eye in eyes.items() if eye), (None, None))


def overview(look: FirstLook, options: Options, origin: Provenance, warnings: list[ResultWarning]) -> Overview:
    """The fields that describe the photograph as a whole. Each task's numbers repeat them."""
    scene = replace(look.scene, fovea=None, centring=None) if _lacks_landmarks(look, options) else look.scene
    height, width = scene.transform.frame if scene.transform.stretch else scene.photograph.shape
    fovea = scene.transform.restored_point(*scene.fovea) if scene.transform.stretch and scene.fovea else scene.fovea
    return Overview(
        locator=Locator(name=look.locator.manifest.name, version=look.locator.manifest.version),
        image=Size(width=width, height=height),
        pixel_size_um=options.pixel_size_um or scene.photograph.pixel_size_um,
        axial_length_mm=options.axial_length_mm,
        warnings=list(dict.fromkeys(warnings)),
        picture=Picture(kind=scene.kind, stretch=scene.transform.stretch) if scene.kind else None,
        quality=Quality(**asdict(scene.quality)) if scene.quality else None,
        fovea=Point(x=fovea[0], y=fovea[1]) if fovea else None,
        disc_fovea=measure_disc_fovea(scene.disc, scene.fovea, plausible_pixel_size(scene, options)),
        field=scene.centring,
        provenance=origin,
    )


def model_used(model: Model) -> ModelUsed:
    manifest = model.manifest
    return ModelUsed(name=manifest.name, version=manifest.version, architecture=manifest.network.architecture)

"""Gathers what the networks found into a `Retina`, and its numbers into a `Result`."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from model_store.errors import Refusal, ResultWarning
from model_store.imaging.field import USUAL_DISC
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Eye, Photograph
from model_store.manifest import Task
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.network import level_of
from model_store.pipelines.scene import Scene
from model_store.pipelines.vessels import Vessels, vessel_view
from model_store.store import Checkpoint, Model
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import (
    CdrInterval,
    DiscCupNumbers,
    DiscQuality,
    EyeSource,
    Locator,
    ModelUsed,
    Overview,
    Picture,
    Provenance,
    Quality,
    VesselNumbers,
)
from retinaseg.catalogue.warnings import WARNINGS, Input, warning, withholding
from retinaseg.measures.maps import FAINT, SIZE, VesselMaps
from retinaseg.measures.retina import Retina
from retinaseg.result.doubts import about_outlines
from retinaseg.result.measured import Measured
from retinaseg.result.result import DiscCupResult, Result, VesselResult


@dataclass(frozen=True)
class FirstLook:
    """What a locator saw, and the warnings that hold for every task that builds on it."""

    locator: Checkpoint
    scene: Scene
    warnings: list[ResultWarning]


@dataclass(frozen=True)
class FoundVessels:
    model: Model
    look: FirstLook
    output: Vessels


@dataclass(frozen=True)
class FoundDisc:
    model: Model
    look: FirstLook
    output: DiscCup
    warnings: list[ResultWarning]  # the look's, then those about the outlines

    @classmethod
    def of(cls, model: Model, look: FirstLook, output: DiscCup, options: Options) -> "FoundDisc":
        return cls(model, look, output, look.warnings + about_outlines(output, look.warnings, options))


def is_withheld(needed: Input, warnings: list[ResultWarning], options: Options) -> bool:
    return not options.keep_doubtful and bool(withholding(warnings, needed))


def which_eye(scene: Scene, options: Options) -> tuple[Eye | None, EyeSource | None]:
    """The caller overrules the DICOM tag, and the tag overrules the locator."""
    eyes: dict[EyeSource, Eye | None] = {"caller": options.eye, "dicom": scene.photograph.eye, "photograph": scene.eye}
    return next(((eye, source) for source, eye in eyes.items() if eye), (None, None))


def located_retina(photograph: Photograph, look: FirstLook, options: Options) -> Retina:
    """The retina as the locator saw it, without any masks yet. The locator's own disc only says where to look."""
    scene = look.scene
    fovea = None if is_withheld("fovea", look.warnings, options) else scene.fovea
    return Retina(
        shape=photograph.shape,
        pixels=photograph.pixels,
        transform=scene.transform,
        field=scene.field,
        fovea=scene.transform.restored_point(*fovea) if fovea else None,
        eye=which_eye(scene, options)[0],
        pixel_size_um=options.pixel_size_um or photograph.pixel_size_um,
        axial_length_mm=options.axial_length_mm,
        keep_doubtful=options.keep_doubtful,
        usual_disc_diameter=USUAL_DISC * scene.view.whole_square(scene.disc).side,
    )


def with_vessels(retina: Retina, found: FoundVessels, options: Options, measure: bool) -> Retina:
    """Adds the vessel mask. The arteries and the maps take time, so they are added only for measuring."""
    output = found.output
    mask = retina.transform.restored(output.mask())
    retina = replace(retina, vessel=mask, warnings=(*retina.warnings, *found.look.warnings))
    if is_withheld("vessels", found.look.warnings, options):
        return replace(retina, withheld=retina.withheld | {"vessels"})
    if not measure:
        return retina
    retina = replace(retina, vessel_maps=_vessel_maps(found.look.scene, output))
    artery = output.artery_mask()
    if artery is not None:
        artery = retina.transform.restored(artery)
        artery &= mask
        return replace(retina, artery=artery)
    if is_withheld("arteries", found.look.warnings, options):
        return retina
    return replace(retina, warnings=(*retina.warnings, warning("no_artery_output")))


def _vessel_maps(scene: Scene, found: Vessels) -> VesselMaps:
    """The network's square at a fixed size, so that the photograph's resolution does not matter to the measures."""
    square = found.square
    thresholds = found.manifest.thresholds
    _, size = vessel_view(scene, SIZE)
    artery = None
    if found.artery is not None:
        artery = resize(found.artery, (size, size)) > level_of(thresholds["artery"])
    picture = found.picture
    if picture is None or len(picture) != size:
        picture = scene.field.cut(scene.photograph.pixels, square, size)
    return VesselMaps(
        square=square,
        vessel=resize(found.continued, (size, size)) > level_of(thresholds["vessel"]),
        field=scene.field.mask(square, size) > 0,
        field_area=scene.field.area * (size / square.side) ** 2,
        artery=artery,
        faint=resize(found.vessel, (size, size)) > level_of(FAINT),
        picture=picture,
        transform=scene.transform,
    )


def with_disc(retina: Retina, found: FoundDisc, options: Options, with_cup: bool) -> Retina:
    """Adds the disc. The cup is left out where the disc serves only as the vessels' ruler."""
    restored = retina.transform.restored
    retina = retina.with_outlines(restored(found.output.disc), restored(found.output.cup) if with_cup else None)
    retina = replace(retina, eye=which_eye(found.look.scene, options)[0], warnings=(*retina.warnings, *found.warnings))
    if is_withheld("disc", found.warnings, options):
        return replace(retina, withheld=retina.withheld | {"disc"})
    return retina


@dataclass(frozen=True)
class Reporter:
    """Divides one retina's numbers among the replies of the tasks, and adds what only the networks can say."""

    measured: Measured
    options: Options
    looks: list[FirstLook]  # the one that knows most comes first
    disc: FoundDisc | None

    def result(
        self, vessel: VesselResult | None, disc_cup: DiscCupResult | None, errors: dict[Task, Refusal]
    ) -> Result:
        warnings = [each for part in (disc_cup, vessel) if part for each in part.numbers.warnings]
        overview = Overview(**self._overview(self.looks[0], warnings, self.measured.provenance))
        return Result(self.measured.retina, overview, vessel, disc_cup, errors)

    def vessels(
        self, found: FoundVessels, disc_model: Model | None, provenance: Provenance, measure: bool
    ) -> VesselResult:
        """The vessel task's part of the result. `disc_model` outlined the disc that the measurements rely on."""
        numbers = VesselNumbers(
            **self._overview(found.look, self._warnings("vessel", found.look), provenance),
            model=_model_used(found.model),
            withheld=[each.code for each in withholding(found.look.warnings, "vessels")],
            vessel_density=self.measured.vessel_density,
        )
        if measure:  # otherwise these fields stay unset, and a reply leaves them out
            numbers.measurements = self.measured.measurements
            numbers.disc_model = _model_used(disc_model) if disc_model else None
            numbers.disc = self.measured.disc
        return VesselResult(numbers, found.output)

    def disc_and_cup(self, found: FoundDisc, provenance: Provenance) -> DiscCupResult:
        """The disc-cup task's part of the result."""
        measured = self.measured
        output = found.output
        assert measured.disc is not None
        has_cdr = measured.cdr.vertical is not None
        interval = output.cdr_interval if self.options.cup_style else output.any_style_interval
        eye, eye_source = which_eye(found.look.scene, self.options)
        numbers = DiscCupNumbers(
            **self._overview(found.look, self._warnings("disc-cup", found.look), provenance),
            model=_model_used(found.model),
            withheld=[each.code for each in withholding(found.warnings, "disc")],
            disc_quality=DiscQuality(**asdict(output.quality)) if output.quality else None,
            eye=eye,
            eye_source=eye_source,
            cup_style=output.cup_style,
            cdr=measured.cdr,
            cdr_interval=CdrInterval(low=interval[0], high=interval[1], level=0.9) if has_cdr and interval else None,
            cdr_percentile=output.percentile if has_cdr else None,
            disc=measured.disc,
            cup=measured.cup,
            rim=measured.rim,
            disc_shape=measured.disc_shape,
        )
        return DiscCupResult(numbers, output)

    def _warnings(self, task: Task, look: FirstLook) -> list[ResultWarning]:
        """A task has its own locator's warnings, those that withhold the disc, and the later ones that concern it."""
        from_locators = {each for other in self.looks for each in other.warnings}
        later = [each for each in self.measured.warnings if each not in from_locators]
        disc_doubts = withholding(self.disc.warnings, "disc") if self.disc else []
        return [*look.warnings, *disc_doubts, *(each for each in later if WARNINGS[each.code].task in (None, task))]

    def _overview(self, look: FirstLook, warnings: list[ResultWarning], provenance: Provenance) -> dict[str, Any]:
        """The fields that describe the photograph as a whole. Each task's numbers repeat them."""
        scene = look.scene
        return {
            "locator": Locator(name=look.locator.manifest.name, version=look.locator.manifest.version),
            "image": self.measured.image,
            "pixel_size_um": self.measured.pixel_size_um,
            "axial_length_mm": self.measured.axial_length_mm,
            "warnings": list(dict.fromkeys(warnings)),
            "picture": Picture(kind=scene.kind, stretch=scene.transform.stretch) if scene.kind else None,
            "quality": Quality(**asdict(scene.quality)) if scene.quality else None,
            "fovea": self.measured.fovea,
            "disc_fovea": self.measured.disc_fovea,
            "field": None if is_withheld("fovea", look.warnings, self.options) else scene.centring,
            "provenance": provenance,
        }


def _model_used(model: Model) -> ModelUsed:
    manifest = model.manifest
    return ModelUsed(name=manifest.name, version=manifest.version, architecture=manifest.network.architecture)

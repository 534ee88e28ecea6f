"""The first look at a picture: its field, its kind, the disc, the fovea, the eye and its quality."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from model_store.errors import NotAFundus
from model_store.imaging.field import Field, find_field
from model_store.imaging.geometry import Circle, main_blob
from model_store.imaging.photograph import Photograph, is_grey
from model_store.imaging.stretch import find_stretch
from model_store.manifest import FLAWS, Manifest
from model_store.pipelines.kinds import recognise
from model_store.pipelines.network import Run, named_outputs, probability
from model_store.pipelines.quality import Quality, blamed_on_haze, capped, graded, quality_features, within_kind
from model_store.pipelines.scene import Centring, Scene
from model_store.pipelines.wide_field import as_wide_field, may_be_wide
from model_store.store import Checkpoint

SMALLEST_DISC = 0.034  # diameter, in fields
SURE_OF_DISC = 0.8  # mean probability over the blob
SURE_OF_FOVEA = 0.15  # the peak of a spot that is 1 where the fovea is plain
STEEPEST = 20  # degrees from the fovea to the disc, against the horizontal: the most in IDRiD's 413 training eyes
CENTRAL = 0.22  # in fields: no farther from the middle


def locate(photograph: Photograph, locator: Checkpoint, run: Run) -> Scene:
    look = partial(_look, photograph, locator=locator, run=run)
    [scene] = look([find_field(photograph.pixels)])
    if scene.field.neighbour:
        scene = _with_neighbour(scene, look([scene.field.neighbour])[0])
    if scene.kind == "angiogram":  # the networks know only dark vessels
        negative = replace(scene.field, inverted=True, leeway=-abs(scene.field.leeway))
        scene = replace(look([negative])[0], recognition=scene.recognition)
    if may_be_wide(scene):
        scene = as_wide_field(scene, look) or scene
    if scene.kind == "other" and scene.disc and _is_reflection(scene):
        scene = replace(scene, disc=None)
    return replace(scene, quality=_final_quality(scene))


def locate_unstretched(photograph: Photograph, locator: Checkpoint, run: Run) -> Scene:
    """As `locate`, but the scene of a stretched picture is its round copy's. A wide field is an ellipse by nature."""
    scene = locate(photograph, locator, run)
    if scene.recognition is None or scene.pole:
        return scene
    transform = find_stretch(scene.field)
    if not transform.stretch:
        return scene
    rounded = locate(transform.round_copy(photograph), locator, run)
    return scene if rounded.kind == "other" or rounded.pole else replace(rounded, transform=transform)


def _with_neighbour(scene: Scene, neighbour: Scene) -> Scene:
    """Of two lit parts, the larger is taken, unless only the other shows a disc."""
    if not (neighbour.is_fundus and neighbour.disc):
        return scene
    return replace(scene, several_discs=True) if scene.is_fundus and scene.disc else neighbour


def _final_quality(scene: Scene) -> Quality | None:
    """The fitted grade, with what the kind of picture and its findings add to it."""
    quality = scene.quality
    if quality is None:
        return None
    if "opacity" in scene.findings:
        quality = blamed_on_haze(quality)
    if scene.kind in ("red-free", "wide-field") and is_grey(scene.picture):
        quality = capped(quality, "usable", "red_free")  # its density is often over 10% from a colour photograph's
    return within_kind(quality, scene.kind, "usable")


def _look(photograph: Photograph, fields: Sequence[Field], locator: Checkpoint, run: Run) -> list[Scene]:
    """One pass of the locator over each field, as one batch."""
    pictures = [field.cut(photograph.pixels, field.square, locator.manifest.input.size) for field in fields]
    outputs = named_outputs(locator, pictures, run)
    return [_scene(photograph, *seen, locator.manifest) for seen in zip(fields, pictures, outputs, strict=True)]


def _scene(
    photograph: Photograph, field: Field, picture: np.ndarray, logits: dict[str, np.ndarray], manifest: Manifest
) -> Scene:
    size = len(picture)
    fundus, right_eye = (probability(logits[name]).item() for name in ("fundus", "right_eye"))

    disc_map = probability(cv2.resize(logits["disc"].astype(np.float32), (size, size)).astype(np.float16))
    discs = [disc.out_of(field.square, size) for disc in _discs(disc_map, manifest.thresholds["disc"])]
    fovea = _fovea(probability(logits["fovea"]), field) if manifest.network.fovea else None
    disc = likeliest_disc(discs, fovea)
    scene = Scene(photograph, field, picture, fundus, right_eye, disc, len(discs) > 1)
    if manifest.network.fovea:
        scene = replace(scene, fovea=fovea, centring=_centring(field, disc, fovea))
    if manifest.network.flaws:
        whole_side = field.whole_square(disc).side
        flaws = {flaw: probability(logits[flaw]).item() for flaw in FLAWS}
        features = quality_features(photograph.pixels, picture, field, flaws, whole_side / field.square.side)
        retina = field.area / (math.pi / 4 * whole_side**2)
        quality = graded(features, manifest.grading, retina, whole_side) if manifest.grading else None
        scene = replace(scene, features=features, quality=quality)
    if manifest.familiarity:
        scene = replace(scene, recognition=recognise(logits, scene.evidence, manifest.familiarity))
    return scene


def _discs(disc_map: np.ndarray, threshold: float) -> list[Circle]:
    """The plainest disc, and a second where there is one as sure and of a like size."""
    found: list[Circle] = []
    smallest = SMALLEST_DISC * len(disc_map)
    while len(found) < 2:
        blob = main_blob(disc_map, threshold)
        if np.count_nonzero(blob) < np.pi * (smallest / 2) ** 2 or disc_map[blob].mean() < SURE_OF_DISC:
            break
        found.append(Circle.of(blob))
        disc_map = disc_map * ~blob
        smallest = max(smallest, 0.6 * found[0].diameter)
    return found


def likeliest_disc(discs: Sequence[Circle], fovea: tuple[float, float] | None) -> Circle | None:
    """The first that lies level with the fovea, or else the first. Myelin or a reflection can outshine a dim disc."""

    def is_level(disc: Circle) -> bool:
        if fovea is None:
            return False
        slope = math.atan2(abs(disc.y - fovea[1]), abs(disc.x - fovea[0]))
        return math.degrees(slope) <= STEEPEST

    return max(discs, key=is_level, default=None)


def _is_reflection(scene: Scene) -> bool:
    """A window or a lamp that is mirrored in the lens is bluish where it is brightest, and a disc never is."""
    colours = scene.disc_colours
    red, _, blue = colours[colours[:, 1] >= np.percentile(colours[:, 1], 80)].mean(0)
    return bool(blue > red and scene.picture[..., 0].mean() > scene.picture[..., 2].mean())


def _fovea(spot: np.ndarray, field: Field) -> tuple[float, float] | None:
    """The centre of the brightest spot's upper half."""
    spot = spot * (field.mask(field.square, len(spot)) > 0)
    if spot.max() < SURE_OF_FOVEA:
        return None
    _, regions = cv2.connectedComponents((spot > spot.max() / 2).view(np.uint8))
    moments = cv2.moments((spot - spot.max() / 2) * (regions == regions.flat[spot.argmax()]))
    x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
    centre = Circle(x, y, 0).out_of(field.square, len(spot))
    return centre.x, centre.y


def _centring(field: Field, disc: Circle | None, fovea: tuple[float, float] | None) -> Centring:
    """Whichever lies nearer the middle."""
    marks: dict[Centring, tuple[float, float] | None] = {
        "disc-centred": (disc.x, disc.y) if disc else None,
        "macula-centred": fovea,
    }
    offsets = {name: math.dist(mark, field.square.centre) / field.square.side for name, mark in marks.items() if mark}
    offsets["other"] = CENTRAL
    return min(offsets, key=offsets.__getitem__)


def require_fundus(scene: Scene) -> None:
    if scene.is_fundus:
        return
    if scene.is_too_little:
        cause = "The lit part of the picture is too small or too narrow to judge. Send more of the retina."
    elif scene.is_flattened:
        cause = "The picture has no shading, as if a filter had removed its local mean. If so, send the original."
    else:
        cause = "The picture doesn't look like a retina. Check that it is the right file."
    raise NotAFundus(f"{cause} To segment it as it is, set force=true in a request, or --force in a command.")

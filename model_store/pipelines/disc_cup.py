"""Disc and cup: crop around the located disc, polar transform, network, inverse transform, clean up, CDR, grade."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from model_store.errors import DiscNotFound
from model_store.imaging.cdr import Extent, Ratios, extent, ratios
from model_store.imaging.cup_style import POWERS, CupStyle, power_of, restyled
from model_store.imaging.field import Field
from model_store.imaging.geometry import Circle, Square, main_blob
from model_store.imaging.polar import from_view, seamless, to_view
from model_store.manifest import Geometry, Manifest
from model_store.pipelines.disc_quality import disc_features, graded_disc
from model_store.pipelines.kinds import MODALITIES, Kind
from model_store.pipelines.network import Run, level_of, named_outputs, probability
from model_store.pipelines.quality import Quality, within_kind
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint

OFF_CENTRE = 0.12  # in disc diameters: a crop that misses the outline found by more is cut again
MOST_RECUTS = 2
# A checkpoint without a grading doubts an outline that is past either of these.
MOST_BLUR = 0.35  # see `_blur`
MOST_MISS = 0.3  # in disc diameters, between the outline and the locator's circle


@dataclass(frozen=True, eq=False)
class Maps:
    """The network's probabilities over `square`, and the crop that it was shown."""

    square: Square
    crop: np.ndarray
    disc: np.ndarray
    cup: np.ndarray
    disagreement: float = 0  # the share of the disc in which a crop and its mirror image disagree about the cup


@dataclass(frozen=True, eq=False)
class DiscCup:
    """Masks at the photograph's size. The disc includes the cup.

    `doubt` is how far the vertical CDR moves between a strict and a generous reading of the two probability maps.
    """

    manifest: Manifest
    disc: np.ndarray
    cup: np.ndarray
    disc_extent: Extent
    cup_extent: Extent | None
    doubt: float
    maps: Maps | None = None
    uncertain: bool = False  # the disc's outline is in doubt
    cup_style: CupStyle | None = None  # None from a checkpoint that learnt no single style
    features: dict[str, float] | None = None  # that the disc's grade weighs
    quality: Quality | None = None  # None from a checkpoint without a grading
    percentile: float | None = None  # of the vertical CDR in the network's own style, among healthy eyes

    def probability_map(self, name: str) -> np.ndarray | None:
        """The probability of `disc`, or of `cup` in the network's own style, at the photograph's size."""
        frame = len(self.disc), self.disc.shape[1]
        return self.maps.square.paste(getattr(self.maps, name), frame) if self.maps else None

    def in_style(self, style: CupStyle) -> "DiscCup":
        if self.cup_style in (None, style):
            return self
        cup = restyled(self.disc, self.cup, power_of(style) / power_of(self.cup_style))
        return replace(self, cup=cup, cup_extent=extent(cup), cup_style=style)

    @property
    def cdr(self) -> Ratios | None:
        return ratios(self.disc_extent, self.cup_extent) if self.cup_extent else None

    @property
    def cdr_interval(self) -> tuple[float, float] | None:
        """For graders who draw in this cup's style."""
        cdr = self.cdr
        interval = self.manifest.cdr_interval
        if cdr is None or interval is None:
            return None
        wide, narrow = (each.reach(self.doubt) for each in (self.manifest.wide_cdr_interval or interval, interval))
        reach = float(np.interp(power_of(self.cup_style or "narrow"), (POWERS["wide"], 1), (wide, narrow)))
        return max(0.0, cdr.vertical - reach), min(1.0, cdr.vertical + reach)

    @property
    def any_style_interval(self) -> tuple[float, float] | None:
        """For graders of unknown style: from the narrow style's lower end to the wide style's upper end."""
        cdr = self.cdr
        narrow = self.manifest.cdr_interval
        wide = self.manifest.wide_cdr_interval
        if cdr is None or narrow is None or wide is None:
            return self.cdr_interval
        own = cdr.vertical ** (1 / power_of(self.cup_style or "narrow"))
        return max(0.0, own - narrow.reach(self.doubt)), min(1.0, own ** POWERS["wide"] + wide.reach(self.doubt))


def disc_square(disc: Circle, field: Field, geometry: Geometry) -> Square:
    return Square.around(disc.x, disc.y, 2 * (geometry.reach * disc.diameter + geometry.margin * field.square.side))


def crop_size(geometry: Geometry) -> int:
    """The crop is a little finer than the network's view of it: 300 for 256."""
    return geometry.size * 75 // 64


def segment_disc_cup(scene: Scene, checkpoint: Checkpoint, run: Run, cup_style: CupStyle = "narrow") -> DiscCup:
    """Outlines the disc and the cup where the locator found the disc, and judges how sure the outlines are."""
    if scene.disc is None:
        raise disc_not_found(scene.kind)
    manifest = checkpoint.manifest
    frame = scene.field.frame
    maps = _look(scene, scene.disc, checkpoint, run)
    if manifest.input.second_look:
        maps = _look_again(scene, scene.disc, maps, checkpoint, run)

    outline = main_blob(maps.disc, manifest.thresholds["disc"])
    cup_outline = main_blob(maps.cup, manifest.thresholds["cup"])
    disc = _restored(maps.disc, outline, manifest.thresholds["disc"], maps.square, frame)
    cup = _restored(maps.cup, cup_outline, manifest.thresholds["cup"], maps.square, frame)
    window, _ = maps.square.windows(frame, len(outline))
    cup[window] &= disc[window]
    disc_extent = extent(disc)
    if disc_extent is None or not outline.any():
        raise disc_not_found(scene.kind)

    circle = Circle.of(outline).out_of(maps.square, len(outline))
    miss = _miss(circle, scene.disc)
    blur = _blur(maps.disc)
    doubt = _doubt(maps.disc, maps.cup)
    uncertain = miss > MOST_MISS or blur > MOST_BLUR
    found = DiscCup(manifest, disc, cup, disc_extent, extent(cup), doubt, maps, uncertain, manifest.cup_style)
    if manifest.grading:
        features = disc_features(scene, maps.crop, maps.square, outline, circle)
        features |= {"doubt": doubt, "outline_blur": blur, "miss": min(miss, 0.6)}
        features["disagreement"] = math.sqrt(maps.disagreement)
        quality = within_kind(graded_disc(features, manifest.grading), scene.kind, "reject")
        found = replace(found, features=features, quality=quality, uncertain=quality.grade != "good")
    if manifest.healthy_eyes and found.cdr:
        found = replace(found, percentile=manifest.healthy_eyes.percentile(found.cdr.vertical))
    return found.in_style(cup_style)


def disc_not_found(kind: Kind | None) -> DiscNotFound:
    is_photograph = kind not in (*MODALITIES, "other")
    wanted = "a photograph that shows the disc" if is_photograph else "an ordinary colour fundus photograph"
    return DiscNotFound(f"No optic disc was found. Send {wanted}, or ask for the vessels alone.")


def _look(scene: Scene, around: Circle, checkpoint: Checkpoint, run: Run) -> Maps:
    """Segments the crop around a circle."""
    geometry = checkpoint.manifest.input
    size = crop_size(geometry)
    square = disc_square(around, scene.view, geometry)
    crop = scene.view.cut(scene.photograph.pixels, square, size)
    visible = scene.view.mask(square, size) > 0
    disc, cup = _segmented(crop, checkpoint, run)
    return Maps(square, crop, disc * visible, cup * visible)


def _segmented(crop: np.ndarray, checkpoint: Checkpoint, run: Run) -> list[np.ndarray]:
    """The probabilities of the disc and of the cup."""
    geometry = checkpoint.manifest.input
    [logits] = named_outputs(checkpoint, [to_view(crop, geometry)], run)
    return [from_view(probability(seamless(logits[name], geometry)), geometry, len(crop)) for name in ("disc", "cup")]


def _look_again(scene: Scene, around: Circle, maps: Maps, checkpoint: Checkpoint, run: Run) -> Maps:
    """Centres the crop on the outline found, and averages its maps with those of its mirror image.

    The locator's circle is rough beside atrophy. Where the mirror image gives another cup, the cup is in doubt.
    """
    for _ in range(MOST_RECUTS):
        outline = _circle(maps)
        if outline is None or _miss(outline, around) <= OFF_CENTRE:
            break
        around = outline
        maps = _look(scene, around, checkpoint, run)
    visible = scene.view.mask(maps.square, len(maps.crop)) > 0
    other_disc, other_cup = (
        cv2.flip(part, 1) * visible for part in _segmented(cv2.flip(maps.crop, 1), checkpoint, run)
    )
    disc = (maps.disc + other_disc) / 2
    cup = (maps.cup + other_cup) / 2
    disagreement = float(np.abs(maps.cup - other_cup).sum() / (disc.sum() + 1))
    return Maps(maps.square, maps.crop, disc, cup, disagreement)


def _circle(maps: Maps) -> Circle | None:
    blob = main_blob(maps.disc)
    return Circle.of(blob).out_of(maps.square, len(blob)) if blob.any() else None


def _miss(one: Circle, other: Circle) -> float:
    """How far apart the two edges get, in the smaller's diameters."""
    apart = math.hypot(one.x - other.x, one.y - other.y) + abs(one.diameter - other.diameter) / 2
    return apart / min(one.diameter, other.diameter)


def _blur(disc_map: np.ndarray) -> float:
    """The share of the disc that lies between a generous and a strict reading of its probabilities."""
    return 1 - float((disc_map > 0.9).sum() / ((disc_map > 0.1).sum() + 1))


def _restored(
    values: np.ndarray, blob: np.ndarray, threshold: float, square: Square, frame: tuple[int, int]
) -> np.ndarray:
    """The map's main blob, whole. Its edge is found after resizing, so that it is smooth at any size."""
    kept = values * cv2.dilate(blob.view(np.uint8), np.ones((5, 5), np.uint8))
    kept[blob & (values <= threshold)] = 1
    return square.paste_above(cv2.convertScaleAbs(kept, alpha=255), level_of(threshold), frame)


def _doubt(disc_map: np.ndarray, cup_map: np.ndarray) -> float:
    """The vertical CDR of the largest cup in the smallest disc that the maps allow, less that of the opposite."""

    def cdr(cup_threshold: float) -> float:
        cup_height = main_blob(cup_map, cup_threshold).any(1).sum()
        disc_height = main_blob(disc_map, 1 - cup_threshold).any(1).sum()
        return min(1.0, float(cup_height / max(disc_height, 1)))

    return max(0.0, cdr(0.02) - cdr(0.98))

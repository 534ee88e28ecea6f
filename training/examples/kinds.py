"""Examples of each kind of picture, as the locator sees them: the field's square, RGB, uint8.

There are few public infrared pictures, and no autofluorescence pictures or angiograms to train on. So these kinds are
also simulated from colour photographs.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from model_store.imaging.geometry import Circle, resize
from model_store.pipelines.scene import Scene
from training.examples.augment import compressed, log_uniform, photometric, smooth_noise, turned, warp, with_lesions
from training.examples.degrade import brightened, degraded, drawn_strengths, overexposed
from training.examples.disease import with_atrophy, without_vessels
from training.examples.distractors import with_haemorrhages, with_lashes, with_pigment
from training.examples.looks import equalised, other_camera

SIZE = 256
FIELD_SIZE = 384  # of the picture that the examples are cut from


@dataclass(frozen=True, eq=False)
class FieldPicture:
    """The square around a photograph's field. The disc and the fovea are in its pixels."""

    picture: np.ndarray
    disc: Circle | None = None
    fovea: tuple[float, float] | None = None

    @classmethod
    def of(cls, scene: Scene) -> "FieldPicture":
        square = scene.field.square
        picture = scene.field.cut(scene.photograph.pixels, square, FIELD_SIZE)
        disc = scene.disc.into(square, FIELD_SIZE) if scene.disc else None
        fovea = Circle(*scene.fovea, 0).into(square, FIELD_SIZE) if scene.fovea else None
        return cls(picture, disc, (fovea.x, fovea.y) if fovea else None)


def _framed(rng: Generator, picture: np.ndarray, centre: tuple[float, float], side: float, aperture: str) -> np.ndarray:
    """A part of the picture, perhaps mirrored.

    The aperture is `round`, `square`, `cut` (round, less two caps) or `boxed` (round, less four caps).
    """
    view = warp(
        resize(picture, (round(len(picture) * SIZE / side),) * 2),
        turned(rng, 0 if aperture == "square" else 0.15, rng.random() < 0.5),
        np.array(centre) * SIZE / side,
        SIZE,
    )
    inside = np.zeros((SIZE, SIZE), bool)
    cap = int(rng.uniform(0.04, 0.17) * SIZE)
    top = 3 + cap if aperture == "cut" else 3
    inside[top:-top, 3:-3] = True
    if aperture != "square":
        diameter = SIZE * (rng.uniform(1.03, 1.3) if aperture == "boxed" else 1 / 1.02)
        inside &= Circle(SIZE / 2, SIZE / 2, diameter).mask(inside.shape)
    return view * inside[..., None]


def whole(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """The field, a little narrower or through another aperture."""
    side = len(picture)
    aperture = str(rng.choice(["round", "cut", "square", "boxed"], p=[0.45, 0.2, 0.15, 0.2]))
    zoom = rng.uniform(*{"square": (0.55, 0.68), "boxed": (0.62, 0.78)}.get(aperture, (0.8, 1)))
    x, y = side / 2 + rng.normal(0, 0.1 * (1 - zoom) * side, 2)
    return _framed(rng, picture, (x, y), zoom * side, aperture)


def part(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """A crop or a narrow field, anywhere around the middle."""
    side = len(picture)
    x, y = side * rng.uniform(0.3, 0.7, 2)
    return _framed(rng, picture, (x, y), side * rng.uniform(0.25, 0.6), str(rng.choice(["round", "square"])))


def close_crop(rng: Generator, field: FieldPicture) -> np.ndarray:
    assert field.disc is not None
    x, y = rng.normal((field.disc.x, field.disc.y), 0.06 * field.disc.diameter)
    return _framed(rng, field.picture, (x, y), field.disc.diameter * log_uniform(rng, 1.15, 3.5), "square")


def annotated(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """With the arrows, boxes and lettering that a camera's software or a reader draws."""
    picture = picture.copy()
    colour = [(255, 255, 255), (255, 255, 255), (0, 0, 0), (255, 255, 0)][rng.integers(4)]
    thickness = int(rng.integers(1, 4))
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(SIZE // 8, SIZE * 7 // 8, 2)
        end = (start + rng.integers(-SIZE // 3, SIZE // 3, 2)).tolist()
        shape = rng.random()
        if shape < 0.6:
            cv2.arrowedLine(picture, start.tolist(), end, colour, thickness, cv2.LINE_AA, tipLength=0.2)
        elif shape < 0.75:
            cv2.rectangle(picture, start.tolist(), end, colour, 1)
        else:
            cv2.putText(picture, f"OD {rng.integers(999)}", start.tolist(), 0, rng.uniform(0.3, 0.6), colour)
    return picture


def with_colour_cast(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Through a yellowed lens, or with a wrong white balance. Green can be as bright as red, and blue all but gone."""
    mean = np.array(cv2.mean(picture, mask=(picture.max(2) > 6).view(np.uint8))[:3]) + 2
    wanted = rng.uniform(90, 190) * np.cumprod([1, rng.uniform(0.6, 1.05), log_uniform(rng, 0.02, 0.8)])
    return cv2.transform(picture, np.diag(wanted / mean))


def as_photographed(rng: Generator, picture: np.ndarray, zoom: float = 1) -> np.ndarray:
    """By another camera, and at times degraded or enhanced. `zoom` is over 1 in a crop."""
    look = rng.random()
    flaw = rng.random()
    if look < 0.4:
        picture = other_camera(rng, picture)
    elif look < 0.65:
        picture = photometric(rng, picture, 1, red_free=0, clear=True)
    elif look < 0.8:
        picture = with_colour_cast(rng, picture)
    if rng.random() < 0.06:
        picture = annotated(rng, picture)
    if flaw < 0.2:
        milder = {kind: 0.7 * strength for kind, strength in drawn_strengths(rng).items()}
        return brightened(degraded(rng, picture, milder, zoom * len(picture)))
    return equalised(rng, picture) if flaw > 0.95 else brightened(picture)


def diseased(rng: Generator, field: FieldPicture) -> FieldPicture:
    """With one kind of drawn disease, which must not make a photograph unfamiliar."""
    picture = field.picture
    kind = rng.integers(5)
    if field.disc and kind < 2:
        mask = field.disc.mask(picture.shape[:2]) * np.uint8(255)
        if kind == 0:
            picture = overexposed(rng, picture, mask, rng.random())
        else:
            picture = with_atrophy(rng, picture, mask, field.disc)
    elif kind == 2:
        picture = with_lesions(rng, picture, None, 44)
    else:
        picture = (with_haemorrhages if kind == 3 else with_pigment)(rng, picture, len(picture))[0]
    return FieldPicture(picture, field.disc, field.fovea)


def grey(picture: np.ndarray, channel: int = 1) -> np.ndarray:
    return brightened(cv2.cvtColor(cv2.extractChannel(picture, channel), cv2.COLOR_GRAY2RGB))


def _layers(rng: Generator, field: FieldPicture) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The background without the disc's glow, the vessels' darkness, and soft masks of the disc and the macula."""
    assert field.disc is not None
    shape = field.picture.shape[:2]
    disc = field.disc
    tissue, transmitted = (part[..., 1] for part in without_vessels(field.picture, disc))
    lit = field.picture.max(2) > 6
    background = np.minimum(tissue / np.median(tissue[lit]), 1.3) ** np.float32(rng.uniform(0.3, 1.2))
    darkness = (1 - transmitted) * cv2.erode(lit.view(np.uint8), np.ones((7, 7), np.uint8))
    floor, deepest = np.percentile(darkness[lit], [55, 98.5])
    on_disc = cv2.GaussianBlur(disc.mask(shape).astype(np.float32), (0, 0), disc.diameter * rng.uniform(0.02, 0.08))
    rows, columns = np.indices(shape, np.float32)
    x, y = field.fovea or (-math.inf, 0)
    macula = np.exp(-np.hypot(columns - x, rows - y) / np.float32(disc.diameter * rng.uniform(0.25, 0.7)))
    return background * lit, np.clip((darkness - floor) / (deepest - floor + 1e-3), 0, 1), on_disc, macula


def _scanned(rng: Generator, light: np.ndarray, level: float) -> np.ndarray:
    """As a grey picture, with a laser's speckle and at times patches of disease."""
    light = light * (1 + rng.uniform(0.01, 0.09) * rng.standard_normal(light.shape, np.float32))
    if rng.random() < 0.4:
        patches = 0.6 * smooth_noise(rng, 30, light.shape) + smooth_noise(rng, 8, light.shape)
        light = light * (1 + np.clip(3 * (patches[..., 0] - rng.uniform(1.4, 2.4)), 0, 1) * rng.choice([-0.8, 0.7]))
    return brightened(cv2.cvtColor(cv2.convertScaleAbs(light, alpha=level), cv2.COLOR_GRAY2RGB))


def autofluorescence(rng: Generator, field: FieldPicture) -> np.ndarray:
    """Simulates autofluorescence. The disc, the vessels and the fovea have no lipofuscin to glow, so they are dark."""
    background, vessels, disc, macula = _layers(rng, field)
    light = background * (1 - rng.uniform(0.45, 0.85) * vessels) * (1 - rng.uniform(0.55, 0.92) * disc)
    return whole(rng, _scanned(rng, light * (1 - rng.uniform(0.3, 0.9) * macula), rng.uniform(80, 170)))


def infrared(rng: Generator, field: FieldPicture) -> np.ndarray:
    """Simulates infrared light. The rim is dark, the cup and macula are not, and the choroid mottles the rest."""
    background, vessels, disc, macula = _layers(rng, field)
    green = field.picture[..., 1].astype(np.float32)
    rim, palest = np.percentile(green[disc > 0.5], [rng.uniform(55, 90), 99])
    cup = np.clip((green - rim) / (palest - rim + 1), 0, 1) * disc
    mottled = background**0.5 * (1 + rng.uniform(0.02, 0.08) * smooth_noise(rng, 40, disc.shape)[..., 0])
    light = (mottled * (1 - rng.uniform(0.35, 0.8) * disc) + cup) * (1 - rng.uniform(0.25, 0.55) * vessels)
    return whole(rng, _scanned(rng, light * (1 + rng.uniform(-0.2, 0.4) * macula), rng.uniform(100, 170)))


def angiogram(rng: Generator, field: FieldPicture) -> np.ndarray:
    """Simulates an angiogram. The dye makes the vessels bright, and the fovea has none."""
    background, vessels, disc, macula = _layers(rng, field)
    light = background * (1 - rng.uniform(0.3, 0.9) * macula) * (1 + rng.uniform(-0.4, 1.2) * disc)
    return whole(rng, _scanned(rng, light + log_uniform(rng, 0.5, 3) * vessels, rng.uniform(45, 120)))


def wide_field(rng: Generator, field: FieldPicture) -> np.ndarray:
    """An ultra-wide-field picture as other makers' cameras frame and colour it, or behind eyelashes."""
    picture = field.picture
    side = len(picture)
    rows = int(np.count_nonzero(picture[:, side // 2].max(1)))
    x, y = side / 2 + rng.normal(0, 0.04 * side, 2)
    if rng.random() < 0.5:  # true colour has blue, which a two-laser picture lacks
        picture = other_camera(rng, cv2.transform(picture, np.array([[0.6, 0.4, 0], [0.2, 0.8, 0], [0.2, 0.8, 0]])))
    if rng.random() < 0.65:
        picture = _framed(rng, picture, (x, y), rows * rng.uniform(0.95, 1.3), str(rng.choice(["round", "cut"])))
    else:
        picture = _framed(rng, picture, (x, y), side * rng.uniform(0.85, 1.1), "square")
    if rng.random() < 0.25:
        edge = np.clip((np.abs(np.linspace(-1, 1, SIZE, dtype=np.float32)) - rng.uniform(0.3, 0.6)) * 6, 0, 1)
        cover = np.tile(edge[:, None], (1, SIZE))
        picture = cv2.blendLinear(with_lashes(rng, picture, SIZE / 3)[0], picture, cover, 1 - cover)
    return brightened(compressed(rng, picture))


def posterior_pole(rng: Generator, field: FieldPicture) -> np.ndarray:
    """The middle of an ultra-wide-field picture, at about the scale of a 45-degree photograph."""
    side = len(field.picture)
    x, y = side / 2 + rng.normal(0, 0.03 * side, 2)
    picture = _framed(rng, field.picture, (x, y), side * rng.uniform(0.33, 0.48), "round")
    return as_photographed(rng, picture) if rng.random() < 0.4 else brightened(picture)

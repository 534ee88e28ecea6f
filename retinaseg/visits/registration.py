"""Aligns two photographs by their vessel masks, which look alike whatever the camera, the colour or the light.

A rough alignment is guessed, and then refined by matching small patches. Many patches agree with one smooth transform
only when the photographs show the same eye, so their count is also the test of that.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.visits.quadratic import Quadratic, terms
from retinaseg.visits.visit import SIZE, View

MAP = 512  # the width of the vessel maps. Every length below is in their pixels.
SHRINK = SIZE / MAP
SMOOTHING = 1.0
PATCH = 12  # a patch's radius
SEARCH = 8  # how far a patch is looked for
MOST_PATCHES = 300
PATCH_SPACING = 9
LEAST_CORRELATION = 0.65
TOLERANCE = 1.0  # a patch that lies this near the transform agrees with it
MOST_PASSES = 5
STIFFNESS = 0.02  # holds the transform straight where the photographs share only a small part
RINGS, SPOKES = 64, 256  # of the log-polar map around the disc
INNER_RING, OUTER_RING = 0.6, 3.0  # its reach, in disc diameters
LEAST_SCALE, MOST_SCALE = 0.2, 5.0
FEWEST_MATCHES = 25  # patches that must agree in the same eye
LEAST_AGREEMENT = 0.25  # and their least share of all patches
CHANCE_MATCHES = 16  # two different eyes stay under this count
FEWEST_TO_TELL_APART = 60  # patches that each photograph must offer where the two would overlap
MOST_DISC_RATIO = 2.5  # between the discs' sizes in the two maps: past it, the maps show vessels of different orders


@dataclass(frozen=True, eq=False)
class Registration:
    """`transform` maps points of the earlier view to the later view."""

    transform: Quadratic
    patches: int  # those that lie in both fields
    matches: int  # those that agree with the transform
    residual: float  # the matches' root mean square distance from the transform, in the earlier view's pixels
    centre: np.ndarray  # the matches' mean place in the earlier view

    @property
    def is_match(self) -> bool:
        return self.matches >= max(FEWEST_MATCHES, LEAST_AGREEMENT * self.patches)


class VesselMap:
    """A view's vessel mask, smoothed so that it can be matched finer than a pixel."""

    def __init__(self, view: View) -> None:
        small = cv2.resize(view.vessel, (MAP, MAP), interpolation=cv2.INTER_AREA)
        self.values = np.sqrt(cv2.GaussianBlur(small.astype(np.float32) / 255, (0, 0), SMOOTHING))
        self.inside = cv2.erode(view.field.mask(view.square, MAP), np.ones((PATCH + 1,) * 2, np.uint8))
        self.disc = view.disc.into(view.square, MAP) if view.disc else None
        self.is_readable = view.visit.grade != "reject" and not view.visit.vessels_withheld
        self.fovea_angle = None  # the direction from the disc to the fovea
        if view.disc and view.fovea is not None:
            self.fovea_angle = float(np.arctan2(view.fovea[1] - view.disc.y, view.fovea[0] - view.disc.x))

    @cached_property
    def key_points(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of the SIFT key points, and their descriptors."""
        picture = cv2.convertScaleAbs(self.values, alpha=255)
        points, features = cv2.SIFT.create(1000).detectAndCompute(picture, self.inside)
        return np.array([point.pt for point in points]) + 0.5, features

    def corners(self, other: "VesselMap", transform: Quadratic) -> np.ndarray:
        """The columns and rows of the pixels where vessels branch, cross or bend, within both fields."""
        within = self.inside & transform.pull(other.inside, (MAP, MAP), cv2.INTER_NEAREST)
        margin = PATCH + SEARCH
        allowed = np.zeros_like(within)
        allowed[margin:-margin, margin:-margin] = within[margin:-margin, margin:-margin]
        found = cv2.goodFeaturesToTrack(self.values, MOST_PATCHES, 0.05, PATCH_SPACING, mask=allowed, blockSize=7)
        return np.zeros((0, 2), int) if found is None else found[:, 0].astype(int)


def register(first: VesselMap, second: VesselMap) -> tuple[bool | None, Registration | None]:
    """Whether the two show the same eye, or None where that can't be told. For the same eye, also the registration."""
    most_matches = 0
    for guess in _guesses(first, second):
        found = _refined(first, second, Quadratic.affine(guess))
        if found:
            if found.is_match:
                return True, found
            most_matches = max(most_matches, found.matches)
    is_readable = first.is_readable and second.is_readable
    is_different = is_readable and most_matches < CHANCE_MATCHES and _would_have_matched(first, second)
    return False if is_different else None, None


def _would_have_matched(first: VesselMap, second: VesselMap) -> bool:
    """Whether photographs of one eye, with their discs in these places, would share enough vessels to be aligned.

    Without both discs, the photographs may show different parts of one retina. The foveas show how one photograph
    would have to be turned. Without them, both are taken to be upright.
    """
    if first.disc is None or second.disc is None:
        return False
    for one, other, disc, other_disc in (
        (first, second, first.disc, second.disc),
        (second, first, second.disc, first.disc),
    ):
        scale = other_disc.diameter / disc.diameter
        angle = 0 if one.fovea_angle is None or other.fovea_angle is None else other.fovea_angle - one.fovea_angle
        expected = Quadratic.affine(_from_disc_to_disc(disc, other_disc, scale, angle))
        if scale > MOST_DISC_RATIO or len(one.corners(other, expected)) < FEWEST_TO_TELL_APART:
            return False
    return True


def _from_disc_to_disc(first: Circle, second: Circle, scale: float, angle: float) -> np.ndarray:
    """The 2 x 3 matrix that scales and turns around the first disc, and moves it onto the second."""
    turn = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.column_stack([turn, (second.x, second.y) - turn @ (first.x, first.y)])


def _guesses(first: VesselMap, second: VesselMap) -> Iterator[np.ndarray]:
    """The discs give a quick guess, even with few vessels. Key points give one where a disc is missing or wrong."""
    for guess in (_guess_from_discs, _guess_from_key_points):
        matrix = guess(first, second)
        if matrix is not None and LEAST_SCALE < np.hypot(*matrix[:, 0]) < MOST_SCALE:
            yield matrix


def _guess_from_discs(first: VesselMap, second: VesselMap) -> np.ndarray | None:
    """In log-polar coordinates around the discs, a rotation and a change of scale are both shifts."""
    if first.disc is None or second.disc is None:
        return None
    radii = np.geomspace(INNER_RING, OUTER_RING, RINGS)
    angles = np.arange(SPOKES) * 2 * np.pi / SPOKES
    spectra = []
    for values, disc in ((first.values, first.disc), (second.values, second.disc)):
        x = disc.x + disc.diameter * np.outer(radii, np.cos(angles))
        y = disc.y + disc.diameter * np.outer(radii, np.sin(angles))
        polar = cv2.remap(values, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
        detail = cv2.GaussianBlur(polar, (0, 0), 1) - cv2.GaussianBlur(polar, (0, 0), 5)
        spectra.append(np.fft.rfft2(detail, (2 * RINGS, SPOKES)))
    correlation = np.fft.irfft2(spectra[0].conj() * spectra[1])
    shifts = np.arange(-RINGS // 6, RINGS // 6 + 1)
    ring, spoke = np.unravel_index(correlation[shifts].argmax(), (len(shifts), SPOKES))
    scale = second.disc.diameter / first.disc.diameter * (radii[1] / radii[0]) ** shifts[ring]
    return _from_disc_to_disc(first.disc, second.disc, scale, angles[spoke])


def _guess_from_key_points(first: VesselMap, second: VesselMap) -> np.ndarray | None:
    points, features = first.key_points
    other_points, other_features = second.key_points
    if min(len(points), len(other_points)) < 4:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_L2, crossCheck=True).match(features, other_features)
    if len(pairs) < 4:
        return None
    source = points[[pair.queryIdx for pair in pairs]]
    target = other_points[[pair.trainIdx for pair in pairs]]
    matrix: np.ndarray | None = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=5, maxIters=5000)[0]
    return matrix


def _refined(first: VesselMap, second: VesselMap, transform: Quadratic) -> Registration | None:
    """Each pass brings more distant patches within reach of the search, until the count of matches stops growing."""
    found = None
    for _ in range(MOST_PASSES):
        corners = first.corners(second, transform)
        places, shifts = _patch_shifts(first.values, transform.pull(second.values, (MAP, MAP)), corners)
        if len(places) < len(transform.coefficients):
            return found
        correction = _robust_fit(places, shifts)
        misses = np.hypot(*(correction(places) - shifts).T)
        agrees = misses < TOLERANCE
        if agrees.sum() <= max(len(transform.coefficients), found.matches if found else 0):
            return found
        transform = _corrected(transform, correction, places[agrees])
        in_views = Quadratic(transform.coefficients * SHRINK / terms(np.full(2, SHRINK))[:, None])
        residual = SHRINK * float(np.sqrt(np.mean(misses[agrees] ** 2)))
        centre = SHRINK * places[agrees].mean(0)
        found = Registration(in_views, len(corners), int(agrees.sum()), residual, centre)
        if np.abs(correction(corners + 0.5)).max() < SEARCH / 4:
            break
    return found


def _patch_shifts(first: np.ndarray, second: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the patches of `first` that are found in `second`, and how far each has moved."""
    places = []
    shifts = []
    reach = PATCH + SEARCH
    for x, y in corners.tolist():
        patch = first[y - PATCH : y + PATCH + 1, x - PATCH : x + PATCH + 1]
        window = second[y - reach : y + reach + 1, x - reach : x + reach + 1]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(scores)
        if best > LEAST_CORRELATION and 0 < column < 2 * SEARCH and 0 < row < 2 * SEARCH:
            across = _peak(*scores[row, column - 1 : column + 2])
            down = _peak(*scores[row - 1 : row + 2, column])
            places.append((x + 0.5, y + 0.5))
            shifts.append((column - SEARCH + across, row - SEARCH + down))
    return np.array(places), np.array(shifts)


def _peak(before: float, at: float, after: float) -> float:
    """Where the parabola through three scores is highest, from the middle one."""
    return (after - before) / max(2 * (2 * at - before - after), 1e-6)


def _least_squares(places: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Quadratic:
    """The weighted fit of a quadratic to the values at the places, with a ridge penalty on its curvature."""
    middle = np.average(places, 0, weights)
    unit = MAP / 2
    design = terms((places - middle) / unit)
    normal = design.T @ (design * weights[:, None]) + np.diag([1e-9] * 3 + [STIFFNESS] * 3)
    centred = Quadratic(np.linalg.solve(normal, design.T @ (values * weights[:, None])))
    return Quadratic.of(lambda points: centred((points - middle) / unit), MAP)


def _robust_fit(places: np.ndarray, shifts: np.ndarray) -> Quadratic:
    """Reweighted least squares, with a tolerance that narrows until only the agreeing patches count."""
    fitted = _least_squares(places, shifts, np.ones(len(places)))
    for tolerance in np.geomspace(SEARCH / 2, TOLERANCE, 8):
        misses = np.hypot(*(fitted(places) - shifts).T)
        fitted = _least_squares(places, shifts, (1 + (misses / tolerance) ** 2) ** -2)
    return fitted


def _corrected(transform: Quadratic, correction: Quadratic, places: np.ndarray) -> Quadratic:
    """The quadratic that is nearest, at the places, to shifting by `correction` and then applying `transform`."""
    return _least_squares(places, transform(places + correction(places)), np.ones(len(places)))

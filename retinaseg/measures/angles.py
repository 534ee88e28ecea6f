"""The angles of the bifurcations and of the temporal arcades, in degrees."""

from dataclasses import dataclass

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.landmarks import Axis
from retinaseg.measures.tracing.junctions import Junctions
from retinaseg.measures.tracing.skeleton import Skeleton

SHORTEST_ARM = 15  # pixels
ARCADE_REACH = 0.5, 0.9  # from the disc's centre, as shares of the distance to the fovea
ARCADE_SECTOR = 10, 100  # degrees from the direction of the fovea
FLOW_POWER = 4  # a vessel is weighted by this power of its width, as its blood flow is


@dataclass(frozen=True, eq=False)
class Bifurcations:
    """Junctions with three arms of one kind. Each array has one row for each of them."""

    places: np.ndarray  # (x, y)
    branches: np.ndarray  # the unit vectors of its two branches
    weights: np.ndarray  # the width of its thinner branch
    is_artery: np.ndarray

    @property
    def angles(self) -> np.ndarray:
        return np.degrees(np.arccos(self.branches.prod(1).sum(1).clip(-1, 1)))

    def mean_angle(self, chosen: np.ndarray | slice = slice(None)) -> float | None:
        weights = self.weights[chosen]
        return float(np.average(self.angles[chosen], weights=weights)) if len(weights) else None


def find_bifurcations(skeleton: Skeleton, junctions: Junctions, disc: Circle | None) -> Bifurcations:
    ends = np.array([ends for ends in junctions.ends if len(ends) == 3], int).reshape(-1, 3)
    kinds = skeleton.is_artery[ends // 2]
    ends = ends[(kinds == kinds[:, :1]).all(1) & (skeleton.arcs[ends // 2] >= SHORTEST_ARM).all(1)]
    arms, widths = junctions.directions[ends], skeleton.widths[ends // 2]
    places = skeleton.points[skeleton.layout.ends.ravel()[ends[:, 0]]]
    # The trunk is the arm that is wide, points away from the other two, and leads to the disc.
    upstream = -arms.sum(1)
    if disc:
        inward = (disc.x, disc.y) - places
        upstream += inward / np.hypot(*inward.T).clip(min=1)[:, None]
    trunk = (np.log(widths) + (arms * upstream[:, None]).sum(2)).argmax(1)
    branches = np.arange(len(ends))[:, None], (trunk[:, None] + (1, 2)) % 3
    return Bifurcations(places, arms[branches], widths[branches].min(1), skeleton.is_artery[ends[:, 0] // 2])


def arcade_directions(skeleton: Skeleton, axis: Axis) -> tuple[float, float] | None:
    """How far the superior and the inferior arcade lie from the line to the fovea, as seen from the disc's centre.

    Each is the weighted median direction of the vessels on its side. Their sum is the arcade angle.
    """
    temporal, up = axis.from_disc(skeleton.points + 0.5)
    reach, angles = np.hypot(temporal, up) / axis.length, np.degrees(np.arctan2(up, temporal))
    weights = np.abs(skeleton.layout.difference(reach)) * (skeleton.widths**FLOW_POWER)[skeleton.layout.owner]
    is_near = (reach > ARCADE_REACH[0]) & (reach < ARCADE_REACH[1]) & (weights > 0)
    medians = []
    for side in (angles, -angles):
        if not (used := is_near & (side > ARCADE_SECTOR[0]) & (side < ARCADE_SECTOR[1])).any():
            return None
        medians.append(float(np.quantile(side[used], 0.5, weights=weights[used], method="inverted_cdf")))
    return medians[0], medians[1]

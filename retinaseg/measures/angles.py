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
        cosines = self.branches.prod(1).sum(1)  # the dot product of the two branches
        return np.degrees(np.arccos(cosines.clip(-1, 1)))

    def mean_angle(self, chosen: np.ndarray | slice = slice(None)) -> float | None:
        weights = self.weights[chosen]
        return float(np.average(self.angles[chosen], weights=weights)) if len(weights) else None


def find_bifurcations(skeleton: Skeleton, junctions: Junctions, disc: Circle | None) -> Bifurcations:
    """Finds the junctions of three long arms of one kind, and tells each one's two branches from its trunk."""
    # Each row has the three segment ends that meet at a junction. Segment k has the ends 2k and 2k + 1.
    ends = np.array([ends for ends in junctions.ends if len(ends) == 3], int).reshape(-1, 3)
    kinds = skeleton.is_artery[ends // 2]
    is_one_kind = (kinds == kinds[:, :1]).all(1)
    has_long_arms = (skeleton.arcs[ends // 2] >= SHORTEST_ARM).all(1)
    ends = ends[is_one_kind & has_long_arms]
    segments = ends // 2
    arms = junctions.directions[ends]
    widths = skeleton.widths[segments]
    places = skeleton.points[skeleton.layout.ends.ravel()[ends[:, 0]]]

    # The trunk is the arm that is wide, points away from the other two, and leads to the disc.
    upstream = -arms.sum(1)
    if disc:
        inward = (disc.x, disc.y) - places
        upstream += inward / np.hypot(*inward.T).clip(min=1)[:, None]
    points_upstream = (arms * upstream[:, None]).sum(2)
    trunks = (np.log(widths) + points_upstream).argmax(1)

    rows = np.arange(len(ends))[:, None]
    branches = (trunks[:, None] + (1, 2)) % 3  # the other two arms
    return Bifurcations(places, arms[rows, branches], widths[rows, branches].min(1), skeleton.is_artery[segments[:, 0]])


def arcade_directions(skeleton: Skeleton, axis: Axis) -> tuple[float, float] | None:
    """How far the superior and the inferior arcade lie from the line to the fovea, as seen from the disc's centre.

    Each is the weighted median direction of the vessels on its side. Their sum is the arcade angle.
    """
    temporal, up = axis.from_disc(skeleton.points + 0.5)
    reach = np.hypot(temporal, up) / axis.length
    angles = np.degrees(np.arctan2(up, temporal))
    outward_steps = np.abs(skeleton.layout.difference(reach))  # a vessel that circles the disc counts for little
    flows = (skeleton.widths**FLOW_POWER)[skeleton.layout.owner]
    weights = outward_steps * flows
    is_near = (reach > ARCADE_REACH[0]) & (reach < ARCADE_REACH[1]) & (weights > 0)
    medians = []
    for side in (angles, -angles):
        used = is_near & (side > ARCADE_SECTOR[0]) & (side < ARCADE_SECTOR[1])
        if not used.any():
            return None
        medians.append(float(np.quantile(side[used], 0.5, weights=weights[used], method="inverted_cdf")))
    return medians[0], medians[1]

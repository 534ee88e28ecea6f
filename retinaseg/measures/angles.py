"""The angles of the bifurcations and of the temporal arcades, in degrees."""

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.junctions import Junctions
from retinaseg.measures.landmarks import Axis
from retinaseg.measures.lines import Lines

SHORTEST_ARM = 15  # pixels
ARCADE_REACH = 0.5, 0.9  # from the disc's centre, in distances to the fovea
ARCADE_SECTOR = 10, 100  # degrees from the fovea's direction
DOMINANCE = 4  # a vessel's say goes by this power of its width, as its flow does


def bifurcation_angle(lines: Lines, junctions: Junctions, disc: Circle | None) -> tuple[float | None, int]:
    """The mean, weighted by the thinner branch's width; and of how many. A bifurcation has three arms of one kind."""
    ends = np.array([ends for ends in junctions.ends if len(ends) == 3], int).reshape(-1, 3)
    is_red = lines.redness[ends // 2] > 0.5
    ends = ends[(is_red == is_red[:, :1]).all(1) & (lines.arcs[ends // 2] >= SHORTEST_ARM).all(1)]
    if not len(ends):
        return None, 0
    arms, widths = junctions.directions[ends], lines.widths[ends // 2]
    # The trunk is wide, points away from the other two, and leads to the disc.
    away = -arms.sum(1)
    if disc:
        inward = (disc.x, disc.y) - lines.points[
            np.column_stack([lines.layout.first, lines.layout.last]).flat[ends[:, 0]]
        ]
        away += inward / np.hypot(*inward.T).clip(min=1)[:, None]
    trunk, each = (np.log(widths) + (arms * away[:, None]).sum(2)).argmax(1), np.arange(len(ends))
    one, other = (each, (trunk + 1) % 3), (each, (trunk + 2) % 3)
    angles = np.degrees(np.arccos((arms[one] * arms[other]).sum(1).clip(-1, 1)))
    return float(np.average(angles, weights=np.minimum(widths[one], widths[other]))), len(ends)


def arcade_angle(lines: Lines, axis: Axis) -> float | None:
    """On each side, the weighted median of the directions in which the vessels lie from the disc's centre."""
    temporal, up = axis.from_disc(lines.points + 0.5)
    reach, angles = np.hypot(temporal, up) / axis.length, np.degrees(np.arctan2(up, temporal))
    weights = np.abs(lines.layout.span(reach)) * lines.widths[lines.layout.owner] ** DOMINANCE
    is_near = (reach > ARCADE_REACH[0]) & (reach < ARCADE_REACH[1]) & (weights > 0)
    total = 0.0
    for side in (angles, -angles):
        if not (used := is_near & (side > ARCADE_SECTOR[0]) & (side < ARCADE_SECTOR[1])).any():
            return None
        total += float(np.quantile(side[used], 0.5, weights=weights[used], method="inverted_cdf"))
    return total

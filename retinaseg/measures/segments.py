"""The vessel tree as a table, with one row for each segment. docs/measurements.md describes the columns."""

import heapq
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from retinaseg.measures.calibre.knudtson import disc_distances
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.tortuosity import counts_for_tortuosity
from retinaseg.measures.tracing.junctions import ends_by_label, find_junctions
from retinaseg.measures.tracing.skeleton import Skeleton, trace

AT_DISC = 0.6  # disc diameters from the disc's centre: a segment that comes this near is a root of the tree
NEAR_DISC = 1.2  # within this distance, an artery and a vein often run so close that they share a centre line
DETOUR = 1000.0  # the cost of following such a line of the other kind, which makes that the last resort
SCHEMA = pa.schema(
    {
        "segment": pa.int32(),
        "kind": pa.string(),
        "parent": pa.int32(),
        "order": pa.int32(),
        "start_node": pa.int32(),
        "end_node": pa.int32(),
        "starts_at_branch": pa.bool_(),
        "ends_at_branch": pa.bool_(),
        "length_px": pa.float64(),
        "length_um": pa.float64(),
        "chord_px": pa.float64(),
        "tortuosity": pa.float64(),
        "in_tortuosity": pa.bool_(),
        "width_px": pa.float64(),
        "width_um": pa.float64(),
        "width_length_px": pa.float64(),
        "x": pa.list_(pa.float32()),
        "y": pa.list_(pa.float32()),
    }
)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Each array has one row for each segment."""

    parents: np.ndarray  # -1 for a root
    orders: np.ndarray  # 0 for a segment that has no path to the disc
    is_reversed: np.ndarray  # whether the segment's last point is the one towards the disc


def segment_table(maps: VesselMaps | None, faint: bool = True) -> pa.Table:
    """`faint` chooses the extended tracing, which continues through faint vessels, over that of the mask alone."""
    if maps is None:
        return SCHEMA.empty_table()
    skeleton = trace(maps.vessel, maps.artery, maps.faint if faint else None)
    layout = skeleton.layout
    tree = find_hierarchy(skeleton, maps)
    # Free ends are numbered after the branch points. Then each segment is turned to start at its end towards the disc.
    is_branch = skeleton.nodes > 0
    nodes = skeleton.nodes - 1
    nodes[~is_branch] = len(skeleton.branch_points) + np.arange(np.count_nonzero(~is_branch))
    is_branch, nodes = (np.where(tree.is_reversed[:, None], ends[:, ::-1], ends) for ends in (is_branch, nodes))
    owner = layout.owner
    offsets = np.append(0, layout.last + 1)
    rows = np.where(tree.is_reversed[owner], layout.last[owner] - layout.position, np.arange(len(owner)))
    x, y = maps.to_photograph(skeleton.points[rows] + 0.5).astype(np.float32).T

    # A segment that is too short to have a point clear of its junctions takes its width from all of its points.
    clear_lengths = layout.sums(skeleton.lengths * skeleton.is_clear)
    used = skeleton.is_clear | (clear_lengths == 0)[owner]
    widths = layout.sums(skeleton.areas * used) / layout.sums(skeleton.lengths * used).clip(min=1e-9)
    nulls = pa.nulls(len(nodes))
    um_per_pixel = maps.pixel_size_um and maps.pixel_size_um * maps.scale
    columns = {
        "segment": np.arange(len(nodes)),
        "kind": nulls if maps.artery is None else np.where(skeleton.is_artery, "artery", "vein"),
        "parent": pa.array(tree.parents, mask=tree.parents < 0),
        "order": pa.array(tree.orders, mask=tree.orders == 0),
        "start_node": nodes[:, 0],
        "end_node": nodes[:, 1],
        "starts_at_branch": is_branch[:, 0],
        "ends_at_branch": is_branch[:, 1],
        "length_px": skeleton.arcs * maps.scale,
        "length_um": skeleton.arcs * um_per_pixel if um_per_pixel else nulls,
        "chord_px": skeleton.chords * maps.scale,
        "tortuosity": pa.array((skeleton.arcs / skeleton.chords.clip(min=1)).clip(min=1), mask=skeleton.chords < 1),
        "in_tortuosity": counts_for_tortuosity(skeleton),
        "width_px": widths * maps.scale,
        "width_um": widths * um_per_pixel if um_per_pixel else nulls,
        "width_length_px": clear_lengths * maps.scale,
        "x": pa.ListArray.from_arrays(offsets, x),
        "y": pa.ListArray.from_arrays(offsets, y),
    }
    metadata = {"field_area_px": str(maps.field_area * maps.scale**2)}
    return pa.table(columns).cast(SCHEMA).replace_schema_metadata(metadata)


def find_hierarchy(skeleton: Skeleton, maps: VesselMaps) -> Hierarchy:
    """Walks outwards from the disc by Dijkstra's method, preferring short and wide paths.

    A walk keeps to one kind of vessel, but passes along the lines that two vessels share: the middle of a crossing,
    and the trunks near the disc. Each piece that no walk from the disc reaches is then walked from its segment that is
    nearest to the disc.
    """
    count = len(skeleton.nodes)
    nodes = skeleton.nodes.ravel()
    distances = disc_distances(skeleton.points, maps.disc) if maps.disc else np.ones(len(skeleton.points))
    nearest = np.minimum.reduceat(distances, skeleton.layout.first)
    inner_end = distances[skeleton.layout.ends].argmin(1)
    is_near = np.maximum.reduceat(distances, skeleton.layout.first) < NEAR_DISC
    is_shared = find_junctions(skeleton).is_inner
    at_node = ends_by_label(nodes, nodes > 0)
    is_artery = skeleton.is_artery.tolist()
    costs = (skeleton.arcs / skeleton.widths).tolist()

    # An entry holds: 0 on a walk from the disc, else the rank of its root by distance; the cost so far; the end by
    # which the walk enters a segment; that segment's parent; and the walk's kind.
    roots = np.where(nearest < AT_DISC, 0, 1 + nearest.argsort().argsort()).tolist()
    queue = [(root, 0.0, 2 * k + int(inner_end[k]), -1, is_artery[k]) for k, root in enumerate(roots)]
    queue += [(0, DETOUR, end, -1, not kind) for root, _, end, _, kind in queue if root == 0 and is_near[end // 2]]
    heapq.heapify(queue)
    parents = np.full(count, -1)
    is_reversed = np.zeros(count, bool)
    from_disc = []
    walked = set()
    while queue:
        root, cost, end, parent, kind = heapq.heappop(queue)
        segment = end // 2
        if (segment, kind) in walked:
            continue
        walked.add((segment, kind))
        exits = (end, end ^ 1) if root == cost == 0 else (end ^ 1,)  # a root may pass right through the disc
        if kind == is_artery[segment]:
            parents[segment] = parent
            is_reversed[segment] = end % 2
            parent = segment
            if root == 0:
                from_disc.append(segment)
        for onward in (other for way in exits for other in at_node.get(nodes[way], ())):
            if is_artery[onward // 2] == kind or is_shared[onward // 2]:
                heapq.heappush(queue, (root, cost + costs[segment], onward, parent, kind))
            elif is_near[onward // 2]:
                heapq.heappush(queue, (root, cost + DETOUR, onward, parent, kind))

    orders = np.zeros(count, int)
    forks = np.bincount(parents[parents >= 0], minlength=count) > 1
    for segment in from_disc:  # a parent comes before its children
        parent = parents[segment]
        orders[segment] = 1 if parent < 0 else orders[parent] + forks[parent]
    return Hierarchy(parents, orders, is_reversed)

"""All vessel measures of one photograph, and the reason for each one that is missing."""

from dataclasses import replace
from typing import Any

import numpy as np

from model_store.errors import ResultWarning
from retinaseg.catalogue.columns import experimental_measures
from retinaseg.catalogue.vessels import Equivalent, VesselMeasures
from retinaseg.catalogue.warnings import warning
from retinaseg.measures.angles import arcade_directions, find_bifurcations
from retinaseg.measures.calibre import knudtson
from retinaseg.measures.coverage import fractal_dimension, sparsity
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.trees import Tracing, measure_kind, measure_regions, measure_tree, part_of_kind

# For each ring, the ending of its fields' names, and what a warning calls it.
RINGS = {
    "ring_near": ("", "ring"),
    "ring_wide": ("_wide", "wide ring"),
    "ring_temporal": ("_temporal", "temporal half of the ring"),
}


def measure_vessels(maps: VesselMaps, tracing: Tracing | None = None, keep_doubtful: bool = False) -> VesselMeasures:
    """Tracing needs no landmarks, so a caller may give the `tracing` of these maps that it made without them.

    `keep_doubtful` gives CRAE, CRVE and AVR even where too little of their ring is in view.
    """
    tracing = replace(tracing, maps=maps) if tracing else Tracing.of(maps)
    bifurcations = find_bifurcations(tracing.skeleton, tracing.junctions, maps.disc)
    has_kinds = maps.artery is not None
    mean_distance = sparsity(maps)
    arcades = arcade_directions(tracing.skeleton, maps.axis) if maps.axis else None
    return VesselMeasures(
        vessels=measure_tree(tracing, part_of_kind(tracing, None)),
        arteries=measure_kind(tracing, True, bifurcations) if has_kinds else None,
        veins=measure_kind(tracing, False, bifurcations) if has_kinds else None,
        fractal_dimension=fractal_dimension(tracing.extended.pixels),
        branch_points=len(tracing.extended.branch_points),
        **_equivalents(tracing, keep_doubtful),
        sparsity=None if mean_distance is None else maps.units.length(mean_distance),
        disc_diameter_px=maps.units.disc_diameter,
        bifurcation_angle=bifurcations.mean_angle(),
        bifurcations=len(bifurcations.places),
        arcade_angle=sum(arcades) if arcades else None,
        regions=measure_regions(tracing),
        experimental=list(experimental_measures()),
    )


def _equivalents(tracing: Tracing, keep_doubtful: bool) -> dict[str, Any]:
    """CRAE, CRVE and their ratio in each ring, by their fields' names."""
    maps = tracing.maps
    fields: dict[str, Any] = {name + suffix: None for suffix, _ in RINGS.values() for name in ("crae", "crve", "avr")}
    if maps.artery is None or maps.disc is None:
        return fields
    for name, (arteries, veins) in knudtson.find_crossings(tracing.skeleton, maps, maps.disc).items():
        suffix, _ = RINGS[name]
        in_view = knudtson.share_in_view(arteries.ring, maps, maps.disc)
        is_given = in_view >= knudtson.LEAST_IN_VIEW or (keep_doubtful and name == "ring_near")
        crae = _equivalent(arteries, in_view, is_given, maps)
        crve = _equivalent(veins, in_view, is_given, maps)
        ratio = crae.value.px / crve.value.px if crae.value and crve.value else None
        fields |= {f"crae{suffix}": crae, f"crve{suffix}": crve, f"avr{suffix}": ratio}
    return fields


def _equivalent(found: knudtson.Crossings, in_view: float, is_given: bool, maps: VesselMaps) -> Equivalent:
    return Equivalent(
        value=maps.units.length(found.equivalent) if is_given and found.are_enough else None,
        count=len(found.widths),
        widths_px=(found.used_widths * maps.scale).tolist(),
        in_view=in_view,
    )


def with_densities(
    measures: VesselMeasures, vessel: np.ndarray, arteries: np.ndarray | None, field_area: float
) -> VesselMeasures:
    """Replaces the densities by those of the full-size masks."""
    total = np.count_nonzero(vessel)
    in_arteries = 0 if arteries is None else np.count_nonzero(arteries)
    trees = {}
    for name, count in (("vessels", total), ("arteries", in_arteries), ("veins", total - in_arteries)):
        if tree := getattr(measures, name):
            trees[name] = type(tree)(**dict(tree) | {"density": min(1.0, count / field_area)})
    return measures.model_copy(update=trees)


def gaps(measures: VesselMeasures) -> list[ResultWarning]:
    """The warnings that say why a measure is null.

    The wide ring leaves most fields, so it is null without a warning where it is out of view, as a region is.
    """
    warnings = []
    trees = [tree for tree in (measures.vessels, measures.arteries, measures.veins) if tree]
    if any(tree.mean_calibre is None or tree.tortuosity is None for tree in trees):
        warnings.append(warning("too_few_vessels"))
    near = measures.crae or measures.crve
    if near and not _is_in_view(near):
        warnings.append(warning("ring_out_of_view", in_view=near.in_view, needed=knudtson.LEAST_IN_VIEW))
    for field, kind in (("crae", "arteries"), ("crve", "veins")):
        for name, (suffix, words) in RINGS.items():
            found = getattr(measures, field + suffix)
            if found and found.value is None and _is_in_view(found):
                needed = knudtson.EQUIVALENT_RINGS[name].fewest_vessels
                warnings.append(warning(f"too_few_{kind}", needed=needed, ring=words, count=found.count))
                break
    return warnings


def _is_in_view(found: Equivalent) -> bool:
    return found.in_view is not None and found.in_view >= knudtson.LEAST_IN_VIEW

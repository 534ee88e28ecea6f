"""All vessel measures of one photograph, and the reason for each one that is missing."""

from dataclasses import replace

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
from retinaseg.measures.units import Units

RING_CUT = ResultWarning("disc_at_edge", "Too little is in view around the disc for CRAE, CRVE and AVR.")


def measure_vessels(maps: VesselMaps, tracing: Tracing | None = None) -> VesselMeasures:
    """Tracing needs no landmarks, so a caller may give the `tracing` of these maps that it made without them."""
    tracing = replace(tracing, maps=maps) if tracing else Tracing.of(maps)
    bifurcations = find_bifurcations(tracing.skeleton, tracing.junctions, maps.disc)
    arteries = veins = crae = crve = crae_wide = crve_wide = None
    if maps.artery is not None:
        arteries, veins = (measure_kind(tracing, is_artery, bifurcations) for is_artery in (True, False))
    if maps.artery is not None and maps.disc:
        in_view = knudtson.share_in_view(maps.disc, maps.field)
        rings = knudtson.find_crossings(tracing.skeleton, maps, maps.disc)
        crae, crve = (_equivalent(found, in_view, maps.units) for found in rings["ring_near"])
        crae_wide, crve_wide = (_equivalent(found, in_view, maps.units) for found in rings["ring_wide"])
    mean_distance = sparsity(maps)
    arcades = arcade_directions(tracing.skeleton, maps.axis) if maps.axis else None
    return VesselMeasures(
        vessels=measure_tree(tracing, part_of_kind(tracing, None)),
        arteries=arteries,
        veins=veins,
        fractal_dimension=fractal_dimension(tracing.extended.pixels),
        branch_points=len(tracing.extended.branch_points),
        crae=crae,
        crve=crve,
        avr=_ratio(crae, crve),
        crae_wide=crae_wide,
        crve_wide=crve_wide,
        avr_wide=_ratio(crae_wide, crve_wide),
        sparsity=None if mean_distance is None else maps.units.length(mean_distance),
        disc_diameter_px=maps.units.disc_diameter,
        bifurcation_angle=bifurcations.mean_angle(),
        bifurcations=len(bifurcations.places),
        arcade_angle=sum(arcades) if arcades else None,
        regions=measure_regions(tracing),
        experimental=list(experimental_measures()),
    )


def _equivalent(found: knudtson.Crossings, in_view: float, units: Units) -> Equivalent:
    value = None
    if len(found.widths) >= knudtson.FEWEST_VESSELS and in_view >= knudtson.LEAST_IN_VIEW:
        value = units.length(found.equivalent / in_view**knudtson.IN_VIEW_POWER)
    widths = found.widths[: knudtson.MOST_VESSELS] * units.scale
    return Equivalent(value=value, count=len(found.widths), widths_px=widths.tolist(), in_view=in_view)


def _ratio(crae: Equivalent | None, crve: Equivalent | None) -> float | None:
    return crae.value.px / crve.value.px if crae and crve and crae.value and crve.value else None


def with_densities(
    measures: VesselMeasures, vessel: np.ndarray, arteries: np.ndarray | None, field_area: float
) -> VesselMeasures:
    """Replaces the densities by those of the full-size masks, so that a caller who counts pixels gets the same."""
    total = np.count_nonzero(vessel)
    in_arteries = 0 if arteries is None else np.count_nonzero(arteries)
    trees = {}
    for name, count in (("vessels", total), ("arteries", in_arteries), ("veins", total - in_arteries)):
        if tree := getattr(measures, name):
            trees[name] = type(tree)(**dict(tree) | {"density": min(1.0, count / field_area)})
    return measures.model_copy(update=trees)


def gaps(measures: VesselMeasures) -> list[ResultWarning]:
    """The warnings that say why a measure is null."""
    warnings = []
    trees = [tree for tree in (measures.vessels, measures.arteries, measures.veins) if tree]
    if any(tree.mean_calibre is None or tree.tortuosity is None for tree in trees):
        warnings.append(warning("too_few_vessels"))
    for kind, near, wide in (
        ("arteries", measures.crae, measures.crae_wide),
        ("veins", measures.crve, measures.crve_wide),
    ):
        for ring, found in (("ring", near), ("wide ring", wide)):
            if found and found.value is None:
                warnings.append(warning(f"too_few_{kind}", ring=ring, count=found.count))
                break
    shares = (found.in_view for found in (measures.crae, measures.crve) if found)
    return warnings + [RING_CUT] * any(share is not None and share < knudtson.LEAST_IN_VIEW for share in shares)

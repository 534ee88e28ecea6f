"""Stability, and agreement with the experts' masks. With `-s` these print the tables of docs/measurements.md."""

from functools import reduce

import cv2
import numpy as np
import pytest

from model_store.imaging.photograph import Photograph
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import EXPERIMENTAL, SIZE, measure_vessels
from service.api.schemas import VesselOptions
from service.released.findings import VesselFindings
from training.datasets import load, read_set
from training.publishing.markdown import table

MEASURES = {
    "density": "vessels.density",
    "length_density": "vessels.length_density.per_disc_diameter",
    "mean_calibre": "vessels.mean_calibre.disc_diameters",
    "tortuosity": "vessels.tortuosity",
    "fractal_dimension": "fractal_dimension",
    "branch_points": "branch_points",
    "crae": "crae.value.disc_diameters",
    "crve": "crve.value.disc_diameters",
    "avr": "avr",
}
RIM = (
    "inferior.disc_diameters",
    "superior.disc_diameters",
    "nasal.disc_diameters",
    "temporal.disc_diameters",
    "narrowest_ratio",
)


def values(record, paths):
    return np.array([reduce(lambda part, key: part and getattr(part, key), p.split("."), record) for p in paths], float)


def icc(first, second):
    """ICC(2,1): absolute agreement of single measurements (Shrout and Fleiss 1979)."""
    pairs = np.column_stack([first, second])
    pairs = pairs[np.isfinite(pairs).all(1)]
    n, rows, columns = len(pairs), 2 * pairs.mean(1).var(ddof=1), len(pairs) * pairs.mean(0).var(ddof=1)
    error = np.diff(pairs).var(ddof=1) / 2
    return (rows - error) / (rows + error + 2 * (columns - error) / n), n


def changed(pixels):
    return np.ascontiguousarray(pixels[:, ::-1]), cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def findings(store, run):
    model = store.model("vessel")
    return lambda pixels: VesselFindings(locate(Photograph(pixels), model.locator, run), model, VesselOptions(), run)


@pytest.fixture(scope="module")
def cases(data, findings):
    """For each test photograph: its pixels, the measures on our mask, and those on the experts'."""

    def case(sample):
        photograph, labels = load(sample, "vessel")
        found = findings(photograph.pixels)
        square, scene = found.vessels.square, found.scene
        vessel, artery, vein = (
            square.cut(mask * np.uint8(255), SIZE, cv2.INTER_LINEAR) > 127
            for mask in (labels.vessel, labels.artery, labels.vein)
        )
        to_artery, to_vein = (cv2.distanceTransform((~kind).view(np.uint8), cv2.DIST_L2, 3) for kind in (artery, vein))
        scale, disc = square.side / SIZE, scene.disc and scene.disc.into(square, SIZE)
        experts = measure_vessels(vessel, to_artery < to_vein, scene.field.area / scale**2, disc, scale)
        return photograph.pixels, *(values(each, MEASURES.values()) for each in (found.measures(), experts))

    return {name: [case(s) for s in read_set(data, name, "vessel") if s.split == "test"] for name in ("DRIVE", "HRF")}


def test_icc_by_hand():
    assert icc([1, 2, 3], [2, 3, 4]) == (pytest.approx(2 / 3), 3)


def test_a_measure_that_agrees_poorly_is_marked_experimental(cases):
    agreement = {
        measure: [icc(*np.array([case[1:] for case in found])[:, :, k].T) for found in cases.values()]
        for k, measure in enumerate(MEASURES)
    }
    print(table(["Measure", *cases], ([m, *(f"{v:.2f} ({n})" for v, n in row)] for m, row in agreement.items())))
    assert {measure for measure, row in agreement.items() if not all(v >= 0.8 for v, _ in row)} == set(EXPERIMENTAL)


def assert_stable(names, plain, others):
    change = np.nanmedian(np.abs(others / plain[:, None] - 1), 0).T
    print(
        table(
            ["Measure", "Mirrored", "Doubled"],
            ([n, *(f"{c:.1%}" for c in row)] for n, row in zip(names, change, strict=True)),
        )
    )
    assert change.max() < 0.05


def test_vessel_measures_survive_mirroring_and_doubling(cases, findings):
    chosen = [case for found in cases.values() for case in found[::2]]
    plain = np.array([ours for _, ours, _ in chosen])
    others = np.array([[values(findings(p).measures(), MEASURES.values()) for p in changed(c[0])] for c in chosen])
    bend, fractal = (list(MEASURES).index(name) for name in ("tortuosity", "fractal_dimension"))
    plain[..., bend] -= 1
    others[..., bend] -= 1
    assert_stable(MEASURES, plain, others)
    assert np.median(np.abs(others - plain[:, None])[..., fractal], 0).max() < 0.02


def test_rim_measures_survive_mirroring_and_doubling(data, store, run):
    model = store.model("disc-cup")

    def measured(pixels, eye):
        found = segment_disc_cup(locate(Photograph(pixels), model.locator, run), model.segmenter, run)
        window = found.disc_extent.window
        return [found.cdr.vertical, *values(measure_rim(found.disc[window], found.cup[window], eye, None), RIM)]

    samples = [sample for sample in read_set(data, "ORIGA", "disc-cup") if sample.split == "test"]
    photographs = [load(sample, None)[0].pixels for sample in samples[::13]]
    plain = np.array([measured(pixels, "right") for pixels in photographs])
    others = np.array([list(map(measured, changed(pixels), ("left", "right"))) for pixels in photographs])
    assert_stable(("cdr", *RIM), plain, others)

"""Stability under mirroring and doubling. With `-s` these print the changes."""

from functools import reduce

import cv2
import numpy as np

import retinaseg
from model_store.imaging.photograph import Photograph
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate
from retinaseg.measures.rim import measure_rim
from training.datasets import load, read_set
from training.evaluation.markdown import table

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
    "curvature": "vessels.curvature.per_disc_diameter",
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


def changed(pixels):
    return np.ascontiguousarray(pixels[:, ::-1]), cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def assert_stable(names, plain, others):
    change = np.nanmedian(np.abs(others / plain[:, None] - 1), 0).T
    print(
        table(
            ["Measure", "Mirrored", "Doubled"],
            ([n, *(f"{c:.1%}" for c in row)] for n, row in zip(names, change, strict=True)),
        )
    )
    assert change.max() < 0.05


def test_vessel_measures_survive_mirroring_and_doubling(data):
    def measured(pixels):
        return values(retinaseg.analyse(pixels, task="vessel").measurements, MEASURES.values())

    sets = ([s for s in read_set(data, name, "vessel") if s.split == "test"] for name in ("DRIVE", "HRF"))
    photographs = [load(sample, None)[0].pixels for samples in sets for sample in samples[::2]]
    plain = np.array([measured(pixels) for pixels in photographs])
    others = np.array([list(map(measured, changed(pixels))) for pixels in photographs])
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

"""A picture for every measure."""

import pickle

import numpy as np
import pytest

import retinaseg
from model_store.imaging.overlay import ARTERY
from retinaseg.catalogue.columns import dictionary
from retinaseg.catalogue.records import VesselMeasures
from retinaseg.measures.explanations.canvas import MARK, SIDE
from retinaseg.measures.explanations.names import label_of, path_of, paths_by_name
from retinaseg.measures.explanations.vessels import PICTURES
from tests.support.vessels import DISC, X, Y, bar, spokes

OTHERS = [
    "crae",
    "avr_temporal",
    "crve_um",
    "avr",
    "arcade_angle",
    "disc_diameter_px",
    "regions",
    "superior_tortuosity",
]
OTHERS += ["veins", "cdr", "cdr_area", "cdr.horizontal", "rim", "rim_area_mm2", "cup_area", "disc_shape", "disc_fovea"]


def where(picture, colour):
    return np.argwhere((picture[:SIDE] == colour).all(2))[:, ::-1]


def test_every_measure_has_a_name_by_column_and_by_field():
    for name in [name for name, column in dictionary().items() if column.is_measure]:
        assert path_of(path_of(name)) == path_of(name)
    assert all(
        path_of(name) == f"measurements.{name}" for name in VesselMeasures.model_fields.keys() - {"experimental"}
    )
    assert path_of("artery_calibre") == path_of("arteries.mean_calibre") == "measurements.arteries.mean_calibre"
    assert (path_of(" CRAE"), path_of("torsion")) == ("measurements.crae", "disc_shape.torsion")


def test_an_unknown_name_is_refused_with_the_nearest(analysed):
    with pytest.raises(retinaseg.Refusal, match="Did you mean tortuosity"):
        analysed.explain("tortuousity")
    with pytest.raises(retinaseg.Refusal, match="such as crae"):
        analysed.explain("input_sha256")


def test_each_family_of_measures_has_a_picture_of_its_own(analysed, written):
    pictures = [analysed.explain(name) for name in sorted(PICTURES.keys() - {"bifurcations"}) + OTHERS]
    assert all(picture.dtype == np.uint8 and picture.shape[1:] == (SIDE, 3) for picture in pictures)
    assert len({picture[:SIDE].tobytes() for picture in pictures}) == len(pictures)
    assert [text for text in written if "not given" in text] == []
    assert {letter for letter in "".join(written) if not letter.isascii()} <= set("µ²°")


def test_titles_are_plain_words_and_every_length_is_in_micrometres(analysed):
    measures = analysed.measurements
    titles = {
        "crve_px": f"CRVE: {measures.crve.value.um:.0f} µm",
        "artery_calibre_px": f"Mean calibre, arteries: {measures.arteries.mean_calibre.um:.0f} µm",
        "superior_density": f"Density in the upper half: {measures.regions.superior.density:.1%}",
        "rim_inferior_px": f"Inferior rim: {analysed.disc_cup.numbers.rim.inferior.um:.0f} µm",
        "cdr_vertical": f"Vertical cup-to-disc ratio: {analysed.cdr.vertical:.2f}",
        "disc_fovea_angle": f"Disc-to-fovea angle: {analysed.overview.disc_fovea.angle:.0f}°",
    }
    for name, title in titles.items():
        explanation = analysed.explanation(name)
        assert explanation.title == title
        assert " px" not in " ".join([explanation.caption, *explanation.legend])
    assert [path for path in paths_by_name().values() if "_" in label_of(path)] == []


def test_the_picture_of_crae_marks_the_six_widest_arteries_with_their_widths(written):
    arteries = spokes(7, [13, 12, 11, 10, 9, 8, 4])
    found = retinaseg.measure(artery=arteries, vein=spokes(32, [16] * 6), disc=DISC.mask(X.shape), field=X == X)
    x, y = (where(found.explain("crae"), ARTERY) - SIDE / 2).T
    off_the_circle = np.abs(np.hypot(x, y) - np.median(np.hypot(x, y))) > 30
    directions = np.degrees(np.arctan2(y, x))[off_the_circle] % 360
    assert set(((directions - 7) / 50).round()) == set(range(6))
    assert written[2:] == [f"{width:.1f}" for width in found.measurements.crae.widths_px]
    assert written[0] == f"CRAE: {found.measurements.crae.value.px:.1f} px"


def test_the_picture_of_a_bifurcation_marks_its_place_and_angle(written):
    fork = bar(0, 10, 90, 203) | bar(-40, 8, 0, 150, (200, 0)) | bar(35, 6, 0, 150, (200, 0))
    found = retinaseg.measure(vessel=fork, disc=DISC.mask(X.shape), field=X == X)
    assert where(found.explain("bifurcation_angle"), MARK).mean(0) == pytest.approx((718, 512), abs=12)
    assert written[2:] == [f"{found.measurements.bifurcation_angle:.0f}"]


@pytest.mark.parametrize(
    "masks", [{"vessel": X != X}, {"disc": np.hypot(X, Y) < 80}], ids=["no vessels", "only a disc"]
)
def test_a_measure_that_is_not_given_has_a_picture_that_says_so(masks, written):
    found = retinaseg.measure(**masks)
    for name in ("crae", "avr", "sparsity", "tortuosity", "fractal_dimension", "regions", "cdr", "rim", "disc_fovea"):
        written.clear()
        found.explain(name)
        assert written[0].endswith(": not given for this photograph")
        assert len(written) == 2
        assert all(warning.message in written[1] for warning in found.warnings)


def test_a_pickled_result_and_a_servers_have_the_same_segments_and_pictures(analysed, client):
    served = retinaseg.Client(client).analyse(analysed.pixels, pixel_size_um=18)
    for other in (pickle.loads(pickle.dumps(analysed)), served):
        assert other.segments().equals(analysed.segments())
        assert np.mean(other.explain("crae") == analysed.explain("crae")) > 0.98

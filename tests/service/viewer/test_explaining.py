"""Choosing a number shows the picture of how it was measured."""

import numpy as np

from retinaseg.measures.explanations.names import path_of
from tests.support.pictures import jpeg, mask_of, opened
from tests.support.viewer.canned import DOWN, as_text, files_of

MEASURES = """async () => {
    const all = await import("/viewer/panel/measures.js");
    const under = (prefix, measures) => measures.map(({ name, path }) => [name, prefix + path]);
    return [
        ...under("", [all.VERTICAL_CDR, ...all.DISC_MEASURES, ...all.FOVEA_MEASURES]),
        ...under("measurements.", [...all.VESSEL_MEASURES, ...all.TREE_MEASURES.flatMap(({ measures }) => measures)]),
    ];
}"""
PICTURE = "#explanation canvas"


def test_each_number_asks_for_the_picture_of_its_own_field(empty):
    measures = dict(empty.evaluate(MEASURES))
    assert measures.pop("vessel_density") == "measurements.vessels.density"  # A reply has this number in two fields.
    assert len(measures) > 50
    assert [name for name, path in measures.items() if path_of(name) not in (path, f"{path}.px")] == []


def test_choosing_a_number_shows_its_picture(tab, canned):
    canned.answers["/analyse"] = None
    tab.choose("[name=pixel_size_um]", "18")
    tab.add(["eye.jpg"])
    tab.click("#number-crve_px")
    tab.wait_for(PICTURE)
    (request,) = canned.asked("/explanation")
    assert request.query["name"] == "crve_px"
    assert files_of(request) == {"file": jpeg()}
    assert tab.text("#explanation-title") == f"CRVE: {tab.text('#number-crve_px')}"
    assert f"veins to {tab.text('#number-crve_px')}. The widths are in µm." in tab.text("#explanation-caption")
    assert "veins used" in tab.texts("#explanation-legend span")
    assert not tab.has("#stage")
    assert tab.box(PICTURE)["height"] > 400
    tab.press("Escape")
    assert tab.has("#stage")
    assert tab.run("() => document.activeElement.id") == "number-crve_px"


def test_the_picture_follows_the_graders_outlines_and_the_chosen_photograph(tab, canned, reply):
    canned.answers["/explanation"] = DOWN
    tab.add({"a.jpg": jpeg(), "b.jpg": b"another"})
    tab.click("#correct")
    tab.click("#cup-larger")
    tab.settle()
    tab.click("#number-cdr_vertical")
    tab.wait_for("#explanation-status", "can't be reached")
    words = {"label": "", "value": "", "caption": "", "legend": {}, "warnings": []}
    canned.answers["/explanation"] = words | {"picture": as_text(np.zeros((30, 40), np.uint8))}
    tab.click("#explanation-retry")
    tab.wait_for(PICTURE)
    files = files_of(canned.asked("/explanation")[-1])
    assert np.array_equal(opened(files["disc"]) > 0, mask_of(reply["disc_cup"]["disc_mask"]))
    assert np.count_nonzero(opened(files["cup"])) > 1.05 * reply["disc_cup"]["cup"]["area"]

    tab.click("#next")
    tab.wait_for(PICTURE)
    request = canned.asked("/explanation")[-1]
    assert request.query["name"] == "cdr_vertical"
    assert files_of(request) == {"file": b"another"}

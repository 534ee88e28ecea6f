"""The vessel tree as a table."""

import re
from pathlib import Path

import numpy as np
import pytest

import retinaseg
from retinaseg.measures.segments import SCHEMA, segment_table
from tests.support.vessels import DISC, bar, drawn_maps


def columns(table):
    return {
        name: np.array(values, object if None in values else None)
        for name, values in table.drop(["x", "y"]).to_pydict().items()
    }


@pytest.mark.parametrize(
    ("field", "kinds"), [("vessels", ["artery", "vein"]), ("arteries", ["artery"]), ("veins", ["vein"])]
)
def test_the_summary_measures_can_be_recomputed_from_the_table(analysed, field, kinds):
    measures, table = analysed.measurements, analysed.segments()
    tree, area = getattr(measures, field), float(table.schema.metadata[b"field_area_px"])
    every, in_mask = columns(table), columns(analysed.segments(faint=False))
    rows = {name: values[np.isin(every["kind"], kinds)] for name, values in every.items()}
    assert rows["length_px"].sum() / area == pytest.approx(tree.length_density.per_px, rel=1e-5)
    assert np.average(rows["width_um"], weights=rows["width_length_px"]) == pytest.approx(
        tree.mean_calibre.um, rel=1e-5
    )
    used = in_mask["in_tortuosity"] & np.isin(in_mask["kind"], kinds)
    assert in_mask["length_px"][used].sum() / in_mask["chord_px"][used].sum() == pytest.approx(
        tree.tortuosity, rel=1e-5
    )
    arms = np.bincount(
        np.append(rows["start_node"][rows["starts_at_branch"]], rows["end_node"][rows["ends_at_branch"]])
    )
    if field == "vessels":
        assert np.count_nonzero(arms) == measures.branch_points
    else:
        assert np.count_nonzero(arms >= 3) == tree.branch_points


def test_the_manuals_example_makes_a_graph(analysed):
    page = (Path(__file__).parents[3] / "docs/measurements.md").read_text("utf-8")
    names = {"result": analysed}
    exec(re.search(r"```python\n(import networkx.*?)```", page, re.DOTALL)[1], names)
    assert names["graph"].number_of_edges() == analysed.segments().num_rows
    assert sum(arms >= 3 for _, arms in names["graph"].degree) > 0.9 * analysed.measurements.branch_points
    assert names["calibre"] == pytest.approx(analysed.measurements.arteries.mean_calibre.px, rel=1e-5)


def test_a_photographs_centre_lines_lie_on_its_mask_and_mostly_lead_to_the_disc(analysed):
    rows = analysed.segments(faint=False).to_pylist()
    x, y = (np.concatenate([row[axis] for row in rows]).astype(int) for axis in "xy")
    assert analysed.vessel_mask[y, x].mean() > 0.9
    assert sum(row["length_px"] for row in rows if row["order"]) > 0.6 * sum(row["length_px"] for row in rows)
    for row in rows:
        assert np.hypot(np.diff(row["x"]), np.diff(row["y"])).sum() == pytest.approx(row["length_px"], abs=0.01)
        if row["parent"] is not None:
            parent = rows[row["parent"]]
            assert parent["kind"] == row["kind"]
            assert (row["order"] or 0) - (parent["order"] or 0) in (0, 1)


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_drawn_tree_is_followed_outwards_through_a_crossing(degrees):
    side = 1 if degrees == 0 else -1
    fork, twig = (side * 350, 0), (side * (350 + 80 * np.cos(np.radians(40))), side * 80 * np.sin(np.radians(40)))
    artery = bar(degrees, 10, 40, 352) | bar(degrees + 40, 7, 0, 160, fork) | bar(degrees - 40, 7, 0, 160, fork)
    artery |= bar(degrees + 100, 5, 0, 70, twig)
    vein = bar(degrees + 55, 12, -200, 200, (side * 230, 0))
    rows = segment_table(drawn_maps(artery | vein, artery & ~vein, DISC, scale=2)).to_pylist()
    arteries = sorted(
        (row for row in rows if row["kind"] == "artery" and row["length_px"] > 80), key=lambda row: row["order"]
    )
    assert [row["order"] for row in arteries] == [1, 1, 2, 2, 3, 3]
    assert [row["width_px"] for row in arteries[:4]] == pytest.approx([20, 20, 14, 14], rel=0.06)
    assert sum(row["parent"] is None for row in arteries) == 1
    for row in arteries:
        start, end = (np.hypot(row["x"][k] - 2 * DISC.x, row["y"][k] - 2 * DISC.y) for k in (0, -1))
        assert start < end
        assert row["order"] == 1 or rows[row["parent"]]["end_node"] == row["start_node"]
    assert {row["order"] for row in rows if row["kind"] == "vein"} == {None}  # it never comes near the disc


def test_own_masks_without_kinds_or_a_disc_have_segments_and_no_vessels_have_none():
    [row] = retinaseg.measure(vessel=bar(20, 6)).segments().to_pylist()
    assert (row["kind"], row["parent"], row["order"], row["length_um"]) == (None,) * 4
    assert (row["length_px"], row["width_px"], row["tortuosity"]) == pytest.approx((800, 6, 1), rel=0.03)
    for masks in ({"vessel": bar(0, 0)}, {"disc": DISC.mask((1024, 1024))}):
        table = retinaseg.measure(**masks).segments()
        assert table.num_rows == 0
        assert table.schema == SCHEMA

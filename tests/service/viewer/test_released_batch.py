"""A batch that an earlier release's viewer saved opens whole.

Each batch-VERSION.json.gz holds every IndexedDB record that the viewer of that release wrote while it worked on reduced
copies of the sample, and the masks and the table of the corrections.zip that it then gave. That of 0.4.0 holds its
results.csv too.
"""

import base64
import gzip
import json
from pathlib import Path

import numpy as np

from tests.support.pictures import opened
from tests.support.viewer.actions import rows_of
from tests.support.viewer.canned import DOWN

WRITE_RECORDS = """async ({ version, records, blobs }) => {
    const bytes = (name) => Uint8Array.from(atob(blobs[name]), (letter) => letter.charCodeAt(0));
    const revived = (value) => {
        if (value === null || typeof value !== "object") return value;
        if (value.$undefined) return undefined;
        if (value.$blob) return new Blob([bytes(value.$blob)], { type: value.type });
        if (value.$floats) return Float32Array.from(value.$floats);
        if (Array.isArray(value)) return value.map(revived);
        return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, revived(part)]));
    };
    const opening = indexedDB.open("retinaseg", version);
    await new Promise((resolve) => (opening.onsuccess = resolve));
    const transaction = opening.result.transaction("fields", "readwrite");
    for (const [key, value] of records) transaction.objectStore("fields").put(revived(value), key);
    await new Promise((resolve) => (transaction.oncomplete = resolve));
}"""
STEMS = ("accepted", "cup", "disc", "macula", "notes", "unmeasured", "untouched", "waiting")


def saved_by(release):
    """The batch, and the files of its corrections.zip."""
    batch = json.loads(gzip.decompress(Path(__file__).with_name(f"batch-{release}.json.gz").read_bytes()))
    return batch, {name: base64.b64decode(text) for name, text in batch.pop("corrections").items()}


def assert_same_corrections(files, released):
    rows, released_rows = rows_of(files["corrections.csv"]), rows_of(released["corrections.csv"])
    assert [{name: row[name] for name in released_rows[0]} for row in rows] == released_rows
    for name in released.keys() - {"corrections.csv"}:
        assert np.array_equal(opened(files[name]), opened(released[name]))


def test_a_batch_of_0_4_opens_whole_and_its_older_measures_are_marked(chromium, canned):
    batch, released = saved_by("0.4.0")
    released_rows = {row["path"]: row for row in rows_of(batch.pop("results.csv").encode())}
    canned.answers |= {"/measure": DOWN, "/analyse": None}
    chromium.run(WRITE_RECORDS, batch)
    chromium.reload()
    chromium.settle()
    assert chromium.names() == list(released_rows)
    assert_same_corrections(chromium.archive("corrections"), released)
    assert not canned.asked("/analyse")

    rows = chromium.rows()
    for path in ("accepted.jpg", "cup.jpg", "untouched.jpg"):
        row, before = rows[path], released_rows[path]
        assert set(row["warnings"].split()) == {"older_measures", *before.pop("warnings").split()}
        assert {name: row[name] for name in before} == before
    assert "older_measures" not in rows["disc.jpg"]["warnings"]  # A corrected disc is measured again at once.
    assert rows["disc.jpg"]["cdr_vertical"] == released_rows["disc.jpg"]["cdr_vertical"]
    assert "3 photographs" in chromium.text("#older")
    assert "another ruler" in chromium.text("#measurements")

    chromium.click("#renew")
    chromium.settle()
    assert not chromium.has("#older")
    assert [path for path, row in chromium.rows().items() if "older_measures" in row["warnings"]] == []


def test_a_batch_of_0_3_opens_whole(tab, canned):
    batch, released = saved_by("0.3.0")
    results = [value for (_, field), value in batch["records"] if field == "result"]
    no_rim = results[-1]["numbers"]["disc_cup"]["rim"]  # That of untouched.jpg.
    no_rim |= {"isnt": True, "temporal": no_rim["temporal"] | {"px": 0}}
    canned.answers |= {"/measure": DOWN, "/remeasure": DOWN}  # What follows must come from the saved batch.
    tab.run(WRITE_RECORDS, batch)

    for _ in ("upgraded", "upgraded before"):
        tab.reload()
        tab.settle()
        assert [name.split(".")[0] for name in tab.texts("#list .name")] == list(STEMS)
        files = tab.archive("corrections")
        assert_same_corrections(files, released)
    assert base64.b64encode(files["images/cup.jpg"]).decode() in batch["blobs"].values()
    assert [request.query["pixel_size_um"] for request in canned.asked("/analyse")] == ["30"]  # That of waiting.jpg.
    tab.wait_for("#layers canvas")

    canned.answers |= {"/measure": None, "/remeasure": None}
    rows = {path.split(".")[0]: row for path, row in tab.rows().items()}
    assert (rows["macula"]["error"], rows["notes"]["error"]) == ("disc_not_found", "unsupported_format")
    assert float(rows["untouched"]["cdr_vertical"]) == results[-1]["numbers"]["disc_cup"]["cdr"]["vertical"]
    assert rows["untouched"]["rim_isnt"].lower() == "false"
    assert float(rows["unmeasured"]["cdr_vertical"]) < float(rows["accepted"]["cdr_vertical"])
    assert "older_measures" in rows["untouched"]["warnings"]
    ruler = {stem: float(rows[stem]["disc_diameter_px"]) for stem in ("untouched", "cup", "disc")}
    assert ruler["untouched"] == ruler["cup"] < ruler["disc"] / 1.1

import copy
import json
import shutil
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect

from tests.support.pictures import jpeg, mask_of, opened
from tests.support.viewer.actions import (
    ANALYSE,
    corrected_cdr,
    download,
    entry,
    finished,
    hold,
    names,
    press,
    rows_of,
    unzipped,
    upload,
)

WATCH_ROWS = """() => {
    window.touched = new Set();
    const note = (records) => records.forEach(({ target, addedNodes }) => [target, ...addedNodes].forEach(
        (node) => node.closest?.("li") && touched.add(node.closest("li"))));
    const all = { subtree: true, childList: true, attributes: true };
    new MutationObserver(note).observe(document.getElementById("list"), all);
}"""


def drop(page, *paths):
    """As from a file manager."""
    session, data = page.context.new_cdp_session(page), {"items": [], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 600, "y": 400, "data": data | {"files": [str(path) for path in paths]}}
        session.send("Input.dispatchDragEvent", event)


def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def test_a_dropped_folder_gives_the_cohort_commands_results(empty, server, tmp_path):
    junk = {"notes.txt": b"words", ".hidden.jpg": b"", "__MACOSX/eye.jpg": b"", "Thumbs.db": b""}
    folder = folder_of(tmp_path / "clinic", {"=1+1.jpg": jpeg(), "é/<img onerror>.jpg": b"no picture" * 20} | junk)
    drop(empty, folder)
    finished(empty, 2)
    assert names(empty) == ["clinic/=1+1.jpg", "clinic/é/<img onerror>.jpg"]
    assert empty.locator("img").count() == 0
    files = unzipped(download(empty, "Download results"))

    command = ["-m", "service.cli", "segment", folder, "--out", tmp_path / "out", "--url", server.url]
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    ours, theirs = rows_of(files["results.csv"]), rows_of((tmp_path / "out/results.csv").read_bytes())
    assert list(ours[0]) == list(theirs[0])
    assert ours[0]["path"] == "'=1+1.jpg"
    assert ours == [theirs[0] | {"overlay": "", "disc_crop": ""}, theirs[1] | {"input_sha256": ""}]
    masks = {f"masks/{path.name}": path.read_bytes() for path in (tmp_path / "out/masks").iterdir()}
    assert files == masks | {"results.csv": files["results.csv"]}


def test_results_with_like_names_and_a_correction(loaded, reply):
    upload(loaded, ["EYE.jpg", "eye.png", "a:b.jpg", "a?b.jpg"])
    finished(loaded, 5)
    entry(loaded, "eye.jpg").click()
    press(loaded, "Correct outlines")
    press(loaded, "Cup larger")
    files = unzipped(download(loaded, "Download results"))
    corrected, *others = rows_of(files["results.csv"])
    assert {row["path"] for row in others} == {"EYE_v2.jpg", "eye.png", "a:b.jpg", "a?b.jpg"}
    assert len({row["cup_mask"] for row in others} & set(files)) == 4
    assert "masks/eye.png.cup.png" in files

    (both,) = rows_of(files["corrections.csv"])
    assert (corrected["warnings"], corrected["cdr_low"], others[0]["warnings"]) == ("corrected", "", "")
    assert (both["cdr_area"], both["model_cdr_area"]) == (corrected["cdr_area"], others[0]["cdr_area"])
    assert np.count_nonzero(opened(files[corrected["cup_mask"]])) == int(corrected["cup_area"])
    assert np.array_equal(opened(files["masks/eye.jpg.model-cup.png"]), mask_of(reply["disc_cup"]["cup_mask"]))


def test_sorting_removing_and_retrying(empty, reply):
    page, failing = empty, {b"d"}
    facts = {b"a": (0.5, 0.9, 0), b"b": (0.7, 0.8, 1), b"c": (0.3, 0.2, 2), b"d": (0.9, 0.9, 0)}

    def answer(route):
        if (content := route.request.post_data_buffer) in failing:
            return route.abort()
        (cdr, score, doubts), changed = facts[content], copy.deepcopy(reply)
        changed["disc_cup"]["cdr"]["vertical"], changed["quality"]["score"] = cdr, score
        changed["warnings"] = [{"code": code, "message": "A doubt."} for code in ("blurred", "disc_at_edge")[:doubts]]
        route.fulfill(json=changed)

    def in_order(label):
        page.get_by_label("Sort").select_option(label=label)
        return "".join(names(page))

    page.route(ANALYSE, answer)
    upload(page, {content.decode(): content for content in facts})
    finished(page, 4)
    expect(entry(page, "c")).to_have_text(f"c CDR 0.30 {reply['quality']['grade']} blurred, disc at edge")
    orders = ("Smallest CDR first", "Worst quality first", "Most warnings first", "Largest CDR first")
    assert [in_order(label) for label in orders] == ["cabd", "cbad", "dcba", "bacd"]

    failing.clear()
    press(page, "Retry all")
    finished(page, 4)
    assert names(page) == list("dbac")
    entry(page, "a").press("ArrowUp")
    expect(page.locator("#title")).to_have_text("b")
    press(page, "Remove b")
    expect(entry(page, "a")).to_be_focused()
    finished(page, 3)
    page.reload()
    finished(page, 3)
    assert names(page) == list("dac")


def test_a_reload_loses_nothing_until_it_is_cleared(empty, tmp_path):
    page, folder = empty, folder_of(tmp_path / "stick", {"anna/od.jpg": jpeg(), "bert/od.jpg": jpeg()})
    page.set_input_files("#folder", folder)
    finished(page, 2)
    press(page, "Next photograph")
    press(page, "Correct outlines")
    press(page, "Cup larger")
    cdr = corrected_cdr(page)
    hold(page, lambda: upload(page, ["late.jpg"]))
    press(page, "Previous photograph")
    expect(page.locator("#kept")).to_have_attribute("aria-busy", "false")
    shutil.rmtree(folder)

    sent = []
    page.on("request", lambda request: sent.append(request.method))
    page.reload()
    finished(page, 3)
    assert corrected_cdr(page) == cdr
    assert sent.count("POST") == 1
    expect(page.locator("#layers canvas")).to_have_count(3)
    assert unzipped(download(page, "Download corrections"))["images/stick/bert/od.jpg"] == jpeg()
    expect(page.locator("#kept")).to_contain_text("kept in this browser")

    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "Remove stick/bert/od.jpg")
    finished(page, 3)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Clear all")
    finished(page, 0)
    assert page.evaluate("import('/viewer/batch/storage.js').then((storage) => storage.loadItems())") == []


def test_full_storage_is_reported_and_work_goes_on(empty):
    empty.evaluate(
        "() => { IDBObjectStore.prototype.put = () => { throw new DOMException('', 'QuotaExceededError') } }"
    )
    upload(empty, ["eye.jpg"])
    finished(empty, 1)
    expect(empty.locator("#not-kept")).to_contain_text("its storage is full")
    press(empty, "Accept")
    assert unzipped(download(empty, "Download corrections"))["images/eye.jpg"] == jpeg()


def test_a_batch_of_200_costs_a_result_one_row(empty, reply):
    page, body = empty, json.dumps(reply)
    page.route(ANALYSE, lambda route: route.fulfill(body=body, content_type="application/json"))
    first = hold(page, lambda: upload(page, {f"{number}.jpg": b"any" for number in range(200)}))
    expect(page.locator("#summary")).to_have_text("200 photographs, 200 waiting")
    entry(page, "150.jpg").click()
    page.evaluate(WATCH_ROWS)
    second = hold(page, lambda: first.fulfill(json=reply))
    expect(page.locator("#status")).to_have_text("Segmenting…")  # the one that is shown goes next
    assert page.evaluate("touched.size") == 2
    expect(page.locator("#summary")).to_have_text("200 photographs, 199 waiting")  # one upload at a time
    second.fulfill(json=reply)

    press(page, "Correct outlines")  # while the others arrive
    press(page, "Cup larger")
    corrected_cdr(page)
    finished(page, 200)
    assert page.locator("canvas").count() == 3
    assert page.locator("#list [tabindex='0']").count() == 2
    files = unzipped(download(page, "Download results"))
    assert [row["path"] for row in rows_of(files["results.csv"])] == [f"{number}.jpg" for number in range(200)]
    assert len(files) == 200 * 5 + 4

"""A grader keeps their place in a batch, and is told what a batch or a download lacks."""

import threading

import httpx

from tests.support.pictures import jpeg
from tests.support.serving import until
from tests.support.viewer.actions import rows_of
from tests.support.viewer.canned import DOWN, problem

CDRS = {"a": b"0.3", "b": b"0.9", "c": b"0.5", "d": b"0.7"}
STALL_COPYING = """(size) => {
    const read = Blob.prototype.arrayBuffer;
    Blob.prototype.arrayBuffer = function () { return this.size === size ? new Promise(() => {}) : read.call(this); };
}"""


def answer_with_cdr(canned, reply):
    """Each file's content is its CDR."""
    model = reply["disc_cup"]
    canned.answers["/analyse"] = lambda request: (
        reply | {"disc_cup": model | {"cdr": model["cdr"] | {"vertical": float(request.body)}}}
    )


def titles_by_next(tab):
    titles = []
    while tab.has("#next[aria-disabled=false]"):
        tab.click("#next")
        titles.append(tab.text("#title"))
    return titles


def test_the_order_the_place_and_what_was_seen_outlive_a_reload_and_the_tab(tab, canned, reply):
    answer_with_cdr(canned, reply)
    tab.add(CDRS)
    tab.choose("#order", "largest-cdr")
    tab.click("#next")
    tab.click("#next")
    tab.reload()
    tab.settle()
    assert tab.names() == list("bdca")
    other = tab.another()
    other.open(canned.url)
    other.settle()
    assert other.names() == list("bdca")
    assert other.run("() => document.getElementById('order').selectedOptions[0].text") == "Largest CDR first"
    assert other.text("#title") == "d"
    assert titles_by_next(other) == ["c", "a"]


def test_next_starts_at_the_top_of_a_new_order(chromium, canned, reply):
    answer_with_cdr(canned, reply)
    chromium.add(CDRS)
    for name in "ac":
        chromium.show(name)
        chromium.click("#accept")
    chromium.choose("#order", "unreviewed")
    assert titles_by_next(chromium) == list("bdac")
    chromium.choose("#order", "name")
    assert titles_by_next(chromium) == list("abcd")


def test_no_photograph_gets_the_name_of_another(chromium):
    given = ["a:b.jpg", "a_b.jpg", "eye.jpg", "eye.png", "eye_v2.png"]
    chromium.add(given)
    for name in given:
        chromium.show(name)
        chromium.click("#accept")
    masks = {path: row["cup_mask"] for path, row in chromium.rows().items()}
    assert masks == {name: f"masks/{name}.cup.png" for name in given} | {"a:b.jpg": "masks/a_b_v2.jpg.cup.png"}
    images = {name for name in chromium.archive("corrections") if name.startswith("images/eye")}
    assert images == {"images/eye.jpg", "images/eye_v3.png", "images/eye_v2.png"}


def test_photographs_that_are_added_again_are_left_out(tab):
    folder = {"clinic/a.jpg": b"first", "clinic/b.jpg": b"second"}
    tab.add(folder)
    tab.offer(folder | {"clinic/c.jpg": b"third"})
    tab.wait_for("#added", "not added again: 2 photographs")
    tab.offer({"a.jpg": b"first"})
    tab.wait_for("#added", "not added again: 1 photograph")
    tab.offer({"clinic/a.jpg": b"other"})
    tab.wait_for("#added", "clinic/a.jpg is listed as clinic/a_v2.jpg")
    tab.offer({"clinic/a.jpg": b"other"})
    tab.wait_for("#added", "not added again: 1 photograph")
    assert tab.names() == ["clinic/a.jpg", "clinic/b.jpg", "clinic/c.jpg", "clinic/a_v2.jpg"]
    tab.click("[aria-label='Remove clinic/a_v2.jpg']")
    assert tab.text("#added") == ""


def test_a_download_in_mid_batch_says_what_it_lacks(chromium, canned, reply):
    may_answer = threading.Event()

    def slow_after_the_first(request):
        if request.body != b"a":
            may_answer.wait(120)
        return reply

    canned.answers["/analyse"] = slow_after_the_first
    chromium.offer({name: name.encode() for name in "abc"})
    chromium.wait_for("#summary", "2 waiting")
    assert [row["error"] for row in chromium.rows().values()] == ["", "not_segmented", "not_segmented"]
    chromium.wait_for("#saving", "results.zip lacks 2 of 3 photographs, still waiting")
    may_answer.set()
    chromium.settle()
    assert chromium.text("#saving") == "The batch has more than results.zip holds. Download it again."
    chromium.rows()
    until(lambda: chromium.text("#saving") == "")


def test_a_reload_while_files_are_copied_names_the_missing_ones(chromium):
    folder = {"a.jpg": jpeg(), "b.jpg": b"x" * 999, "c.jpg": b"third"}
    chromium.run(STALL_COPYING, 999)
    chromium.offer(folder)
    chromium.wait_for("#summary", "2 waiting")
    chromium.page.once("dialog", lambda dialog: dialog.accept())
    chromium.reload()
    chromium.wait_for("#missing", "lacks the files of 2 photographs")
    chromium.settle()
    assert [row["error"] for row in chromium.rows().values()] == ["", "not_kept", "not_kept"]

    chromium.offer(folder)
    until(lambda: chromium.text("#missing") == "")
    chromium.settle()
    chromium.reload()
    chromium.settle()
    assert {path: row["error"] for path, row in chromium.rows().items()} == dict.fromkeys(folder, "")


def test_a_typed_pixel_size_overrides_no_dicom_file_and_ends_with_the_batch(chromium, canned, reply):
    may_answer = threading.Event()

    def with_pixel_size(request):
        if request.body.startswith(b"waiting"):
            may_answer.wait(120)
        own = 7 if request.body.endswith(b"spacing") else None
        size = float(request.query.get("pixel_size_um", 0)) or own
        parts = {task: reply[task] | {"pixel_size_um": size} for task in ("vessel", "disc_cup")}
        return reply | parts | {"pixel_size_um": size}

    canned.answers["/analyse"] = with_pixel_size
    chromium.add(["typed.jpg"])
    chromium.offer({"waiting.dcm": b"waiting, with spacing"})
    chromium.wait_for("#summary", "1 waiting")
    chromium.show("typed.jpg")
    chromium.choose("[name=pixel_size_um]", "12")
    chromium.click("#apply-all")
    may_answer.set()
    chromium.settle()
    chromium.add({"later.dcm": b"with spacing", "later.jpg": jpeg(), "none.dcm": b"without"})
    sizes = {path: float(row["pixel_size_um"]) for path, row in chromium.rows().items()}
    assert sizes == {"typed.jpg": 12, "waiting.dcm": 7, "later.dcm": 7, "later.jpg": 12, "none.dcm": 12}

    chromium.show("typed.jpg")
    chromium.page.once("dialog", lambda dialog: dialog.accept())
    chromium.click("#clear")
    assert chromium.page.input_value("[name=pixel_size_um]") == ""
    chromium.add(["next.jpg"])
    (row,) = rows_of(chromium.archive("results")["results.csv"])
    assert row["pixel_size_um"] == ""


def test_failures_are_put_in_a_graders_words(chromium, canned):
    json_type = {"Content-Type": "application/json"}
    answers = {
        b"": (None, "The file is empty"),
        b"cut": (httpx.Response(200, content=b'{"image": {', headers=json_type), "cut short or garbled"),
        b"odd": (httpx.Response(200, content=b"[]", headers=json_type), "could not finish this"),
        b"gone": (problem(404, "unknown_model"), "Choose another under Settings"),
    }
    canned.answers["/analyse"] = lambda request: answers[request.body][0]
    chromium.add({f"{content.decode()}.jpg".lstrip("."): content for content in answers})
    for content, (_, words) in answers.items():
        chromium.show(f"{content.decode()}.jpg".lstrip("."))
        assert words in chromium.text("#error")


def test_a_notice_goes_when_its_cause_does(chromium, canned):
    canned.answers |= {"/models": DOWN, "/table": DOWN}
    chromium.reload()
    chromium.wait_for("#models-error", "could not be listed")
    canned.answers["/models"] = None
    chromium.add(["eye.jpg"])
    until(lambda: chromium.text("#models-error") == "")

    chromium.click("#save-results")
    chromium.wait_for("#saving", "can't be reached")
    chromium.click("#again")
    chromium.wait_for("#saving", "results.zip could not be downloaded. Try again.")
    chromium.click("[aria-label='Remove eye.jpg']")
    assert chromium.text("#saving") == ""

import hashlib
import json
import os
import subprocess
import sys

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import torch
from typer.testing import CliRunner

from retinaseg.cohort.folder.files import file_name
from retinaseg.files.photographs import find_photographs
from service.cli import app
from tests.support.cohort import rows_of, write
from tests.support.dicom import dicom
from tests.support.pictures import fundus, jpeg, opened, saved
from tests.support.serving import metric, until

pytestmark = pytest.mark.slow
MANIFEST = (
    "path;subject;visit;eye;pixel_size_um;width\nZoë/eye.jpg;Zoë;1;L;18,5;=2+2\nZoë/eye.png;Zoë;1;;;\nlost.jpg;X\n"
)


def segment(*arguments):
    as_the_server = {"RETINASEG_THREADS": str(torch.get_num_threads())}
    result = CliRunner().invoke(app, ["segment", *map(str, arguments)], env=as_the_server)
    assert result.exit_code == 0, (result.output, result.exception)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    files = {"Zoë/eye.jpg": jpeg(), "Zoë/eye.png": saved(fundus()[:, ::-1]), "=<b>#1.jpg": saved(fundus()[:, 220:])}
    files |= {"cut.jpg": jpeg()[:5000], "manifest.csv": MANIFEST.encode()}
    root = write(tmp_path_factory.mktemp("study"), files)
    segment(root, "--out", root / "out", "--manifest", root / "manifest.csv", "--segments")
    return root


def test_one_row_a_photograph(study, store):
    no_disc, left, right, cut, lost = rows_of(study / "out")
    assert (study / "out/results.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row["error"] for row in (no_disc, left, cut, lost)] == [
        "disc_not_found",
        "",
        "corrupt_image",
        "missing_file",
    ]
    assert no_disc["path"] == "'=<b>#1.jpg"
    assert float(no_disc["vessel_density"]) > 0.05
    assert (left["subject"], left["eye"], left["manifest_width"], left["width"]) == ("Zoë", "left", "'=2+2", "664")
    assert (right["eye"], right["eye_source"], right["vessel_calibre_um"]) == ("right", "photograph", "")
    assert float(left["vessel_calibre_um"]) == pytest.approx(18.5 * float(left["vessel_calibre_px"]), rel=1e-4)
    difference = float(right["cdr_vertical"]) - float(left["cdr_vertical"])
    assert float(left["cdr_difference"]) == float(right["cdr_difference"]) == pytest.approx(difference, abs=1e-5)
    defaults = [str(store.default(task).manifest.reference) for task in ("vessel", "disc-cup", "locator")]
    assert [left["vessel_model"], left["disc_cup_model"], left["locator"]] == defaults
    assert (left["quality_grade"], left["cup_style"]) == ("good", "narrow")
    for row in (left, right):
        assert opened((study / "out" / row["disc_mask"]).read_bytes()).sum() == int(row["disc_area"])
    assert left["overlay"] != right["overlay"]


def test_the_record_says_what_made_the_numbers(study, store):
    record = json.loads((study / "out/run.json").read_text())
    assert record["weights_sha256"] == {
        str(manifest.reference): manifest.sha256
        for manifest in (store.default(task).manifest for task in ("vessel", "disc-cup", "locator"))
    }
    assert record["input_sha256"]["Zoë/eye.jpg"] == hashlib.sha256(jpeg()).hexdigest()
    assert record["precision"]
    assert (record["counts"]["photographs"], record["counts"]["with_an_error"]) == (4, 2)
    assert f"SHA-256 {store.default('disc-cup').manifest.sha256[:12]}" in record["methods"]
    assert "Knudtson MD" in record["methods"] == (study / "out/methods.txt").read_text().strip()


def test_the_segments_are_one_table_that_agrees_with_the_rows(study):
    table, row = pq.read_table(study / "out/segments.parquet"), rows_of(study / "out")[1]
    assert set(table["path"].to_pylist()) == {"=<b>#1.jpg", "Zoë/eye.jpg", "Zoë/eye.png"}
    own = table.filter(pc.field("path") == row["path"])
    density = pc.sum(own["length_px"]).as_py() / own["field_area_px"][0].as_py()
    assert density == pytest.approx(float(row["vessel_length_density_per_px"]), rel=1e-3)


def test_the_report_keeps_names_as_text(study):
    page = (study / "out/report.html").read_text()
    assert "=&lt;b&gt;#1.jpg" in page
    assert "<b>#1" not in page
    assert "data:image/svg+xml" in page
    assert "overlays/%3D%3Cb%3E%231.jpg.jpg" in page
    assert "overlays/Zo%C3%AB/eye.jpg.jpg" not in page


def test_a_server_gives_the_same_table_and_only_changes_are_sent_again(study, server, tmp_path):
    def sent(*flags):
        before = metric(server.client, "request_seconds_count")
        manifest = study / "manifest.csv"
        segment(study, "--out", tmp_path, "--manifest", manifest, "--url", server.url, "--segments", *flags)
        return metric(server.client, "request_seconds_count") - before

    assert sent() == 3
    assert rows_of(tmp_path) == rows_of(study / "out")
    assert sent() == 0
    os.utime(study / "Zoë/eye.png")
    assert sent() == 0
    (study / "Zoë/eye.png").write_bytes(content := saved(fundus()[:, ::-1], compress_level=1))
    expected = rows_of(study / "out")
    expected[2]["input_sha256"] = hashlib.sha256(content).hexdigest()
    assert sent("--replace") == 1
    assert rows_of(tmp_path) == expected
    (mask := tmp_path / "masks/Zoë/eye.jpg.cup.png").unlink()
    assert sent() == 1
    assert mask.exists()


def test_a_killed_run_resumes(server, tmp_path):
    names = [f"{k:02}.jpg" for k in range(40)]
    folder, out = write(tmp_path / "in", dict.fromkeys(names, jpeg())), tmp_path / "out"
    arguments = [str(folder), "--out", str(out), "--task", "disc-cup", "--url", server.url]
    with subprocess.Popen([sys.executable, "-m", "service.cli", "segment", *arguments]) as process:
        until(lambda: len(list(out.glob("overlays/*"))) >= 12)
        process.kill()
    assert not (out / "results.csv").exists()
    before = metric(server.client, "cdr_count")
    segment(*arguments)
    assert [row["path"] for row in rows_of(out) if row["cdr_vertical"]] == names
    assert metric(server.client, "cdr_count") - before <= 36


def test_which_files_count(tmp_path):
    skipped = [".hidden.jpg", "._a.jpg", ".git/a.jpg", "__MACOSX/a.jpg", "Thumbs.db", "out/masks/a.png"]
    files = dict.fromkeys([*skipped, "a.JPG", "deep/er/a.jpg", os.fsdecode(b"caf\xe9.jpg"), "n" * 250 + ".jpg"], jpeg())
    write(tmp_path, files | {"notes.txt": b"notes", "IM0001": dicom(fundus()), "DICOMDIR": dicom(fundus())})
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    found = find_photographs([tmp_path, tmp_path / "a.JPG"], tmp_path / "out")
    assert [source.name[:13] for source in found] == ["IM0001", "a.JPG", "caf\\xe9.jpg", "deep/er/a.jpg", "n" * 13]
    assert len(file_name(found[-1].name, "vessel_mask")) < 255


def test_an_earlier_runs_results_are_skipped_but_not_its_photographs(tmp_path):
    write(tmp_path, dict.fromkeys(["A/a.jpg", "A/.journal.sqlite", "A/masks/a.png", "A/overlays/a.jpg"], jpeg()))
    write(tmp_path, {"scan": saved(fundus(), "TIFF")})
    assert [source.name for source in find_photographs([tmp_path], tmp_path / "out")] == ["A/a.jpg", "scan"]


def test_a_folder_that_cannot_be_listed_gets_a_row(tmp_path, server, monkeypatch):
    folder, scandir = write(tmp_path / "in", {"locked/a.jpg": jpeg()}), os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    CliRunner().invoke(app, ["segment", str(folder), "--out", str(tmp_path / "out"), "--url", server.url])
    assert [(row["path"], row["error"]) for row in rows_of(tmp_path / "out")] == [("locked", "unreadable_file")]


def test_no_digit_depends_on_the_number_of_workers(tmp_path):
    photographs = write(tmp_path / "in", {"a.jpg": jpeg(), "b.png": saved(fundus()[:, ::-1])})
    for count in "12":
        result = CliRunner().invoke(
            app, ["segment", str(photographs), "--out", str(tmp_path / count), "--workers", count]
        )
        assert result.exit_code == 0, result.output
    assert rows_of(tmp_path / "1") == rows_of(tmp_path / "2")

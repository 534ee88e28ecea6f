"""The viewer's archive, through the training's readers."""

import os
import signal
import stat
import subprocess
import sys
import time
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from retinaseg import Refusal
from retinaseg.files import archive
from retinaseg.files.archive import contents_of, folder_or_archive
from retinaseg.files.labelled import pairs
from retinaseg.files.masks import read_disc_and_cup
from tests.support.corrections import canvas_mask, zipped
from tests.support.dicom import dicom
from tests.support.pictures import black_png, ellipse, saved
from training.datasets import fingerprint, load, read_set
from training.errors import TrainingError

SHAPE = (96, 128)
DISC, CUP = (ellipse(SHAPE, (40, 50), (radius, radius)) for radius in (30, 15))
PIXELS = np.dstack([DISC * np.uint8(200)] * 3)
TURNED = Image.Exif()
TURNED[0x0112] = 6
PHOTOGRAPHS = {
    "eye.JPG": ("eye", saved(np.rot90(PIXELS), "JPEG", exif=TURNED)),
    "eye.v2.png": ("eye.v2", saved(PIXELS)),
    "Zoë.tif": (unicodedata.normalize("NFD", "zoë"), saved(PIXELS, "TIFF")),
    "=1+1.dcm": ("=1+1", dicom(PIXELS)),
    "IM0001": ("IM0001", dicom(PIXELS)),
    "1.2.840.17": ("1.2.840", dicom(PIXELS)),
}
MEMBERS = {"corrections.csv": "path\n"}
for name, (stem, content) in PHOTOGRAPHS.items():
    MEMBERS |= {f"images/{name}": content, f"masks/{stem}.png": canvas_mask(DISC, CUP)}
FORMS = {
    "as it is": MEMBERS,
    "macOS": {"corrections/": "", "corrections/.DS_Store": ""}
    | {f"corrections/{name}": content for name, content in MEMBERS.items()}
    | {"__MACOSX/corrections/images/._eye.JPG": "fork"},
    "PowerShell": {"My eyes\\": ""} | {f"My eyes/{n}".replace("/", "\\"): content for n, content in MEMBERS.items()},
}


def samples_of(path):
    with folder_or_archive(path) as folder:
        samples = read_set(folder, ".", "disc-cup")
        return fingerprint(samples), {sample.image.name: load(sample, "disc-cup") for sample in samples}


@pytest.mark.parametrize("form", FORMS)
def test_an_archive_however_it_is_packed_has_one_fingerprint_so_a_fit_resumes(tmp_path, form):
    digest, loaded = samples_of(zipped(tmp_path / "corrections.zip", FORMS[form]))
    assert set(loaded) == set(PHOTOGRAPHS)
    for photograph, labels in loaded.values():
        assert np.array_equal(labels.disc, DISC)
        assert np.array_equal(labels.cup, CUP)
        assert np.mean((photograph.pixels[..., 0] > 100) != DISC) < 0.002
    zipfile.ZipFile(zipped(tmp_path / "plain.zip", MEMBERS)).extractall(tmp_path / "a/b")
    assert digest == samples_of(tmp_path / "a/b")[0] == samples_of(tmp_path / "a")[0]


def test_an_archive_is_cleared_away_and_a_folder_is_left(tmp_path):
    with pytest.raises(KeyError), folder_or_archive(zipped(tmp_path / "c.zip", MEMBERS)) as unpacked:
        raise KeyError
    with folder_or_archive(tmp_path) as folder:
        assert folder == tmp_path
    assert not unpacked.parent.exists()
    assert (tmp_path / "c.zip").exists()


def test_an_archives_contents_are_found_and_read_without_writing_a_picture(tmp_path):
    with contents_of(zipped(tmp_path / "c.zip", MEMBERS)) as contents:
        found = {pair.image.name: contents.picture(pair.image) for pair in pairs(contents.folder, ())}
        largest = max(file.stat().st_size for file in contents.folder.rglob("*") if file.is_file())
    assert found == {name: content for name, (_, content) in PHOTOGRAPHS.items()}
    assert largest <= 132


@pytest.mark.slow
@pytest.mark.parametrize("opener", ["contents_of", "folder_or_archive"])
def test_a_killed_process_leaves_nothing_behind(tmp_path, opener):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    program = f"from retinaseg.files import archive\nwith archive.{opener}(input()): input('ready\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(scratch)}, **pipes
    ) as process:
        print(zipped(tmp_path / "c.zip", MEMBERS), file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"
        assert list(scratch.iterdir())
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(scratch.iterdir()) == []


def refusal(path):
    with pytest.raises(Refusal) as caught, folder_or_archive(path):
        pass
    return str(caught.value)


@pytest.mark.parametrize("name", ["../out.png", "images/../../out.png", "..\\out.png", "C:/out.png", "{}/out.png"])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert "points outside" in refusal(zipped(tmp_path / "c.zip", {name.format(tmp_path): "x"}))
    assert [path.name for path in tmp_path.iterdir()] == ["c.zip"]


def test_a_link_is_unpacked_as_a_plain_file(tmp_path):
    link = zipfile.ZipInfo("images")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with folder_or_archive(zipped(tmp_path / "c.zip", {link: str(tmp_path)})) as folder:
        assert (folder / "images").read_text() == str(tmp_path)
    assert "twice" in refusal(zipped(tmp_path / "c.zip", {link: str(tmp_path), "images/a.png": ""}))


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_FILES"])
def test_past_a_limit_the_remedy_is_given(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 5)
    assert "Unpack it yourself" in refusal(zipped(tmp_path / "c.zip", MEMBERS))


def test_what_cannot_be_unpacked_says_why(tmp_path):
    file = tmp_path / "c.zip"
    assert "no folder or zip file" in refusal(file)
    assert "other than Deflate" in refusal(zipped(file, {"a": "x"}, zipfile.ZIP_BZIP2))
    whole = zipped(file, {"a": bytes(range(256)) * 9}).read_bytes()
    flags = whole.index(b"PK\1\2") + 8
    for content, said in (
        (whole[:-30], "whole zip"),
        (whole[:40] + bytes(20) + whole[60:], "whole zip"),
        (whole[:flags] + b"\1" + whole[flags + 1 :], "password"),
    ):
        file.write_bytes(content)
        assert said in refusal(file)


def test_names_that_differ_in_case_keep_their_own_masks_and_strays_are_no_photographs(tmp_path):
    files = {f"{folder}/{name}.png": "" for folder in ("images", "masks") for name in ("Eye", "eye")}
    files |= {"images/b.jpg": "", "masks/b.jpg.png": "", "images/eye.txt": "notes", "images/IM2": dicom(PIXELS)}
    with folder_or_archive(zipped(tmp_path / "c.zip", files)) as folder:
        found = {pair.image.name: pair.mask.name for pair in pairs(folder, ())}
    assert found == {"Eye.png": "Eye.png", "eye.png": "eye.png", "b.jpg": "b.jpg.png"}


def test_a_folder_of_another_layout_is_named_itself(tmp_path):
    (tmp_path / "data/photos").mkdir(parents=True)
    with pytest.raises(TrainingError, match="data needs the folders images/ and masks/"):
        read_set(tmp_path, "data", "disc-cup")


@pytest.mark.parametrize("side", [8001, 20_000])
def test_a_huge_mask_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "mask.png").write_bytes(black_png(side, side))
    with pytest.raises(Refusal, match="64 megapixels"):
        read_disc_and_cup(tmp_path / "mask.png")


def test_a_masks_ending_names_its_kind_and_two_that_fit_are_refused(tmp_path):
    names = "images/1.jpg", "masks/1_disc.png", "masks/1_Vessels_GT.png", "images/2_disc.jpg", "masks/2_disc_mask.png"
    with folder_or_archive(zipped(tmp_path / "c.zip", dict.fromkeys(names, ""))) as folder:
        assert [pair.mask.name for pair in pairs(folder, ["disc"])] == ["1_disc.png", "2_disc_mask.png"]
        assert [pair.mask.name for pair in pairs(folder, ["vessel"])] == ["1_Vessels_GT.png", "2_disc_mask.png"]
        (folder / "masks/1_vessel.png").touch()
        with pytest.raises(Refusal, match="may both be the mask of 1"):
            pairs(folder, ["vessel"])

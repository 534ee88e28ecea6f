import subprocess
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread

from retinaseg.catalogue.row import COLUMNS, SHARED_COLUMNS
from tests.support.archives.orthanc import orthanc
from tests.support.objects import SHAPE, TAGS, assert_conforms, masks_in, masks_of, numbers_in, photograph
from tests.support.serving import tool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with orthanc(tmp_path_factory.mktemp("orthanc")) as started:
        yield started


def in_reply(reply, column):
    parts = [(reply["vessel"], COLUMNS["vessel"]), (reply["disc_cup"], COLUMNS["disc-cup"])]
    parts += [(reply, SHARED_COLUMNS | {name: name for name in ("pixel_size_um", "axial_length_mm")})]
    value, path = next((part, paths[column]) for part, paths in parts if column in paths)
    for key in path.split("."):
        value = value[key]
    return value


def test_the_archive_listens_on_the_loopback_of_a_network_of_its_own(archive):
    assert archive.python("-c", "import socket; socket.create_connection(('127.0.0.1', 8042))") == ""
    assert Path(f"/proc/{archive.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()


def test_the_archive_gives_back_the_json_replys_masks_and_numbers(archive, client, reply, tmp_path):
    (tmp_path / "photograph").write_bytes(photograph())
    for form in ("dicom-seg", "dicom-sr"):
        (tmp_path / form).write_bytes(client.post("/analyse", params={"format": form}, content=photograph()).content)
    archive.store(*tmp_path.iterdir())
    files = archive.retrieve(TAGS["StudyInstanceUID"], tmp_path / "back")
    back = {dcmread(file).Modality: file for file in files}
    assert len(files) == 3
    assert set(back) == {"OP", "SEG", "SR"}

    assert_conforms(back["SEG"])
    masks, expected = masks_in(dcmread(back["SEG"])), masks_of(reply)
    assert masks.keys() == expected.keys()
    for label, mask in masks.items():
        assert mask.shape == SHAPE
        assert mask.any()
        assert np.array_equal(mask, expected[label])

    assert_conforms(back["SR"])
    numbers = numbers_in(dcmread(back["SR"]))
    assert len(numbers) > 50
    assert numbers == {column: in_reply(reply, column) for column in numbers}
    dump = subprocess.run([tool("dsrdump"), back["SR"]], check=True, capture_output=True, text=True)
    assert f'"Cup to disc ratio vertical")="{reply["disc_cup"]["cdr"]["vertical"]}"' in dump.stdout
    assert not [line for line in dump.stderr.splitlines() if line.startswith(("E:", "F:"))]

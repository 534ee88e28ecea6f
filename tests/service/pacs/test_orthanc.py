"""`retinaseg pacs` against a real archive."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydicom import dcmread

from tests.support.archives.orthanc import URL, orthanc
from tests.support.objects import assert_conforms, masks_in, numbers_in, photograph

pytestmark = pytest.mark.slow
STUDY = {"StudyInstanceUID": "1.2.4.1", "SeriesInstanceUID": "1.2.4.2"}


def test_two_runs_at_once_and_a_later_one_file_each_result_once(tmp_path):
    photographs = {
        "eye": photograph(**STUDY, SOPInstanceUID="1.2.4.3"),
        "icon": photograph(np.zeros((32, 32, 3), np.uint8), **STUDY, SOPInstanceUID="1.2.4.4"),
        "old": photograph(StudyDate="20190101"),
    }
    for name, content in photographs.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "archive").mkdir()
    with orthanc(tmp_path / "archive") as archive, ThreadPoolExecutor() as threads:
        archive.store(*(tmp_path / name for name in photographs))
        command = ["-m", "service.cli", "pacs", URL, "--since", "2024-01-01"]
        printed = "".join(threads.map(lambda _: archive.python(*command), range(2)))
        again = archive.python(*command)
        files = archive.retrieve("1.2.4.1", tmp_path / "back")
    assert "1.2.4.3 stored" in printed
    assert "1.2.4.4 skipped" in printed
    assert "1.2.3.3" not in printed
    assert "Secret" not in printed
    assert "0 stored, 1 skipped, 0 failed" in again
    assert sorted(dcmread(file).Modality for file in files) == ["OP", "OP", "SEG", "SR"]
    back = {dcmread(file).Modality: file for file in files}
    assert_conforms(back["SEG"])
    assert_conforms(back["SR"])
    assert masks_in(dcmread(back["SEG"]))["Optic disc"].any()
    assert 0.3 < numbers_in(dcmread(back["SR"]))["cdr_vertical"] < 0.55

import io

import pytest
from pydicom import Dataset, uid

from model_store.errors import CorruptImage, UnsupportedFormat
from model_store.imaging.decoding import open_file
from tests.support.objects import photograph, read


def raw_data(ends_with_sequence=False):
    dataset = Dataset()
    dataset.update({"SOPClassUID": uid.RawDataStorage, "SOPInstanceUID": "1.2.3", "Modality": "OT"})
    if ends_with_sequence:
        dataset.AcquisitionContextSequence = [Dataset()]
        dataset["AcquisitionContextSequence"].is_undefined_length = True
    file = io.BytesIO()
    dataset.save_as(file, implicit_vr=True, enforce_file_format=True)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [raw_data(), raw_data(ends_with_sequence=True), photograph(without=["PixelData"])],
    ids=["raw data", "a sequence at the end", "a photograph's tags alone"],
)
def test_an_intact_file_is_refused_for_having_no_picture(content):
    with pytest.raises(UnsupportedFormat, match="holds no picture"):
        open_file(content)


def test_a_photograph_that_is_cut_short_among_its_tags_is_still_damaged():
    content = photograph()
    with pytest.raises(CorruptImage):
        open_file(content[: content.index(read(content).PatientID.encode()) + 3])

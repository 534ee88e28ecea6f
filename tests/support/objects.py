"""A DICOM photograph with its identifiers, and its results read back with pydicom alone."""

import io
import subprocess

from pydicom import dcmread, uid

from tests.support.dicom import dicom
from tests.support.pictures import fundus, mask_of
from tests.support.serving import tool

SHAPE = 639, 661  # neither a row nor a frame ends on a whole byte
TAGS = {
    **{"StudyInstanceUID": "1.2.3.1", "SeriesInstanceUID": "1.2.3.2", "SOPInstanceUID": "1.2.3.3"},
    **{"PatientID": "Secret-17", "PatientBirthDate": "19480229", "PatientSex": "F", "AccessionNumber": "Secret-A"},
    **{"StudyID": "7", "StudyDate": "20240102", "StudyTime": "101500", "StudyDescription": "Screening"},
    **{"ImageLaterality": "L", "PixelSpacing": [0.02, 0.02], "Manufacturer": "Camera maker"},
}


def photograph(pixels=None, without=(), **tags):
    pixels = fundus()[: SHAPE[0], : SHAPE[1]] if pixels is None else pixels
    dataset = read(dicom(pixels, "YBR_FULL_422", uid.JPEGBaseline8Bit, **TAGS | tags))
    for name in without:
        del dataset[name]
    dataset.save_as(file := io.BytesIO())
    return file.getvalue()


def read(content):
    return dcmread(io.BytesIO(content))


def masks_in(seg):
    labels = {segment.SegmentNumber: segment.SegmentLabel for segment in seg.SegmentSequence}
    frames = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns).astype(bool)
    numbers = (f.SegmentIdentificationSequence[0].ReferencedSegmentNumber for f in seg.PerFrameFunctionalGroupsSequence)
    return {labels[number]: frame for number, frame in zip(numbers, frames, strict=True)}


def masks_of(reply):
    vessel, disc_cup = reply["vessel"], reply["disc_cup"]
    texts = {"Retinal vessels": vessel["mask"], "Retinal arteries": vessel["artery_mask"]}
    texts |= {"Retinal veins": vessel["vein_mask"], "Optic disc": disc_cup["disc_mask"]}
    return {label: mask_of(text) for label, text in (texts | {"Optic cup": disc_cup["cup_mask"]}).items()}


def items(node):
    for item in node.get("ContentSequence", ()):
        yield item
        yield from items(item)


def said(node, meaning):
    """The texts, and the meanings of the codes, that stand under this concept."""
    found = (item for item in items(node) if item.ConceptNameCodeSequence[0].CodeMeaning == meaning)
    return [item.TextValue if item.ValueType == "TEXT" else item.ConceptCodeSequence[0].CodeMeaning for item in found]


def groups_in(report):
    found = (item for item in items(report) if item.ConceptNameCodeSequence[0].CodeMeaning == "Measurement Group")
    return {said(group, "Tracking Identifier")[0]: group for group in found}


def measured(report):
    found = (item for item in items(report) if item.ValueType == "NUM")
    return {said(item, "Tracking Identifier")[0]: item.MeasuredValueSequence[0] for item in found}


def numbers_in(report):
    return {name: float(value.NumericValue) for name, value in measured(report).items()}


def assert_conforms(file):
    check = subprocess.run([tool("dciodvfy"), file], capture_output=True, text=True, errors="replace")
    lines = check.stderr.splitlines()
    assert {"Segmentation", "ComprehensiveSR"} & set(lines), lines
    assert not [line for line in lines if "Error" in line], lines
    assert check.returncode == 0, lines

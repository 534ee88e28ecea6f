import logging
import subprocess
import sys
import traceback
import warnings
from dataclasses import replace

import numpy as np
import pytest
from pydicom import Dataset, config, uid
from pydicom.sr.codedict import codes

import retinaseg
from model_store.errors import ResultWarning
from retinaseg import dicom
from retinaseg.catalogue.records import NO_CDR, DiscQuality, Quality
from retinaseg.columns import dictionary
from retinaseg.dicom.quantities import QUANTITIES
from tests.support.dicom import PATIENT
from tests.support.objects import (
    TAGS,
    assert_conforms,
    groups_in,
    items,
    masks_in,
    measured,
    numbers_in,
    photograph,
    read,
    said,
)
from tests.support.pictures import jpeg
from tests.support.serving import tool

PLACES = {"width", "height", "disc_x", "disc_y", "cup_x", "cup_y"}  # the only numbers that a report leaves out
PRIVATE_CLASS = "2.25.1234"
RATIO_CODES = [("DCM", "131256"), ("DCM", "131257"), ("DCM", "131258")]  # newer than pydicom's dictionary
TYPE_2 = ("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyDate", "StudyTime")
EMPTY = dict.fromkeys(TYPE_2, "")
JAPANESE, LATIN = "Yamada^Tarou=山田^太郎=やまだ^たろう", "Åström^Zoë"
ISSUER = Dataset()
ISSUER.LocalNamespaceEntityID = "Malmö"
# How the file is made, and what the objects must then say.
CAMERAS = {
    "whole": ({}, {"PatientName": PATIENT} | {name: TAGS[name] for name in (*TYPE_2[1:], "StudyDescription")}),
    "absent": ({"without": (*TYPE_2, "StudyID", "Modality", "Manufacturer", "ImageLaterality")}, EMPTY),
    "empty": (EMPTY, EMPTY),
    "latin-1": (
        {"SpecificCharacterSet": "ISO_IR 100", "PatientName": LATIN, "IssuerOfAccessionNumberSequence": [ISSUER]},
        {"PatientName": LATIN, "IssuerOfAccessionNumberSequence": [ISSUER]},
    ),
    "undeclared latin-1": ({"PatientName": LATIN.encode("latin-1")}, {"PatientName": LATIN}),
    "japanese": ({"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": JAPANESE}, {"PatientName": JAPANESE}),
    "secondary capture": ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT"}, {}),
    "private class": ({"SOPClassUID": PRIVATE_CLASS}, {}),
    "frame of reference": (
        {"FrameOfReferenceUID": "1.2.3.9", "NumberOfFrames": 1, "PatientOrientation": ["L", "F"]},
        {},
    ),
    "lossy": ({"LossyImageCompression": "01", "LossyImageCompressionRatio": 9}, {}),
    "malformed": (
        {"PatientBirthDate": "00000000", "StudyDate": "2024-01-02", "StudyTime": "10:15:00", "PatientSex": "Female"},
        {"PatientBirthDate": "", "StudyDate": "20240102", "StudyTime": "101500", "PatientSex": "F"},
    ),
    "two dates and times": (
        {"PatientBirthDate": "19500101\\19500102", "StudyDate": "20240102\\20240103", "StudyTime": "1015\\1016"},
        {"PatientBirthDate": "", "StudyDate": "", "StudyTime": ""},
    ),
    "unknown sex": ({"PatientSex": "U", "PatientAge": "76"}, {"PatientSex": "", "PatientAge": ""}),
}


def careless(**tags):
    with config.disable_value_validation():
        return photograph(**tags)


@pytest.fixture(scope="module")
def seg(result):
    return dicom.segmentation(result, photograph())


@pytest.fixture(scope="module")
def report(result):
    return dicom.report(result, photograph())


@pytest.mark.parametrize("form", dicom.FORMATS)
@pytest.mark.parametrize("camera", CAMERAS)
def test_a_cameras_tags_give_an_object_that_conforms(result_for, tmp_path, camera, form):
    tags, expected = CAMERAS[camera]
    content = careless(**tags)
    made = dicom.encoded(form, replace(result_for(content), vessel=None), content)
    found = read(made)
    assert {name: found[name].value or "" for name in expected} == expected
    assert found.StudyInstanceUID == TAGS["StudyInstanceUID"]
    assert found.SeriesInstanceUID != TAGS["SeriesInstanceUID"]
    named = {(e.keyword, e.value) for e in found.iterall() if e.keyword.startswith("ReferencedSOP") and e.VR == "UI"}
    classed = ("ReferencedSOPClassUID", read(content).SOPClassUID)
    assert named == {classed, ("ReferencedSOPInstanceUID", TAGS["SOPInstanceUID"])}
    (tmp_path / "made.dcm").write_bytes(made)
    assert_conforms(tmp_path / "made.dcm")
    if form == "dicom-sr" and camera != "private class":  # dcmtk knows no such image
        subprocess.run([tool("dsrdump"), tmp_path / "made.dcm"], check=True, capture_output=True)


def test_each_segment_names_its_algorithm_and_lies_on_the_stored_pixels(result, seg):
    for segment, task in zip(seg.SegmentSequence, ["vessel"] * 3 + ["disc-cup"] * 2, strict=True):
        (algorithm,) = segment.SegmentationAlgorithmIdentificationSequence
        assert (algorithm.AlgorithmName, algorithm.AlgorithmVersion) == ("retinaseg", retinaseg.__version__)
        assert f"model={result.numbers[task].model}" in algorithm.AlgorithmParameters
    assert seg.SegmentSequence[3].SegmentedPropertyTypeCodeSequence[0].CodeValue == "81016008"
    by_source = seg.get_pixels_by_source_instance([TAGS["SOPInstanceUID"]], segment_numbers=[4])
    assert np.array_equal(by_source[0, ..., 0], result.disc_mask)
    assert seg.LossyImageCompression == "01"


def test_no_cup_is_an_empty_segment_and_no_ratio(result):
    lost = dict.fromkeys(("cup", "rim", "cdr_interval", "cdr_percentile"))
    numbers = result.disc_cup.numbers.model_copy(update=lost | {"cdr": NO_CDR})
    retina = replace(result.retina, cup=np.zeros_like(result.cup_mask))
    cupless = replace(result, retina=retina, vessel=None, disc_cup=replace(result.disc_cup, numbers=numbers))
    masks = masks_in(dicom.segmentation(cupless, photograph()))
    assert {label: mask.any() for label, mask in masks.items()} == {"Optic disc": True, "Optic cup": False}
    names = numbers_in(dicom.report(cupless, photograph()))
    assert "disc_area" in names
    assert not [name for name in names if name.startswith(("cdr", "rim", "cup"))]


def test_the_report_has_every_number_of_the_row_in_its_unit(result, report):
    row = {name: value for name, value in result.row().items() if type(value) in (int, float)}
    assert numbers_in(report) == {name: value for name, value in row.items() if name not in PLACES}
    units = {name: value.MeasurementUnitsCodeSequence[0] for name, value in measured(report).items()}
    assert {unit.CodingSchemeDesignator for unit in units.values()} == {"UCUM"}
    expected = {"cdr_vertical": "{ratio}", "rim_nasal_um": "um", "vein_length_density_per_um": "/um"}
    assert {name: units[name].CodeValue for name in expected} == expected
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert set(said(report, "Laterality")) == {"Left"}
    assert said(report, "Image quality grade") == [result.quality.grade]
    assert said(groups_in(report)["Optic disc"], "Cup style") == ["narrow"]
    assert said(report, "IS rule holds") == ["Yes" if result.rim.is_rule else "No"]
    experimental = said(groups_in(report)["Retinal veins"], "Experimental, not shown to repeat between photographs")
    assert experimental == [" ".join(names) for names in [result.measurements.experimental] if names]


def test_every_numeric_column_has_a_concept():
    numeric = {name for name, column in dictionary().items() if column.type in (float, int)}
    assert numeric - {name for group in QUANTITIES.values() for name in group} == PLACES


def test_withheld_numbers_are_left_out_and_each_group_says_why(result):
    doubts = {"withheld": ["disc_unreadable"], "disc_quality": DiscQuality(score=0.1, grade="reject", reasons=["haze"])}
    nothing = dict.fromkeys(("rim", "cdr_interval", "cdr_percentile", "disc_shape")) | {"cdr": NO_CDR}
    disc_cup = result.disc_cup.numbers.model_copy(update=doubts | nothing)
    vessel = result.vessel.numbers.model_copy(
        update={"withheld": ["poor_quality"], "vessel_density": None, "measurements": None}
    )
    withheld = replace(
        result, vessel=replace(result.vessel, numbers=vessel), disc_cup=replace(result.disc_cup, numbers=disc_cup)
    )
    groups = groups_in(report := read(dicom.encoded("dicom-sr", withheld, photograph())))
    assert not [name for name in numbers_in(report) if name.startswith(("cdr", "rim", "vessel", "artery", "vein"))]
    reasons = [said(group, "Numbers withheld or doubtful for") for group in groups.values()]
    assert reasons == [[], *[["disc_unreadable"]] * 2, *[["poor_quality"]] * 3]
    assert numbers_in(report)["disc_quality_score"] == 0.1
    assert said(report, "Disc quality flaws") == ["haze"]


def test_a_code_is_the_dictionarys_or_private(seg, report):
    sequences = (element.value for made in (seg, report) for element in made.iterall() if element.VR == "SQ")
    used = {(i.CodingSchemeDesignator, i.CodeValue) for items in sequences for i in items if "CodeMeaning" in i}
    known = {(name, code.value) for name in ("DCM", "SCT") for code in getattr(codes, name).concepts.values()}
    of_the_template = {("UMLS", "C0034375"), ("RFC5646", "en-US"), *RATIO_CODES}
    assert not {code for code in used - known - of_the_template if code[0] not in ("99RETINASEG", "UCUM")}
    assert report.CodingSchemeIdentificationSequence[0].CodingSchemeDesignator == "99RETINASEG"


def test_the_datasets_save_as_files_that_conform(seg, report, tmp_path):
    for made in (seg, report):
        made.save_as(tmp_path / made.Modality)
        assert_conforms(tmp_path / made.Modality)


def test_both_say_for_research_only(seg, report):
    assert all("for research only" in made.SeriesDescription for made in (seg, report))
    assert [seg.ContentDescription] == said(report, "Comment") == [retinaseg.NOTICE]


def test_the_warnings_stand_beside_the_numbers(result_for):
    warnings = [
        ResultWarning(code="poor_quality", message="Too poor."),
        ResultWarning(code="disc_at_edge", message="It is cut."),
    ]
    poor = result_for(photograph(), warnings=warnings, quality=Quality(score=0.1, grade="reject", reasons=["blur"]))
    report, lines = dicom.report(poor, photograph()), ["poor_quality: Too poor.", "disc_at_edge: It is cut."]
    assert said(report, "Warning") == lines == dicom.segmentation(poor, photograph()).ImageComments.splitlines()[1:]
    assert [said(group, "Warning codes") for group in groups_in(report).values()] == [["poor_quality disc_at_edge"]] * 6
    assert said(report, "Image Quality Rating")[0].startswith("Unusable")


@pytest.mark.parametrize(
    ("given", "disputed", "side"), [(None, False, {"Left"}), ("right", True, {"Right"}), (None, True, set())]
)
def test_vessels_alone_take_the_eye_from_the_caller_or_an_undisputed_tag(result_for, given, disputed, side):
    warnings = [ResultWarning(code="eye_conflict", message="They differ.")] * disputed
    vessels = replace(result_for(photograph(), warnings=warnings), disc_cup=None)
    assert set(said(dicom.report(vessels, photograph(), eye=given), "Laterality")) == side
    seg = dicom.segmentation(vessels, photograph(), eye=given)
    regions = [segment.AnatomicRegionSequence[0] for segment in seg.SegmentSequence]
    assert {code.CodeMeaning for region in regions for code in region.get("AnatomicRegionModifierSequence", ())} == side
    assert set(seg.get("ImageLaterality", "")) == {name[0] for name in side}


@pytest.mark.parametrize("make", [dicom.segmentation, dicom.report])
@pytest.mark.parametrize("name", ["SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"])
def test_a_source_that_cant_be_referred_to_is_refused_by_the_tags_name(result_for, make, name):
    with pytest.raises(retinaseg.Refusal, match=f"has no {name},") as refused:
        make(result_for(content := photograph(without=[name])), content)
    assert refused.value.code == "missing_dicom_tag"


@pytest.mark.parametrize(
    ("other", "code"), [(jpeg, "needs_dicom"), (lambda: photograph(PatientID="2"), "invalid_parameter")]
)
def test_another_file_is_refused(result, other, code):
    with pytest.raises(retinaseg.Refusal) as refused:
        dicom.report(result, other())
    assert refused.value.code == code


@pytest.mark.parametrize("form", dicom.FORMATS)
def test_text_with_a_backslash_stays_as_the_camera_wrote_it(result_for, form):
    names = "PatientName", "PatientID", "ReferringPhysicianName", "AccessionNumber", "StudyID", "StudyDescription"
    content = careless(**dict.fromkeys(names, "Doe\\Jane"))
    found = read(dicom.encoded(form, replace(result_for(content), vessel=None), content))
    assert all(list(found[name].value) == ["Doe", "Jane"] for name in names)


def test_an_implausible_pixel_size_is_not_reported(report):
    content = photograph(PixelSpacing=[1, 1])
    numbers = numbers_in(dicom.report(retinaseg.analyse(content, task="disc-cup"), content))
    assert "cdr_vertical" in numbers
    assert not [name for name in numbers if name.endswith(("_um", "_mm2"))]
    assert numbers_in(report)["pixel_size_um"] == 20


def test_the_ratios_have_their_standard_codes(report):
    concepts = {
        said(item, "Tracking Identifier")[0]: item.ConceptNameCodeSequence[0]
        for item in items(report)
        if item.ValueType == "NUM"
    }
    found = [concepts[f"cdr_{kind}"] for kind in ("area", "vertical", "horizontal")]
    assert [(code.CodingSchemeDesignator, code.CodeValue) for code in found] == RATIO_CODES


@pytest.mark.parametrize("form", dicom.FORMATS)
def test_no_tag_is_logged_or_warned_of(result_for, caplog, form):
    content = careless(PatientName="Secret", PatientID="Secret" * 20, PatientBirthDate="Secret")
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        made = dicom.encoded(form, replace(result_for(content), vessel=None), content)
    assert b"Secret" * 20 in made
    assert not caught
    assert not caplog.records


def test_a_fault_quotes_no_tag(result, monkeypatch):
    def fail(source_images, **_):
        raise ValueError(source_images[0].PatientName)

    monkeypatch.setattr("highdicom.seg.Segmentation", fail)
    with pytest.raises(RuntimeError, match="ValueError") as fault:
        dicom.segmentation(result, photograph())
    assert "Secret" not in "".join(traceback.format_exception(fault.value))


def test_a_missing_extra_is_named(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "highdicom", None)
    with pytest.raises(retinaseg.Refusal, match=r'pip install "\.\[dicom\]"'):
        dicom.report(result, photograph())


@pytest.mark.slow
def test_nothing_loads_the_extra_before_it_is_used():
    program = "import sys, retinaseg; assert 'pydicom' not in sys.modules; retinaseg.dicom.report; "
    program += "import service.api.app, service.backends.run; assert not {'highdicom', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)

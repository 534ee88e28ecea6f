"""What is declared once reaches every interface."""

import inspect

import pytest
from pydantic import BaseModel

import retinaseg
from retinaseg.catalogue.columns import dictionary
from retinaseg.catalogue.fields import inputs_of, means, withhold
from retinaseg.catalogue.options import MeasureKeywords, MeasureOptions, Options, SegmentKeywords, SegmentOptions
from retinaseg.catalogue.records import DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.row import MEASURES, measure_at
from retinaseg.catalogue.vessels import VesselMeasures
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.folder.stamps import TaskOptions
from retinaseg.files.entry import Entry
from retinaseg.result.measured import Measured
from service.api.schemas import AnalyseQuery, CompareQuery, MeasureQuery, SegmentQuery
from service.commands.measure import measure
from service.commands.segment import segment


def test_no_interface_drops_an_option():
    of_a_study = SegmentOptions.model_fields.keys()
    of_a_photograph = MeasureOptions.model_fields.keys()
    assert SegmentKeywords.__annotations__.keys() == of_a_study
    assert MeasureKeywords.__annotations__.keys() == of_a_photograph
    for record in (AnalyseQuery, SegmentQuery, TaskOptions):
        assert record.model_fields.keys() >= Options.model_fields.keys()
    for names in (CompareQuery.model_fields, FolderSettings.model_fields, inspect.signature(segment).parameters):
        assert names.keys() >= of_a_study
    for names in (
        MeasureQuery.model_fields,
        inspect.signature(Entry).parameters,
        inspect.signature(measure).parameters,
    ):
        assert names.keys() >= of_a_photograph


def test_a_misspelt_option_is_an_error_that_lists_the_options():
    with pytest.raises(TypeError, match=r"no option 'pixel_size'.*pixel_size_um"):
        retinaseg.measure(pixel_size=9)


def test_every_vessel_measure_has_a_column():
    paths = {measure.path.split(".")[1] for measure in MEASURES if measure.path.startswith("measurements.")}
    assert VesselMeasures.model_fields.keys() - paths == {"experimental"}


def test_columns_are_unique_and_dicom_codes_fit_older_archives():
    columns = [column for measure in MEASURES for column in measure.columns]
    assert len(set(columns)) == len(columns)
    assert max(len(measure.dicom.code or measure.column) for measure in MEASURES if measure.dicom) <= 16
    assert max(len(measure.dicom.meaning) for measure in MEASURES if measure.dicom) <= 64


def test_a_measure_is_found_by_its_path_with_or_without_a_unit():
    assert measure_at("measurements.crae.value").label == "CRAE"
    assert measure_at("measurements.crae.value.um").label == "CRAE"
    assert measure_at("measurements") is None


def test_a_column_needs_what_any_field_on_its_way_needs():
    assert dictionary()["avr"].needs == ("arteries", "disc", "veins", "vessels")
    assert dictionary()["vein_calibre_px"].needs == ("veins", "vessels")
    assert dictionary()["vein_calibre_disc_diameters"].needs == ("disc", "veins", "vessels")


@pytest.mark.parametrize("record", [DiscCupNumbers, VesselNumbers])
def test_a_tasks_reply_declares_the_needs_that_measuring_applies(record):
    for name in record.model_fields.keys() & Measured.model_fields.keys():
        assert inputs_of(record.model_fields[name]) == inputs_of(Measured.model_fields[name]), name


@pytest.mark.parametrize(
    ("withheld", "missing", "expected"),
    [([], [], (1, 2, 3)), ([], ["disc"], (1, None, 3)), (["disc"], [], (1, None, None)), (["fovea"], [], (1, 2, 3))],
)
def test_withholding_follows_the_declaration(withheld, missing, expected):
    class Inner(BaseModel):
        free: int | None = means("", default=1)
        needing: int | None = means("", needs=("disc",), default=2)
        using: int | None = means("", uses=("disc",), default=3)

    class Outer(BaseModel):
        inner: Inner = Inner()

    withhold(record := Outer(), withheld, missing)
    assert tuple(dict(record.inner).values()) == expected

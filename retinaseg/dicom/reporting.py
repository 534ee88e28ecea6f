"""The measurement report (TID 1500): a group for the photograph, one for each structure, then the warnings."""

from uuid import NAMESPACE_OID, uuid5

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from model_store.imaging.photograph import Eye
from retinaseg import NOTICE
from retinaseg.catalogue.row import Row
from retinaseg.dicom import maker
from retinaseg.dicom.codes import GRADES, LABELS, SIDES, STRUCTURES, private
from retinaseg.dicom.quantities import QUANTITIES, RULES, TEXTS
from retinaseg.dicom.source import Source
from retinaseg.result.result import Result

SERIES_NUMBER = 9002
OBSERVER_UID = f"2.25.{uuid5(NAMESPACE_OID, maker.NAME).int}"
CONTAINS = sr.RelationshipTypeValues.CONTAINS
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")  # TID 1500 names it, but pydicom lacks it
WARNING = private("warning", "Warning")
WARNING_CODES = private("warning_codes", "Warning codes")
EXPERIMENTAL = private("experimental", "Experimental, not shown to repeat between photographs")


def _text(concept: Code, value: object) -> sr.TextContentItem:
    return sr.TextContentItem(concept, str(value), CONTAINS)


def _measurements(group: str, row: Row) -> list[sr.Measurement]:
    return [
        sr.Measurement(name, row[column], unit, tracking_identifier=sr.TrackingIdentifier(maker.new_uid(), column))
        for column, (name, unit) in QUANTITIES[group].items()
        if row.get(column) is not None
    ]


def _evaluations(group: str, result: Result, row: Row) -> list[sr.QualitativeEvaluation]:
    if group == "photograph" and result.quality:
        return [sr.QualitativeEvaluation(codes.DCM.ImageQualityRating, GRADES[result.quality.grade])]
    return [
        sr.QualitativeEvaluation(concept, codes.SCT.Yes if row[column] else codes.SCT.No)
        for column, concept in RULES[group].items()
        if row.get(column) is not None
    ]


def _remarks(group: str, result: Result, row: Row) -> list[sr.TextContentItem]:
    """Each group repeats the warnings' codes, since a program that imports numbers reads only their group."""
    texts = {concept: row.get(column) for column, concept in TEXTS[group].items()}
    if group in ("vessel", "artery", "vein") and result.measurements:
        texts[EXPERIMENTAL] = " ".join(result.measurements.experimental)
    texts[WARNING_CODES] = " ".join(dict.fromkeys(warning.code for warning in result.warnings))
    return [_text(concept, value) for concept, value in texts.items() if value]


def _group(
    group: str, result: Result, row: Row, source: Source, eye: Eye | None
) -> sr.MeasurementsAndQualitativeEvaluations:
    numbers = result.overview if group == "photograph" else maker.numbers_behind(result, group)
    parameters = [f"{name}={value}" for name, value in maker.parameters(numbers).items()]
    item = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(maker.new_uid(), LABELS.get(group, "Photograph")),
        finding_type=STRUCTURES.get(group),
        finding_sites=[sr.FindingSite(codes.SCT.Eye, SIDES[eye] if eye else None)],
        algorithm_id=sr.AlgorithmIdentification(maker.NAME, maker.version(numbers), parameters),
        measurements=_measurements(group, row),
        qualitative_evaluations=_evaluations(group, result, row),
        source_images=[sr.SourceImageForMeasurementGroup(source.sop_class, source.tags.SOPInstanceUID)],
    )
    item[0].ContentSequence.extend(_remarks(group, result, row))
    return item


def _warnings(result: Result) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(EVALUATIONS, relationship_type=CONTAINS)
    warnings = [_text(WARNING, f"{warning.code}: {warning.message}") for warning in result.warnings]
    container.ContentSequence = sr.ContentSequence([_text(codes.DCM.Comment, NOTICE), *warnings])
    return container


def make_report(result: Result, source: Source, eye: Eye | None) -> Dataset:
    row = result.row()
    if any(warning.code in ("implausible_pixel_size", "stretched_picture") for warning in result.warnings):
        row["pixel_size_um"] = None  # a reader would take it for a calibration
    found = [name for name in QUANTITIES if name == "photograph" or getattr(result, f"{name}_mask") is not None]
    device = sr.DeviceObserverIdentifyingAttributes(OBSERVER_UID, name=maker.NAME)
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=[_group(name, result, row, source, eye) for name in found],
    )
    content[0].ContentSequence.append(_warnings(result))
    series = maker.new_series("measurements", SERIES_NUMBER)
    return source.referred_to_by(sr.ComprehensiveSR([source.tags], content[0], is_complete=True, **series))

"""The Segmentation: one bit a pixel and one frame a segment, on the photograph's own grid."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from model_store.imaging.photograph import Eye
from retinaseg import NOTICE
from retinaseg.dicom import maker
from retinaseg.dicom.codes import LABELS, SIDES, STRUCTURES
from retinaseg.dicom.source import Source
from retinaseg.result.result import Result

SERIES_NUMBER = 9001  # after the camera's series
COLOURS = {
    "vessel": (255, 0, 255),
    "artery": (255, 255, 0),
    "vein": (0, 128, 255),
    "disc": (255, 255, 255),
    "cup": (0, 255, 0),
}


def _segment(number: int, mask: str, result: Result, eye: Eye | None) -> hd.seg.SegmentDescription:
    numbers = maker.numbers_behind(result, mask)
    algorithm = hd.AlgorithmIdentificationSequence(
        maker.NAME, codes.DCM.ArtificialIntelligence, maker.version(numbers), parameters=maker.parameters(numbers)
    )
    segment = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=LABELS[mask],
        segmented_property_category=codes.SCT.AnatomicalStructure,
        segmented_property_type=STRUCTURES[mask],
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=algorithm,
        anatomic_regions=[codes.SCT.Retina],
        display_color=hd.color.CIELabColor.from_rgb(*COLOURS[mask]),
    )
    if eye:
        segment.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [hd.sr.CodedConcept.from_code(SIDES[eye])]
    return segment


def make_segmentation(result: Result, source: Source, eye: Eye | None) -> Dataset:
    masks = {name: getattr(result, f"{name}_mask") for name in STRUCTURES}
    masks = {name: mask for name, mask in masks.items() if mask is not None}
    dataset = hd.seg.Segmentation(
        source_images=[source.tags],
        pixel_array=np.moveaxis(np.stack(list(masks.values())), 0, -1)[None],  # so that each mask stays contiguous
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_segment(number, name, result, eye) for number, name in enumerate(masks, 1)],
        omit_empty_frames=False,
        content_label="RETINASEG",
        content_description=NOTICE,
        **maker.new_series("segmentation", SERIES_NUMBER),
    )
    if eye:
        dataset.ImageLaterality = eye[0].upper()
    dataset.PatientOrientation = source.tags.PatientOrientation
    dataset.ImageComments = "\r\n".join([NOTICE, *(f"{w.code}: {w.message}" for w in result.warnings)])
    return source.referred_to_by(dataset)

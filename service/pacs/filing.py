"""Finds the photographs that have no results yet, analyses them, and stores a Segmentation and a report for each.

The archive is the only record of what is done. A result's UIDs follow from its photograph's, so a retry, or a second
process, stores the same object again and not a copy.
"""

import io
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydicom import Dataset

from model_store.errors import Refusal
from model_store.imaging.decoding.quiet import quiet
from retinaseg import dicom
from retinaseg.dicom.source import read_source
from retinaseg.errors import UsageError, is_fault_of_the_file
from retinaseg.result.result import Result
from service.pacs.archive import Archive, ArchiveError, Instance, Tags, text, values

PHOTOGRAPH_MODALITIES = ("OP", "XC", "OT", "SC")  # the last two are those of secondary captures
MAKERS = {"SEG": dicom.segmentation, "SR": dicom.report}  # by the modality of what they make
UID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "retinaseg pacs")  # never change it, or every result is filed again


@dataclass(frozen=True)
class Outcome:
    """`skipped` is final: the file is no usable photograph. What has `failed` is tried again in the next pass."""

    kind: Literal["stored", "skipped", "failed"]
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.subject} {self.kind}: {self.detail}"


def result_uid(photograph: Instance, modality: str, level: Literal["series", "instance"] = "instance") -> str:
    name = "/".join((photograph.study, photograph.series, photograph.uid, modality, level))
    return f"2.25.{uuid.uuid5(UID_NAMESPACE, name).int}"


class Filer:
    """`studies` limits the work to those UIDs, and `since` to studies of that date or later."""

    def __init__(
        self,
        archive: Archive,
        analyse: Callable[[bytes], Result],
        modalities: Sequence[str] = PHOTOGRAPH_MODALITIES,
        studies: Sequence[str] = (),
        since: date | None = None,
    ) -> None:
        self._archive = archive
        self._analyse = analyse
        self._modalities = modalities
        self._named_studies = studies
        self._since = since
        self._finished: dict[str, str] = {}  # studies with nothing left to do, and how many instances they had then
        self._skipped: set[Instance] = set()

    def one_pass(self) -> Iterator[Outcome]:
        """Raises `UsageError` if the archive or the server is unusable as a whole."""
        for study, size in self._studies().items():
            if size and self._finished.get(study) == size:
                continue
            has_failures = False
            for outcome in self._file_study(study):
                yield outcome
                if outcome.kind == "failed":
                    has_failures = True
                    self._archive.check()  # ends the pass if everything else would fail too
            if not has_failures:
                self._finished[study] = size

    def _studies(self) -> dict[str, str]:
        filters = {"StudyDate": f"{self._since:%Y%m%d}-"} if self._since else {}
        found: dict[str, str] = {}
        for study in self._named_studies:
            matches = self._archive.studies({"StudyInstanceUID": study})
            if study not in matches:
                raise UsageError(f"The archive has no study {study}.")
            found[study] = matches[study]
        if not self._named_studies:
            for modality in self._modalities:
                found |= self._archive.studies(filters | {"ModalitiesInStudy": modality})
        return found

    def _file_study(self, study: str) -> Iterator[Outcome]:
        try:
            missing = self._missing_results(study)
        except ArchiveError as error:
            yield Outcome("failed", "A study", str(error))
            return
        for photograph, modalities in missing.items():
            yield self._file_photograph(photograph, modalities)

    def _missing_results(self, study: str) -> dict[Instance, list[str]]:
        """The study's photographs that lack a result, each with the modalities of the objects that it lacks."""
        instances = self._archive.instances(study)
        photographs = [instance for instance in instances if instance.modality in self._modalities]
        expected = {result_uid(one, modality): (one, modality) for one in photographs for modality in MAKERS}
        present = {instance.uid for instance in instances}
        lacking = [pair for uid, pair in expected.items() if uid not in present and pair[0] not in self._skipped]
        if not lacking:
            return {}
        others = [instance for instance in instances if instance.modality in MAKERS and instance.uid not in expected]
        filed = {(uid, other.modality) for other in others for uid in _photographs_of(self._archive.metadata(other))}
        missing: dict[Instance, list[str]] = {}
        for photograph, modality in lacking:
            if (photograph.uid, modality) not in filed:
                missing.setdefault(photograph, []).append(modality)
        return missing

    def _file_photograph(self, photograph: Instance, modalities: list[str]) -> Outcome:
        try:
            content = self._archive.retrieve(photograph)
            tags = read_source(content).tags
            if (tags.StudyInstanceUID, tags.SOPInstanceUID) != (photograph.study, photograph.uid):
                raise ArchiveError("The archive sent another file than the one that was asked for.")
            result = self._analyse(content)
            for modality in modalities:
                made = MAKERS[modality](result, content)
                self._archive.store(photograph.study, _with_fixed_uids(made, photograph))
        except ArchiveError as error:
            return Outcome("failed", str(photograph), str(error))
        except Refusal as refusal:
            return self._refused(photograph, refusal)
        except UsageError:  # the server can't be reached, so the pass ends
            raise
        except Exception as error:  # one odd file must not stop the rest. The message may quote a tag.
            return Outcome("failed", str(photograph), f"Its results could not be made ({type(error).__name__}).")
        codes = ", ".join(dict.fromkeys(warning.code for warning in result.warnings))
        return Outcome("stored", str(photograph), " and ".join(modalities) + (f", with {codes}" if codes else ""))

    def _refused(self, photograph: Instance, refusal: Refusal) -> Outcome:
        if refusal.code == "unauthorized":
            raise UsageError("The server wants its key. Set RETINASEG_API_KEY to it.")
        if refusal.code == "unknown_model":
            raise UsageError(refusal.detail)
        detail = f"{refusal.code}. {refusal.detail}"
        if not is_fault_of_the_file(refusal):
            return Outcome("failed", str(photograph), detail)
        self._skipped.add(photograph)
        return Outcome("skipped", str(photograph), detail)


def _photographs_of(tags: Tags) -> list[str]:
    """The UIDs that an object refers to, if retinaseg made it in another way, such as `segment --dicom`."""
    if text(tags, "Manufacturer") != "retinaseg":
        return []
    in_segmentation = _items([tags], "ReferencedSeriesSequence", "ReferencedInstanceSequence")
    in_report = _items(
        [tags], "CurrentRequestedProcedureEvidenceSequence", "ReferencedSeriesSequence", "ReferencedSOPSequence"
    )
    return [text(item, "ReferencedSOPInstanceUID") for item in in_segmentation + in_report]


def _items(parents: list[Tags], *sequences: str) -> list[Tags]:
    """The items at the end of a path of nested sequences."""
    for sequence in sequences:
        parents = [item for parent in parents for item in values(parent, sequence)]
    return parents


def _with_fixed_uids(made: Dataset, photograph: Instance) -> bytes:
    made.SeriesInstanceUID = result_uid(photograph, made.Modality, "series")
    made.SOPInstanceUID = result_uid(photograph, made.Modality)
    made.file_meta.MediaStorageSOPInstanceUID = made.SOPInstanceUID
    file = io.BytesIO()
    with quiet():  # pydicom's warnings quote tags
        made.save_as(file, enforce_file_format=True)
    return file.getvalue()

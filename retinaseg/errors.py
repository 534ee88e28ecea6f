"""Why a call is turned away, beside the reasons that lie in the photograph itself."""

from model_store.errors import Refusal

MAX_FILE_BYTES = 64 << 20


class MissingFile(Refusal):
    code, status = "missing_file", 400


class FileTooLarge(Refusal):
    code, status = "file_too_large", 413

    def __init__(self) -> None:
        super().__init__("The file is larger than 64 MiB. Compress it or scale it down, and send it again.")


class InvalidParameter(Refusal):
    code, status = "invalid_parameter", 422


class NeedsDicom(Refusal):
    code, status = "needs_dicom", 422


class MissingDicomTag(Refusal):
    code, status = "missing_dicom_tag", 422


class MissingExtra(Refusal):
    code, status = "missing_extra", 501


class UsageError(Exception):
    """A command can't do what it was asked. The message names the cause and the remedy."""


def is_fault_of_the_file(error: Refusal) -> bool:
    """Whether the file itself was refused, so that a second try would be refused too, but another file might not."""
    return getattr(error, "status", None) in (400, 413, 415, 422) and not isinstance(error, InvalidParameter)


def refusal(code: str, detail: str) -> Refusal:
    """Of the class that has the code, so that a server's refusal is caught as a local one is."""
    kind = next((kind for kind in Refusal.__subclasses__() if getattr(kind, "code", None) == code), Refusal)
    error = kind.__new__(kind, detail)
    error.code = code
    return error

"""Why a call is turned away, beside the reasons that lie in the photograph itself."""

from model_store.errors import Refusal

MAX_FILE_BYTES = 64 << 20


class MissingFile(Refusal):
    code = "missing_file"
    status = 400


class FileTooLarge(Refusal):
    code = "file_too_large"
    status = 413

    def __init__(self) -> None:
        super().__init__("The file is larger than 64 MiB. Compress it or scale it down, and send it again.")


class InvalidParameter(Refusal):
    code = "invalid_parameter"
    status = 422


class NeedsDicom(Refusal):
    code = "needs_dicom"
    status = 422


class MissingDicomTag(Refusal):
    code = "missing_dicom_tag"
    status = 422


class MissingExtra(Refusal):
    code = "missing_extra"
    status = 501


class UsageError(Exception):
    """A command can't do what it was asked. The message names the cause and the remedy."""


def is_fault_of_the_file(error: Refusal) -> bool:
    """Whether the file itself was refused, so that a second try would be refused too, but another file might not."""
    return getattr(error, "status", None) in (400, 413, 415, 422) and not isinstance(error, InvalidParameter)


def refusal(code: str, detail: str) -> Refusal:
    """Builds a refusal of the class that has this code, so that a server's refusal is caught as a local one is."""
    kind = next((kind for kind in Refusal.__subclasses__() if getattr(kind, "code", None) == code), Refusal)
    error = kind.__new__(kind, detail)  # skips `__init__`, whose arguments need not be the message
    error.code = code
    return error

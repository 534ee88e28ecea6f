"""Why the service turns a request away, beside the reasons that lie in the photograph itself."""

from model_store.errors import Refusal


class MissingFile(Refusal):
    code, status = "missing_file", 400


class Unauthorized(Refusal):
    code, status = "unauthorized", 401


class FileTooLarge(Refusal):
    code, status = "file_too_large", 413

    def __init__(self) -> None:
        super().__init__("The file is larger than 64 MiB. Compress it or scale it down, and send it again.")


class InvalidParameter(Refusal):
    code, status = "invalid_parameter", 422


class ClientGone(Refusal):
    """Seen only in the log and the metrics."""

    code, status = "client_gone", 499


class Overloaded(Refusal):
    code, status = "overloaded", 503


class WorkerFailed(Refusal):
    code, status = "worker_failed", 503


class Timeout(Refusal):
    code, status = "timeout", 504


class UsageError(Exception):
    """A command can't do what it was asked. The message names the cause and the remedy."""

"""Why the service turns a request away, beside the reasons that lie in the photograph itself."""

from model_store.errors import Refusal


class Unauthorized(Refusal):
    code, status = "unauthorized", 401


class ClientGone(Refusal):
    """Seen only in the log and the metrics."""

    code, status = "client_gone", 499


class Overloaded(Refusal):
    code, status = "overloaded", 503


class WorkerFailed(Refusal):
    code, status = "worker_failed", 503


class Timeout(Refusal):
    code, status = "timeout", 504

"""Why the service turns a request away, beside the reasons that lie in the photograph itself."""

from model_store.errors import Refusal

WORKER_STOPPED = "The worker stopped, and is being replaced. Try again."


class Unauthorized(Refusal):
    code = "unauthorized"
    status = 401


class ClientGone(Refusal):
    """Seen only in the log and the metrics."""

    code = "client_gone"
    status = 499


class Overloaded(Refusal):
    code = "overloaded"
    status = 503


class WorkerFailed(Refusal):
    code = "worker_failed"
    status = 503


class Timeout(Refusal):
    code = "timeout"
    status = 504

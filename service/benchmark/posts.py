"""The requests that the benchmark times, and a client that sends them."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection

import httpx

from retinaseg.errors import UsageError
from service.benchmark.server import LocalServer

# By the name that a row has: the route, and the form fields that carry the photograph. Without any, it is the body.
ROUTES: dict[str, tuple[str, tuple[str, ...]]] = {
    "vessel": ("/segment/vessel", ()),
    "disc-cup": ("/segment/disc-cup", ()),
    "vessel, measured": ("/segment/vessel?measure=true&artery_vein=true", ()),
    "analyse": ("/analyse", ()),
    "screen": ("/screen?refer_cdr=0.6", ("file", "file")),
    "compare": ("/compare", ("earlier", "later")),
    "explain CDR": ("/explain?name=cdr", ("file",)),
    "explain CRAE": ("/explain?name=crae", ("file",)),
}


@dataclass(frozen=True)
class Post:
    """A request that is encoded once, and sent many times."""

    route: str
    body: bytes
    content_type: str

    @classmethod
    def of(cls, task: str, photograph: bytes) -> "Post":
        """Each further copy in a form is made distinct, or the server would report one file that came twice."""
        route, fields = ROUTES[task]
        if not fields:
            return cls(route, photograph, "application/octet-stream")
        files = [(field, (str(index), _distinct(photograph, index))) for index, field in enumerate(fields)]
        form = httpx.Request("POST", route, files=files)
        return cls(route, form.read(), form.headers["content-type"])


def _distinct(photograph: bytes, index: int) -> bytes:
    """The file with its last two bytes repeated. Decoders ignore them, and a JPEG still ends as it must."""
    return photograph + photograph[-2:] * index


class Client:
    """One connection of the standard library's client, which takes the least time from the server's cores."""

    def __init__(self, server: LocalServer) -> None:
        self._connection = HTTPConnection(server.url.removeprefix("http://"))

    def send(self, post: Post) -> dict[str, float] | None:
        """The reply's `timing_ms`, which is empty where it has none. None means that the server was too busy."""
        self._connection.request("POST", post.route, post.body, {"Content-Type": post.content_type})
        response = self._connection.getresponse()
        content = response.read()
        if response.status == 200:
            is_json = response.headers["content-type"] == "application/json"
            return json.loads(content).get("timing_ms", {}) if is_json else {}
        problem = json.loads(content)
        if problem["code"] != "overloaded":
            raise UsageError(f"{post.route} answered {response.status}: {problem['detail']}")
        self.close()  # the next request connects again
        return None

    def close(self) -> None:
        self._connection.close()

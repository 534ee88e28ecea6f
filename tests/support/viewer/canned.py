"""A proxy in front of the real server, which answers some routes itself. Each has its own port, and so its batch."""

import base64
import copy
import io
import json
import threading
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx
from python_multipart import parse_form

from tests.support.pictures import saved

Asked = namedtuple("Asked", "route query body headers")
DOWN = object()  # As an answer, this closes the connection.


class CannedServer(ThreadingHTTPServer):
    """`answers` maps a route to a reply, or to a function from the request to one. None goes to the real server."""

    request_queue_size = 64

    def __init__(self, client):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.client, self.answers, self.requests = client, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def asked(self, route):
        return [request for request in self.requests if request.route == route]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := Asked(url.path, dict(parse_qsl(url.query)), body, self.headers))
        answer = self.server.answers.get(url.path)
        answer = answer(request) if callable(answer) else answer
        if answer is DOWN:
            return
        if answer is None:
            kind = {"Content-Type": self.headers.get("Content-Type", "")}
            answer = self.server.client.request(self.command, self.path, content=body, headers=kind)
        elif isinstance(answer, dict):
            answer = httpx.Response(200, json=answer)
        with suppress(ConnectionError):  # The page gives up a request whose outlines have changed.
            self.send_response(answer.status_code)
            for name in ("Content-Type", "Content-Security-Policy"):
                if name in answer.headers:
                    self.send_header(name, answer.headers[name])
            self.send_header("Content-Length", str(len(answer.content)))
            self.end_headers()
            self.wfile.write(answer.content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def files_of(request):
    """The files of a multipart request, by field."""
    files = {}

    def keep(file):
        file.file_object.seek(0)
        files[file.field_name.decode()] = file.file_object.read()

    parse_form({"Content-Type": request.headers["Content-Type"]}, io.BytesIO(request.body), None, keep)
    return files


def problem(status, code):
    body = json.dumps({"code": code, "detail": f"The cause is {code}."})
    return httpx.Response(status, content=body, headers={"Content-Type": "application/problem+json"})


def as_text(mask):
    return base64.b64encode(saved(mask)).decode()


def without_disc(reply):
    reply, warnings = copy.deepcopy(reply), [{"code": "disc_not_found", "message": "No disc was found."}]
    reply["vessel"]["measurements"] |= dict.fromkeys(("crae", "crve", "avr", "regions", "arcade_angle"))
    reply["vessel"] |= {"disc_fovea": None, "warnings": warnings}
    return reply | {"disc_cup": None, "disc_fovea": None, "warnings": warnings}


def withholding(reply, task, code, message, keep_doubtful=False):
    """The reply with the numbers of one task, `vessel` or `disc_cup`, withheld."""
    numbers = {
        "vessel": {"vessel_density": None, "measurements": None},
        "disc_cup": dict.fromkeys(("cdr_interval", "cdr_percentile", "rim", "disc_shape"))
        | {"cdr": dict.fromkeys(("vertical", "horizontal", "area"))},
    }
    warnings = [{"code": code, "message": message}]
    part = reply[task] | ({} if keep_doubtful else numbers[task]) | {"withheld": [code], "warnings": warnings}
    return reply | {task: part, "warnings": reply["warnings"] + warnings}

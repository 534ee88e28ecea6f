"""Small HTTP servers on loopback, which note what they are asked."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def listening(body=b"", status=200, hold=None):
    """Answers a GET with `body`. A POST is noted in `posted`. With `hold`, it is closed unanswered once that is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            server.asked.append(self.path)
            if hold:
                hold.wait()
                return
            server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.posted = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            if hold:
                hold.set()
            server.shutdown()


def through(proxy):
    """The variables that send everything to this proxy."""
    variables = {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": ""}
    return variables | {name.upper(): value for name, value in variables.items()}

"""A small DICOMweb archive on loopback, which can be made to misbehave."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pydicom import Dataset

from tests.support.objects import read

JSON = {"Content-Type": "application/dicom+json"}


def tags(**given):
    dataset = Dataset()
    dataset.update(given)
    return dataset.to_json_dict()


def refusal_to_store(reason, status=409):
    failure = Dataset()
    failure.FailureReason = reason
    return status, JSON, json.dumps(tags(FailedSOPSequence=[failure])).encode()


class MockArchive:
    """`fault(method, path, headers)` may return a status, headers and a body to give in place of the right reply."""

    def __init__(self):
        self.files = {}  # by SOPInstanceUID
        self.datasets = {}
        self.asked = []
        self.posted = []  # the modality of each object that was sent
        self.page_size = 1000
        self.fault = lambda method, path, headers: None

    def add(self, content):
        dataset = read(content)
        self.files[dataset.SOPInstanceUID] = content
        self.datasets[dataset.SOPInstanceUID] = dataset
        return dataset

    def modalities(self):
        return sorted(dataset.Modality for dataset in self.datasets.values())

    def answer(self, method, path, query, body):
        parts = path.split("/")[2:]
        if method == "POST":
            content = body.partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]
            self.posted.append(self.add(content).Modality)
            return 200, JSON, b"{}"
        if parts[-1] == "metadata":
            return 200, JSON, json.dumps([self.datasets[parts[-2]].to_json_dict()]).encode()
        if len(parts) == 6:
            body = b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + self.files[parts[-1]] + b"\r\n--edge--"
            return 200, {"Content-Type": 'multipart/related; type="application/dicom"; boundary="edge"'}, body
        matches = self._studies(query) if len(parts) == 1 else self._instances(parts[1])
        page = matches[int(query.get("offset", 0)) :][: min(int(query["limit"]), self.page_size)]
        return (200, JSON, json.dumps(page).encode()) if page else (204, {}, b"")

    def _studies(self, query):
        wanted = {
            dataset.StudyInstanceUID
            for dataset in self.datasets.values()
            if query.get("ModalitiesInStudy") in (None, dataset.Modality)
            and query.get("StudyInstanceUID") in (None, dataset.StudyInstanceUID)
        }
        return [
            tags(StudyInstanceUID=uid, NumberOfStudyRelatedInstances=len(self._instances(uid)))
            for uid in sorted(wanted)
        ]

    def _instances(self, study):
        return [
            tags(SeriesInstanceUID=one.SeriesInstanceUID, SOPInstanceUID=one.SOPInstanceUID, Modality=one.Modality)
            for one in self.datasets.values()
            if one.StudyInstanceUID == study
        ]


@contextmanager
def mock_archive():
    archive = MockArchive()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            archive.asked.append(address.path)
            reply = archive.fault(self.command, address.path, self.headers)
            status, headers, content = reply or archive.answer(
                self.command, address.path, dict(parse_qsl(address.query)), body
            )
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in [content] if isinstance(content, bytes) else content:
                    self.wfile.write(chunk)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        archive.url = f"http://127.0.0.1:{server.server_port}/dicom-web"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield archive
        finally:
            server.shutdown()

"""A real archive. Orthanc can't be told which address to listen on, so it gets a network that has only loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.serving import tool, until

PORT = 8042  # always free in a network of its own
URL = f"http://127.0.0.1:{PORT}/dicom-web"
STORE = """
import sys, dicomweb_client, pydicom
dicomweb_client.DICOMwebClient(sys.argv[1]).store_instances([pydicom.dcmread(file) for file in sys.argv[2:]])
"""
RETRIEVE = """
import sys, dicomweb_client
url, study, folder = sys.argv[1:]
for k, found in enumerate(dicomweb_client.DICOMwebClient(url).retrieve_study(study, (("application/dicom", "*"),))):
    found.save_as(f"{folder}/{k}.dcm")
"""


@dataclass
class Archive:
    pid: int

    def python(self, *arguments):
        """Runs in the archive's network, and returns what it printed."""
        inside = [tool("nsenter"), f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]
        variables = os.environ | {"no_proxy": "127.0.0.1"}
        return subprocess.check_output([*inside, sys.executable, *map(str, arguments)], env=variables, text=True)

    def store(self, *files):
        self.python("-c", STORE, URL, *files)

    def retrieve(self, study, folder):
        folder.mkdir()
        self.python("-c", RETRIEVE, URL, study, folder)
        return sorted(folder.iterdir())


@contextmanager
def orthanc(folder):
    settings = {"StorageDirectory": str(folder), "IndexDirectory": str(folder), "HttpPort": PORT}
    settings |= {"DicomServerEnabled": False, "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"]}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    apart = [tool("unshare"), "--user", "--map-root-user", "--net", "sh", "-c", '"$0" link set lo up && exec "$@"']
    with (log := folder / "log").open("wb") as stream:
        process = subprocess.Popen([*apart, tool("ip"), tool("Orthanc"), folder / "orthanc.json"], stderr=stream)
    try:
        until(lambda: process.poll() is not None or "Orthanc has started" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield Archive(process.pid)
    finally:
        process.terminate()
        process.wait()

import signal
import subprocess
import sys
import threading

import pytest

from retinaseg.client import is_loopback
from service.backends.remote import remote
from service.catalogue import catalogue
from service.settings import Settings
from tests.support.cohort import write
from tests.support.listening import listening, through
from tests.support.pictures import jpeg
from tests.support.serving import until


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LocalHost", "127.1"])
def test_loopback_never_goes_to_a_proxy(monkeypatch, host):
    with listening(b'{"models": []}') as service, listening() as proxy:
        for name, value in through(proxy).items():
            monkeypatch.setenv(name, value)
        with remote(Settings(api_key="sesame"), f"{host}:{service.server_port}") as backend:
            assert backend.models().models == []
    assert (service.asked, proxy.asked) == (["/models"], [])


def test_which_hosts_are_loopback():
    assert all(map(is_loopback, ["127.8.9.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "localhost.", "eyes.localhost"]))
    assert not any(map(is_loopback, ["192.0.2.1", "2001:db8::1"]))


def test_ctrl_c_ends_a_run_whose_server_is_frozen(store, tmp_path):
    write(tmp_path, {"in/a.jpg": jpeg()})
    with listening(catalogue(store).model_dump_json().encode(), hold=threading.Event()) as frozen:
        process = subprocess.Popen(
            [sys.executable, "-m", "service.cli", "segment", tmp_path / "in", "--out", tmp_path, "--url", frozen.url],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        until(lambda: len(frozen.asked) == 2)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130
    assert "same command resumes" in said
    assert "Traceback" not in said

"""The library in a pool of processes."""

import multiprocessing
import pickle
import subprocess
import sys

import httpx
import numpy as np
import pytest

import retinaseg
from model_store.errors import Refusal
from retinaseg.errors import FileTooLarge, refusal
from tests.support.pictures import fundus, jpeg

FORKED = """
import multiprocessing, sys
import cv2, torch
import retinaseg

torch.set_num_threads(2)
cv2.setNumThreads(2)
analyser = retinaseg.Analyser()
expected = retinaseg.analyse(sys.argv[1]).cdr.vertical
with multiprocessing.get_context("fork").Pool(1) as pool:
    for analyse in (retinaseg.analyse, analyser.analyse):
        assert abs(pool.apply_async(analyse, sys.argv[1:]).get(120).cdr.vertical - expected) < 0.02
"""


@pytest.mark.slow
def test_a_pool_forked_after_an_analysis_returns_results(tmp_path):
    (file := tmp_path / "eye.jpg").write_bytes(jpeg())
    subprocess.run([sys.executable, "-c", FORKED, file], check=True)


@pytest.mark.parametrize("photograph", [fundus(), fundus()[:, 220:]], ids=["whole", "without a disc"])
def test_a_result_survives_pickling(photograph):
    result = retinaseg.analyse(photograph)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.row() == result.row()
    assert np.array_equal(copy.overlay(), result.overlay())
    for name in ("vessel", "artery", "disc", "cup"):
        assert np.array_equal(copy.probability(name), result.probability(name))


def test_every_refusal_survives_pickling():
    codes = [kind.code for kind in Refusal.__subclasses__()]
    for error in (FileTooLarge(), *(refusal(code, "Why.") for code in (*codes, "from_a_newer_server"))):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), copy.code, copy.detail) == (type(error), error.code, error.detail)


def test_a_client_works_in_a_pool(server):
    client = retinaseg.Client(server.url)
    expected = client.analyse(jpeg(), task="disc-cup").cdr
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(client.analyse, [jpeg()], {"task": "disc-cup"}).get(120).cdr == expected


def test_a_client_keeps_no_connection_for_forked_processes_to_share(server):
    client, sockets = retinaseg.Client(server.url), []

    def note(response: httpx.Response):
        sockets.append(response.extensions["network_stream"].get_extra_info("socket"))

    client._http.event_hooks["response"].append(note)
    client.models()
    assert [socket.fileno() for socket in sockets] == [-1]

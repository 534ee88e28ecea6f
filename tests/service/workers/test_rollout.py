"""Checkpoints come and go in a real server's store."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from model_store.store import MANIFEST, WEIGHTS, publish
from service.benchmark.server import LocalServer
from tests.support.pictures import dice, jpeg, opened
from tests.support.serving import assert_problem, is_gone, metric, until, worker

pytestmark = pytest.mark.slow
NAME = "disc-cup-ag-net"
ROUTE = f"/segment/disc-cup?format=png&model={NAME}"
WORKER_TIMEOUT = 8

# Loaded into the workers. While the file `hold-NAME-VERSION` exists, that checkpoint doesn't finish loading.
HELD_LOADING = """
import os, pathlib, sys, time
if "--multiprocessing-fork" in sys.argv:
    from model_store.engines.engine import Engine
    real = Engine.of
    def held(checkpoint, *arguments):
        manifest = checkpoint.manifest
        hold = pathlib.Path(__file__).with_name(f"hold-{manifest.name}-{manifest.version}")
        if manifest.name == "crashing":
            os._exit(3)
        if hold.exists():
            hold.write_text("loading")
        while hold.exists():
            time.sleep(0.05)
        return real(checkpoint, *arguments)
    Engine.of = held
"""


@pytest.fixture(scope="module")
def hooks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooks")
    (folder / "sitecustomize.py").write_text(HELD_LOADING)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def server(folder, hooks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(hooks), prepend=":")
        starting = LocalServer(hooks / "log", store=folder, worker_timeout=WORKER_TIMEOUT, device="cpu", threads=1)
    with starting as started:
        yield started


def served(server, route=ROUTE):
    return server.client.post(route, content=jpeg()).raise_for_status()


def logged(server, text):
    return any(text in line["message"] for line in server.log())


def test_a_version_rolls_out_and_back_without_a_failed_request(server, folder, hooks, store):
    shipped = store.find(NAME)
    strict = shipped.manifest.model_copy(update={"thresholds": {"disc": 0.9, "cup": 0.9}})
    before = served(server)
    first_worker = worker(server)

    hold = hooks / f"hold-{NAME}-2"
    hold.touch()
    new = publish(folder, strict, shipped.weights())
    until(hold.read_text)
    assert served(server).headers["x-model"] == f"{NAME}:1"  # answered while version 2 is loading
    hold.unlink()
    until(lambda: served(server).headers["x-model"] == f"{NAME}:2")
    assert 0.8 < dice(opened(served(server).content) > 0, opened(before.content) > 0) < 1
    assert served(server, f"{ROUTE}:1").content == before.content
    assert is_gone(first_worker)

    shutil.rmtree(new.folder)
    until(lambda: logged(server, f"No longer serving {NAME}:2"))
    assert served(server).content == before.content
    assert_problem(server.client.post(f"{ROUTE}:2", content=jpeg()), 404, "unknown_model")
    for name in ("inference_seconds_count", "model_cdr_count"):
        assert metric(server.client, name, model=NAME, version="2") == 2
    assert metric(server.client, "worker_restarts_total") == 0


def test_a_checkpoint_that_cannot_run_is_skipped(server, folder, store):
    shipped = store.find(NAME)
    sound = shipped.manifest.model_copy(update={"name": "unsound"})
    narrower = sound.model_copy(update={"network": sound.network.model_copy(update={"width": 8})})
    crashing = sound.model_copy(update={"name": "crashing"})
    drafts = [publish(folder / ".drafts", one, shipped.weights()).folder for one in (narrower, sound, sound, crashing)]
    (drafts[1] / WEIGHTS).write_bytes(shipped.weights()[:999])
    (drafts[2] / MANIFEST).write_text(json.dumps({"format_version": 3}))
    for draft in drafts:
        place = folder / draft.parent.name / draft.name
        place.parent.mkdir(exist_ok=True)
        draft.rename(place)
        until(lambda place=place: logged(server, f"Skipped checkpoint {place}"))
        assert served(server).headers["x-model"] == f"{NAME}:1"
    assert not {"unsound", "crashing"} & {entry["name"] for entry in server.client.get("/models").json()["models"]}
    assert metric(server.client, "worker_restarts_total") == 0


def test_a_checkpoint_that_is_slow_on_its_first_use_does_not_count_as_a_hang(server, hooks):
    hold = hooks / "hold-disc-cup-std-net-1"
    hold.touch()
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(served, server, "/segment/disc-cup?model=disc-cup-std-net")
        until(hold.read_text)
        time.sleep(WORKER_TIMEOUT + 1)
        hold.unlink()
    assert reply.result().headers["x-model"] == "disc-cup-std-net:1"
    assert metric(server.client, "worker_restarts_total") == 0

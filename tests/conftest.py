import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from model_store.engines.runtime import Runtime
from model_store.store import Store
from service.benchmark.server import LocalServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", help="The device for the tests that are marked gpu, which then don't skip.")


def pytest_collection_modifyitems(config, items):
    has_device = config.getoption("device") or torch.cuda.is_available()
    for item in items:
        if "data" in item.fixturenames or "browser" in item.fixturenames:
            item.add_marker("slow")
        if item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.skipif(not has_device, reason="needs a GPU"))


@pytest.fixture(scope="session")
def gpu(request):
    """The device that is being checked. `--device cpu` tries the tests themselves without a GPU."""
    return torch.device(request.config.getoption("device") or "cuda:0")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("RETINASEG_DATA"):
        pytest.skip("RETINASEG_DATA names no folder of data sets")
    return Path(os.environ["RETINASEG_DATA"])


@pytest.fixture(scope="session")
def store():
    return Store()


@pytest.fixture(scope="session")
def run():
    return Runtime()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real server with the shipped checkpoints, on as many threads as this process, so that their sums agree."""
    with LocalServer(tmp_path_factory.mktemp("server") / "log", threads=torch.get_num_threads()) as started:
        yield started


@pytest.fixture(scope="session")
def client(server):
    return server.client

import shutil
import socket
import sys
from collections import Counter
from unittest.mock import MagicMock

import pytest
from typer.testing import CliRunner

from model_store.store import publish
from retinaseg.cohort.jobs import Job
from service.backends import cluster_worker
from service.backends.cluster import Cluster as Backend
from service.cli import app
from service.settings import Settings
from tests.support.cluster import Cluster
from tests.support.cohort import column, pictures_match_the_table, rows_of, write
from tests.support.pictures import fundus, jpeg, opened, saved
from tests.support.serving import until

# A real worker that notes what it loads and begins. It doesn't get past 3.jpg while the file `hold` exists.
WATCHED = """
import json, os, pathlib, time
from model_store.engines import engine
from service.backends import cluster_worker

here, load_network, work = pathlib.Path({folder!r}), engine.load_network, cluster_worker.work

def note(name, what):
    with (here / name).open("a") as file:
        print(os.getpid(), what, file=file)

def loading(checkpoint):
    note("loaded", checkpoint.folder)
    return load_network(checkpoint)

def working(setup, request, content):
    note("begun", name := json.loads(request)["name"])
    while name == "3.jpg" and (here / "hold").exists():
        time.sleep(0.05)
    return work(setup, request, content)

def dask_setup(worker):
    engine.load_network, cluster_worker.work = loading, working
"""
# A worker with no networks, which one photograph kills.
FRAGILE = """
import os, sys, time, types

def work(setup, request, content):
    time.sleep(0.2)
    return os._exit(1) if content == b"poison" else {"row": {"overlay": "x", "width": len(content)}, "files": {}}

sys.modules["service.backends.cluster_worker"] = types.SimpleNamespace(work=work)
"""
# A worker with no networks, which reaches its memory limit after its first photograph and so holds up the next.
PAUSING = """
import sys, time, types
from distributed import get_worker
from distributed.core import Status

def work(setup, request, content):
    time.sleep(0.2)
    if {pauses}:
        worker = get_worker()
        worker.loop.add_callback(setattr, worker, "status", Status.paused)
    return dict(row=dict(width=len(content)), files=dict(overlay=content))

sys.modules["service.backends.cluster_worker"] = types.SimpleNamespace(work=work)
"""


def segment(*arguments, status=0):
    arguments = ["segment", "--task", "disc-cup", *map(str, arguments)]
    result = CliRunner().invoke(app, arguments, env={"RETINASEG_THREADS": "1"}, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    files = {f"{k}.jpg": saved(fundus()[:, :: (-1) ** k], "JPEG", quality=85 + k) for k in range(5)}
    files |= {"cut.jpg": jpeg()[:5000], "flat.png": saved(fundus() * 0 + 128)}
    return write(tmp_path_factory.mktemp("study"), files)


@pytest.fixture(scope="module")
def local(study, tmp_path_factory):
    segment(study, "--out", out := tmp_path_factory.mktemp("local"), "--device", "cpu", "--probabilities")
    return out


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "store").mkdir()
    with Cluster(folder, RETINASEG_STORE=str(folder / "store")) as cluster:
        cluster.workers = [cluster.worker(WATCHED.format(folder=str(folder)), "--no-nanny") for _ in range(2)]
        cluster.flags = "--scheduler", cluster.address, "--device", "cpu", "--probabilities"
        yield cluster


def noted(cluster, name):
    """Each line's process and subject."""
    file = cluster.folder / name
    return [tuple(line.split(" ", 1)) for line in file.read_text().splitlines()] if file.exists() else []


def held(cluster, study, out):
    """A command whose run has every row but that of 3.jpg, and the process that is at work on that."""
    (cluster.folder / "begun").unlink(missing_ok=True)
    (cluster.folder / "hold").touch()
    command = cluster.start("service.cli", "segment", study, "--out", out, "--task", "disc-cup", *cluster.flags)
    until(lambda: len(list(out.glob("overlays/*"))) >= 2)
    return command, until(lambda: [pid for pid, name in noted(cluster, "begun") if name == "3.jpg"])[0]


@pytest.mark.slow
def test_the_table_and_the_files_equal_a_local_runs(cluster, study, local, tmp_path):
    segment(study, "--out", tmp_path, *cluster.flags)
    assert list(column(tmp_path, "error").values()) == [*[""] * 5, "corrupt_image", "not_a_fundus"]
    files = [file.relative_to(local) for file in (*local.glob("*/*"), *local.glob("results.*"))]
    assert [file for file in files if (local / file).read_bytes() != (tmp_path / file).read_bytes()] == []
    loaded = noted(cluster, "loaded")
    assert len(set(loaded)) == len(loaded) == 4
    assert len({pid for pid, _ in loaded}) == 2

    row = rows_of(tmp_path)[0]
    chance, mask = (opened((tmp_path / row[name]).read_bytes()) for name in ("disc_probability", "disc_mask"))
    assert chance[mask > 0].mean() > 200
    assert chance[mask == 0].mean() < 5
    assert len(set(chance.flat)) > 50
    assert "--force" in column(tmp_path, "error_detail")["flat.png"]


@pytest.mark.slow
def test_the_workers_compare_visits_as_this_machine_does(cluster, study, tmp_path, monkeypatch):
    manifest = write(tmp_path, {"m.csv": "path,subject,visit,eye\n0.jpg,A,1,L\n2.jpg,A,2,L\n1.jpg,A,3,L\n"}) / "m.csv"
    run = *(study / f"{k}.jpg" for k in range(3)), "--task", "both", "--manifest", manifest, "--out", tmp_path
    with monkeypatch.context() as patch:
        patch.delattr("retinaseg.cohort.changes.stored.compare_visits")  # in this process, but not in the workers
        segment(*run, *cluster.flags)
    lines = rows_of(tmp_path, "changes.csv")
    assert [(line["same_eye"], line["changed"]) for line in lines] == [("true", ""), ("false", "")]  # 1.jpg is mirrored
    assert abs(float(lines[0]["artery_calibre_relative_change"])) < 0.03
    shutil.rmtree(tmp_path / "disc-comparisons")
    segment(*run, "--device", "cpu")
    assert rows_of(tmp_path, "changes.csv") == lines
    assert (tmp_path / lines[1]["picture"]).is_file()


@pytest.mark.slow
def test_a_killed_command_loses_and_repeats_no_row(cluster, study, local, tmp_path):
    command, _ = held(cluster, study, tmp_path)
    command.kill()
    command.wait()
    (cluster.folder / "hold").unlink()
    assert not (tmp_path / "results.csv").exists()
    segment(study, "--out", tmp_path, *cluster.flags)
    assert rows_of(tmp_path) == rows_of(local)
    assert pictures_match_the_table(tmp_path)
    begun = Counter(name for _, name in noted(cluster, "begun"))
    assert begun["3.jpg"] == 2
    assert 1 in (begun["0.jpg"], begun["1.jpg"], begun["2.jpg"])


@pytest.mark.slow
def test_a_killed_worker_loses_and_repeats_no_row(cluster, study, local, tmp_path):
    command, pid = held(cluster, study, tmp_path)
    next(worker for worker in cluster.workers if worker.pid == int(pid)).kill()
    (cluster.folder / "hold").unlink()
    assert command.wait(90) == 0, command.said()
    assert rows_of(tmp_path) == rows_of(local)
    assert pictures_match_the_table(tmp_path)
    assert len({pid for pid, name in noted(cluster, "begun") if name == "3.jpg"}) == 2


@pytest.mark.slow
def test_a_worker_with_other_checkpoints_stops_the_run_until_it_is_mended(cluster, study, store, tmp_path):
    shipped, theirs = store.default("disc-cup"), cluster.folder / "store"
    manifest = shipped.manifest.model_copy(update={"name": "mine"})
    publish(tmp_path / "store", manifest, shipped.weights())
    run = study / "0.jpg", "--out", tmp_path / "out", "--store", tmp_path / "store", "--disc-cup-model", "mine"
    assert "lacks the checkpoint mine:1" in segment(*run, *cluster.flags, status=1)
    publish(theirs, manifest.model_copy(update={"thresholds": {"disc": 0.4, "cup": 0.4}}), shipped.weights())
    assert "mine:1 differs" in segment(*run, *cluster.flags, status=1)
    shutil.copytree(tmp_path / "store", theirs, dirs_exist_ok=True)
    segment(*run, *cluster.flags)
    assert column(tmp_path / "out", "disc_cup_model") == {"0.jpg": "mine:1"}


@pytest.mark.slow
def test_a_worker_of_another_version_stops_the_run(cluster, study, tmp_path, monkeypatch):
    monkeypatch.setattr("service.backends.cluster.__version__", "9.9")
    said = segment(study, "--out", tmp_path, *cluster.flags, status=1)
    assert "The worker tcp://127.0.0.1:" in said
    assert "the command 9.9" in said


@pytest.mark.slow
def test_no_workers_yet_then_a_deadly_photograph_then_no_scheduler(tmp_path):
    photos = write(tmp_path / "in", {"a.jpg": "a", "b.jpg": "poison", "c.jpg": "ccc", "d.jpg": "dddd"})
    with Cluster(tmp_path, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0") as cluster:
        run = "service.cli", "segment", photos, "--scheduler", cluster.address, "--out"
        command = cluster.start(*run, tmp_path / "out")
        until(lambda: "has no workers" in command.said())
        worker = cluster.worker(FRAGILE)
        assert command.wait(90) == 0
        assert "1 failed for a temporary reason (worker_failed" in command.said()
        assert column(tmp_path / "out", "width") == {"a.jpg": "1", "b.jpg": "", "c.jpg": "3", "d.jpg": "4"}

        worker.terminate()
        worker.wait()
        command = cluster.start(*run, tmp_path / "again")
        until(lambda: "has no workers" in command.said())
        cluster.scheduler.kill()
        assert command.wait(90) == 1
        assert "same command resumes" in command.said()
        assert "Traceback" not in command.said()


@pytest.mark.slow
def test_a_paused_worker_is_worked_around_or_else_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("service.backends.cluster.PAUSE_SECONDS", 0)
    monkeypatch.setattr("service.backends.cluster.POLL_SECONDS", 0.1)
    photos = write(tmp_path / "in", {f"{k}.jpg": "x" * k for k in range(1, 9)})
    with Cluster(tmp_path, DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING="False") as cluster:
        flags = "--no-nanny", "--memory-limit", "0"  # or Dask would resume it at once
        healthy, _ = (cluster.worker(PAUSING.format(pauses=pauses), *flags) for pauses in (False, True))
        assert "so the others go on alone" in segment(photos, "--out", tmp_path / "a", "--scheduler", cluster.address)
        assert list(column(tmp_path / "a", "width").values()) == list("12345678")
        healthy.kill()
        said = segment(photos, "--out", tmp_path / "b", "--scheduler", cluster.address, status=1)
        assert "Every worker" in said
        assert "--memory-limit" in said


@pytest.mark.parametrize("failures", [1, 1000])
def test_a_lasting_gpu_fault_stops_the_run_and_a_brief_one_costs_nothing(store, run, monkeypatch, failures):
    faults = iter([RuntimeError("CUDA error: an illegal memory access was encountered\nMore.")] * failures)

    def faulty(*arguments):
        if fault := next(faults, None):
            raise fault
        return run(*arguments)

    model, setup = store.model("disc-cup", None), MagicMock()
    monkeypatch.setattr(cluster_worker, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(cluster_worker, "_model", lambda *_: model)
    runner = MagicMock(side_effect=faulty, device="cuda:0", precision="float32")
    monkeypatch.setattr(cluster_worker, "_loaded", MagicMock(return_value=(setup, store, runner)))
    job = Job(name="a.jpg", sha256="", tasks={"disc-cup": {"model": "any"}})
    answer = cluster_worker.work("", job.model_dump_json(), jpeg())
    if failures == 1:
        assert answer["row"]["cdr_vertical"] > 0
        assert not answer["row"]["error"]
    else:
        assert list(answer) == ["stop"]
        assert "failing on cuda:0: CUDA error: an illegal" in answer["stop"]


@pytest.mark.slow
def test_an_address_with_no_scheduler_is_named(study, tmp_path, monkeypatch):
    monkeypatch.setattr("service.backends.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf, socket.create_server(("127.0.0.1", 0)) as silent:
        deaf.bind(("127.0.0.1", 0))
        for port in (deaf.getsockname()[1], silent.getsockname()[1]):
            said = segment(study, "--out", tmp_path, "--scheduler", f"127.0.0.1:{port}", status=1)
            assert f"No Dask scheduler answers at 127.0.0.1:{port}" in said
            assert len(said.splitlines()) == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--scheduler", ""], "tcp://HOST:PORT"),
        (["--scheduler", "scheduler.json"], "tcp://HOST:PORT"),
        (["--scheduler", "", "--url", ""], "not both"),
        (["--scheduler", "x", "--workers", "2"], "Leave out --workers"),
        (["--url", "", "--probabilities"], "sends no probability maps"),
    ],
)
def test_flags_that_cannot_work_are_refused_at_once(study, tmp_path, flags, said):
    assert said in segment(study, "--out", tmp_path / "out", *flags, status=1)
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named(study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in segment(study, "--out", tmp_path, "--scheduler", "", status=1)


@pytest.mark.parametrize(("threads", "size", "most"), [(0, 9, 2), (3, 9, 6), (5000, 9, 512), (5000, 32 << 20, 16)])
def test_the_tasks_in_flight_are_bounded(threads, size, most):
    client = MagicMock(
        **{"scheduler_info.return_value": {"workers": {"a": {"nthreads": threads, "status": "running"}}}}
    )
    backend = Backend(client, "there", Settings(), print)
    backend.segment(MagicMock(), bytes(size))
    assert backend.parallel == most

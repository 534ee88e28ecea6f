"""`make check-gpu` must be able to fail."""

from types import SimpleNamespace

import pytest

from tests import check_gpu


@pytest.mark.parametrize(("graphs", "fails"), [(0, True), (12, False)])
def test_it_checks_the_named_gpu_and_fails_without_graphs(monkeypatch, tmp_path, graphs, fails):
    commands = []
    monkeypatch.chdir(tmp_path)
    (tmp_path / "benchmark.json").touch()
    monkeypatch.setattr(check_gpu, "worker_devices", lambda device, _: [device])
    monkeypatch.setattr(check_gpu, "runs", lambda *command: commands.append(command) or True)
    monkeypatch.setattr(check_gpu, "compare", lambda _: True)
    monkeypatch.setattr(check_gpu.Results, "model_validate_json", lambda _: SimpleNamespace(cuda_graphs=graphs))
    with pytest.raises(SystemExit) as ending:
        check_gpu.main("cuda:1")
    assert ending.value.code == fails
    tests, benchmark = commands
    assert "--device=cuda:1" in tests
    assert "cuda:1" in benchmark

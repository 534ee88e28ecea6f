import inspect
import socket

import pytest
from typer.testing import CliRunner

from model_store.store import Store
from retinaseg import __version__
from service import cli
from service.catalogue import catalogue
from service.settings import Settings
from training.cli import app as training


def test_models_lists_the_store(store):
    output = CliRunner().invoke(cli.app, ["models"]).output
    assert all(checkpoint.manifest.name in output for checkpoint in store.checkpoints)
    assert "research" in output
    assert output.rindex("default") < output.index("for earlier studies")


def test_every_setting_but_the_key_is_a_flag():
    assert set(inspect.signature(cli.serve).parameters) - {"context"} == set(Settings.model_fields) - {"api_key"}


def test_a_flag_beats_its_variable(monkeypatch):
    served, variables = [], {"RETINASEG_PORT": "1", "RETINASEG_WORKERS": "3", "RETINASEG_API_KEY": ""}
    monkeypatch.setattr("service.api.app.serve", served.append)
    CliRunner().invoke(cli.app, ["serve", "--port", "2", "--compare", "--store", "."], env=variables)
    assert (served[0].port, served[0].workers, served[0].compare, served[0].api_key) == (2, 3, True, None)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--device cuda:99", "cuda:99 is not available"),
        ("--store no-such-folder", "store"),
        ("--workers 0", "workers"),
        ("--precision half", "float32"),
        ("--device cpu --vessel-model nothing", "There is no vessel model"),
        ("--device cpu --port {port}", "Use another --port"),
    ],
)
def test_a_start_that_cannot_work_says_why(monkeypatch, flags, said):
    monkeypatch.setattr("service.api.app.log_as_json", lambda: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(cli.app, ["serve", *flags.format(port=taken.getsockname()[1]).split()])
    assert result.exit_code == 1
    assert said in result.output


def test_both_commands_give_the_version():
    assert {CliRunner().invoke(app, ["--version"]).output for app in (cli.app, training)} == {
        f"retinaseg {__version__}\n"
    }


def test_the_list_of_models_begins_with_the_current_ones_and_a_pinned_default_is_one():
    entries = catalogue(Store(defaults={"vessel": "retinaseg-vessel:1"})).models
    marks = [entry.current for entry in entries]
    assert marks == sorted(marks, reverse=True)
    current = {str(entry) for entry in entries if entry.current}
    assert "retinaseg-vessel:1" in current
    assert not current & {"retinaseg-disc-cup:1", "vessel-ag-net:1"}

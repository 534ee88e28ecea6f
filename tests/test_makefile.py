"""Which PyTorch `make` installs. A script that only notes its arguments stands in for pip."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.serving import tool

PIP = '#!/bin/sh\necho "$@" >> calls\ncase "$*" in {fails}) exit 1;; esac\n'


def installs(folder, *variables, fails="show*"):
    shutil.copy(Path(__file__).parents[1] / "Makefile", folder)
    (folder / "pyproject.toml").touch()
    (pip := folder / ".venv/bin/pip").parent.mkdir(parents=True)
    pip.write_text(PIP.format(fails=fails))
    pip.chmod(0o755)
    command = [tool("make"), ".venv/.installed", "PYTHON=true", "SYSTEM=Linux", "NVIDIA_DRIVER=", "TORCH=", *variables]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    first, *torch, last = (call for call in (folder / "calls").read_text().splitlines() if call.startswith("install"))
    assert (first, last) == ("install pip>=24", "install -e .")
    return torch


@pytest.mark.parametrize("fails", ["show*", "*torch*"], ids=["it can be had", "it can't"])
def test_without_a_driver_the_cpu_build_is_tried(tmp_path, fails):
    (call,) = installs(tmp_path, fails=fails)
    assert "+cpu" in call


@pytest.mark.parametrize("variable", ["NVIDIA_DRIVER=/usr/bin/nvidia-smi", "SYSTEM=Darwin"])
def test_elsewhere_the_default_build_is_taken(tmp_path, variable):
    assert installs(tmp_path, variable) == []


def test_an_installed_build_is_kept(tmp_path):
    assert installs(tmp_path, fails="nothing") == []


def test_a_named_build_wins(tmp_path):
    assert installs(tmp_path, "TORCH=torch==2.12.0") == ["install torch==2.12.0"]

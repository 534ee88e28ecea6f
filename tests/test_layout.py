import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("package", "barred"), [("model_store", "service|training"), ("service", "training"), ("training", "service")]
)
def test_packages_import_only_downwards(package, barred):
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert not [file for file in files if re.search(rf"^\s*(from|import) ({barred})\b", file.read_text(), re.M)]


def test_the_http_process_never_loads_torch():
    program = "import sys, service.cli, service.api.app, service.cohort.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0

"""0.1.0.txt lists that release's names. Each must still import from where it was, and take the same arguments."""

import inspect
from importlib import import_module
from pathlib import Path

import pytest

from model_store.moved import MOVED

RELEASED = dict(line.partition(" ")[::2] for line in (Path(__file__).parent / "0.1.0.txt").read_text().splitlines())
# Constants that only configured the decoders that were replaced.
RETIRED = ("BY_PILLOW", "BY_GDCM", "GDCM_", "JPEG2000_")


def fields(kind):
    return {name for base in getattr(kind, "__mro__", ()) for name in vars(base).get("__annotations__", ())}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_and_arguments(module):
    imported = import_module(module)
    for entry in (entry for entry in RELEASED[module].split() if not entry.startswith(RETIRED)):
        path, is_function, arguments = entry.removesuffix(")").partition("(")
        outer, _, name = path.rpartition(".")
        holder = getattr(imported, outer) if outer else imported
        assert hasattr(holder, name) or name in fields(holder), path
        if is_function and inspect.isfunction(found := inspect.getattr_static(holder, name)):
            old, now = list(filter(None, arguments.split(","))), list(inspect.signature(found).parameters.values())
            assert [parameter.name for parameter in now[: len(old)]] == old, path
            assert all(p.default is not p.empty or p.kind.name.startswith("VAR") for p in now[len(old) :]), path


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_is_the_very_module(old, new):
    assert old in RELEASED and import_module(old) is import_module(new) and import_module(new).__spec__.name == new

"""Each .txt lists a release's names. They must still import from where it was, and take the same arguments."""

import inspect
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path

import pytest

from model_store.moved import MOVED

RELEASED = {
    (file.stem, module): entries
    for file in sorted(Path(__file__).parent.glob("*.txt"))
    for module, *entries in map(str.split, file.read_text().splitlines())
}
# Constants that only configured the decoders that were replaced.
RETIRED = ("BY_PILLOW", "BY_GDCM", "GDCM_", "JPEG2000_")


def fields(kind):
    return {name for base in getattr(kind, "__mro__", ()) for name in vars(base).get("__annotations__", ())}


@pytest.mark.parametrize(("release", "module"), RELEASED)
def test_released_names_and_arguments(release, module):
    imported = import_module(module)
    for entry in (entry for entry in RELEASED[release, module] if not entry.startswith(RETIRED)):
        path, is_function, arguments = entry.removesuffix(")").partition("(")
        outer, _, name = path.rpartition(".")
        holder = getattr(imported, outer) if outer else imported
        assert hasattr(holder, name) or name in fields(holder), path
        if inspect.isclass(kind := getattr(holder, name, None)) and (is_dataclass(kind) or hasattr(kind, "_fields")):
            now = inspect.signature(kind).parameters
            members = (one.partition(".")[2] for one in RELEASED[release, module] if one.startswith(f"{path}."))
            old = [member for member in members if member in now]
            own = [field for field in now if field in vars(kind).get("__annotations__", now) and field[0] != "_"]
            assert own[: len(old)] == old, path
            assert all(now[new].default is not now[new].empty for new in own[len(old) :]), path
        if is_function and inspect.isfunction(found := inspect.getattr_static(holder, name)):
            old, now = list(filter(None, arguments.split(","))), list(inspect.signature(found).parameters.values())
            assert [parameter.name for parameter in now[: len(old)]] == old, path
            assert all(p.default is not p.empty or p.kind.name.startswith("VAR") for p in now[len(old) :]), path


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_is_the_very_module(old, new):
    assert any(module == old for _, module in RELEASED)
    assert import_module(old) is import_module(new) and import_module(new).__spec__.name == new

import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = "model_store", "retinaseg", "service", "training"


def test_the_http_process_never_loads_torch():
    program = "import sys, service.cli, service.api.app, service.backends.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.fixture(scope="module")
def imports():
    """The modules that each module imports. Imports inside functions count too."""
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_modules_import_each_other(imports):
    """A cycle raises `CycleError`, which names its modules."""
    assert set(PACKAGES) <= set(TopologicalSorter(imports).static_order())


def test_no_two_folders_import_each_other(imports):
    """Of two folders side by side, with all that they hold, only one may import the other, even through a third."""
    imported_folders = defaultdict(set)
    for importer, modules in imports.items():
        for imported in modules:
            parts = zip(importer.split("."), imported.split("."), strict=False)
            depth = next((depth for depth, (ours, theirs) in enumerate(parts, 1) if ours != theirs), 0)
            one, other = (Path(*module.split(".")[:depth]) for module in (importer, imported))
            if depth and (ROOT / one).is_dir() and (ROOT / other).is_dir():
                imported_folders[one].add(other)
    order = list(TopologicalSorter(imported_folders).static_order())  # a cycle raises `CycleError`, which names it
    assert order.index(Path("retinaseg/measures")) < order.index(Path("retinaseg/result"))


def test_no_folder_has_more_than_15_python_files():
    counts = Counter(file.parent for folder in (*PACKAGES, "tests") for file in (ROOT / folder).rglob("*.py"))
    assert len(counts) > 30
    assert not {str(folder): count for folder, count in counts.items() if count > 15}

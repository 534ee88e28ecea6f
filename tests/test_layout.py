import subprocess
import sys
from collections import Counter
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
    """Folders side by side, each with everything below it."""
    edges = set()
    for importer, modules in imports.items():
        for imported in modules:
            ours = importer.split(".")
            theirs = imported.split(".")
            for depth in range(1, min(len(ours), len(theirs)) + 1):
                edge = "/".join(ours[:depth]), "/".join(theirs[:depth])
                if edge[0] != edge[1]:
                    edges.add(edge)
                    break
    edges = {edge for edge in edges if all((ROOT / path).is_dir() for path in edge)}
    assert ("training/fitting", "training/examples") in edges
    assert sorted(edge for edge in edges if edge[::-1] in edges) == []


def test_no_folder_has_more_than_15_python_files():
    counts = Counter(file.parent for folder in (*PACKAGES, "tests") for file in (ROOT / folder).rglob("*.py"))
    assert len(counts) > 30
    assert not {str(folder): count for folder, count in counts.items() if count > 15}

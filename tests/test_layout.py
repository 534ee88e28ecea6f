import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
PACKAGES = "model_store", "retinaseg", "service", "training"


def test_the_http_process_never_loads_torch():
    program = "import sys, service.cli, service.api.app, service.backends.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_no_modules_import_each_other():
    """Imports inside functions count too. A cycle raises `CycleError`, which names its modules."""
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(PACKAGES) <= set(TopologicalSorter(imports).static_order())


def test_no_folder_has_more_than_15_python_files():
    counts = Counter(file.parent for folder in (*PACKAGES, "tests") for file in (ROOT / folder).rglob("*.py"))
    assert len(counts) > 30
    assert not {str(folder): count for folder, count in counts.items() if count > 15}

from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent


def test_no_two_folders_import_each_other():
    """Of two folders side by side, with all that they hold, only one may import the other, even through a third."""
    packages = "model_store", "retinaseg", "service", "training"
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = defaultdict(set)
    for importer in graph.modules:
        for imported in graph.find_modules_directly_imported_by(importer):
            ours, theirs = Path(*importer.split(".")), Path(*imported.split("."))
            for depth in range(1, min(len(ours.parts), len(theirs.parts)) + 1):
                one, other = Path(*ours.parts[:depth]), Path(*theirs.parts[:depth])
                if one != other:
                    if (ROOT / one).is_dir() and (ROOT / other).is_dir():
                        imports[one].add(other)
                    break
    order = list(TopologicalSorter(imports).static_order())  # a cycle raises `CycleError`, which names its folders
    assert order.index(Path("retinaseg/measures")) < order.index(Path("retinaseg/result"))

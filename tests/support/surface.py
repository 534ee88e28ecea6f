"""A tree's public names with their arguments. `python -m tests.support.surface CHECKOUT` prints them."""

import ast
import sys
from pathlib import Path


def _defined(body, within=""):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if not node.name.startswith("_") or node.name == "__init__":
                yield f"{within}{node.name}({','.join(argument.arg for argument in node.args.args)})"
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield within + node.name
            yield from _defined(node.body, f"{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                names = (part.id for part in ast.walk(target) if isinstance(part, ast.Name))
                yield from (within + name for name in names if not name.startswith("_") and name != "log")


def surface(root):
    for file in sorted(file for name in ("model_store", "service", "training") for file in (root / name).rglob("*.py")):
        module = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        yield " ".join([module, *_defined(ast.parse(file.read_text()).body)])


if __name__ == "__main__":
    print("\n".join(surface(Path(sys.argv[1]))))

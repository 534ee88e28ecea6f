"""Runs the examples of the guides, and writes their output and their pictures back.

python docs/update_guides.py [GUIDE.md ...]

Every `python` block is run, and so is every `sh` block that is followed by a `text` block, which gets the output.
A picture that a guide shows as `images/NAME` is the file NAME that its examples wrote.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from service import SAMPLE
from service.benchmark.server import LocalServer

DOCS = Path(__file__).resolve().parent
GUIDES = [DOCS / "guides" / f"{name}.md" for name in ("analyse-a-photograph", "run-a-study", "deploy", "fine-tune")]
EXAMPLE = re.compile(
    r"^(?P<block>```(?P<language>python|sh)\n(?P<code>(?:(?!```).*\n)*)```\n)(?P<output>\n```text\n(?:(?!```).*\n)*```\n)?",
    re.MULTILINE,
)
PICTURE = re.compile(r"\]\(images/([^)]+)\)")
DOCUMENTED_URL = "http://127.0.0.1:8000"
PICTURE_SIZE = 900, 560


def run_shell(code: str) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "110", "no_proxy": "127.0.0.1"}
    command = ["bash", "-eo", "pipefail", "-c", code]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"This example failed:\n{code}\n{done.stdout}")
    return done.stdout


def run_examples(page: str, folder: Path, url: str) -> str:
    """The page with fresh outputs. The examples run in `folder`, which stands for the repository, against `url`."""
    (folder / "service/viewer").mkdir(parents=True, exist_ok=True)
    shutil.copy(SAMPLE, folder / "service/viewer")
    shutil.copy(DOCS.parent / "README.md", folder)
    names: dict[str, Any] = {"__name__": "example"}

    def run(example: re.Match[str]) -> str:
        code, printed = example["code"].replace(DOCUMENTED_URL, url), io.StringIO()
        if example["language"] == "python":
            with redirect_stdout(printed):
                exec(code, names)
        elif example["output"]:
            printed.write(run_shell(code))
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return f"{example['block']}\n```text\n{lines}```\n" if example["output"] else example["block"]

    with chdir(folder):
        return EXAMPLE.sub(run, page)


def update(guide: Path) -> None:
    page = guide.read_text("utf-8")
    with TemporaryDirectory() as folder, ExitStack() as stack:
        url = stack.enter_context(LocalServer(Path(folder, "server.log"))).url if DOCUMENTED_URL in page else ""
        page = run_examples(page, Path(folder), url)
        for name in PICTURE.findall(page):
            with Image.open(Path(folder, name)) as picture:
                picture.thumbnail(PICTURE_SIZE)
                picture.save(guide.parent / "images" / name, quality=88)
    guide.write_text(page, "utf-8")


if __name__ == "__main__":
    for guide in [Path(name).resolve() for name in sys.argv[1:]] or GUIDES:
        update(guide)

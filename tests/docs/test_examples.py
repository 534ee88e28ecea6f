"""The manual's examples run."""

import re
import runpy

import pytest
from PIL import Image
from skimage.data import chelsea

from tests.support.manual import ROOT, read
from tests.support.objects import photograph
from tests.support.pictures import jpeg
from tests.support.serving import tool

pytestmark = pytest.mark.slow

SCRIPT = runpy.run_path(str(ROOT / "docs/update_guides.py"))


def outputs(page):
    """Their words, less the numbers and the arithmetic, which depend on the processor and on earlier requests."""
    texts = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    return [re.sub(r"(b?float|int)?\d+(\.\d+)?", "0", text).split() for text in texts]


@pytest.mark.parametrize("guide", SCRIPT["GUIDES"], ids=lambda guide: guide.stem)
def test_a_guide_gives_the_output_and_the_pictures_that_it_shows(guide, server, tmp_path):
    tool("curl"), tool("jq")
    shown = read(guide)
    fresh = SCRIPT["run_examples"](shown, tmp_path, server.url)
    assert all(outputs(fresh))
    assert all((tmp_path / name).exists() for name in SCRIPT["PICTURE"].findall(shown))
    if guide.stem == "fine-tune":  # the lines of a training run vary with its scores
        assert "Published own-disc-cup:1" in fresh
    else:
        assert outputs(fresh) == outputs(shown), "Run python docs/update_guides.py"


@pytest.mark.parametrize(
    ("page", "printed", "written"),
    [
        ("README.md", "good", []),
        ("docs/api.md", "'level': 0.9", []),
        ("docs/library.md", "not_a_fundus", []),
        ("docs/dicom.md", "", ["seg.dcm", "sr.dcm"]),
        ("docs/measurements.md", "segments,", ["crae.png"]),
    ],
)
def test_a_reference_pages_programs_run(page, printed, written, server, tmp_path):
    (tmp_path / "eye.jpg").write_bytes(jpeg())
    (tmp_path / "eye.dcm").write_bytes(photograph())
    Image.fromarray(chelsea()).save(tmp_path / "cat.jpg")
    program = "".join(re.findall(r"```python\n(.*?)```", read(page), re.DOTALL))
    ran = SCRIPT["run_examples"](f"```python\n{program}```\n\n```text\n```\n", tmp_path, server.url)
    assert printed in ran.partition("```text")[2]
    assert all((tmp_path / name).exists() for name in written)

import pytest

import retinaseg
from retinaseg.measures.explanations import Explanation
from retinaseg.measures.explanations.canvas import Canvas
from tests.support.pictures import fundus


@pytest.fixture(scope="session")
def analysed():
    return retinaseg.analyse(fundus(), pixel_size_um=18)


@pytest.fixture
def written(monkeypatch):
    """All the text of the pictures that are drawn."""
    texts, captioned, label = [], Explanation.captioned, Canvas.label
    labels = []

    def note_label(canvas, text, *rest):
        labels.append(text)
        label(canvas, text, *rest)

    def note_footer(explanation):
        sentences = [*(warning.message for warning in explanation.warnings), explanation.caption]
        texts.extend([explanation.title, " ".join(sentences).strip(), *labels])
        labels.clear()
        return captioned(explanation)

    monkeypatch.setattr(Canvas, "label", note_label)
    monkeypatch.setattr(Explanation, "captioned", note_footer)
    return texts

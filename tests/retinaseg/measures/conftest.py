import pytest

import retinaseg
from retinaseg.measures.explanations.canvas import Canvas
from tests.support.pictures import fundus


@pytest.fixture(scope="session")
def analysed():
    return retinaseg.analyse(fundus(), pixel_size_um=18)


@pytest.fixture
def written(monkeypatch):
    """All the text of the pictures that are drawn."""
    texts, finish = [], Canvas.finish

    def spy(canvas, title, caption):
        texts.extend([title, caption, *(label[0] for label in canvas._labels)])
        return finish(canvas, title, caption)

    monkeypatch.setattr(Canvas, "finish", spy)
    return texts

from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from retinaseg.pages.plots import histogram


@pytest.mark.parametrize("values", [[0.5], [0.1, 0.2, 0.2, 0.9]])
def test_a_histogram_counts_every_value_and_keeps_its_label_as_text(values):
    plot = histogram("CDR", values, "<b>$x$")
    assert plot.axes.patches[0].get_data().values.sum() == len(values)
    assert plot.caption.endswith(f"of {len(values)}")
    svg = ElementTree.fromstring(unquote(plot.uri.partition(",")[2]))
    assert "<b>$x$" in svg.itertext()
    assert plot.uri == histogram("CDR", values, "<b>$x$").uri

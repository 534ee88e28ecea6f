import pytest

import retinaseg
from tests.support.pictures import fundus


@pytest.fixture(scope="session")
def analysed():
    return retinaseg.analyse(fundus(), pixel_size_um=18)

from retinaseg.cohort.table import table_text
from retinaseg.options import Wishes
from tests.support.cohort import write


def test_rows_give_the_same_table_without_a_folder(stand_in, tmp_path):
    stand_in.run(write(tmp_path / "in", {"=é.jpg": "0.7"}), "--out", tmp_path / "out")
    row = stand_in.analyse(b"0.7", {"vessel": "vessel-ag-net", "disc-cup": "disc-cup-ag-net"}, Wishes()).row()
    header, line = table_text([row | {"path": "=é.jpg"}]).encode().splitlines()
    written = (tmp_path / "out/results.csv").read_bytes().splitlines()
    assert header == written[0] and line.split(b",")[:30] == written[1].split(b",")[:30]
    assert line.startswith("'=é.jpg,".encode())

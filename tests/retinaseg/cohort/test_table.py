import csv

import pyarrow as pa
import pyarrow.parquet as pq

from retinaseg.catalogue.columns import Column, dictionary
from retinaseg.catalogue.options import Options
from retinaseg.cohort.outputs.parquet import write_parquet
from retinaseg.cohort.tabulating.table import table_text
from retinaseg.measures.segments import SCHEMA
from tests.support.cohort import rows_of, write


def test_rows_give_the_same_table_without_a_folder(stand_in, tmp_path):
    stand_in.run(write(tmp_path / "in", {"=é.jpg": "0.7"}), "--out", tmp_path / "out")
    row = stand_in.analyse(b"0.7", {"vessel": "vessel-ag-net", "disc-cup": "disc-cup-ag-net"}, Options()).row()
    header, line = table_text([row | {"path": "=é.jpg"}]).encode().splitlines()
    written = (tmp_path / "out/results.csv").read_bytes().splitlines()
    assert header == written[0]
    assert line.split(b",")[:30] == written[1].split(b",")[:30]
    assert line.startswith("'=é.jpg,".encode())


def test_every_column_is_defined_and_typed(stand_in, tmp_path):
    manifest = "path,subject,eye,code,width\n=a.jpg,007,R,010,=1\nb.jpg,007,L,,\n"
    write(tmp_path, {"=a.jpg": "0.7", "b.jpg": "corrupt_image", "m.csv": manifest})
    stand_in.run(tmp_path, "--out", out := tmp_path / "a:b", "--manifest", tmp_path / "m.csv", "--cup-style", "0.8")
    with (out / "columns.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = {line["column"]: line for line in csv.DictReader(file)}
    table = pq.read_table(out / "results.parquet")
    assert list(lines) == table.column_names == list(rows_of(out)[0])
    assert all(line["definition"] for line in lines.values())
    crae = dictionary()["crae_px"]
    assert [lines["crae_px"][name] for name in ("definition", "unit", "type")] == [crae.definition, "px", "float"]
    assert lines["crae_px"]["icc"] == str(crae.icc or "")
    assert lines["path"]["experimental"] == ""

    types = {"avr": "double", "width": "int64", "rim_isnt": "bool", "crae_widths_px": "list<element: double>"}
    assert {name: str(table.schema.field(name).type) for name in types} == types
    first, second = table.to_pylist()
    expected = {"path": "=a.jpg", "subject": "007", "code": "010", "manifest_width": "=1", "cup_style": "0.8"}
    assert first.items() >= (expected | {"cdr_vertical": 0.7, "width": 8, "error": None}).items()
    assert (second["cdr_vertical"], second["error"], second["code"]) == (None, "corrupt_image", None)


def test_parquet_keeps_every_row_of_several_groups(tmp_path):
    write_parquet(tmp_path / "t.parquet", [Column("k", "", type=int)], ({"k": k} for k in range(4321)))
    assert pq.read_table(tmp_path / "t.parquet")["k"].to_pylist() == list(range(4321))


def test_segments_are_written_on_request_and_follow_the_table(stand_in, photos, out, monkeypatch):
    one = pa.Table.from_pylist([{"segment": 0, "x": [1, 2]}], SCHEMA.with_metadata({"field_area_px": "64"}))
    monkeypatch.setattr("retinaseg.result.result.Result.segments", lambda _: one)
    assert not (out / "segments.parquet").exists()
    assert "segments.parquet lacks 'od.jpg'; 'os.jpg'" in stand_in.run(photos / "later", "--out", out, "--segments")
    stand_in.run(photos, "--out", out, "--segments")
    assert stand_in.sent == ["0.3", "0.7"]
    (photos / "os.jpg").unlink()
    stand_in.run(photos, "--out", out)
    table = pq.read_table(out / "segments.parquet", columns=["path", "x", "field_area_px"])
    assert table.to_pydict() == {"path": ["later/od.jpg", "od.jpg"], "x": [[1, 2]] * 2, "field_area_px": [64] * 2}

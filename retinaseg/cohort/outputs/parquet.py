"""results.parquet, which is the table with its types and its text unquoted, and segments.parquet."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from retinaseg.catalogue.columns import Column
from retinaseg.catalogue.row import Row
from retinaseg.cohort.tabulating.manifest_columns import as_number
from retinaseg.measures.segments import SCHEMA

PARQUET = "results.parquet"
SEGMENTS = "segments.parquet"
TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string(), list: pa.list_(pa.float64())}
# Rows are many times larger as dicts than as arrays, and the writer keeps a note of each group until the end.
BATCH_ROWS = 250
GROUP_BATCHES = 8
GROUP_PHOTOGRAPHS = 100
SEGMENT_SCHEMA = pa.schema([("path", pa.string()), *SCHEMA, ("field_area_px", pa.float64())])


def _typed_cells(column: Column, rows: Sequence[Row]) -> list[object]:
    values = [row.get(column.name) for row in rows]
    if column.type is str:
        return [None if value in (None, "") else str(value) for value in values]
    return [as_number(value, column.type) if isinstance(value, str) else value for value in values]


def _batches(columns: Sequence[Column], schema: pa.Schema, rows: Iterator[Row]) -> Iterator[pa.RecordBatch]:
    while batch := list(islice(rows, BATCH_ROWS)):
        yield pa.record_batch([_typed_cells(column, batch) for column in columns], schema=schema)


def write_parquet(file: Path, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    schema = pa.schema(
        pa.field(column.name, TYPES[column.type], metadata={"definition": column.definition, "unit": column.unit})
        for column in columns
    )
    batches = _batches(columns, schema, iter(rows))
    # Python opens the file, since Arrow takes no path that isn't UTF-8, and reads one with a colon as an address.
    with file.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        while group := list(islice(batches, GROUP_BATCHES)):
            writer.write_table(pa.Table.from_batches(group))
            del group  # or two groups are held while the next is made


def segments_file(segments: pa.Table) -> bytes:
    """One photograph's vessel segments. They are written when it is segmented, and gathered at the end of the run."""
    stream = io.BytesIO()
    pq.write_table(segments, stream)
    return stream.getvalue()


def _named_segments(path: str, file: Path) -> pa.Table:
    """A photograph's name and its field's area become columns, since a gathered table has one set of metadata."""
    table = pq.ParquetFile(pa.BufferReader(file.read_bytes())).read(use_threads=False)
    area = float((table.schema.metadata or {}).get(b"field_area_px", "nan"))
    paths = pa.repeat(path, len(table))
    areas = pa.repeat(area, len(table))
    return pa.table([paths, *table.select(SCHEMA.names).columns, areas], schema=SEGMENT_SCHEMA)


def write_segments(file: Path, photographs: Iterable[tuple[str, Path]]) -> None:
    """`photographs` gives each one's name in the table, and its file of segments."""
    tables = (_named_segments(path, own) for path, own in photographs)
    with file.open("wb") as stream, pq.ParquetWriter(stream, SEGMENT_SCHEMA) as writer:
        while group := list(islice(tables, GROUP_PHOTOGRAPHS)):
            writer.write_table(pa.concat_tables(group))

"""A small file that unpacks to a large table is refused before the memory is taken."""

import gzip
import tracemalloc

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ksvm_exp.errors import InputError
from ksvm_exp.tables.io import contents as limits
from ksvm_exp.tables.sources import load_table

REPEATED = pa.DictionaryArray.from_arrays(np.zeros(2000, dtype=np.int32), ["x" * 1000])
TEXT = REPEATED.cast(pa.string())


@pytest.fixture(autouse=True)
def limit_of_one_megabyte(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)


@pytest.mark.parametrize(
    ("column", "writing"),
    [
        (TEXT, {}),
        (TEXT, {"use_dictionary": False}),
        (TEXT, {"use_dictionary": False, "column_encoding": {"x": "DELTA_BYTE_ARRAY"}}),
        (TEXT.cast(pa.binary()).cast(pa.binary(1000)), {}),
        (pa.ListArray.from_arrays(np.arange(2001), TEXT), {}),
        (pa.StructArray.from_arrays([TEXT], ["inner"]), {}),
        (pa.ListArray.from_arrays(np.arange(2001) * 100, np.zeros(200_000)), {}),
    ],
    ids=["dictionary", "plain", "delta", "fixed", "list", "struct", "list of numbers"],
)
def test_parquet_is_measured_before_it_is_read(column, writing, tmp_path, monkeypatch):
    table = pa.table({"x": column, "z": np.arange(2000) % 7, "y": np.arange(2000) % 2})
    pq.write_table(table[:20], tmp_path / "small", compression="zstd", **writing)
    assert load_table(tmp_path / "small")[0].rows == 20
    pq.write_table(table, tmp_path / "large", compression="zstd", **writing)
    assert (tmp_path / "large").stat().st_size < 50_000
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(InputError, match=r"Unpacked.*limit of 1 MB"):
        load_table(tmp_path / "large")


def test_a_compressed_file_is_measured_without_being_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**7)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 3_000_000, compresslevel=1))
    tracemalloc.start()
    with pytest.raises(InputError, match="Unpacked"):
        load_table(tmp_path / "t.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 10**6


@pytest.mark.parametrize(
    ("rows", "cell", "cause"),
    [
        (0, "XFD1048576", "Cell XFD1048576 lies far outside"),
        (20, "XFD1048576", "Cell XFD1048576 lies far outside"),
        (20, "XFD3", "Cell XFD3 lies far outside"),
        (400, "E350", "Row 350 has a cell to the right"),
    ],
)
def test_a_stray_cell_of_a_workbook_is_cited(rows, cell, cause, tmp_path):
    book = openpyxl.Workbook()
    for k in range(rows):
        book.active.append([k / 7, k % 2])
    book.active[cell] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=cause):
        load_table(tmp_path / "t.xlsx")

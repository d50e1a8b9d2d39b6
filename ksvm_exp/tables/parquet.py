"""Parquet, whose few bytes can stand for very many: a repeated value is stored once."""

import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ksvm_exp.tables.contents import Contents, contents_of_frame
from ksvm_exp.tables.limits import check_bytes, check_shape


def read_parquet(content: bytes) -> Contents:
    file = pq.ParquetFile(io.BytesIO(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    _check_stored_size(file.metadata)
    _check_size_of_text(content, file.metadata)
    frame = file.read().to_pandas()
    contents = contents_of_frame(frame, "Parquet")
    if not contents.side and not isinstance(frame.index, pd.RangeIndex):
        contents.notes.append("its index left out")
    return contents


def _chunks(metadata: pq.FileMetaData) -> Iterator[tuple[int, pq.ColumnChunkMetaData]]:
    for group in range(metadata.num_row_groups):
        for column in range(metadata.num_columns):
            yield column, metadata.row_group(group).column(column)


def _check_stored_size(metadata: pq.FileMetaData) -> None:
    """What the file's own index tells. It counts each item of a cell that holds a list."""
    size = 0
    for column, chunk in _chunks(metadata):
        bytes_each = max(8, metadata.schema.column(column).length or 0)
        size += max(chunk.total_uncompressed_size, bytes_each * chunk.num_values)
    check_bytes(size)


def _check_size_of_text(content: bytes, metadata: pq.FileMetaData) -> None:
    """Text is measured in a first reading, as a dictionary of its distinct values."""
    texts = [(k, chunk) for k, chunk in _chunks(metadata) if chunk.physical_type == "BYTE_ARRAY"]
    if not texts:
        return
    # Arrow cannot read delta encodings as a dictionary, so those come a few rows at a time.
    deltas = {k for k, chunk in texts if any(name.startswith("DELTA") for name in chunk.encodings)}
    file = pq.ParquetFile(io.BytesIO(content), read_dictionary={k for k, _ in texts} - deltas)
    size = 0
    for batch in file.iter_batches(batch_size=64 if deltas else 65_536):
        size += sum(map(_decoded_size, batch.columns))
        check_bytes(size)


def _decoded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_decoded_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _decoded_size(array.values)
    return int(array.nbytes)

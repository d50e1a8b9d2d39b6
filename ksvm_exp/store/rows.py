"""A run's rows in memory, by table and cell."""

from collections import defaultdict

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ksvm_exp.store.schema import ROW_IDENTITY, TABLES


class Rows:
    def __init__(self) -> None:
        self._parts: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)
        self._frames: dict[tuple[str, str], pd.DataFrame] = {}

    def add(self, table: str, cell: str, rows: pa.Table) -> None:
        self._parts[table, cell].append(rows)
        self._frames.pop((table, cell), None)

    def add_shard(self, table: str, shard: pa.Table) -> None:
        for cell, rows in split_by_cell(table, shard).items():
            self.add(table, cell, rows)

    def of(self, table: str, cell: str) -> pd.DataFrame:
        """A cell's rows in a fixed order, whatever the order in which they arrived."""
        if (table, cell) not in self._frames:
            self._frames[table, cell] = self._frame(table, cell)
        return self._frames[table, cell]

    def _frame(self, table: str, cell: str) -> pd.DataFrame:
        parts = self._parts[table, cell]
        if not parts:
            return TABLES[table].empty_table().to_pandas()
        identity = ROW_IDENTITY[table]
        frame = pa.concat_tables(parts).to_pandas().drop_duplicates(identity)
        return frame.sort_values(identity, ignore_index=True)


def split_by_cell(table: str, shard: pa.Table) -> dict[str, pa.Table]:
    """A shard's rows without their key columns."""
    rows = shard.select(TABLES[table].names).cast(TABLES[table])
    cells = shard["cell"]
    return {cell: rows.filter(pc.equal(cells, cell)) for cell in cells.unique().to_pylist()}

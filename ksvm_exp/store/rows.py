"""A run's rows in memory, by table and cell, and a store that keeps them nowhere else."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ksvm_exp.store.schema import CPU_USES, ROW_IDENTITY, TABLES, RowRequest

_EMPTY = {table: schema.empty_table() for table, schema in TABLES.items()}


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

    def arrow(self, table: str, cell: str) -> pa.Table:
        """A cell's rows in the order in which they arrived."""
        return pa.concat_tables(self._parts[table, cell] or [_EMPTY[table]])

    def of(self, table: str, cell: str) -> pd.DataFrame:
        """A cell's rows in a fixed order, whatever the order in which they arrived."""
        if (table, cell) not in self._frames:
            frame, identity = self.arrow(table, cell).to_pandas(), ROW_IDENTITY[table]
            if len(frame):
                frame = frame.drop_duplicates(identity).sort_values(identity, ignore_index=True)
            self._frames[table, cell] = frame
        return self._frames[table, cell]

    def trials_by_rung(self, table: str, cell: str) -> defaultdict[int, set[int]]:
        """The numbers of the trials that each rung has."""
        rows = self.arrow(table, cell)
        trials, sizes = rows["trial"].to_numpy(), rows["n"].to_numpy()
        return defaultdict(set, {n: set(trials[sizes == n].tolist()) for n in set(sizes.tolist())})

    def select(self, table: str, cell: str, trials: dict[int, set[int]]) -> list[dict[str, Any]]:
        """A cell's rows for these trials of each rung, as far as it has them."""
        rows = self.arrow(table, cell)
        keys = zip(rows["n"].to_numpy().tolist(), rows["trial"].to_numpy().tolist(), strict=True)
        found = {(n, trial): i for i, (n, trial) in enumerate(keys) if trial in trials.get(n, ())}
        return rows.take(list(found.values())).to_pylist() if found else []


class RowStore:
    """What a runner produces: rows, each cell's latest request, and the CPU time spent on it."""

    def __init__(self) -> None:
        self.rows = Rows()
        self.requests: dict[str, RowRequest] = {}
        self.cpu_seconds: dict[str, dict[str, float]] = {}

    def add(self, table: str, cell: str, rows: Sequence[dict[str, Any]]) -> None:
        self.rows.add(table, cell, pa.Table.from_pylist(rows, schema=TABLES[table]))

    def add_seconds(self, table: str, cell: str, fitting: float, scoring: float) -> None:
        """Count the CPU time that rows of this table took."""
        spent = self.cpu_seconds.setdefault(cell, dict.fromkeys(CPU_USES, 0.0))
        if table in ("limits", "scouts"):
            spent["limit" if table == "limits" else "look_ahead"] += fitting + scoring
        else:
            spent["fitting"] += fitting
            spent["scoring"] += scoring


def split_by_cell(table: str, shard: pa.Table) -> dict[str, pa.Table]:
    """A shard's rows without their key columns."""
    rows = shard.select(TABLES[table].names).cast(TABLES[table])
    cells = shard["cell"]
    return {cell: rows.filter(pc.equal(cells, cell)) for cell in cells.unique().to_pylist()}

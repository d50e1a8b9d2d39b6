"""How large a table may be. Each limit is checked before the memory it guards is taken."""

from ksvm_exp.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 100_000_000
MAX_CLASSES = 200


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"Unpacked, the table takes more than the limit of {MAX_BYTES // 10**6:,} MB. "
            "Keep a random sample of its rows, or drop its columns of long text."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns; if each case is a column, make it a row."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has at least {rows:,} rows of {columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Keep a random sample of its rows."
        )

"""Files that cannot be read as they stand get a message that names the cause or the option."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ksvm_exp.errors import InputError
from ksvm_exp.tables import table as table_module
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Encoder

X = np.random.default_rng(0).normal(size=(400, 4))


def read(tmp_path, lines, label_kind="classes", **options):
    (tmp_path / "data").write_text("\n".join(lines) + "\n")
    return load_table(tmp_path / "data", options=TableOptions(**options), label_kind=label_kind)


@pytest.mark.parametrize("labels", [["0", "1", ".a"], ["f", "m", "."], ["cat", "dog", "-"]])
def test_a_mark_for_no_value_among_the_classes_is_named(labels, tmp_path):
    lines = ["x,y", *(f"{x:.4f},{labels[k % 3]}" for k, x in enumerate(X[:, 0]))]
    assert f"missing='{labels[2]}'" in " ".join(read(tmp_path, lines)[0].warnings)
    assert len(read(tmp_path, lines, missing=labels[2])[0].classes) == 2


def test_a_refusal_names_another_separator_that_fits(tmp_path):
    lines = [f'{a:.2f}  {b:.2f}  {c:.2f}\t"car {k % 9}"' for k, (a, b, c, _) in enumerate(X)]
    with pytest.raises(InputError, match="sep=space would give 4 columns"):
        read(tmp_path, lines, "number", label=1)
    assert read(tmp_path, lines, "number", label=1, sep="space")[0].X.shape == (400, 3)


def test_a_libsvm_label_may_have_a_capital_exponent(tmp_path):
    table, _ = read(tmp_path, [f"1.{k}E7 1:{x:.3f}" for k, x in enumerate(X[:9, 0])], "number")
    assert list(table.y) == [10_000_000 + 1_000_000 * k for k in range(9)]


def test_formulas_without_a_result_are_named_and_empty_cells_are_not(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["a", "b", "y"])
    for row, x in enumerate(X[:30, 0], start=2):
        book.active.append([x, f"=A{row}" if row > 28 else None if row == 5 else -x, row % 2])
    book.active["B5"].number_format = "0.0"  # stored, although it is empty
    book.save(tmp_path / "book.xlsx")
    assert "3 formula(s), from cell B29" in load_table(tmp_path / "book.xlsx")[0].warnings[0]


def test_header_rows_is_never_cut_short(tmp_path):
    lines = ["x,y", *(f"{x:.4f},{k % 2}" for k, x in enumerate(X[:, 0]))]
    assert read(tmp_path, lines, header_rows=351)[0].rows == 50
    with pytest.raises(InputError, match="header_rows=1000 leaves no rows"):
        read(tmp_path, lines, header_rows=1000)


@pytest.mark.parametrize("start", [[], ["a,y", "1,0"]])
def test_one_line_of_too_many_cells_is_refused_for_that(start, tmp_path):
    with pytest.raises(InputError, match="30,001 columns, and the limit"):
        read(tmp_path, [*start, "1," * 30_000])


def test_the_encoded_size_has_the_limit_of_a_table(monkeypatch):
    table, _ = load_table(pd.DataFrame({"k": list("abcdefghij") * 5, "y": [0] * 25 + [1] * 25}))
    monkeypatch.setattr(table_module, "MAX_CELLS", 499)
    with pytest.raises(InputError, match="500 cells"):
        Encoder(table, np.arange(50))(np.arange(50))


@pytest.mark.parametrize("label_kind", ["classes", "number"])
def test_only_rows_that_drift_are_taken_to_be_in_time_order(label_kind):
    def warns(features, y):
        table, _ = load_table(features, y, label_kind=label_kind)
        return "ordered=true" in " ".join(table.warnings)

    y = np.sort(X[:, 0]) if label_kind == "number" else np.arange(400) // 100
    telling = 0.1 * X[:, 1:] + y[:, None]
    assert not warns(telling, y)  # sorted by the label
    assert not warns(np.column_stack([np.sort(X[:, 0]), X[:, 1:]]), y[::-1])  # and by a column
    assert warns(np.cumsum(X, axis=0), np.random.default_rng(1).permutation(y))

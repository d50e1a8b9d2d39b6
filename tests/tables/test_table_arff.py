"""The right readings are those of Weka's ArffLoader."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ksvm_exp.errors import InputError
from ksvm_exp.tables.io.arff import read_arff
from ksvm_exp.tables.sources import load_table

HEAD = "@relation r\n@attribute x numeric\n@attribute z real\n@attribute kind {a,b}\n@data\n"


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,0,a\n?,2,b",
        "1.5\t0\ta\n?\t2\tb",
        "1.5 0 a\r? 2 b\r",
        "1.5, 0, a % first\n% between\n\n?,2,b%second",
        "1.5,0,a,\n?,2,b,",
        "'1.5',\"0\",'a'\n?,2,\"b\"",
        "1.5,0,a, {1}\n?,2,b{1}",
        "{0 1.5}\n{0 ?, 1 2, 2 b}, {1}",
        "1.5,0,a\n,2,b",
    ],
)
def test_every_way_to_write_rows_gives_the_same_cells(rows):
    frame = read_arff(HEAD + rows).frame
    assert list(frame.columns) == ["x", "z", "kind"]
    assert_array_equal(frame[["x", "z"]], [[1.5, 0], [np.nan, 2]])
    assert list(frame["kind"]) == ["a", "b"]


def test_names_and_types_are_read_as_declared():
    codes = ",".join(f"v{k}" for k in range(30))
    frame = read_arff(
        f"@RELATION 'a b' % name\n@attribute s {{{codes}}} % codes\n"
        "@attribute 'due date' numeric\n@ATTRIBUTE\tn\tINTEGER [0, 9]\n"
        '@attribute when date "yyyy-MM-dd HH:mm"\n@attribute "it\'s" string\n'
        "@attribute c{'50%, or {so}',x}\n@DATA\n"
        "v29,3,2.5,'2024-01-31 10:00','a \\'b\\'\\tc','50%, or {so}'\n"
    ).frame
    assert frame.iloc[0].to_dict() == {
        "s": "v29",
        "due date": 3,
        "n": 2.5,
        "when": "2024-01-31 10:00",
        "it's": "a 'b'\tc",
        "c": "50%, or {so}",
    }


def test_declared_values_are_never_merged_or_taken_for_gaps(tmp_path):
    names = ["hid", "hId", "NA", "1", "1.0"]
    rows = "".join(f"{k % 7},{names[k % 5]}\n" for k in range(50))
    head = f"@relation r\n@attribute x real\n@attribute sound {{{','.join(names)}}}\n@data\n"
    (tmp_path / "t").write_text(head + rows)
    assert load_table(tmp_path / "t")[0].class_counts == dict.fromkeys(names, 10)


def test_weights_are_listed_as_left_out(tmp_path):
    (tmp_path / "t").write_text(HEAD + "1,2,a,{5}\n3,4,b\n")
    table = load_table(tmp_path / "t")[0]
    assert (table.label, table.features) == ("kind", ["x", "z"])
    assert table.ignored == {"row_weight": "the weights of the rows"}
    assert "weights, which are not used" in table.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "1,2,c", "line 6, kind is 'c', which is not among its declared values"),
        (HEAD + "1,two,a", "line 6, z is 'two', which is not a number"),
        (HEAD + "1,2", "2 values for 3 attributes"),
        (HEAD + "1,2,a,b", "4 values for 3 attributes"),
        (HEAD + "{3 1}", "positions below 3"),
        (HEAD + "1,2,a,{heavy}", "weight 'heavy'"),
        (HEAD.replace("x numeric", "body mass numeric"), "line 2.*spaces needs quotes"),
        (HEAD.replace("x numeric", "bag relational"), "bag .* is relational"),
        (HEAD.replace("@data\n", ""), "ends before @data"),
    ],
    ids=range(9),
)
def test_a_fault_is_cited_with_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        read_arff(text)

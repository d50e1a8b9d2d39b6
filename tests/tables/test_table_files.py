import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from ksvm_exp.errors import InputError
from ksvm_exp.tables.io import contents as limits
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table

ROWS = 40


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 40, ROWS),
            "income": rng.lognormal(8, 1, ROWS).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "Paris, Texas"], ROWS),
            "outcome": rng.choice(["yes", "no"], ROWS),
        }
    )
    frame.loc[[3, 9], "income"] = np.nan
    return frame


def load(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(path, options=TableOptions(**options))[0]


def assert_is(table, frame):
    assert_array_equal(table.X[:, :2], frame[["age", "income"]].to_numpy())
    cities = next(iter(table.levels.values()))
    assert [cities[int(code)] for code in table.X[:, 2]] == list(frame["city"])
    assert list(table.classes[table.y]) == list(frame["outcome"])
    assert table.X.shape == (ROWS, 3)


def csv(frame, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n"} | options)


def as_arff(frame):
    head = """% comment
@RELATION people
@attribute age integer
@attribute\t'income' numeric
@attribute city {'Zürich','São Paulo','Paris, Texas'}
@attribute outcome string
@data
"""
    return head + csv(frame, header=False, na_rep="?", quotechar="'", quoting=2).replace("'?'", "?")


FORMS = {
    "clean": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "pipes": lambda f: csv(f, sep="|"),
    "spaces": lambda f: csv(f, sep=" ", na_rep="NA"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "decimal commas, no header": lambda f: csv(f, sep=";", decimal=",", header=False),
    "thousands": lambda f: csv(f, float_format="{:,.2f}".format),
    "currency": lambda f: csv(f, float_format="${:,.2f}".format),
    "byte-order mark": lambda f: csv(f).encode("utf-8-sig"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "utf-16, no mark": lambda f: csv(f).encode("utf-16-le"),
    "windows": lambda f: csv(f, lineterminator="\r\n").encode("cp1252"),
    "utf-16, big-endian": lambda f: ("\ufeff" + csv(f)).encode("utf-16-be"),
    "old mac": lambda f: csv(f, lineterminator="\r"),
    "excel hint": lambda f: "sep=;\n" + csv(f, sep=";"),
    "no header": lambda f: csv(f, header=False),
    "titles": lambda f: "Survey of 2024\nExported on Monday, by hand\n\n" + csv(f),
    "padded titles": lambda f: "Survey,,,\n,,,\n" + csv(f),
    "title, no header": lambda f: "Survey\n" + csv(f, header=False),
    "titles in cells": lambda f: "Report,2024,draft,3\nAuthor,A,B\n2024,,,\n" + csv(f),
    "lines in quotes": lambda f: csv(pd.Series(csv(f).splitlines()), header=False),
    "header of numpy": lambda f: "# " + csv(f, sep=" ", na_rep="nan"),
    "padded with NUL": lambda f: csv(f).replace("yes", "yes\0"),
    "units": lambda f: csv(f).replace("\n", "\nyears,EUR,-,-\n", 1),
    "empty rows": lambda f: csv(f).replace("\n", "\n\n,,,\n"),
    "footer": lambda f: csv(f) + "\nSource: a survey\n",
    "total": lambda f: csv(f) + "Total,1234.5,,40\n",
    "several totals": lambda f: csv(f) + "Total,1234.5,,40\nMean,30.8,,\n,,SD,1\n",
    "lines of questions": lambda f: csv(f).replace("\n", "\nAge?,Pay?,Town?,Ill?\nq,r,s,t\n", 1),
    "index with holes": lambda f: f.set_axis(f.index * 7 % 101).to_csv(),
    "joined files": lambda f: csv(f[:20]) + csv(f[20:]),
    "trailing separators": lambda f: csv(f).replace("\n", ",\n"),
    "stray spaces": lambda f: csv(f, sep=";").replace(";", " ;\t "),
    "all quoted": lambda f: csv(f, quoting=1),
    "single quotes": lambda f: csv(f, sep=";", quoting=1, quotechar="'"),
    "row names of R": lambda f: f.set_axis(f.index + 1).to_csv(index_label=False),
    "index of pandas": lambda f: f.to_csv(),
    "arff": as_arff,
    **{f"gap {gap}": lambda f, g=gap: csv(f, na_rep=g) for gap in ("?", "N/A", "-", ".", "#NUM!")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_text_gives_the_same_table(form, frame, tmp_path):
    assert_is(load(tmp_path / "table", FORMS[form](frame)), frame)


def test_binary_files_give_the_same_table(frame, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        (tmp_path / f"t.csv.{suffix}").write_bytes(module.compress(csv(frame).encode()))
    for name in ("t.parquet", "t.xlsx", "t.csv.gz", "t.csv.bz2", "t.csv.xz"):
        assert_is(load(tmp_path / name), frame)


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_gives_the_numbers_that_were_written(zero_based, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-2, 3, (ROWS, 6)) / 4, rng.choice([-1, 1], ROWS)
    dump_svmlight_file(X, y, str(tmp_path / "t"), zero_based=zero_based, comment="made up")
    table = load(tmp_path / "t")
    assert_array_equal(table.X, X)
    assert_array_equal(table.classes[table.y], y)


def test_a_table_of_words_has_a_header_only_if_its_first_line_stands_out(frame, tmp_path):
    words = frame[["city", "outcome"]]
    assert load(tmp_path / "t", csv(words)).label == "outcome"
    assert load(tmp_path / "t", csv(words, header=False)).rows == ROWS


def test_a_workbook_of_two_tables_asks_which(frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame[:20].to_excel(book, sheet_name="old", index=False)
        frame.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match=r"old, new.*sheet="):
        load(tmp_path / "t.xlsx")
    assert_is(load(tmp_path / "t.xlsx", sheet="new"), frame)


@pytest.mark.parametrize(("mark", "as_thousands"), [(",", "point"), (".", "comma")])
def test_a_mark_that_reads_two_ways_asks_which(mark, as_thousands, tmp_path):
    text = f"x;y\n1{mark}234;a\n987;b\n2{mark}500;b\n12{mark}001;a\n"
    with pytest.raises(InputError, match=r"line 2.*decimal="):
        load(tmp_path / "t", text)
    assert list(load(tmp_path / "t", decimal=as_thousands).X[:, 0]) == [1234, 987, 2500, 12001]


def test_a_stray_word_among_numbers_is_named_with_its_cure(frame, tmp_path):
    frame = frame.astype({"income": object})
    frame.loc[5, "income"] = "refused"
    with pytest.raises(InputError, match=r"income.*'refused' \(line 7\).*missing='refused'"):
        load(tmp_path / "t", csv(frame))
    assert np.isnan(load(tmp_path / "t", missing=["refused"]).X[5, 1])


GOOD = "".join(f"{k}.5,{k % 7},{k % 2}\n" for k in range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b,c\n", "no rows"),
        ("a\n1\n2\n", "one column"),
        ("a,b,c\n" + GOOD + "1,2,3,4\n" + GOOD, "Line 14 has 4 cells"),
        ("a,b,c\n" + GOOD + "1,2\n" + GOOD, "Line 14 has 2 cells"),
        ("a,b,c\n" + GOOD + '1,"2,3\n' + GOOD, "Line 14 opens a quote"),
        ("a,b,c\n" + "1,5,2,5,0\n3,5,4,5,1\n" * 6, "header on line 1 has 3 cells"),
        ("a,b,c\n" + "1,5,2,0\n3,5,4,1\n" * 6, "header on line 1 has 3 cells"),
        ("@relation r\n@attribute a real\n@data\n1,5%\n", "not valid ARFF.*line 4"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
        (b"PK\x03\x04 cut short", "could not be read"),
        (b"PAR1\0 cut short", "could not be read"),
        (np.random.default_rng(0).bytes(4000), "not CSV"),
        ("1 1:1 999999999:1\n0 1:2\n", "the limit is 25,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "t", content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_a_table_over_a_limit_is_refused(limit, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path / "t", csv(frame))


@pytest.mark.parametrize(
    ("name", "classes", "features", "ignored"),
    [
        ("heart_scale", {"-1": 150, "1": 120}, 13, []),
        ("divorce.csv", {"0": 86, "1": 84}, 54, []),
        ("breast-cancer-wisconsin.data", {"2": 458, "4": 241}, 9, ["column_1"]),
        ("kidney_disease.csv", {"ckd": 250, "notckd": 150}, 24, ["id"]),
    ],
)
def test_public_files_load_with_their_known_counts(name, classes, features, ignored, public_data):
    table = load(public_data / name)
    assert table.class_counts == classes
    assert len(table.features) == features
    assert list(table.ignored) == ignored


def test_typed_numbers_are_never_read_as_thousands(tmp_path):
    frame = pd.DataFrame({"text": ["1,5", "2,25"] * 10, "typed": [1.125, 2.375, 3, 4.625] * 5})
    frame["y"] = np.arange(20) % 3
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for table in (load(tmp_path / "t.xlsx"), load_table(frame.astype(object))[0]):
        assert_array_equal(table.X[:, 1], frame["typed"])


@pytest.mark.parametrize(("header", "rows"), [(None, 40), (True, 39)])
def test_a_first_row_that_counts_from_zero_costs_no_other_rows(header, rows, tmp_path):
    assert load(tmp_path / "t", "0,1,1\n1,0,0\n1,1,0\n0,0,1\n" * 10, header=header).rows == rows


@pytest.mark.parametrize("word", ["½", "ÄÖÜ", "°C ± µ", "“x” – €"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_ordinary_encodings_are_read_whatever_the_text_looks_like(word, encoding, tmp_path):
    text = "x,y\n" + f"1,{word}\n2,b\n2,{word}\n3,b\n" * 5
    assert load(tmp_path / "t", text.encode(encoding)).class_counts == {word: 10, "b": 10}


def test_another_encoding_is_named_and_a_wrong_one_is_refused(tmp_path):
    content = ("x,y\n" + "1,да\n2,нет\n3,да\n" * 10).encode("cp1251")
    assert list(load(tmp_path / "t", content, encoding="cp1251").classes) == ["да", "нет"]
    assert "encoding=cp1252" in load_table(tmp_path / "t")[1]
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(InputError, match=f"encoding={encoding} is unknown, or does not fit"):
            load(tmp_path / "t", encoding=encoding)


ANSWERS = "Poor,North,Yes\nGood,South,No\nGood,North,No\nPoor,South,Yes\n" * 10
TICKS = "".join(
    f"{900 + 7 * k},{20 + k % 9},{['Car', ''][k % 2]},{['Bike', '', ''][k % 3]},"
    f"{['Yes', 'No'][k // 20]}\n"
    for k in range(40)
)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Q1,Q2,Q3\nHow was it?,Where?,Again?\n" + ANSWERS, "Q3"),
        (
            'Q1,Q2,Q3\nGood,North,Yes\n{"ImportId":1},{"ImportId":2},{"ImportId":3}\n' + ANSWERS,
            "Q3",
        ),
        ("Respondent ID,Age?,Own?,,Renew?\n,Open-Ended,Car,Bike,Response\n" + TICKS, "Renew?"),
    ],
    ids=["questions", "Qualtrics", "SurveyMonkey"],
)
def test_further_rows_of_a_surveys_header_are_skipped_and_listed(text, label, tmp_path):
    (tmp_path / "t").write_text(text)
    table, read_as = load_table(tmp_path / "t")
    assert (table.label, table.class_counts) == (label, {"No": 20, "Yes": 20})
    assert "line 2 skipped as part of the header" in read_as


def test_a_row_of_the_header_that_looks_like_data_is_flagged_with_its_option(tmp_path):
    text = "Q1,Q2,Q3\nGood,North,Response\n" + ANSWERS
    assert "header_rows=2" in load(tmp_path / "t", text).warnings[0]
    assert load(tmp_path / "t", header_rows=2).class_counts == {"No": 20, "Yes": 20}


def test_whatever_stands_beside_the_table_is_listed(frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame.to_excel(book, sheet_name="data", index=False)
        frame[:2].to_excel(book, sheet_name="notes")
    assert "other sheets left out (notes)" in load_table(tmp_path / "t.xlsx")[1]
    frame[::-1].sample(frac=1, random_state=0).to_parquet(tmp_path / "t.parquet")
    assert "index left out" in load_table(tmp_path / "t.parquet")[1]
    (tmp_path / "t").write_text(csv(frame) + csv(frame))
    assert "1 repeat(s) of the header" in load_table(tmp_path / "t")[1]
    (tmp_path / "t").write_text("1 1:2 # first\n0 1:3\n")
    assert "comments after rows left out" in load_table(tmp_path / "t")[1]


def test_options_may_be_given_as_typed():
    typed = TableOptions(ignore="id", missing=-9, decimal=",", header="No", skip="2", sheet=2024)
    assert typed == TableOptions(
        ignore=["id"], missing=["-9"], decimal="comma", header=False, skip=2, sheet="2024"
    )


@pytest.mark.parametrize(
    "option", [{"merge": "maybe"}, {"header_rows": 0}, {"skip": 1.5}, {"group_pattern": "(a"}]
)
def test_a_bad_option_is_refused_by_its_name(option):
    with pytest.raises(InputError, match=next(iter(option))):
        TableOptions(**option)

"""A pipeline gets what it would get from the user, or from pandas' own reading of the file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Encoder

ROWS = 60
SOME = np.array([7, 3, 40])
Y = np.arange(ROWS) % 2


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 40, ROWS),
            "mass": np.where(np.arange(ROWS) % 7, rng.normal(size=ROWS).round(2), np.nan),
            "stage": rng.choice(["early", "late"], ROWS),
            "review": [f"a review of item {k}" for k in range(ROWS)],
            "smokes": rng.random(ROWS) < 0.5,
            "site": 1,
        }
    )


def test_a_frame_keeps_its_names_dtypes_index_and_odd_cells(frame):
    frame = frame.astype({"stage": "category", "age": "Int8"}).set_axis(np.arange(ROWS)[::-1])
    frame[0] = ["refused", *map(str, range(ROWS - 1))]
    frame[" seen "] = pd.date_range("2024-01-01", periods=ROWS)
    table = load_table(frame, Y, as_given=True)[0]
    assert_frame_equal(table.given_rows(SOME), frame.iloc[SOME])
    assert not table.ignored
    assert any("The learner gets seen, which looks like dates" in w for w in table.warnings)


def test_options_and_missing_labels_still_apply(frame):
    frame = frame.assign(y=np.where(np.arange(ROWS) < 5, np.nan, Y), ward=np.arange(ROWS) // 3)
    options = TableOptions(
        label="y", groups="ward", ignore="review", categorical="site", missing=25
    )
    expected = frame[5:].drop(columns=["y", "ward", "review"]).astype({"site": "category"})
    expected["age"] = expected["age"].replace(25, np.nan)
    assert_frame_equal(load_table(frame, options=options, as_given=True)[0].given, expected)


def test_a_file_gives_the_frame_that_pandas_reads_from_a_clean_one(frame, tmp_path):
    frame.to_csv(tmp_path / "clean.csv", index=False)
    frame.assign(y=Y).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",", na_rep="-")
    table = load_table(tmp_path / "t.csv", as_given=True)[0]
    assert_frame_equal(table.given, pd.read_csv(tmp_path / "clean.csv"))


def test_arrays_sparse_matrices_and_texts_stay_what_they_are(frame):
    counts = np.random.default_rng(0).integers(3, size=(ROWS, 4), dtype=np.int8) * [1, 1, 0, 1]
    assert_array_equal(load_table(counts, Y, as_given=True)[0].given, counts, strict=True)
    rows = load_table(sparse.coo_matrix(counts), Y, as_given=True)[0].given_rows(SOME)
    assert_array_equal(rows.toarray(), counts[SOME])
    for texts in (frame["review"], list(frame["review"])):
        rows = load_table(texts, Y, as_given=True)[0].given_rows(SOME)
        assert list(rows) == list(frame["review"][SOME])


@pytest.mark.parametrize("pair", [(True, False), ("1", "0"), (1.0, 0.0), (-1, 1), (" a", "b")])
def test_labels_keep_the_users_values(pair, frame):
    labels = np.array(pair * (ROWS // 2))
    assert_array_equal(load_table(frame, labels)[0].labels, labels, strict=True)


@pytest.mark.parametrize("scale", [True, False])
def test_the_encoder_agrees_with_scikit_learn(scale, frame):
    frame = frame[["age", "mass", "stage"]]
    numbers = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(with_mean=scale, with_std=scale)
    )
    stages = OneHotEncoder(categories=[list(frame["stage"].unique())])
    reference = make_column_transformer((numbers, ["age", "mass"]), (stages, ["stage"]))
    encoder = Encoder(load_table(frame, Y)[0], np.arange(30), scale=scale)
    assert encoder.width == 4
    assert_allclose(encoder(np.arange(30, ROWS)), reference.fit(frame[:30]).transform(frame[30:]))


def test_copied_texts_stay_together_even_under_new_ids(frame):
    twice = pd.concat([frame[["review", "smokes"]]] * 2).assign(id=np.arange(2 * ROWS))
    table = load_table(twice, np.tile(Y, 2), as_given=True)[0]
    assert list(table.groups) == [*range(ROWS), *range(ROWS)]

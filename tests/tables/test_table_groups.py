import re

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.errors import InputError
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_copies_with_a_few_conflicting_labels_stay_together(rng):
    X, y = rng.normal(size=(100, 3)), rng.integers(2, size=100)
    table = load_table(np.vstack([X, X]), np.concatenate([y, y ^ (np.arange(100) < 10)]))[0]
    assert list(table.groups) == [*range(100), *range(100)]


def test_a_crowd_of_all_zero_rows_is_no_set_of_copies(rng):
    X = np.vstack([rng.normal(size=(100, 8)), np.zeros((60, 8))])
    assert load_table(X, rng.integers(2, size=160))[0].n_groups == 160


def test_oversampling_among_coarse_columns_is_flagged(rng):
    X, y = rng.integers(3, size=(300, 6)), np.arange(300) < 40
    assert not load_table(X, y)[0].warnings
    rows = np.concatenate([np.arange(300), rng.integers(40, size=220)])
    assert "oversampling" in load_table(X[rows], y[rows])[0].warnings[0]


def test_groups_that_share_a_copied_row_stay_together(rng):
    X, y = rng.normal(size=(100, 3)), np.arange(100) % 2
    X[98] = X[0]
    table = load_table(X, y, np.arange(100) // 5)[0]
    assert list(table.groups) == [*np.arange(95) // 5, 0, 0, 0, 0, 0]
    X[50:] = X[:50]
    table = load_table(X, y, rng.integers(10, size=100))[0]
    assert table.n_groups == 10
    assert "Remove the copies" in table.warnings[0]


@pytest.mark.parametrize(("name", "shared_label"), [("mouse", True), ("subject", False)])
def test_a_column_that_names_groups_is_flagged(name, shared_label, rng):
    group = np.arange(200) // 4
    y = rng.integers(2, size=200)
    frame = pd.DataFrame({"x": rng.normal(size=200), name: group})
    (warning,) = load_table(frame, y[group] if shared_label else y)[0].warnings
    assert f"groups={name}" in warning
    assert not load_table(frame.rename(columns={name: "age"}), y)[0].warnings


def test_groups_named_only_in_their_first_row_are_refused(rng):
    merged = [None if k % 4 else f"P{k}" for k in range(100)]
    with pytest.raises(InputError, match="merged"):
        load_table(rng.normal(size=(100, 2)), np.arange(100) % 2, merged)


SUBJECT = np.repeat(np.arange(30), 6)


def recordings(rng, spelling, likeness=10):
    """Six rows of each subject, who has one label."""
    X = likeness * rng.normal(size=(30, 4))[SUBJECT] + rng.normal(size=(180, 4))
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame["name"] = [
        spelling.format(s=s, k=k % 6, c="abcdef"[k % 6]) for k, s in enumerate(SUBJECT)
    ]
    frame["y"] = rng.permutation(np.arange(30) % 2)[SUBJECT]
    return frame


@pytest.mark.parametrize("likeness", [10, 0])
@pytest.mark.parametrize(
    "spelling",
    [
        "rec_S{s:02}_{k}",
        "{s}_{k}",
        "P{s}{c}",
        "S{s}-day{k}-left.wav",
        "visit{k} P{s}",
        "{s}/{k}.png",
    ],
)
def test_subjects_inside_ids_are_flagged_with_options_that_group_them(spelling, likeness, rng):
    frame = recordings(rng, spelling, likeness)
    advice = load_table(frame)[0].warnings[-1]
    pattern = re.search("groups=name group_pattern='(.*)';", advice)[1]
    table = load_table(frame, options=TableOptions(groups="name", group_pattern=pattern))[0]
    assert list(table.groups) == list(SUBJECT)
    assert not table.warnings


def test_subjects_inside_ids_are_flagged_with_a_numeric_label(rng):
    frame = recordings(rng, "S{s}_{k}").assign(y=rng.normal(size=180))
    assert "group_pattern=" in load_table(frame, label_kind="number")[0].warnings[-1]


def test_parts_of_ids_that_say_nothing_or_only_the_class_are_not_flagged(rng):
    frame = recordings(rng, "S{s}_{k}", likeness=0).assign(y=rng.integers(2, size=180))
    assert "group" not in " ".join(load_table(frame)[0].warnings)
    by_class = recordings(rng, "S{s}_{k}").assign(y=[f"kind {s}" for s in SUBJECT])
    assert "group" not in " ".join(load_table(by_class)[0].warnings)


def test_groups_that_never_repeat_are_flagged(rng):
    frame = recordings(rng, "rec_S{s:02}_{k}")
    (warning,) = load_table(frame, options=TableOptions(groups="name"))[0].warnings
    assert "No value of name repeats" in warning
    assert "group_pattern='(.*)_'" in warning
    (warning,) = load_table(frame[["a", "y"]], group_values=np.arange(180))[0].warnings
    assert "No value of groups repeats" in warning


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": "name", "group_pattern": "S0"}, r"not found in 'rec_S10_0' \(name, row 61\)"),
        ({"groups": "name", "group_pattern": "rec"}, "the same part"),
        ({"group_pattern": "(.*)_"}, "Name that column with groups="),
    ],
)
def test_a_pattern_that_picks_no_groups_is_refused(options, cause, rng):
    with pytest.raises(InputError, match=cause):
        load_table(recordings(rng, "rec_S{s:02}_{k}"), options=TableOptions(**options))


def test_the_query_of_a_libsvm_row_can_name_its_group(rng, tmp_path):
    lines = [f"{k % 2} qid:{k // 4 + 7} 1:{rng.normal()}\n" for k in range(40)]
    (tmp_path / "t").write_text("".join(lines))
    table = load_table(tmp_path / "t")[0]
    assert (table.label, table.features, list(table.ignored)) == ("label", ["feature_1"], ["qid"])
    assert "groups=qid" in table.warnings[0]
    table = load_table(tmp_path / "t", options=TableOptions(groups="qid"))[0]
    assert list(table.groups) == list(np.arange(40) // 4)


def test_a_named_index_can_name_the_groups(rng, tmp_path):
    frame = recordings(rng, "S{s}").set_index("name")
    frame.to_parquet(tmp_path / "t")
    for data in (frame, tmp_path / "t"):
        table = load_table(data)[0]
        assert (table.label, table.ignored) == ("y", {"name": "the index"})
        assert "groups=name" in table.warnings[0]
        assert load_table(data, options=TableOptions(groups="name"))[0].n_groups == 30


@pytest.mark.parametrize("digits", [0, 1])
def test_a_strong_rounded_measurement_is_not_taken_for_groups(digits):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        moisture = rng.normal(80, 10, 240).round(digits)
        frame = pd.DataFrame({"moisture": moisture, "wind": rng.normal(size=240)})
        table = load_table(frame, moisture + rng.normal(0, 0.3, 240) > 80)[0]
        assert "groups=" not in " ".join(table.warnings)


def test_subjects_that_are_numbered_class_by_class_are_still_flagged(rng):
    frame = pd.DataFrame({"x": rng.normal(size=180), "mouse": SUBJECT})
    assert "groups=mouse" in load_table(frame, SUBJECT < 15)[0].warnings[-1]


def test_subjects_inside_an_unnamed_index_are_flagged(rng):
    frame = recordings(rng, "S{s}_{k}").set_index("name").rename_axis(None)
    assert "groups=index group_pattern='(.*)_'" in load_table(frame)[0].warnings[0]

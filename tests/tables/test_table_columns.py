import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import to_number
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table

ROWS = 120
RNG = np.random.default_rng(1)
LABEL = np.arange(ROWS) % 2


def table_with(options=None, **columns):
    x = np.random.default_rng(0).normal(size=ROWS)
    frame = pd.DataFrame({"x": x, **columns, "y": LABEL})
    return load_table(frame, options=TableOptions(**options or {}))[0]


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,234.5", "point", 1234.5),
        ("1.234,5", "comma", 1234.5),
        ("1 234,5 €", "comma", 1234.5),
        ("-$1,200", "point", -1200),
        ("(3.5)", "point", -3.5),
        ("−2e-3", "point", -0.002),
        ("12.5%", "point", 0.125),
        ("０.５", "point", 0.5),
        ("1,5", "point", None),
        ("0.125", "comma", None),
        ("1_000", "point", None),
    ],
)
def test_numbers_are_read_as_people_spell_them(cell, decimal, value):
    assert to_number(cell, decimal) == value


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("patientID", np.arange(ROWS) // 4, "an id"),
        ("line", np.arange(ROWS) + 7, "an id"),
        ("Sample code number", RNG.permutation(10**5)[:ROWS], "an id"),
        ("name", [f"person {k}" for k in range(ROWS)], "an id or free text"),
        ("visit", pd.date_range("2024-01-01", periods=ROWS), "dates"),
        ("visit", [f"{k % 9 + 1}/3/2024" for k in range(ROWS)], "dates"),
        ("diagnosis", np.where(LABEL, "ill", "well"), "a copy of the label"),
    ],
)
def test_suspect_columns_are_left_out_and_flagged_unless_kept(name, values, reason):
    table = table_with(**{name: values})
    assert table.features == ["x"]
    assert table.ignored[name].startswith(reason)
    assert f"keep={name}" in table.warnings[0]
    assert table_with({"keep": [name]}, **{name: values}).features == ["x", name]


def test_ordinary_columns_raise_no_flag():
    table = table_with(
        salary=RNG.permutation(10**5)[:ROWS], acid=RNG.integers(5, size=ROWS), paid=LABEL * 0 + 1
    )
    assert table.features == ["x", "salary", "acid"]
    assert table.ignored == {"paid": "constant"}
    assert not table.warnings


@pytest.mark.parametrize(
    "values", [LABEL * 10 + RNG.random(ROWS), np.array(list("abcd"))[np.arange(ROWS) % 4]]
)
def test_a_column_that_gives_the_label_away_is_flagged(values):
    table = table_with(bill=values)
    assert "bill" in table.features
    assert "bill alone gives the label away" in table.warnings[0]


def test_numbers_with_an_open_end_and_declared_codes_are_categories():
    table = table_with(
        {"categorical": ["zip"]},
        children=RNG.choice(["0", "1", "2", "3+"], ROWS),
        zip=RNG.choice([8001, 3011, 1200], ROWS),
    )
    assert sorted(table.levels["children"]) == ["0", "1", "2", "3+"]
    assert sorted(table.levels["zip"]) == ["1200", "3011", "8001"]


def test_a_number_can_mark_a_gap():
    weight = np.where(np.arange(ROWS) < 5, -999, RNG.random(ROWS))
    assert np.isnan(table_with({"missing": ["-999"]}, weight=weight).X[:, 1]).sum() == 5


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Yes", "yes ", "no", "NO"], {"Yes": 60, "no": 60}),
        (["+", "-", "-", "?"], {"+": 30, "-": 60}),
        (["1", "1.0", "+1", "-1"], {"-1": 30, "1": 90}),
        (["AA", "Aa", "aa", "none"], {"AA": 30, "Aa": 30, "aa": 30, "none": 30}),
        ([10, 2, 2, None], {"2": 60, "10": 30}),
    ],
)
def test_labels_are_counted_by_meaning(labels, classes):
    assert load_table(RNG.random((ROWS, 2)), labels * 30)[0].class_counts == classes


@pytest.mark.parametrize("label", ["kind", "KIND", 2, "2", -3])
def test_the_label_is_found_by_name_or_position(label):
    table = table_with({"label": label}, kind=np.arange(ROWS) % 3, z=RNG.random(ROWS))
    assert table.label == "kind"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "x"}, "looks like a measurement"),
        ({"label": "one"}, "only the class 1"),
        ({"label": "onee"}, "Did you mean one"),
        ({"label": 0}, "counted from 1 to 3"),
        ({"ignore": ["x"]}, "No column is left"),
        ({"ignore": ["y"]}, "is the label"),
        ({"groups": "y"}, "both the label and the groups"),
    ],
)
def test_impossible_choices_of_columns_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        table_with(options, one=np.ones(ROWS))


def test_copied_rows_share_a_group_and_rows_alike_by_chance_do_not():
    X = RNG.normal(size=(60, 3))
    copied = load_table(np.vstack([X, X]), np.tile(LABEL[:60], 2))[0]
    assert list(copied.groups) == [*range(60), *range(60)]
    coarse = RNG.integers(2, size=(ROWS, 5))
    assert load_table(coarse, coarse[:, 0] ^ coarse[:, 1])[0].n_groups == ROWS


def test_arrays_lists_and_sparse_matrices_give_the_same_table():
    X = RNG.random((ROWS, 3))
    forms = (X, X.tolist(), sparse.csr_array(X), pd.DataFrame(X, index=np.arange(ROWS)[::-1]))
    assert len({load_table(form, pd.Series(LABEL))[0].fingerprint() for form in forms}) == 1
    with pytest.raises(InputError, match="each of the 120 rows"):
        load_table(X, LABEL[:-1])


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customerid", np.arange(ROWS) * 37 % 1009, "an id"),
        ("patient", np.arange(ROWS) * 37 % 1009, "an id"),
        ("Unnamed: 0", np.arange(ROWS) * 37 % 1009, "an id"),
        ("timestamp", 1_700_000_000 + np.arange(ROWS) ** 2, "dates"),
        ("visit_date", 20240101 + np.arange(ROWS) % 27, "dates"),
        ("verdict", np.where(np.arange(ROWS) < 9, np.nan, LABEL), "a copy of the label"),
    ],
)
def test_less_obvious_ids_dates_and_copies_are_left_out(name, values, reason):
    assert table_with(**{name: values}).ignored[name].startswith(reason)


def test_a_column_of_ones_and_blanks_is_a_tick_box():
    ticked = np.arange(ROWS) % 3 == 0
    table = table_with(smoker=np.where(ticked, 1, np.nan))
    assert table.levels == {"smoker": ["1"]}
    assert list(table.X[:, 1] == 0) == list(ticked)


def test_a_shared_unit_is_dropped_and_mixed_units_are_refused():
    weights = 50 + np.arange(ROWS) % 31
    cells = [f"{weight} kg" for weight in weights]
    assert list(table_with(weight=cells).X[:, 1]) == list(weights)
    with pytest.raises(InputError, match=r"different units.*150 lb"):
        table_with(weight=["150 lb", *cells[1:]])


def test_common_words_among_numbers_do_not_turn_them_into_categories():
    ages = ["refused"] * 30 + ["not asked"] * 10 + [str(20 + k % 31) for k in range(ROWS - 40)]
    with pytest.raises(InputError, match="missing='refused,not asked'"):
        table_with(age=ages)


@pytest.mark.parametrize("code", [-999, -9, 9999])
def test_a_number_that_seems_to_mark_gaps_is_flagged(code):
    table = table_with(age=np.where(np.arange(ROWS) < 9, code, np.arange(ROWS) % 31))
    assert f"missing={code}." in table.warnings[0]
    assert not table_with(level=np.linspace(0, code, ROWS)).warnings


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["Y", "y", "N", "n"], {"N": 60, "Y": 60}), ([0, 1, "-", "#REF!"], {"0": 30, "1": 30})],
)
def test_slips_in_the_label_make_no_classes(labels, classes):
    assert load_table(RNG.random((ROWS, 2)), labels * 30)[0].class_counts == classes


def test_a_last_column_of_occasional_notes_is_not_taken_for_the_label():
    frame = pd.DataFrame({"x": RNG.random(ROWS), "notes": ["redo", "late", *[""] * 4] * 20})
    with pytest.raises(InputError, match="notes is empty in 80 of 120 rows"):
        load_table(frame)
    assert load_table(frame, options=TableOptions(label="notes"))[0].rows == 40


def test_a_class_that_is_spelt_like_a_gap_is_named():
    table = load_table(RNG.random((ROWS, 2)), ["EU", "AS", "NA"] * 40)[0]
    assert "'NA' is read as a missing value" in table.warnings[0]


def test_a_column_that_merging_makes_constant_says_so_and_can_be_kept():
    genotype = np.array(["AaBb", "aabb", "AABB"])[np.arange(ROWS) % 3]
    table = table_with(genotype=genotype)
    assert table.ignored == {"genotype": "constant"}
    assert "'aabb' is read as 'AaBb', 'AABB' is read as 'AaBb'. merge=false" in table.warnings[0]
    for table in (
        table_with({"merge": False}, genotype=genotype),
        table_with({"categorical": "genotype"}, genotype=genotype),
        table_with(genotype=pd.Categorical(genotype)),
    ):
        assert table.levels == {"genotype": ["AaBb", "aabb", "AABB"]}


@pytest.mark.parametrize("limit", ["<{:.2f}", "< {:.2f}", ">={:.2f}", "≤{:.2f}"])
@pytest.mark.parametrize("every", [1, 2, 40])
def test_values_beyond_a_detection_limit_stop_the_reading(limit, every):
    cells = [("{:.2f}" if k % every else limit).format(1.37 + k / 9) for k in range(ROWS)]
    with pytest.raises(InputError, match=r"marker .* limits such as '.*1.37' \(row 1\)"):
        table_with(marker=cells)


def test_a_few_ranges_are_categories():
    ages = np.array(["<18", "18-40", "41-65", ">65"])[np.arange(ROWS) % 4]
    assert len(table_with(age=ages).levels["age"]) == 4


def test_measurements_among_many_remarks_stop_the_reading_and_mixed_ids_do_not():
    cells = [f"{1.37 + k / 9:.2f}" if k % 2 else f"ND ({k / 9:.2f})" for k in range(ROWS)]
    with pytest.raises(InputError, match=r"'ND \(0.00\)' \(row 1\)"):
        table_with(marker=cells)
    tickets = [f"{1000 + k}" if k % 2 else f"PC {k}" for k in range(ROWS)]
    assert table_with(ticket=tickets).ignored == {"ticket": "an id or free text"}

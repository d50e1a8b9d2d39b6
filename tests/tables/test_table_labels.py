import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

from ksvm_exp.errors import InputError
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table

ROWS = 120
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 2))
PRICE = (6000 + 900 * X[:, 0] + 600 * RNG.normal(size=ROWS)).round(2)
SWAP_MARKS = str.maketrans(".,", ",.")


def load(y, kind="classes", **options):
    return load_table(X, y, options=TableOptions(**options), label_kind=kind)[0]


@pytest.mark.parametrize("kind", ["number", "auto"])
@pytest.mark.parametrize(
    "spell",
    [
        float,
        str,
        "${:,.2f}".format,
        "{:.2f} kg".format,
        "{:.6e}".format,
        lambda x: f"{x:,.2f} €".translate(SWAP_MARKS),
        lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
    ],
)
def test_a_numeric_label_is_read_as_people_spell_it(spell, kind):
    table = load([spell(x) for x in PRICE], kind)
    assert not table.has_classes
    assert_allclose(table.labels, PRICE, rtol=1e-12)
    assert not table.warnings


def test_rows_without_a_number_are_left_out_and_counted():
    table = load(["-", "n/a", np.inf, -999, *PRICE[4:]], "number", missing=-999)
    assert list(table.y) == list(PRICE[4:])
    assert np.array_equal(table.X, X[4:])
    assert "4 row(s) without a label" in table.warnings[0]


def test_a_label_in_percent_says_what_scale_it_is_on():
    table = load([f"{k % 8 + 0.5}%" for k in range(ROWS)], "number")
    assert table.y[:2].tolist() == [0.005, 0.015]
    assert "0.5% as 0.005" in table.warnings[0]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["sold", *PRICE[1:]], r"'sold' \(row 1\).*missing='sold'"),
        (["1", "2", "3+"] * 40, r"'3\+' \(row 3\)"),
        (["<2", *PRICE[1:]], "limits such as '<2'"),
        (["1,234", "987", "2,500"] * 40, "decimal=point or decimal=comma"),
        (["$5", "€6", "$7"] * 40, "different units"),
        (["5%", "6", "7%"] * 40, "different units"),
        (["5 kg", "6 lb", "7 kg"] * 40, "different units"),
        (["low", "high"] * 60, "holds text, such as 'low'.*leave out metric=rmse"),
        ([2.5] * ROWS, "only the value 2.5"),
        ([None] * ROWS, "no values"),
    ],
    ids=range(10),
)
def test_a_label_that_is_no_number_is_refused_with_its_cause(labels, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(labels, "number")
    assert "ignore=" not in str(refusal.value)  # which cannot name the label


def test_a_measurement_taken_for_classes_is_refused_with_the_option():
    with pytest.raises(InputError, match="as a number, give metric=rmse"):
        load(PRICE)


@pytest.mark.parametrize("grades", [7, 20])
def test_ordered_numbers_as_classes_get_a_note(grades):
    rating = pd.qcut(PRICE, grades, labels=False)
    assert "metric=rmse may be meant" in load(rating, "auto").warnings[-1]
    assert not load(rating, categorical="label").warnings


def test_digits_are_not_taken_for_amounts():
    digits, y = load_digits(return_X_y=True)
    assert not load_table(digits[:300], y[:300])[0].warnings


@pytest.mark.parametrize(("slip", "count"), [("well.", 1), ("wlel", 2), ("well.", 40)])
def test_an_odd_class_is_cited_with_options_that_settle_it(slip, count):
    labels = [slip] * count + ["well"] * (90 - count) + ["ill"] * 30
    (warning,) = load(labels).warnings
    assert f"{slip!r} ({count} row(s), from row 1)" in warning
    assert f"missing={slip!r}" in warning
    assert "categorical=label" in warning
    assert list(load(labels, missing=slip).classes) == ["ill", "well"]
    assert not load(labels, categorical="label").warnings


@pytest.mark.parametrize(
    "labels",
    [
        ["normal"] * 117 + ["abnormal"] * 3,
        ["A+", "A-", "A"] * 40,
        ["<=50K", ">50K"] * 60,
        ["1.5", "15", "1-5"] * 40,
    ],
)
def test_similar_classes_that_are_meant_get_no_warning(labels):
    assert not load(labels).warnings


def test_every_merge_is_listed_and_can_be_turned_off():
    labels = ["hid", "hId", "hed", "hEd", "hod", "hod "] * 20
    (warning,) = load(labels).warnings
    for merge in ("'hId' is read as 'hid'", "'hEd' is read as 'hed'", "'hod ' is read as 'hod'"):
        assert merge in warning
    assert "merge=false" in warning
    assert len(load(labels, merge=False).classes) == 6
    assert len(load(pd.Categorical(labels)).classes) == 6
    assert len(load(labels, categorical="label").classes) == 5
    assert "'01' is read as '1'" in load(["1", "01", "2"] * 40).warnings[0]
    with pytest.raises(InputError, match=r"only the class.*merge=false"):
        load(["hid", "hId"] * 60)


def test_what_tells_a_numeric_label_is_flagged():
    frame = pd.DataFrame({"x": X[:, 0], "cents": 100 * PRICE, "log": np.log(PRICE), "y": PRICE})
    table = load_table(frame, label_kind="number")[0]
    assert table.ignored == {"cents": "a copy of the label"}
    assert len(table.warnings) == 2
    assert "log alone gives the label away" in table.warnings[1]


def test_copies_with_a_numeric_label_stay_together():
    table = load_table(np.vstack([X, X]), np.tile(PRICE, 2), label_kind="number")[0]
    assert list(table.groups) == [*range(ROWS), *range(ROWS)]


def test_the_fingerprint_sees_the_decimals_of_a_label():
    whole = PRICE.round()
    assert load(whole, "number").fingerprint() != load(whole + 0.25, "number").fingerprint()


def test_points_that_may_set_off_thousands_in_the_label_are_flagged(tmp_path):
    (tmp_path / "t").write_text("x;y\n" + "".join(f"{k % 7};{k + 1}.250\n" for k in range(30)))
    table = load_table(tmp_path / "t", label_kind="number")[0]
    assert "holds 1.250" in table.warnings[0]
    assert "decimal=comma" in table.warnings[0]
    options = TableOptions(decimal="comma")
    table = load_table(tmp_path / "t", options=options, label_kind="number")[0]
    assert (table.y[0], table.warnings) == (1250, [])


def test_a_closing_sum_of_the_label_is_no_case():
    table = load([*PRICE[:-1], PRICE[:-1].sum().round(2)], "number")
    assert list(table.y) == list(PRICE[:-1])
    assert "(row 120) is the sum of the others" in table.warnings[0]

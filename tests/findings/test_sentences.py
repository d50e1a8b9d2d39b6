"""The one place where wording is tested."""

import pytest

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.tables import trials_table
from ksvm_exp.report.text.columns import COLUMNS, KEY_COLUMNS, TITLES
from ksvm_exp.report.text.sentences import TEMPLATES
from ksvm_exp.report.text.wording import answer_text, interval

KNN = {"learner": "knn"}


@pytest.fixture(scope="module")
def two_learners(cell, report):
    svm = [cell(d, {"d": d}) for d in (2, 4, 8)]
    knn = [cell(scale, {"d": d} | KNN) for d, scale in {2: 6, 4: 30, 8: 900}.items()]
    return report(*svm, *knn, eps=(0.2, 0.1))


def test_every_kind_has_a_template():
    assert TEMPLATES.keys() == set(Kind)


def test_every_column_has_a_meaning(cell, report):
    data = report(
        runs={"a": [cell(2)], "b": [cell(3, KNN | {"loss": "zero_one"}, facts={"prevalence": 0.2})]}
    ).data
    tables = data.tables | {"trials": trials_table(data.runs["a"].grid)}
    assert tables.keys() == COLUMNS.keys() == TITLES.keys()
    for name, table in tables.items():
        assert set(table) - set(KEY_COLUMNS) == set(COLUMNS[name]), name


def test_a_comparison_says_what_its_table_says(two_learners):
    table = two_learners.tables["ratios"]
    first, second, third = table.query("eps == 0.1").itertuples()
    first, second = (interval(row.ratio, row.low, row.high, ".2f") for row in (first, second))
    least = table.loc[table["ratio"].idxmin()]
    assert two_learners.text(Kind.RATIO) == (
        "At ε=0.1, δ=0.2 on ball, knn needs more samples than svm at d=2, 4 and 8: the ratio is "
        f"{first} at d=2, {second} at d=4 and at least {int(100 * third.at_least) / 100} at d=8."
    )
    assert two_learners.text(Kind.RATIO_RANGE) == (
        "Of the 6 choices of d, ε and δ on ball, knn clearly needs more samples than svm at 6, and "
        "fewer at none. Where it is known, the ratio runs from "
        f"{interval(*least[['ratio', 'low', 'high']], '.2f')} (d=2, ε={least.eps}) to at least "
        f"{int(table['at_least'].max())} (d=8, ε=0.2)."
    )


def test_a_missing_verdict_names_its_learner(two_learners):
    assert any(text.endswith("only two for ball, knn.") for text in two_learners.data.findings)


def test_a_comparison_of_runs_names_both_cells(cell, report):
    runs = {"a": [cell(2, {"kernel": "rbf"}), cell(40, KNN)], "b": [cell(4, {"kernel": "poly"})]}
    said = report(runs=runs)
    assert "svm with poly (run b) needs more samples than svm with rbf (run a) at d=2" in (
        said.text(Kind.RATIO)
    )
    assert said.text(Kind.UNPAIRED_CELLS).endswith("(ball, knn).")


def test_the_best_setting_has_its_n_or_its_limit(cell, report):
    for scale, sign in ((3, "N = "), (0.01, "N ")):
        said = report(cell(scale, {"learner.svm.C": 1}), cell(9, {"learner.svm.C": 10}))
        best = answer_text(said.tables["complexity"].iloc[0])
        assert f"the best of 2 settings is C=1, with {sign}{best};" in said.text(Kind.BEST_LEARNER)


def test_a_warning_gives_the_range_over_its_cells(cell, report):
    said = report(cell(1, {"d": 2000}, top=512), cell(1, {"d": 4000}))
    assert said.text(Kind.SHORT_OF_D).startswith(
        "Seen only to N=512 to 1,024, short of d (ball, d=2000; ball, d=4000)"
    )


def test_advice_is_an_override_to_type(cell, report):
    assert report(cell(500)).text(Kind.ABOVE_LADDER).endswith("Try n.max=4096.")


def test_the_setup_and_source_state_what_a_quotation_needs(cell, report):
    labels = {"kernel": "rbf", "kernel.rbf.sigma": 2.0, "distribution.ball.noise": 0.1, "d": 8}
    data = report(cell(1, labels | {"loss": "log"}, loss="log")).data
    stated = "learner svm; kernel rbf (sigma=2); distribution ball (noise=0.1); loss log; d=8"
    assert data.setup == f"Setup: {stated}."
    assert data.source == "Trials a cell: 200; seed 7; ksvm_exp 1.0."

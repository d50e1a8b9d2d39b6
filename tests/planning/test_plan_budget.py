"""The test set, several learners in one plan, and rows in time order."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from ksvm_exp import InputError, plan
from ksvm_exp.commands.plan import main
from ksvm_exp.planning.measure import draw_split, largest_size

RAW = {"scale": False, "trials": 10}


class Sign(ClassifierMixin, BaseEstimator):
    """Predicts the sign of one column, or 0 after fewer than `needs` rows."""

    def __init__(self, column=0, needs=0):
        self.column = column
        self.needs = needs

    def fit(self, X, y):
        self.classes_, self.works_ = np.unique(y), len(y) >= self.needs
        return self

    def decision_function(self, X):
        return X[:, self.column] * self.works_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def shifted(rows, rng, shifts=(1.0,), prevalence=0.5):
    """The sign of a column with the shift s errs with probability Φ(−s)."""
    y = (rng.random(rows) < prevalence).astype(int)
    return rng.normal(size=(rows, len(shifts))) + np.outer(2 * y - 1, shifts), y


def score(metric, X, y):
    if metric == "auc":
        pairs = y.sum() * np.sum(1 - y)
        return (stats.rankdata(X[:, 0])[y == 1].sum() - y.sum() * (y.sum() + 1) / 2) / pairs
    if metric == "rmse":
        return np.sqrt(np.mean(y**2))
    wrong = (X[:, 0] > 0) != y
    return wrong.mean() if metric == "error" else (wrong[y == 0].mean() + wrong[y == 1].mean()) / 2


@pytest.mark.parametrize(
    ("metric", "copies"), [("error", 1), ("error", 4), ("balanced", 1), ("auc", 1), ("rmse", 1)]
)
def test_test_sets_of_test_rows_give_an_interval_of_the_asked_width(metric, copies):
    rng = np.random.default_rng(0)

    def draw(rows):
        X, y = shifted(rows // copies, rng, (0.7,), prevalence=0.25)
        y = rng.normal(size=len(y)) if metric == "rmse" else y
        return np.repeat(X, copies, axis=0), np.repeat(y, copies)

    learner = DummyRegressor() if metric == "rmse" else Sign()
    groups = np.arange(4000) // copies if copies > 1 else None
    result = plan(
        *draw(4000),
        groups=groups,
        learner=learner,
        metric=metric,
        test_precision=0.04,
        sizes=[3000],
        **RAW,
    )
    scores = [score(metric, *draw(result.test_rows)) for _ in range(1000)]
    assert 1.96 * np.std(scores) == pytest.approx(0.04, rel=0.1)
    assert result.test_rows % copies == 0


def test_the_default_precision_is_a_tenth_of_the_error():
    y = np.arange(500) % 5 == 0
    X = np.random.default_rng(0).normal(size=(500, 1))
    result = plan(X, y, learner=DummyClassifier(), sizes=[400], **RAW)
    assert result.test_precision == pytest.approx(0.02)
    assert result.test_rows == 1537  # 1.96² · 0.2 · 0.8 / 0.02²


def test_a_table_without_errors_still_needs_a_test_set():
    X, y = shifted(100, np.random.default_rng(0), (50,))
    assert plan(X, y, learner=Sign(), metric="auc", sizes=[80], **RAW).test_rows > 1000


@pytest.fixture(scope="module")
def compared():
    X, y = shifted(1000, np.random.default_rng(0), (0.5, 1.0))
    learners = {"weak": Sign(0), "late": Sign(1, needs=100), "twin": Sign(0)}
    options = {"sizes": [50, 100, 200, 400, 800], "target": 0.25} | RAW
    return (
        plan(X, y, learner=learners, **options),
        plan(X, y, learner=Sign(1, 100), **options),
        X,
        y,
    )


def test_a_learner_in_a_list_gets_the_plan_that_it_gets_alone(compared):
    together, alone, *_ = compared
    assert list(together.plans) == ["weak", "late", "twin"]
    assert together.plans["late"].curve.equals(alone.curve)
    assert not alone.plans and alone.differences.empty


def test_the_paired_difference_has_the_interval_of_a_paired_t_test(compared):
    together, _, X, y = compared
    by_size = together.differences.query("learner == 'late'").set_index("n")
    assert list(by_size.index) == [50, 100, 200, 400, 800, 1000, 2000, 4000, 10_000]
    first, second = ((X > 0) != y[:, None]).T.astype(float)
    limits = stats.ttest_rel(second, first).confidence_interval(0.9)
    assert by_size.loc[800, "difference"] == pytest.approx(np.mean(second - first))
    assert list(by_size.loc[800, ["difference_low", "difference_high"]]) == pytest.approx(
        limits, abs=0.003
    )
    assert by_size.loc[2000, "chance_ahead"] > 0.8
    assert "cross between 50 and 100 rows" in together.answer


def test_several_learners_share_one_figure_with_their_differences(compared):
    upper, lower = compared[0].plot().axes
    assert sum(line.get_gid() == "measured" for line in upper.get_lines()) == 3
    late, _ = (line for line in lower.get_lines() if line.get_gid() == "measured")
    at_top = compared[0].differences.query("learner == 'late' and n == 800")["difference"].item()
    assert (late.get_xdata()[-1], late.get_ydata()[-1]) == pytest.approx((800, 100 * at_top))


def test_twins_cannot_be_told_apart(compared):
    twin = compared[0].differences.query("learner == 'twin'")
    assert list(twin["chance_ahead"]) == pytest.approx([0.5] * 9, abs=0.05)
    assert (twin["difference_low"] <= 0).all() and (twin["difference_high"] >= 0).all()
    assert "cannot tell twin from weak" in compared[0].answer


def test_learners_are_compared_only_where_both_work():
    X, y = shifted(100, np.random.default_rng(0))
    learners = [KNeighborsClassifier(1), KNeighborsClassifier(30)]
    result = plan(X, y, learner=learners, sizes=[20, 40], **RAW)
    assert result.differences[["learner", "n"]].to_numpy().tolist() == [
        ["KNeighborsClassifier_2", 40]
    ]
    assert any(each.startswith("KNeighborsClassifier_2: 10 of 20 fits") for each in result.warnings)


@pytest.mark.usefixtures("unrendered")
def test_the_command_compares_learners_and_a_later_plan_removes_the_differences(tmp_path):
    X, y = shifted(60, np.random.default_rng(0), (1, 1))
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    argv = [str(tmp_path / "t.csv"), f"out={tmp_path / 'p'}", "n_jobs=1", "trials=10", "sizes=40"]
    assert main([*argv, "learner=[logistic,knn]", "learner.knn.n_neighbors=1"]) == 0
    assert list(pd.read_csv(tmp_path / "p/differences.csv")["learner"]) == ["knn"]
    assert list(json.loads((tmp_path / "p/plan.json").read_bytes())["plans"]) == ["logistic", "knn"]
    assert "Which learner is ahead" in (tmp_path / "p/report.html").read_text("utf-8")
    assert main([*argv, "learner=knn", "sizes=40", "groups=y", "label=x0", "metric=mae"]) == 0
    assert not (tmp_path / "p/differences.csv").exists()


def test_a_constant_rule_does_not_get_a_test_set_of_one_row():
    X, y = shifted(100, np.random.default_rng(0), prevalence=0.2)
    result = plan(X, y, learner=Sign(needs=1000), metric="balanced", sizes=[50], **RAW)
    assert result.test_rows == 385  # the textbook size for a share of a half, ± 5 points


def sensor(rows=1000):
    """Slowly drifting columns, and a label that stays for 40 rows and that they hardly tell."""
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=rows // 40), 40)
    drift = pd.DataFrame(rng.normal(size=(rows, 8))).ewm(alpha=0.03).mean().to_numpy()
    return drift + 0.03 * y[:, None], y


def test_ordered_rows_give_the_error_of_contiguous_folds():
    X, y = sensor()
    learner = KNeighborsClassifier(1)
    shuffled, ordered = (
        plan(X, y, learner=learner, ordered=on, sizes=[800], **RAW) for on in (False, True)
    )
    contiguous = 1 - cross_val_score(learner, X, y, cv=KFold(5)).mean()
    assert shuffled.curve["observed_error"][0] < 0.05 < 0.2 < contiguous
    assert ordered.curve["observed_error"][0] == pytest.approx(contiguous, abs=0.05)
    assert "ordered=true" in " ".join(shuffled.warnings)
    assert "ordered=true" not in " ".join(ordered.warnings)


def test_blocks_of_independent_rows_give_about_the_binomial_intervals():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    is_wrong = rng.random((4000, 2)) < [0.05, 0.1]
    X = (2 * y[:, None] - 1) * np.where(is_wrong, -1, 1) * rng.uniform(1, 2, (4000, 2))
    result = plan(X, y, learner=[Sign(0), Sign(1)], ordered=True, sizes=[1000], **RAW)
    level, difference = result.curve.iloc[0], result.differences.iloc[0]
    widths = [
        level["mean_error_high"] - level["mean_error_low"],
        difference["difference_high"] - difference["difference_low"],
    ]
    variances = np.array([0.05 * 0.95, 0.05 * 0.95 + 0.1 * 0.9]) / 4000
    assert widths == pytest.approx(2 * 1.645 * np.sqrt(variances), rel=0.5)
    assert difference["chance_ahead"] < 0.01


def test_a_table_that_is_merely_sorted_by_its_label_is_not_taken_for_a_time_series():
    X, y = shifted(400, np.random.default_rng(0), (2, 2, 2))
    result = plan(X[np.argsort(y)], np.sort(y), learner=Sign(), sizes=[100], **RAW)
    assert "ordered=true" not in " ".join(result.warnings)


def test_an_ordered_split_tests_on_one_stretch_of_time():
    blocks = np.arange(203) * 20 // 203
    largest = largest_size(blocks, ordered=True)
    for trial in range(25):
        split = draw_split(blocks, 0, trial, ordered=True)
        is_test = np.isin(np.arange(203), split.test(10))
        assert np.count_nonzero(is_test != np.roll(is_test, 1)) == 2
        assert not is_test[split.train(largest)].any()


def test_groups_that_span_all_times_cannot_be_ordered():
    with pytest.raises(InputError, match="spread over the whole table"):
        plan(*sensor(), groups=np.arange(1000) % 30, ordered=True, learner=GaussianNB())


def test_progress_is_shown_only_if_asked(capsys):
    X, y = shifted(40, np.random.default_rng(0))
    for progress in (None, True):
        plan(X, y, learner=Sign(), sizes=[20], progress=progress, **RAW)
        assert ("fitting" in capsys.readouterr().err) == bool(progress)

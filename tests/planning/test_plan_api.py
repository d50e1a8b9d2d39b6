import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from ksvm_exp.errors import InputError
from ksvm_exp.planning.api import plan

QUICK = {"learner": GaussianNB(), "trials": 10, "scale": False}


def blobs(each=50):
    """Sorted by class. The Bayes error is Φ(−√2) = 7.9%."""
    y = np.repeat([0, 1], each)
    return np.random.default_rng(0).normal(size=(2 * each, 2)) + (2 * y[:, None] - 1), y


def rare(rows=200, positives=10):
    y = (np.arange(rows) < positives).astype(int)
    return np.random.default_rng(0).normal(size=(rows, 2)) + 1.5 * y[:, None], y


def measured(result):
    return result.curve[result.curve["kind"] == "measured"].set_index("n")


class Fussy(ClassifierMixin, BaseEstimator):
    def __init__(self, most=0):
        self.most = most

    def fit(self, X, y):
        if len(y) > self.most:
            raise OverflowError("too many rows")
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_rows_sorted_by_class_are_drawn_at_random():
    rung = measured(plan(*blobs(), **QUICK)).loc[20]
    assert rung["one_class"] == 0
    assert rung["observed_error"] < 0.2


def test_subsets_of_one_class_give_the_constant_classifier_and_are_counted():
    rung = measured(plan(*rare(), learner=LogisticRegression(), sizes=[5], trials=200)).loc[5]
    no_positive = stats.hypergeom(200, 10, 5).pmf(0)
    assert rung["one_class"] / 200 == pytest.approx(no_positive, abs=0.089)  # 3 standard errors
    assert rung["failed"] == 0
    assert 0.03 < rung["observed_error"] < 0.1


def test_groups_are_kept_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 5))[groups] + 0.01 * rng.normal(size=(200, 5))
    y = rng.integers(2, size=40)[groups]
    options = {"learner": KNeighborsClassifier(1), "sizes": [160], "trials": 10}
    assert measured(plan(X, y, **options)).loc[160, "observed_error"] < 0.05
    assert 0.3 < measured(plan(X, y, groups=groups, **options)).loc[160, "observed_error"] < 0.7


@pytest.mark.parametrize("sizes", [[20.0, 40.0], [40, 20, 20], np.geomspace(10, 160, 5)[1:3]])
def test_sizes_are_whole_sorted_and_distinct(sizes):
    assert list(plan(*blobs(), sizes=sizes, **QUICK).curve["n"]) == [20, 40]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sizes": [20, 500]}, "between 2 and 80"),
        ({"sizes": [0.5]}, "whole numbers"),
        ({"sizes": []}, "empty"),
        ({"target": 10}, "between 0 and 1"),
        ({"target": float("nan")}, "between 0 and 1"),
        ({"delta": 0.9}, "delta=0.1"),
        ({"metric": "balance"}, "Did you mean balanced"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"scale": "no"}, "true or false"),
        ({"metric": "rmse", "learner": "logistic"}, "learner=ridge"),
        ({"metric": "rmse", "target": -1}, "positive"),
        ({"metric": "auc"}, "neither decision_function nor predict_proba"),
        ({"learner": []}, "learner is empty"),
        ({"metric": "log"}, "CalibratedClassifierCV"),
        ({"test_precision": 2}, "test_precision must lie between 0 and 1"),
        ({"ordered": "perhaps"}, "true or false"),
        ({"progress": "yes"}, "True or False"),
        ({"learner": LinearRegression()}, "metric=rmse"),
        ({"learner": GaussianNB}, "classifier"),
    ],
)
def test_bad_options_are_refused_before_any_fit(options, cause):
    with pytest.raises(InputError, match=cause):
        plan(*blobs(), **{"learner": Fussy()} | options)


def test_a_target_below_the_bayes_error_looks_unreachable():
    result = plan(*blobs(500), target=0.01, **QUICK)
    assert (result.status, result.n_star) == ("unreachable", None)
    assert "looks unreachable" in result.answer
    assert result.gains[-1]["quantile_low"] < stats.norm.cdf(-np.sqrt(2))
    assert result.gains[-1]["quantile_high"] > stats.norm.cdf(-np.sqrt(2))


@pytest.mark.parametrize("each", [4, 15])
@pytest.mark.usefixtures("unrendered")
def test_a_few_rows_are_too_few_to_tell(each, tmp_path):
    y = np.repeat([0, 1], each)
    X = np.random.default_rng(0).normal(size=(2 * each, 2))
    result = plan(X, y, target=0.01, out=tmp_path, **QUICK)
    assert result.status == "too_small"
    assert "too small to tell" in result.answer


def test_a_table_without_errors_is_answered():
    X, y = blobs()
    result = plan(X + 100 * y[:, None], y, target=0.05, **QUICK)
    assert result.status == "measured"
    assert result.n_star <= 20


def test_without_a_target_the_plan_says_what_more_rows_buy_and_writes_nothing(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = plan(*blobs(), **QUICK)
    assert result.status == "no_target"
    assert [gain["n"] for gain in result.gains] == [100, 200, 400, 1000]
    beyond = result.curve[result.curve["kind"] == "extrapolated"]
    assert beyond["n"].min() > result.measured_up_to == 80
    assert beyond[["trials", "observed_error"]].isna().all(axis=None)
    assert not list(tmp_path.iterdir())


def test_balanced_error_is_the_mean_over_classes():
    y = np.repeat(["a", "b", "c"], [160, 20, 20])
    options = {"learner": DummyClassifier(), "sizes": [100], "trials": 10}
    for metric, error in (("error", 0.2), ("balanced", 2 / 3)):
        result = plan(rare()[0], y, metric=metric, **options)
        assert result.curve["observed_error"][0] == pytest.approx(error, abs=1e-6)


def test_a_named_learner_is_set_up_for_balanced_error_and_an_object_is_left_alone():
    options = {"metric": "balanced", "sizes": [800], "trials": 10}
    named, given = (
        plan(*rare(1000, 50), learner=learner, **options).curve["observed_error"][0]
        for learner in ("logistic", LogisticRegression())
    )
    assert named == pytest.approx(stats.norm.cdf(-1.5 / np.sqrt(2)), abs=0.05)
    assert given > named + 0.1


def test_failed_fits_are_counted_and_the_first_error_is_shown():
    result = plan(*blobs(), target=0.45, learner=KNeighborsClassifier(15), trials=10)
    assert measured(result).loc[10, "failed"] == 10
    assert "n_neighbors" in result.first_error
    assert any(result.first_error in warning for warning in result.warnings)
    assert result.n_high >= 20


@pytest.mark.usefixtures("unrendered")
def test_a_learner_that_fails_at_the_top_gives_no_answer(tmp_path):
    result = plan(*blobs(), target=0.2, learner=Fussy(most=60), trials=10, out=tmp_path)
    assert (result.status, result.n_star, result.fits["failed"]) == ("failed", None, 10)
    with pytest.raises(InputError, match="every size: OverflowError: too many rows"):
        plan(*blobs(), learner=Fussy(), trials=10)


def test_unconverged_fits_are_counted():
    result = plan(*blobs(), learner=LogisticRegression(max_iter=1), sizes=[40], trials=10)
    assert result.fits["unconverged"] == 10


def test_a_pipeline_that_picks_columns_by_name_gets_them():
    colour = np.random.default_rng(0).choice(["red", "green", "blue"], 100)
    frame = pd.DataFrame({"warm": colour == "red", "colour": colour, "x": blobs()[0][:, 0]})
    encode = make_column_transformer((OneHotEncoder(), ["colour"]))
    learner = make_pipeline(encode, DecisionTreeClassifier())
    result = plan(frame, label="warm", learner=learner, sizes=[60], trials=10)
    assert result.curve["observed_error"][0] == 0


def test_the_answer_depends_on_the_seed_and_not_on_the_workers():
    options = {"learner": ExtraTreeClassifier(), "target": 0.2, "trials": 10, "sizes": [20, 40, 80]}
    one, two = (plan(*blobs(), n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.curve.equals(two.curve)
    assert not one.curve.equals(plan(*blobs(), seed=1, **options).curve)


def test_small_sizes_rule_nothing_out_and_are_named_as_the_cause():
    result = plan(*blobs(500), target=0.01, sizes=[40, 80, 160], **QUICK)
    assert result.status == "too_small"
    assert "Subsets of up to 160 rows are too small" in result.answer
    assert any("the table allows 800" in warning for warning in result.warnings)


def test_too_few_groups_are_named_as_the_cause():
    assert "100 rows in 3 group(s)" in plan(*blobs(), groups=np.arange(100) % 3, **QUICK).answer


def test_an_accuracy_given_as_the_target_is_pointed_out():
    assert "give target=0.05." in plan(*blobs(), target=0.95, **QUICK).warnings[0]


def test_a_small_delta_is_not_rounded_to_certainty():
    assert "99.9999999% of training sets" in plan(*blobs(), target=0.2, delta=1e-9, **QUICK).answer

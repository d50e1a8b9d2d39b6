"""A learner gets the data that it would get under cross_val_score, or the plan says otherwise."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from ksvm_exp import InputError, plan
from ksvm_exp.planning.api import prepare_plan
from ksvm_exp.planning.learner import choose_learner
from ksvm_exp.planning.question import PlanOptions
from ksvm_exp.scorers import Response
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.table import Table

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
NOISE = RNG.normal(size=200)
AGREEING = np.where(RNG.random(200) < 0.9, Y, 1 - Y)
QUICK = {"sizes": [100], "trials": 10}


def observed(result):
    return result.curve["observed_error"][0]


def reference(learner, X, y):
    splits = ShuffleSplit(10, train_size=100, random_state=0)
    return pytest.approx(1 - cross_val_score(learner, X, y, cv=splits).mean(), abs=0.03)


def test_harm_from_standardising_is_pointed_out_and_can_be_turned_off():
    X, y = load_digits(return_X_y=True)
    X, y, learner = X[np.isin(y, [3, 8])] / 16, y[np.isin(y, [3, 8])], SVC(gamma=1 / 9, C=100)
    scaled, unscaled = (plan(X, y, learner=learner, scale=on, **QUICK) for on in (True, False))
    assert "harms" in scaled.warnings[0]
    assert "scale=false" in scaled.warnings[0]
    assert "standardised" in repr(scaled)
    assert observed(unscaled) == reference(learner, X, y)
    assert "scale=" not in " ".join(unscaled.warnings)
    assert unscaled.preprocessing.startswith("none")


def test_standardising_that_helps_gets_no_warning():
    X = np.column_stack([Y + 0.3 * RNG.normal(size=200), 1000 * NOISE])
    assert "scale=" not in " ".join(plan(X, Y, learner=KNeighborsClassifier(), **QUICK).warnings)


def test_a_learner_that_needs_counts_is_told_the_remedy():
    counts = RNG.poisson(np.array([[3, 1, 2, 9], [1, 3, 1, 9]])[Y])
    with pytest.raises(
        InputError, match=r"(?s)Negative values.*fails on standardised.*scale=false"
    ):
        plan(counts, Y, learner=MultinomialNB(), **QUICK)
    result = plan(counts, Y, learner=MultinomialNB(), scale=False, **QUICK)
    assert observed(result) == reference(MultinomialNB(), counts, Y)


def test_a_pipeline_sees_the_frames_own_columns_types_and_labels():
    class Spy(GaussianNB):
        labels: ClassVar[set] = set()

        def fit(self, X, y):
            Spy.labels.add(y.dtype.kind)
            return super().fit(X, y)

    frame = pd.DataFrame({"id": range(200), " x ": NOISE.astype("float32"), "k": AGREEING})
    frame = frame.astype({"k": "category"})
    seen = []
    look = FunctionTransformer(lambda rows: seen.append(rows.dtypes) or rows)
    categories = (OneHotEncoder(), make_column_selector(dtype_include="category"))
    learner = make_pipeline(look, make_column_transformer(categories), Spy())
    result = plan(frame, Y == 1, learner=learner, **QUICK)
    assert all(types.equals(frame.dtypes) for types in seen)
    assert Spy.labels == {"b"}
    assert observed(result) == pytest.approx(np.mean(AGREEING != Y), abs=0.01)


@pytest.mark.parametrize("form", ["list", "series", "frame", "file"])
def test_a_pipeline_gets_texts(form, tmp_path):
    texts = [f"case number{row} was very {['bad', 'good'][k]}" for row, k in enumerate(AGREEING)]
    frame = pd.DataFrame({"review": texts, "x": NOISE})
    frame.to_csv(tmp_path / "reviews.csv", index=False)
    data = {"list": texts, "series": frame["review"], "frame": frame}
    words = CountVectorizer(vocabulary=["bad", "good"])
    first = words if form in ("list", "series") else make_column_transformer((words, "review"))
    learner = make_pipeline(first, MultinomialNB())
    result = plan(data.get(form, tmp_path / "reviews.csv"), Y, learner=learner, **QUICK)
    assert observed(result) == pytest.approx(np.mean(AGREEING != Y), abs=0.01)


def test_a_pipeline_inside_a_search_gets_the_numbers_as_they_are():
    counts = RNG.poisson(np.array([[5, 1], [1, 5]])[Y])
    search = GridSearchCV(make_pipeline(MultinomialNB()), {"multinomialnb__alpha": [1]}, cv=2)
    assert plan(counts, Y, learner=search, **QUICK).fits["failed"] == 0


def test_a_pipeline_that_cannot_take_categories_gets_them_encoded_and_that_is_said():
    frame = pd.DataFrame({"x": NOISE, "kind": np.array(["p", "q"])[AGREEING]})
    result = plan(frame, Y, learner=make_pipeline(StandardScaler(), GaussianNB()), **QUICK)
    assert observed(result) == pytest.approx(np.mean(AGREEING != Y), abs=0.02)
    assert any("fails on the columns as they are" in warning for warning in result.warnings)
    assert "one-hot" in result.preprocessing


class CountsFromZero(GaussianNB):
    """Refuses labels as XGBoost does."""

    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes inferred from unique values of `y`")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("y", "metric"), [(np.array(["no", "yes"])[Y], "auc"), (np.arange(200) % 8, "error")]
)
def test_a_classifier_that_counts_its_classes_from_zero_works(y, metric):
    options = {"metric": metric, "sizes": [10, 100], "trials": 10}
    X = np.column_stack([NOISE, AGREEING])
    strict, usual = (
        plan(X, y, learner=each, **options) for each in (CountsFromZero(), GaussianNB())
    )
    assert strict.fits["failed"] == 0
    assert strict.curve.equals(usual.curve)


def test_an_interrupt_is_never_a_failed_fit():
    class Interrupted(GaussianNB):
        def fit(self, X, y):
            raise SystemError("compiled code returned an error") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        plan(NOISE, Y, learner=Interrupted(), **QUICK)


class Recorder(DummyClassifier):
    """Keeps what each fit was given."""

    calls: ClassVar[list] = []

    def fit(self, X, y, groups=None):
        Recorder.calls.append((X, y, groups))
        return super().fit(np.zeros((len(y), 1)), np.asarray(y))


def test_a_pipeline_gets_labels_and_groups_with_their_index():
    frame = pd.DataFrame(
        {"x": NOISE, "y": pd.Categorical(Y), "who": [f"p{k // 2}" for k in range(200)]}
    )
    frame.index = frame.index * 7 + 3
    with sklearn.config_context(enable_metadata_routing=True):
        learner = make_pipeline(Recorder().set_fit_request(groups=True))
    plan(frame, label="y", groups="who", learner=learner, **QUICK)
    X, y, groups = Recorder.calls[-1]
    pd.testing.assert_frame_equal(X, frame.loc[X.index, ["x"]])
    pd.testing.assert_series_equal(y, frame.loc[X.index, "y"])
    pd.testing.assert_series_equal(groups, frame.loc[X.index, "who"])


def test_a_search_with_grouped_folds_gets_its_groups():
    search = GridSearchCV(DummyClassifier(), {"strategy": ["prior"]}, cv=GroupKFold(2))
    result = plan(NOISE, Y, groups=np.arange(200) // 4, learner=search, scale=False, **QUICK)
    assert result.fits["failed"] == 0


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_arrow_frames_are_read_as_pandas_frames_and_reach_a_pipeline_as_they_are(library):
    columns = {"id": np.arange(200), "x": NOISE, "kind": np.array(["p", "q"])[AGREEING], "y": Y}
    module = pytest.importorskip(library)
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    options = {"label": "y", "learner": GaussianNB(), "scale": False} | QUICK
    result = plan(frame, **options)
    assert result.ignored == ["id"]
    assert result.curve.equals(plan(pd.DataFrame(columns), **options).curve)
    plan(frame, label="y", ignore="id", learner=make_pipeline(Recorder()), **QUICK)
    X, y, _ = Recorder.calls[-1]
    assert (type(X), type(y), X.shape) == (type(frame), type(frame["y"]), (100, 2))


def test_a_booster_keeps_its_categories_and_missing_values():
    shop = np.arange(200) % 40
    frame = pd.DataFrame({"shop": pd.Categorical(shop), "x": np.where(Y, np.nan, NOISE)})
    booster = HistGradientBoostingClassifier(max_iter=1)
    own = prepare_plan(frame, PlanOptions(), TableOptions(), booster, y=Y).experiments[0]
    X, _ = own.learner.features(own.table, np.arange(200), np.arange(1))
    assert list(X["shop"]) == list(map(str, shop))
    assert list(X["x"].isna()) == list(Y == 1)
    assert X["x"].mean() == pytest.approx(0, abs=0.1) and X["x"].std() > 1.2  # standardised


def test_an_estimator_that_takes_neither_gets_them_encoded_and_filled():
    frame = pd.DataFrame(
        {"zip": pd.Categorical(np.arange(200) % 3), "x": np.where(Y, np.nan, NOISE)}
    )
    own = prepare_plan(frame, PlanOptions(), TableOptions(), GaussianNB(), y=Y).experiments[0]
    X, _ = own.learner.features(own.table, np.arange(200), np.arange(1))
    assert X.shape == (200, 4) and np.isfinite(X).all()


def test_a_precomputed_kernel_is_cut_on_both_sides():
    X = np.column_stack([NOISE, AGREEING])
    direct, precomputed = (
        plan(data, Y, learner=SVC(kernel=kernel), scale=False, **QUICK)
        for data, kernel in ((X, "linear"), (X @ X.T, "precomputed"))
    )
    assert observed(precomputed) == pytest.approx(observed(direct))
    with pytest.raises(InputError, match=r"precomputed.*200 rows.*2 columns"):
        plan(X, Y, learner=SVC(kernel="precomputed"))


def test_a_tuned_svm_weighs_the_classes_alike_where_the_plan_says_so():
    y = (np.arange(400) % 10 == 0).astype(int)
    x = np.random.default_rng(0).normal(size=(400, 1)) + 1.5 * y[:, None]
    learner = choose_learner("svm_cv", "balanced")
    table = Table(x, y, np.arange(2), ["x"], np.arange(400))
    rows = np.arange(400)
    labels = learner.respond(learner.estimator, table, rows[:200], rows, Response.LABEL)
    assert learner.rebalance
    assert labels[y == 1].mean() > 0.6  # the best rule finds 77% of them, and an unweighted one 25%


def test_the_error_of_an_object_that_cannot_be_copied_is_quoted():
    class Forgetful(GaussianNB):
        def __init__(self, depth=1):
            pass

    with pytest.raises(InputError, match=r"AttributeError.*depth"):
        plan(NOISE, Y, learner=Forgetful())

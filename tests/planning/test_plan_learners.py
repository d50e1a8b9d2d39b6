"""A learner gets the data that it would get under cross_val_score, or the plan says otherwise."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from ksvm_exp import InputError, plan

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

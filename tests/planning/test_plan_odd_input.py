"""Input on which a plan or a forecast could mislead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ksvm_exp import InputError, extrapolate, plan
from ksvm_exp.tables.sources import load_table

SIZES = [50, 100, 200, 400]


def test_the_rmse_of_a_constant_does_not_fall_as_the_test_sets_shrink():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(300, 2)), rng.lognormal(0, 1.5, 300)
    constant = DummyRegressor(strategy="constant", constant=3.0)
    observed = plan(X, y, metric="rmse", learner=constant, trials=10).curve["observed_error"]
    np.testing.assert_allclose(observed.dropna(), np.sqrt(np.mean((y - 3) ** 2)), rtol=1e-6)


def test_a_label_that_outweighs_all_others_is_named():
    frame = pd.DataFrame({"x": np.sin(np.arange(60)), "y": np.cos(np.arange(60))})
    assert not load_table(frame, label_kind="number")[0].warnings
    frame.loc[7, "y"] = 250
    assert "y is 250 in" in " ".join(load_table(frame, label_kind="number")[0].warnings)


def test_a_label_of_durations_names_its_unit():
    frame = pd.DataFrame({"x": np.sin(np.arange(60)), "y": pd.to_timedelta(range(60), unit="D")})
    assert "in seconds" in " ".join(load_table(frame, label_kind="number")[0].warnings)


@pytest.mark.parametrize("errors", [[0.1, 0.02, 0, 0], [0.1, 0.03, 0.005, 0]])
def test_a_curve_that_reaches_zero_gets_a_band_that_is_neither_empty_nor_absurd(errors):
    high = extrapolate(SIZES, errors, np.array(errors) / 5, [800, 3200])["mean_error_high"]
    assert high.between(1e-4, 0.05).all()


def test_sizes_too_close_to_show_a_slope_are_refused():
    with pytest.raises(InputError, match="close sizes are pooled"):
        extrapolate([900, 950, 1000], [0.3, 0.25, 0.2], 0.001, [2000])


@pytest.mark.parametrize("errors_se", [0.01, 0.1])
@pytest.mark.parametrize("scores", [[0.7, 0.8, 0.85, 0.88], [0.7, 0.8, 0.88, 0.87]])
def test_scores_in_place_of_errors_are_a_warning(scores, errors_se):
    with pytest.warns(UserWarning, match="1 − score"):
        extrapolate(SIZES, scores, errors_se, [800])


def test_a_column_selector_still_works_on_an_array():
    X = np.random.default_rng(0).normal(size=(100, 2))
    scaled = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number"))
    )
    learner = make_pipeline(scaled, LogisticRegression())
    result = plan(X, X[:, 0] > 0, learner=learner, trials=10, sizes=[40])
    assert result.fits["failed"] == 0 and "gets a DataFrame" in " ".join(result.warnings)


def test_a_vectoriser_on_a_frame_is_told_how_to_pick_its_column():
    frame = pd.DataFrame({"t": [f"word{k} kind{k % 2}" for k in range(60)], "y": [0, 1] * 30})
    with pytest.raises(InputError, match=r"make_column_transformer.*'t'"):
        plan(frame, learner=make_pipeline(TfidfVectorizer(), LogisticRegression()), trials=10)


def test_a_probability_of_zero_is_clipped_and_counted():
    X, y = np.random.default_rng(0).normal(size=(100, 1)), np.arange(100) % 4 == 0
    certain = DummyClassifier(strategy="most_frequent")
    result = plan(X, y, metric="log", learner=certain, trials=10, sizes=[60], scale=False)
    assert result.curve["observed_error"][0] == pytest.approx(log_loss(y, np.zeros(100)))
    assert result.baseline_error == pytest.approx(log_loss(y, np.full(100, 0.25)))
    assert any("10 of 10 fits" in each and "infinite" in each for each in result.warnings)

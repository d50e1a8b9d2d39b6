from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from ksvm_exp.calibration import refit
from ksvm_exp.calibration.backtest import run_backtest, summarise
from ksvm_exp.calibration.populations import SyntheticProblem, clusters
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.posterior import PRIOR


def test_the_true_errors_fall_to_the_bayes_error():
    sample = partial(clusters, d=12, classes=2, each=1, gap=0.5)
    problem = SyntheticProblem("two Gaussians", sample, PlanLearner(GaussianNB(), "naive Bayes"))
    cases = run_backtest([problem]).cases
    X, y = sample(100_000, np.random.default_rng(0))
    bayes = stats.norm.cdf(-np.linalg.norm(X[y == 0].mean(0) - X[y == 1].mean(0)) / 2)
    assert list(cases["n_true"]) == [250, 1000, 2000, 4000]
    assert cases["target"].is_monotonic_decreasing
    assert cases["target"].iloc[-1] == pytest.approx(bayes, abs=0.01)


def test_a_folder_of_tables_is_backtested_against_its_own_rows(command, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 20))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + 3 * rng.normal(size=2400))
    (tmp_path / "my tables").mkdir()
    frame.to_parquet(tmp_path / "my tables" / "line.parquet")
    frame.head(100).to_csv(tmp_path / "my tables" / "short.csv", index=False)
    words = "calibrate metric=rmse learner=ridge pilots=1 n_jobs=1 out=here"
    status, printed = command(words, "tables=my tables")
    assert status == 0
    assert "short.csv is left out: it has 100 distinct rows" in printed
    cases = pd.read_csv("here/backtest.csv")
    # Least squares with p coefficients has a mean squared error of about noise²·(1 + p/n).
    assert list(cases["n_true"]) == [250, 1000]
    true_gain = 3 * (np.sqrt(1 + 21 / 500) - np.sqrt(1 + 21 / cases["n_true"]))
    assert list(cases["true_gain"]) == pytest.approx(list(true_gain), rel=0.35)


def test_the_summary_counts_a_missing_estimate_as_infinitely_far_off():
    cases = pd.DataFrame(
        {
            "problem": "p",
            "pilot": [0, 1, 2],
            "n_true": 1000,
            "target": 0.1,
            "n_star": [500, 3000, np.nan],
            "n_low": [400, 2000, 900],
            "n_high": [1600, 16000, np.nan],
            "n_likely": [900, 8000, np.nan],
            "n_line": [250, np.nan, 1000],
            "covered": [True, False, True],
            "gain_low": [0.0, 0.0, 0.02],
            "gain_high": 0.03,
            "true_gain": 0.01,
        }
    )
    pooled = summarise(cases).set_index("problem").loc["pooled"]
    shares = ["coverage", "bounded", "gain_coverage", "likely_given"]
    assert list(pooled[shares]) == pytest.approx([2 / 3] * 4)
    assert list(pooled[["median_error", "line_error"]]) == [3, 4]
    assert pooled["likely_enough"] == 0.5


@pytest.fixture
def held_out_points(public_data):
    points = pd.read_csv(public_data / "lcdb_curves.csv.gz")
    held_out = refit.is_held_out(points)
    sides = held_out.groupby(points["openml_id"]).first()
    for variants in ([6, 977], [28, 980], [30, 1021], [179, 1119, 1590], [23512, 42769]):
        assert sides[variants].nunique() == 1
    return points[held_out]


def test_the_band_covers_lcdb_curves_that_were_held_out(held_out_points):
    some = held_out_points[held_out_points["learner"].isin(["KNN", "SVM_RBF", "LDA"])]
    checked = refit.check_prior(refit.curves_from(some, top=395), PRIOR)
    assert checked["coverage"].min() > 0.8
    assert (checked["miss"] < 0.5 * checked["miss_of_top_rung"]).all()


def test_the_chance_of_being_ahead_beats_keeping_the_leader_on_lcdb(held_out_points):
    some = held_out_points[held_out_points["learner"].isin(["KNN", "ens.RandomForest", "LDA"])]
    scores = refit.brier_scores(refit.forecast_leads(some))
    assert scores["chance"] < scores["leads"]

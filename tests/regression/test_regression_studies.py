"""Whole regression studies against the exact law of least squares and the kernel's spectrum."""

import numpy as np

from ksvm_exp import run


def study(tmp_path, command):
    return run(*command.split(), "n_jobs=1", "figures=false", f"out={tmp_path}")


def test_least_squares_has_its_exact_n_at_a_common_and_at_a_rare_delta(tmp_path):
    results = study(
        tmp_path,
        "distribution=gaussian_linear learner=least_squares d=5 eps=0.1 delta=[0.1,1e-3] n.min=64 "
        "precision=0.08",
    )
    answers = results.complexity.sort_values("delta", ascending=False)
    exact = np.array([100, 218])  # from the BetaPrime law
    assert list(answers["method"]) == ["plain", "splitting"]
    assert ((answers["n_low"] <= exact) & (exact <= answers["n_high"])).all()
    assert (answers["n_high"] <= 1.08 * answers["n_star"]).all()
    assert answers["predicted_n"].tolist() == exact.tolist()


def test_kernel_ridge_follows_the_prediction_beside_it(tmp_path):
    curve = study(
        tmp_path, "distribution=harmonic learner=kernel_ridge d=4 n.values=[80,320] trials=40"
    ).curve
    assert list(curve["prediction"]) == ["spectrum", "spectrum"]
    assert (abs(curve["mean_risk"] - curve["predicted_risk"]) < 3 * curve["mean_risk_se"]).all()


def test_without_noise_d_points_are_enough_at_any_delta(tmp_path):
    answers = study(
        tmp_path,
        "distribution=gaussian_linear distribution.gaussian_linear.noise=0 learner=least_squares "
        "d=3 eps=0.1 delta=1e-3 n.values=[2,3] trials=20",
    ).complexity
    assert answers[["n_star", "n_high", "status"]].to_numpy().tolist() == [[3, 3, "resolved"]]

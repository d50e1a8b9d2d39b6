"""The same question, asked in another way, gets the same answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ksvm_exp import run
from ksvm_exp.distributions import GaussianLinear
from ksvm_exp.kernels import Gaussian
from ksvm_exp.learners import KernelRidge, LeastSquares
from ksvm_exp.losses import Squared

STUDY = {"d": [2, 4, 8], "eps": [0.4, 0.2], "delta": 0.3, "trials": 16, "n": {"min": 4}}
NAMES = {"distribution": "gaussian_linear", "learner": "least_squares"}
NUMBERS = {
    "complexity": ["d", "n_star", "n_low", "n_high", "status"],
    "growth": ["law", "estimate", "low", "high", "status", "points"],
    "verdicts": ["claim", "verdict", "exponent", "low", "high"],
    "ratios": ["ratio", "low", "high", "status"],
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    def ask_study(*argv, **keys):
        keys = {"n_jobs": 1, "figures": False, "out": tmp_path_factory.mktemp("run")} | keys
        return run(*argv, **keys)

    return ask_study


@pytest.fixture(scope="module")
def usual(ask):
    results = ask(**NAMES, **STUDY)
    assert set(results.complexity["status"]) == {"resolved"}
    assert (results.growth["status"] == "resolved").sum() > 5
    return results


def assert_same_answers(first, second):
    for table, columns in NUMBERS.items():
        pd.testing.assert_frame_equal(
            getattr(first, table)[columns], getattr(second, table)[columns], rtol=1e-5
        )


@pytest.mark.parametrize("unit", [5e-6, 1e7])
def test_the_unit_of_a_tables_label(ask, tmp_path, unit):
    X = np.random.default_rng(0).normal(size=(400, 4))

    def in_unit(size):
        path = tmp_path / f"{size}.parquet"
        frame = pd.DataFrame(X[:, :3]).add_prefix("x").assign(y=size * (X[:, 0] + X[:, 3]))
        frame.to_parquet(path)
        return {"table": {"path": str(path)}}, [0.5 * size**2, 0.3 * size**2]

    # A table's random streams are keyed by its content, so the two samples are independent.
    first, second = (
        ask(distribution=table, eps=eps, learner="least_squares", delta=0.3, trials=40).complexity
        for table, eps in map(in_unit, (1.0, unit))
    )
    assert set(first["status"]) == set(second["status"]) == {"resolved"}
    assert (first["n_low"] <= second["n_high"]).all() and (second["n_low"] <= first["n_high"]).all()


@pytest.mark.parametrize("unit", [3e-6, 1e7])
def test_the_unit_of_the_label_leaves_the_exact_n(ask, unit):
    exact = min(n for n in range(6, 99) if stats.f.sf(0.2 * (n - 4) / 5, 5, n - 4) <= 0.2)
    distribution = {"gaussian_linear": {"signal": unit, "noise": unit}}
    (row,) = ask(
        distribution=distribution, learner="least_squares", d=5, eps=0.2 * unit**2, delta=0.2,
        trials=200, n={"min": 23},
    ).complexity.itertuples()  # fmt: skip
    assert row.n_low <= exact == row.predicted_n <= row.n_high < 1.4 * row.n_low


def test_splitting_a_grid_into_also(ask, usual):
    assert_same_answers(usual, ask(**NAMES, **STUDY | {"d": [2, 4]}, also=[{"d": 8}]))


def test_the_number_of_workers(ask, usual):
    assert_same_answers(usual, ask(**NAMES, **STUDY, n_jobs=2))


def test_words_against_objects(ask):
    small = STUDY | {"d": 2, "test_size": 200, "best_risk": 1.0}
    words = ask(
        "distribution=gaussian_linear", "learner=[least_squares,kernel_ridge]",
        "learner.kernel_ridge.ridge=0.5", "kernel.rbf.sigma=4", **small,
    )  # fmt: skip
    learners = [LeastSquares(), KernelRidge(ridge=0.5)]
    objects = ask(distribution=GaussianLinear, learner=learners, kernel=Gaussian(4.0), **small)
    assert (words.ratios["status"] == "resolved").any()
    assert_same_answers(words, objects)


class SameDistribution(GaussianLinear):
    pass


class SameLearner(LeastSquares):
    pass


class SameLoss(Squared):
    pass


class WithSameLoss(GaussianLinear):
    loss = SameLoss()


def test_a_trivial_subclass_of_a_learner(ask, usual):
    assert_same_answers(usual, ask(**NAMES | {"learner": SameLearner()}, **STUDY))


def ask_with_other_samples(ask, usual, distribution):
    """A class's random streams are keyed by its own name, so only the intervals can agree."""
    first, second = (
        usual.complexity,
        ask(**NAMES | {"distribution": distribution}, **STUDY).complexity,
    )
    assert ((first["n_low"] <= second["n_high"]) & (second["n_low"] <= first["n_high"])).all()
    return first, second


@pytest.mark.parametrize("distribution", [SameDistribution, WithSameLoss])
def test_a_trivial_subclass_of_a_distribution_or_its_loss(ask, usual, distribution):
    first, second = ask_with_other_samples(ask, usual, distribution)
    for column in ("best_risk", "best_risk_source", "predicted_n"):
        assert first[column].equals(second[column])

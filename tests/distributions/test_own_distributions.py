"""A user's distribution: its closed forms are used, and checked first."""

import sys
from textwrap import dedent

import numpy as np
import pytest

from ksvm_exp import InputError, RunError
from ksvm_exp.distributions import Distribution

MODULE = """
    from dataclasses import dataclass
    import numpy as np
    from ksvm_exp.distributions import Distribution, Halfspace
    from ksvm_exp.losses import Multiclass, Squared

    class Step(Distribution):
        boundary_degree = 1

        def sample_inputs(self, n, rng):
            return rng.uniform(3, 7, (n, 1))

        def bayes_rule(self, X):
            return np.where(X[:, 0] > 5, 1, -1)

    class ExactStep(Step):
        def line_disagreement(self, W, b):
            with np.errstate(all="ignore"):
                between = np.minimum(abs(-b / W[:, 0] - 5), 2) / 4
            return np.where(W[:, 0] > 0, between, np.where(W[:, 0] < 0, 1 - between, 0.5))

    class Halved(ExactStep):
        def line_disagreement(self, W, b):
            return super().line_disagreement(W, b) / 2

    class Narrower(ExactStep):
        def sample_inputs(self, n, rng):
            return rng.uniform(4, 6, (n, 1))

    class Flipping(Step):
        def sample(self, n, rng):
            X, y = super().sample(n, rng)
            return X, np.where(rng.random(n) < 0.01, -y, y)

    class Squeezing(Step):
        def sample(self, n, rng):
            X, y = super().sample(n, rng)
            return (X + 5) / 2, y

    class Honest(Step):
        bayes_risk = 0.01

        def sample(self, n, rng):
            X = rng.uniform(3, 7, (n, 1))
            return X, self.bayes_rule(X) * rng.choice([1, -1], n, p=[0.99, 0.01])

        def flip_probability(self, X):
            return np.full(len(X), 0.01)

    class WrongMean(Honest):
        bayes_risk = 0.02

    class Thirds(Step):
        loss = Multiclass(3)

        def bayes_rule(self, X):
            return np.digitize(X[:, 0], [4, 6])

    class Slope(Step):
        loss = Squared()
        boundary_degree = 1

        def bayes_rule(self, X):
            return 2 * X[:, 0] + 1

    class Stacked(Step):
        def sample_inputs(self, n, rng):
            return np.vstack([rng.uniform(3, 5, (n // 2, 1)), rng.uniform(5, 7, (n - n // 2, 1))])

    class Drifting(Step):
        def for_trial(self, rng):
            return Step(d=1, noise=rng.uniform(0, 0.1))

    class Fragile(Step):
        def sample_inputs(self, n, rng):
            assert n != 4096, "too many"  # only a block of test points has this size
            return super().sample_inputs(n, rng)

    class WrongProfile(Halfspace):
        def sample_profile(self, n, rng):
            return np.column_stack([rng.uniform(-1, 1, n), np.ones(n)])
"""
HARD_LINE = "d=1 kernel=linear learner.svm.C=inf"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conf")
    (directory / "own_steps.py").write_text(dedent(MODULE), encoding="utf-8")
    for group, name, target in (
        ("distribution", "mine", "own_steps.Step"),
        ("learner", "ols", "sklearn.linear_model.LinearRegression"),
    ):
        (directory / group).mkdir()
        (directory / group / f"{name}.yaml").write_text(f"{name}: {{_target_: {target}}}")
    before = list(sys.path)
    yield lambda name: (
        "distribution=mine",
        f"distribution.mine._target_=own_steps.{name}",
        f"--config-dir={directory}",
    )
    sys.path[:] = before


def test_a_closed_form_gives_the_exact_n_at_a_very_small_delta(study, own):
    results = study(f"{HARD_LINE} eps=0.2 delta=1e-4 trials=30 n.values=[16,22]", *own("ExactStep"))
    (row,) = results.complexity.itertuples()
    assert row.method == "splitting"
    assert row.n_low <= 19 <= row.n_high  # the first N with 0.6^N + 0.4^N ≤ 10⁻⁴
    assert row.n_star == pytest.approx(19, abs=1)


def test_a_wrong_closed_form_is_refused_with_both_values(command, own):
    status, printed = command(HARD_LINE, *own("Halved"))
    assert status == 2
    claimed = float(printed.split("line_disagreement gives ")[1].split()[0])
    counted = float(printed.split("points gives ")[1].split()[0])
    assert counted == pytest.approx(2 * claimed, rel=0.02)


def test_a_users_subclass_with_another_sampler_is_scored_on_test_points(study, own):
    trials = study(f"{HARD_LINE} n.values=8 trials=2 best_risk=0", *own("Narrower")).trials
    assert (trials["test_size"] > 0).all()


@pytest.mark.parametrize("name", ["Flipping", "Squeezing", "WrongMean"])
def test_a_sampler_that_disagrees_with_the_scoring_is_refused(study, own, name):
    with pytest.raises(InputError, match=r"disagree.*flip_probability"):
        study("d=1", *own(name))


def test_a_sampler_of_ones_own_that_agrees_with_the_scoring_runs(study, own):
    assert study("d=1 n.values=8 trials=2", *own("Honest")).curve["best_risk"].item() == 0.01


def test_a_profile_of_another_law_is_refused(study, own):
    with pytest.raises(InputError, match="different laws"):
        study("d=2000", *own("WrongProfile"))


def test_several_classes_take_one_line(study, own):
    curve = study("d=1 learner=[svm,knn] n.values=200 trials=4", *own("Thirds")).curve
    assert (curve["mean_risk"] < 0.03).all()


def test_regression_takes_one_line_and_any_regressor(study, own):
    words = "d=1 learner=ols +distribution.mine.noise=2 n.values=40 trials=200 eps=1.5"
    (row,) = study(words, *own("Slope")).curve.itertuples()
    assert row.best_risk == 4
    # Least squares with two parameters has a mean excess of about 2σ²/N.
    assert row.mean_risk - 4 == pytest.approx(2 * 4 / 40, abs=3 * row.mean_risk_se + 0.01)


@pytest.mark.parametrize(
    ("name", "learner", "advice"), [("Slope", "svm", "kernel_ridge"), ("Step", "ols", "logistic")]
)
def test_a_learner_for_the_other_kind_of_label_is_refused(study, own, name, learner, advice):
    with pytest.raises(InputError, match=f"learner={learner} predicts.*{advice}"):
        study(f"d=1 learner={learner}", *own(name))


def test_closed_forms_pass_to_a_subclass_that_leaves_the_sampler_alone():
    class Abstract(Distribution):
        boundary_degree = 1

    class Concrete(Abstract):
        radius = 2.0

        def sample_inputs(self, n, rng):
            return rng.uniform(-1, 1, (n, self.d))

        def bayes_rule(self, X):
            return np.sign(X[:, 0])

    class Renamed(Concrete):
        pass

    assert (Renamed(d=2).boundary_degree, Renamed(d=2).radius) == (1, 2.0)


@pytest.mark.parametrize(("name", "said"), [("Stacked", "independent"), ("Drifting", "for_trial")])
def test_samples_that_a_ladder_cannot_use_are_refused(study, own, name, said):
    with pytest.raises(InputError, match=said):
        study("d=1", *own(name))


def test_an_error_in_a_sampler_is_named_with_its_cell(study, own):
    with pytest.raises(RunError, match=r"mine.*too many"):
        study("d=1 n.values=8 trials=2", *own("Fragile"))

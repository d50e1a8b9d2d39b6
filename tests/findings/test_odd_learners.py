"""A study says when the data go against what it would otherwise assume."""

import sys
from textwrap import dedent

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from ksvm_exp.learners.estimator import Estimator

FILES = {
    "two_normals.py": """
        import numpy as np
        from scipy import special
        from ksvm_exp.distributions import Distribution

        class TwoNormals(Distribution):
            boundary_degree = 1
            bayes_risk = special.ndtr(-3)

            def sample_inputs(self, n, rng):
                means = rng.choice([-3, 3], (n, 1)) / np.sqrt(self.d)
                return means + rng.standard_normal((n, self.d))

            def bayes_rule(self, X):
                return np.where(X.sum(axis=1) > 0, 1, -1)

            def flip_probability(self, X):
                return special.expit(-6 * abs(X.sum(axis=1)) / np.sqrt(self.d))

        class WideNoise(Distribution):
            boundary_degree = 1

            def sample_inputs(self, n, rng):
                return rng.uniform(-1, 1, (n, 2)) * [1, 1e5]

            def bayes_rule(self, X):
                return np.where(X[:, 0] > 0, 1, -1)

        class FalselyLinear(WideNoise):
            boundary_degree = 1

            def bayes_rule(self, X):
                return np.where(abs(X[:, 0]) > 0.5, 1, -1)
    """,
    "distribution/two.yaml": "two: {_target_: two_normals.TwoNormals}",
    "learner/squares.yaml": "squares: {_target_: sklearn.linear_model.RidgeClassifier, "
    "alpha: 1e-8}",
    "learner/fussy.yaml": "fussy: {_target_: fussy_learners.FromZero}",
    "fussy_learners.py": """
        import sys
        from sklearn.naive_bayes import GaussianNB

        class FromZero(GaussianNB):
            def fit(self, X, y):
                if min(y) < 0:
                    raise ValueError("labels must be 0, 1, ...")
                return super().fit(X, y)

        class Quitting(GaussianNB):
            def fit(self, X, y):
                sys.exit(0)
    """,
}
DOUBLE_DESCENT = "distribution=two learner=squares d=100 eps=0.15 delta=0.3 test_size=500"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conf")
    for name, text in FILES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(dedent(text), encoding="utf-8")
    before = list(sys.path)
    yield f"--config-dir={directory}"
    sys.path[:] = before


def test_n_lies_beyond_a_second_rise_of_the_risk(study, own, found):
    results = study(f"{DOUBLE_DESCENT} trials=12 n.min=11", own)
    (row,) = results.complexity.itertuples()
    assert row.status == "resolved" and 105 < row.n_star < 145  # the risk peaks at N = d + 1
    assert row.checked_to >= 400
    assert results.tail.query("n == 101")["p"].item() == 1
    assert found(results, "tail_rises")


def test_a_ladder_that_ends_short_of_d_says_so(study, own, found):
    results = study(f"{DOUBLE_DESCENT} trials=12 n.min=22 n.max=44", own)
    assert results.complexity["checked_to"].item() == 44
    assert found(results, "short_of_d")[0]["sizes"] == [44]


def test_the_look_ahead_goes_past_the_number_of_features(study):
    results = study(
        "distribution=parabola kernel=poly kernel.poly.degree=8 eps=0.4 delta=0.3 trials=12"
    )
    assert results.trials["n"].max() < 45 < 4 * 45 <= results.complexity["checked_to"].item()


def test_a_classifier_that_wants_labels_from_zero_gets_them(study, own):
    words = "learner=fussy n.values=32 trials=3 best_risk=0"
    fussy = study(words, own).trials
    plain = study(
        words, own, "learner.fussy._target_=sklearn.naive_bayes.GaussianNB", out="b"
    ).trials
    assert fussy["risk"].tolist() == plain["risk"].tolist()


def test_class_weights_may_name_the_labels_minus_one_and_one():
    X = np.linspace(-1, 1, 20)[:, None]
    learner = Estimator(LogisticRegression(class_weight={-1: 1, 1: 1000}))
    fitted = learner.fit_ladder(X, np.sign(X[:, 0]), [20], seed=0)
    assert fitted.predict(np.array([[-0.2]]), [0]).item() == 1


def test_a_learner_that_calls_exit_is_a_failed_fit(study, own):
    words = "learner=fussy learner.fussy._target_=fussy_learners.Quitting"
    results = study(f"{words} n.values=32 trials=3 best_risk=0", own)
    assert results.finished and set(results.trials["error"]) == {"SystemExit: 0"}


def test_a_schedule_of_c_gives_the_rows_of_the_equal_fixed_c(study):
    words = "distribution.halfspace.noise=0.1 trials=3 test_size=500"
    following = study(f"{words} learner.svm.C_exponent=-0.5 n.values=[16,64]").trials
    for n, C in ((16, 25), (64, 12.5)):
        fixed = study(f"{words} learner.svm.C={C} n.values={n}", out=str(n)).trials
        columns = ["risk", "train_risk", "n_support", "gap", "margin"]
        assert (
            following.query(f"n == {n}")[columns].values.tolist() == fixed[columns].values.tolist()
        )


def test_c_exponent_at_its_default_leaves_the_cell_alone(study):
    cells = [
        study(f"n.values=8 trials=1 {word}").curve["cell"].item()
        for word in ("", "learner.svm.C_exponent=0")
    ]
    assert cells[0] == cells[1]


def test_a_c_that_vanishes_is_followed_to_the_end(study):
    words = "distribution=threshold kernel=linear learner.svm.C=1e6 learner.svm.C_exponent=-3"
    results = study(f"{words} eps=0.1 delta=0.3 trials=12 n.max=1024")
    assert results.complexity["status"].item() == "above_ladder"


HARD_LINE = "distribution=two kernel=linear learner.svm.C=inf eps=0.05 delta=0.2 trials=20"


def test_a_hard_margin_on_badly_scaled_columns_stays_within_its_bound(study, own, found):
    results = study(HARD_LINE, own, "distribution.two._target_=two_normals.WideNoise")
    (row,) = results.complexity.itertuples()
    assert (row.status, row.failed_fits) == ("resolved", 0)
    assert row.n_low <= 36 and row.n_high >= 24  # about 30, as x₂ is only noise
    assert not found(results, "bound_contradicted")


def test_a_false_boundary_degree_contradicts_a_proved_bound(study, own, found):
    target = "distribution.two._target_=two_normals.FalselyLinear"
    results = study(f"{HARD_LINE} n.values=[128]", own, target)
    # 85 is the least N with P[Binomial(N, 0.05) ≤ 2] ≤ 0.2.
    row = found(results, "bound_contradicted")[0]["row"]
    assert (row["n_low"], row["n_bound"]) == (129, 85)

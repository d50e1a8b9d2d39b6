import sys
from textwrap import dedent
from types import ModuleType

import numpy as np
import pytest
from sklearn.datasets import make_circles

from ksvm_exp import InputError
from ksvm_exp.learners import TunedSVC

SMALL = "eps=0.2 delta=0.2 trials=12 n.min=16 n.max=64"


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Write a user's files; gives the words that point a study at them."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(files):
        for name, text in files.items():
            (tmp_path / "conf" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "conf" / name).write_text(dedent(text), encoding="utf-8")
        return "--config-dir", str(tmp_path / "conf")

    return write


def test_the_shipped_learners_run_beside_the_svm(study):
    learners = "learner=[svm,logistic,knn,forest,svm_cv,perceptron] learner.forest.n_estimators=5"
    results = study(f"{learners} n.values=[4,48] trials=4 test_size=2000")
    assert set(results.trials["status"]) == {"optimal"}
    assert set(results.complexity["best_risk_source"]) == {"bayes"}
    assert (results.curve.query("n == 48")["mean_risk"] < 0.1).sum() == 6


def test_a_paired_ratio_is_exactly_one_for_the_same_learner_twice(study, own):
    twin = own({"learner/twin.yaml": "twin: {_target_: ksvm_exp.learners.SVM}"})
    words = "d=5 eps=0.1 delta=0.2 trials=40"
    results = study(f"kernel=linear learner=[svm,twin,logistic] {words}", *twin)
    same, other = results.ratios.itertuples()
    n = results.complexity["n_star"]
    # Every resample gives 1 too, and an interval of no width is not printed.
    assert (same.ratio, same.status) == (1, "no_spread")
    assert other.low < other.ratio < other.high and other.ratio == pytest.approx(
        n[2] / n[0], rel=0.05
    )


def test_a_learner_that_raises_is_counted_where_it_does(study):
    results = study("learner=knn learner.knn.n_neighbors=15 n.values=[12,64] trials=10")
    assert results.curve["failed"].tolist() == [10, 0]
    assert set(results.tail.query("n == 12")["p"]) == {1}
    assert any("10 of 20 fits failed" in w and "n_neighbors" in w for w in results.warnings)


PIPELINE = """
    tree:
      _target_: sklearn.pipeline.Pipeline
      steps:
        - [scale, {_target_: sklearn.preprocessing.StandardScaler}]
        - [tree, {_target_: sklearn.tree.DecisionTreeClassifier, max_depth: [1, 2]}]
"""


def test_an_unknown_best_risk_is_the_learners_limit_and_says_so(study, own):
    words = (f"distribution=parabola learner=tree {SMALL}", *own({"learner/tree.yaml": PIPELINE}))
    results = study(*words)
    stump = results.complexity.iloc[0]
    assert results.complexity["learner.tree.steps.1.1.max_depth"].tolist() == [1, 2]
    assert stump["best_risk_source"] == "learner_limit" and 0.125 <= stump["best_risk"] < 0.17
    assert any("own risk at N=256" in warning for warning in results.warnings)
    assert set(study(*words, "best_risk=0.125").complexity["best_risk_source"]) == {"given"}


BAND = """
    import numpy as np
    from ksvm_exp.distributions import Distribution
    from {name}_settings import WIDTH

    class Band(Distribution):
        def sample_inputs(self, n, rng):
            return {sample}

        def bayes_rule(self, X):
            return {rule}
"""


def band(name, sample="rng.uniform(-1, 1, (n, self.d))", rule="np.where(X[:, 0] < WIDTH, 1, -1)"):
    return {
        f"{name}.py": BAND.format(name=name, sample=sample, rule=rule),
        f"{name}_settings.py": "WIDTH = 0.0",
        "distribution/band.yaml": f"band: {{_target_: {name}.Band}}",
    }


def test_editing_a_class_or_what_it_imports_never_reuses_old_rows(study, own):
    words = ("distribution=band n.values=8 trials=10", *own(band("edited")))
    assert study(*words).curve["mean_risk"].item() > 0.05
    own({"edited_settings.py": "WIDTH = 10.0"})  # now every label is +1
    with pytest.warns(UserWarning, match="your code has changed"):
        assert study(*words).curve["mean_risk"].item() == 0


@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("unseeded", {"sample": "np.random.rand(n, self.d)"}, "`rng` argument alone"),
        ("flat", {"sample": "rng.random(n)"}, r"shape \(n, d\)"),
        ("boolean", {"rule": "X[:, 0] > 0"}, r"\+1 or −1"),
        ("raising", {"rule": "X[:, 9]"}, "IndexError"),
    ],
)
def test_a_faulty_distribution_is_refused(study, own, name, fault, said):
    with pytest.raises(InputError, match=said):
        study("distribution=band", *own(band(name, **fault)))


def test_a_users_kernel_is_checked_before_training(study, own):
    module = "import numpy as np\ndef sigmoid(X, Z):\n    return np.tanh(X @ Z.T)"
    files = {"own_kernels.py": module, "kernel/mine.yaml": "mine: {_target_: own_kernels.sigmoid}"}
    with pytest.raises(InputError, match=r"(?s)kernel=mine fails the Mercer check.*Witness"):
        study("kernel=mine", *own(files))


def test_tuning_finds_a_width_whatever_the_scale_of_the_data():
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    small, large = (TunedSVC().fit(scale * X[:100], y[:100]) for scale in (1, 1024))
    assert small.score(X[100:], y[100:]) > 0.95
    assert np.isclose(large.sigma_, 1024 * small.sigma_)


def test_an_import_inside_a_method_is_watched_too(study, own):
    module = "from ksvm_exp.distributions import Threshold\nclass Late(Threshold):\n"
    module += (
        "    def bayes_rule(self, X):\n        from late_rule import rule\n        return rule(X)"
    )
    rule = "import numpy as np\ndef rule(X):\n    return np.where(X[:, 0] > {}, 1, -1)"
    files = {"late.py": module, "distribution/late.yaml": "late: {_target_: late.Late}"}
    words = (
        "distribution=late n.values=8 trials=5",
        *own(files | {"late_rule.py": rule.format(0)}),
    )
    before = study(*words).complexity["cell"][0]
    own({"late_rule.py": rule.format(1e-9)})  # too small a change to show on a few points
    with pytest.warns(UserWarning, match="your code has changed"):
        assert study(*words).complexity["cell"][0] != before


@pytest.mark.parametrize("edit", [("cut = 0.0", "cut = 1e-9"), ("SHIFT = 0.0", "SHIFT = 1e-9")])
def test_a_class_from_a_notebook_is_known_by_its_definition(study, monkeypatch, edit):
    code = """
        import numpy as np
        from ksvm_exp.distributions import Threshold
        SHIFT = 0.0
        class Typed(Threshold):
            cut = 0.0
            def bayes_rule(self, X):
                return np.where(X[:, 0] > self.cut + SHIFT, 1, -1)
    """
    notebook = ModuleType("notebook_cells")
    monkeypatch.setitem(sys.modules, notebook.__name__, notebook)

    def cell_of(text):
        exec(dedent(text), vars(notebook))
        target = "distribution.threshold._target_=notebook_cells.Typed"
        return study(f"distribution=threshold {target} n.values=8 trials=2").complexity["cell"][0]

    first = cell_of(code)
    assert cell_of(code) == first
    with pytest.warns(UserWarning, match="your code has changed"):
        assert cell_of(code.replace(*edit)) != first


def test_an_estimator_can_tell_one_from_one_point_zero(study):
    words = "learner=forest learner.forest.n_estimators=2 learner.forest.max_features=[1,1.0]"
    curve = study(f"{words} n.values=8 trials=2").curve
    assert curve["learner.forest.max_features"].tolist() == ["1", "1.0"]

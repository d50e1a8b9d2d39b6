"""The SVM as a study's learner: class weights, scores, and what it compiles."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

from ksvm_exp import InputError
from ksvm_exp.distributions import Parabola, Sectors
from ksvm_exp.kernels import Linear
from ksvm_exp.learners import SVM
from ksvm_exp.svm import gram
from ksvm_exp.svm.solver import smo


@pytest.mark.parametrize("solver", ["native", "libsvm"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_each_rung_has_the_scores_of_svc(solver, class_weight):
    X, y = Parabola(d=2, noise=0.1).sample(120, np.random.default_rng(0))
    ladder = SVM(C=2, solver=solver, class_weight=class_weight).fit_ladder(X, y, [30, 120], seed=0)
    scores = ladder.scores(X, [0, 1])
    for row, n in zip(scores, [30, 120], strict=True):
        model = SVC(C=2, gamma=1, class_weight=class_weight, tol=1e-8).fit(X[:n], y[:n])
        assert_allclose(row, model.decision_function(X), atol=5e-3)
    assert max(fit.gap for fit in ladder.fits) < 1e-2
    assert_array_equal(ladder.predict(X, [0, 1]) > 0, scores > 0)
    assert_array_equal(ladder.scores(X, [1])[0], scores[1])


def test_several_classes_are_weighted_as_by_svc():
    sectors = Sectors(d=2, classes=3, noise=0.2)
    X, y = sectors.sample(200, np.random.default_rng(0))
    keep = (y > 0) | (np.arange(200) % 4 == 0)
    learner = SVM(C=0.2, class_weight="balanced")
    ladder = learner.fit_ladder(X[keep], y[keep], [keep.sum()], 0, sectors.loss)
    model = SVC(C=0.2, gamma=1, class_weight="balanced", tol=1e-8).fit(X[keep], y[keep])
    assert_array_equal(ladder.predict(X, [0])[0], model.predict(X))


def test_two_numbered_classes_have_scores_that_favour_the_second():
    sectors = Sectors(d=2, classes=2)
    X, y = sectors.sample(40, np.random.default_rng(0))
    ladder = SVM().fit_ladder(X, y, [1, 40], 0, sectors.loss)
    constant, scores = ladder.scores(X, [0, 1])
    assert np.ptp(constant) == 0
    assert_array_equal(scores > 0, ladder.predict(X, [1])[0] == 1)


def test_class_weights_enter_the_id_only_when_set_and_switch_off_what_they_break():
    plain, weighted = SVM(kernel=Linear()), SVM(kernel=Linear(), class_weight="balanced")
    assert plain.identity({"C": 1, "class_weight": None}) == {"C": 1}
    assert weighted.identity({"class_weight": "balanced"}) == {"class_weight": "balanced"}
    assert weighted.as_estimator().class_weight == "balanced"
    assert plain.warm_start and plain.fits_batches and Parabola(d=2).floor_risk(plain)
    assert not (weighted.warm_start or weighted.fits_batches or Parabola(d=2).floor_risk(weighted))
    assert SVM(C=math.inf, class_weight="balanced").is_svm
    with pytest.raises(InputError, match="balanced or null"):
        SVM(class_weight="auto")


def test_libsvm_calls_no_compiled_code(monkeypatch, study):
    monkeypatch.delattr(gram, "lift")
    monkeypatch.delattr(smo, "move_pairs")
    rows = study("distribution=ball d=2 learner.svm.solver=libsvm n.values=[20] trials=2").trials
    assert rows["status"].tolist() == ["optimal"] * 2


def test_a_compile_is_announced_and_a_cached_solver_is_not(monkeypatch, command):
    words = "distribution=ball d=2 n.values=[20] trials=2 n_jobs=1 figures=false"
    SVM().prepare()
    never_compiled = numba.njit(lambda: 0)
    monkeypatch.setattr("ksvm_exp.svm.ladder.warm_up", lambda kernel: never_compiled())
    first, second = (command(words, f"out={name}")[1] for name in ("first", "second"))
    assert "Compiling" in first and "Compiling" not in second

"""Trials and studies under the key `loss`."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from ksvm_exp import InputError
from ksvm_exp.distributions import GaussianLinear, Halfspace, Harmonic, Logit, Sectors, Table
from ksvm_exp.kernels import Linear
from ksvm_exp.learners import SVM, KernelRidge
from ksvm_exp.learners.estimator import Estimator
from ksvm_exp.losses import Multiclass, Squared, ZeroOne
from ksvm_exp.trial import problem as problems
from ksvm_exp.trial.objective import cell_facts, make_objective
from ksvm_exp.trial.splitting import run_climb
from ksvm_exp.trial.tasks import TrialBatch, run_trial

LOSSES = ["zero_one", "balanced", "log", "brier", "auc", "slope"]
CLINICAL = Logit(d=10, prevalence=0.2, auc=0.85)
LOGISTIC = Estimator(LogisticRegression(C=math.inf, max_iter=1000))


def problem(distribution, learner, loss="auto", test_points=None):
    size = test_points and problems.TestSize(test_points, test_points)
    objective = make_objective(distribution, learner, loss)
    return problems.Problem(distribution, learner, 0, (1, 2), size, given_objective=objective)


def shared_rows(cells, ladder, scored=None):
    batch = TrialBatch(dict(enumerate(cells)), "trials", [0], ladder, [], scored or set(ladder))
    return list(batch.run().rows.values())


def first_rows(cells, n):
    return pd.DataFrame(rows[0] for rows in shared_rows(cells, [n]))


def test_logit_has_the_reference_coefficients_and_bayes_risks():
    # From a sum over 4,001 points, apart from this package.
    assert CLINICAL.coefficients == pytest.approx((-2.0744, 1.7603), abs=1e-4)
    for loss, risk in {"log": 0.35737, "brier": 0.11210, "auc": 0.15, "slope": 0}.items():
        objective = make_objective(CLINICAL, LOGISTIC, loss)
        assert objective.exact and objective.best_risk == pytest.approx(risk, abs=1e-5)


@pytest.mark.parametrize(("prevalence", "auc"), [(0.5, 0.999), (0.03, 0.6), (0.9, 0.95)])
def test_logit_samples_have_the_prevalence_and_auc_that_were_asked(prevalence, auc):
    X, y = Logit(d=1, prevalence=prevalence, auc=auc).sample(100_000, np.random.default_rng(0))
    assert np.mean(y > 0) == pytest.approx(prevalence, rel=0.05)
    assert 1 - metrics.roc_auc_score(y, X[:, 0]) == pytest.approx(1 - auc, rel=0.08)


def test_the_best_balanced_rule_cuts_at_the_prevalence():
    b, beta = CLINICAL.coefficients

    def lesser_density(x):
        eta = special.expit(b + beta * x)
        return stats.norm.pdf(x) * min(eta / 0.2, (1 - eta) / 0.8) / 2

    expected = integrate.quad(lesser_density, -9, 9, limit=200)[0]
    assert make_objective(CLINICAL, LOGISTIC, "balanced").best_risk == pytest.approx(expected)


@pytest.mark.parametrize(
    ("learner", "losses", "n"),
    [
        (LOGISTIC, LOSSES, 200),
        (LOGISTIC, LOSSES, 25),  # separated, with weights in the hundreds
        (SVM(kernel=Linear(), C=1, class_weight="balanced"), ["zero_one", "balanced", "auc"], 99),
    ],
)
def test_exact_risks_on_logit_agree_with_test_points(learner, losses, n):
    exact, sampled = (
        first_rows([problem(CLINICAL, learner, loss, points) for loss in losses], n)
        for points in (None, 40_000)
    )
    assert (exact["risk_se"] == 0).all() and (sampled["risk_se"] > 0).all()
    assert (abs(exact["risk"] - sampled["risk"]) < 4 * sampled["risk_se"]).all()


@pytest.mark.parametrize("distribution", [Halfspace(d=3, noise=0.1), Sectors(d=3, noise=0.2)])
def test_risks_on_test_points_are_scikit_learns_on_fresh_labels(distribution):
    losses, learner = ["balanced", "log"], Estimator(GaussianNB())
    cells = [problem(distribution, learner, loss, 30_000) for loss in losses]
    X, y = cells[0].training_sample(distribution, 0, 60)
    model, rows = GaussianNB().fit(X, y), first_rows(cells, 60)
    for column, (Z, labels), tolerance in (
        ("train_risk", (X, y), 1e-9),
        ("risk", distribution.sample(100_000, np.random.default_rng(0)), 0.01),
    ):
        balanced = 1 - metrics.balanced_accuracy_score(labels, model.predict(Z))
        log = metrics.log_loss(labels, model.predict_proba(Z))
        assert rows[column].tolist() == pytest.approx([balanced, log], abs=tolerance)


def test_risks_on_a_table_are_scikit_learns_on_the_other_rows(tmp_path):
    X, y = CLINICAL.sample(400, np.random.default_rng(0))
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    table = Table(path=tmp_path / "rows.csv")
    cells = [problem(table, LOGISTIC, loss, 4096) for loss in ("auc", "brier", "slope")]
    X, y = cells[0].training_sample(cells[0].distribution_of(0), 0, 400)
    model = LogisticRegression(C=math.inf).fit(X[:150], y[:150])
    logits, y = model.decision_function(X[150:]), y[150:]
    slope = LogisticRegression(C=math.inf, tol=1e-9).fit(logits[:, None], y).coef_.item()
    expected = [
        1 - metrics.roc_auc_score(y, logits),
        metrics.brier_score_loss(y, special.expit(logits)),
        abs(1 - slope),
    ]
    assert first_rows(cells, 150)["risk"].tolist() == pytest.approx(expected, abs=1e-6)
    assert [cell.objective.best_risk for cell in cells] == [None, None, 0]


def test_whether_a_line_reaches_the_bayes_risk_depends_on_the_loss():
    entropy, noisy = stats.bernoulli(0.1).entropy(), Halfspace(d=3, noise=0.1)
    best = {loss: make_objective(noisy, LOGISTIC, loss).best_risk for loss in LOSSES}
    assert best["log"] is None and best["brier"] is None
    assert [best["balanced"], best["auc"]] == pytest.approx([0.1, 0.1], abs=1e-4)
    assert make_objective(Halfspace(d=3), LOGISTIC, "log").best_risk == 0
    forest = Estimator(RandomForestClassifier(2))
    assert make_objective(noisy, forest, "log").best_risk == pytest.approx(entropy)


def test_a_row_is_the_same_whichever_losses_and_rungs_are_scored_with_it(monkeypatch):
    learner = Estimator(RandomForestClassifier(3, min_samples_leaf=5))
    sizes = {"auto": 5000, "auc": 9000, "brier": 4096, "log": 300}
    cells = [problem(CLINICAL, learner, loss, size) for loss, size in sizes.items()]
    monkeypatch.setattr("ksvm_exp.trial.risk._MOST_RESPONSES", 40_000)  # two rungs at a time
    shared = shared_rows(cells, [20, 40, 60, 80], scored={20, 60, 80})
    for cell, rows in zip(cells, shared, strict=True):
        alone = run_trial(cell, 0, [], [20, 60, 80])
        pd.testing.assert_frame_equal(pd.DataFrame(rows), pd.DataFrame(alone), check_exact=True)


class BrokenProbabilities(GaussianNB):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


def test_a_failure_under_one_loss_leaves_the_others_rows():
    learner = Estimator(BrokenProbabilities())
    rows = first_rows([problem(CLINICAL, learner, loss, 500) for loss in ("log", "balanced")], 50)
    assert rows["status"].tolist() == ["failed", "optimal"] and "add up to 1" in rows["error"][0]


def is_separable(X, y):
    constraints = -y[:, None] * np.column_stack([X, np.ones(len(y))])
    found = optimize.linprog(0 * constraints[0], constraints, -np.ones(len(y)), bounds=(None, None))
    return found.success


def test_degenerate_samples_are_marked_only_under_a_named_loss():
    named, auto = (problem(CLINICAL, LOGISTIC, loss) for loss in ("log", "auto"))
    ladder = [1, 12, 16, 20, 30, 300]
    rows, plain = map(pd.DataFrame, shared_rows([named, auto], ladder))
    X, y = named.training_sample(CLINICAL, 0, 300)
    expected = ["separated" if is_separable(X[:n], y[:n]) else "optimal" for n in ladder[1:]]
    assert rows["status"].tolist() == ["one_class", *expected] and "separated" in expected
    assert set(plain["status"]) == {"optimal"}
    # A separated fit's probabilities round to 0 and 1, but its loss is finite.
    assert np.isinf(rows["risk"]).tolist() == [True] + [False] * 5


def test_subset_simulation_follows_the_loss():
    cell = problem(Logit(d=1), SVM(kernel=Linear(), C=1), "balanced")
    cell = replace(cell, distribution=Logit(d=1, prevalence=0.02))
    row = run_climb(cell, 0, 10, depth=1)  # nearly every fit predicts the common class
    assert np.median(row["risks"]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("distribution", "learner", "loss", "said"),
    [
        (CLINICAL, SVM(), "log", "CalibratedClassifierCV"),
        (CLINICAL, Estimator(Perceptron()), "slope", "needs probabilities"),
        (Sectors(d=2), LOGISTIC, "auc", "two classes"),
        (GaussianLinear(d=2), KernelRidge(), "brier", "labels are numbers"),
        (CLINICAL, LOGISTIC, "squared", "labels are classes"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(distribution, learner, loss, said):
    with pytest.raises(InputError, match=said):
        make_objective(distribution, learner, loss)


def test_an_ensemble_that_shows_its_probabilities_only_when_fitted_is_accepted():
    stack = StackingClassifier([("near", KNeighborsClassifier())], cv=2)
    assert make_objective(CLINICAL, Estimator(stack), "log").scorer.name == "log"


@pytest.mark.parametrize(
    "wrong", [{"prevalence": 0}, {"prevalence": 20}, {"auc": 0.5}, {"auc": 1}, {"noise": 0.1}]
)
def test_an_impossible_logit_is_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Logit(d=2, **wrong)


def test_a_study_scores_a_list_of_losses_against_their_own_best_risks(study):
    words = "distribution=logit d=2 learner=logistic n.values=[2,100] trials=6"
    curve = study(f"{words} loss=[log,auc]").curve.query("n == 100").set_index("loss")
    assert curve.loc["auc", "best_risk"] == pytest.approx(0.2, abs=1e-5)
    assert (curve["mean_risk"] - curve["best_risk"]).between(0, 0.04).all()


def test_a_study_counts_its_degenerate_fits(study):
    words = "distribution=logit d=2 learner=logistic learner.logistic.C=inf loss=log"
    curve = study(f"{words} n.values=[1,2,200] trials=8").curve
    single, pair, many = curve[["one_class", "infinite", "separated"]].to_numpy().tolist()
    assert single == [8, 8, 0] and many == [0, 0, 0]
    assert pair[0] == pair[1] == 8 - pair[2] < 8  # a line separates two points of two classes


def test_facts_give_the_constant_classifiers_risk():
    rare = Logit(d=2, prevalence=0.1)
    for loss, risk in {"auto": 0.1, "balanced": 0.5, "auc": 0.5, "brier": 0.09}.items():
        facts = cell_facts(rare, make_objective(rare, LOGISTIC, loss))
        assert facts["constant_risk"] == pytest.approx(risk)
    facts = cell_facts(Sectors(d=50), make_objective(Sectors(d=50), SVM()))
    assert facts["constant_risk"] == pytest.approx(2 / 3, abs=4 * facts["constant_risk_se"])


def test_facts_tell_a_heavy_tailed_target():
    class Sampled(Harmonic):
        def known_facts(self):
            return {}

    def kurtosis(target):
        return cell_facts(target, make_objective(target, KernelRidge()))["target_kurtosis"]

    assert kurtosis(Harmonic(d=6)) == pytest.approx(kurtosis(Sampled(d=6)), rel=0.1)
    assert kurtosis(Harmonic(d=100, degree=32)) > 1e6 and kurtosis(Sampled(d=100, degree=32)) > 500


@pytest.mark.parametrize("test_points", [None, 10_000])
def test_an_svm_that_ignores_x_has_an_auc_of_a_half(test_points):
    # The classes overlap so much that the hinge loss is least at w = 0 and b = −1.
    rare = Logit(d=3, prevalence=0.1, auc=0.7)
    cell = problem(rare, SVM(C=100, kernel=Linear()), "auc", test_points)
    risks = [row["risk"] for row in run_trial(cell, 0, [200, 400, 800])]
    assert risks == pytest.approx([0.5] * 3, abs=0.02 if test_points else 1e-9)
    assert np.ptp(risks) < 1e-9


def with_loss(own_loss, noise=0.0):
    class Mine(Halfspace):
        loss = own_loss

    return Mine(d=2, noise=noise)


def test_an_empty_subclass_of_a_loss_changes_no_row():
    class Renamed(ZeroOne):
        pass

    mine, plain = (problem(p, SVM(), "auto", 2000) for p in (with_loss(Renamed()), Halfspace(d=2)))
    assert run_trial(mine, 0, [50]) == run_trial(plain, 0, [50])
    assert mine.revisions() and not plain.revisions()


def test_closed_forms_are_kept_only_under_a_loss_that_changes_nothing():
    class Renamed(ZeroOne):
        pass

    class Noiseless(ZeroOne):
        def draw_labels(self, distribution, X, rng):
            return distribution.bayes_rule(X)

    losses = [ZeroOne(), Renamed(), Noiseless(), Multiclass(2), Squared()]
    assert [with_loss(loss).boundary_degree for loss in losses] == [1, 1, None, None, None]


def test_an_overridden_cost_is_honoured_or_refused():
    class Tripled(ZeroOne):
        def pointwise(self, y, predictions):
            return 3.0 * (predictions != y)

    mine, plain = (problem(p, SVM(), "auto", 2000) for p in (with_loss(Tripled()), Halfspace(d=2)))
    risks = [run_trial(cell, 0, [10])[0]["risk"] for cell in (mine, plain)]
    assert risks[0] == pytest.approx(3 * risks[1]) and risks[1] > 0
    assert not mine.objective.scorer.zero_one_theorems
    with pytest.raises(InputError, match="excess_at"):
        make_objective(with_loss(Tripled(), noise=0.1), SVM())

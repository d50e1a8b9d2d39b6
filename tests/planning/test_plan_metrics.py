import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

from ksvm_exp import InputError, plan
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.measure import Experiment, measure, run_trials
from ksvm_exp.planning.question import METRICS, PlanOptions
from ksvm_exp.tables.table import Table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 8))
NUMBERS = 100 + X.sum(axis=1) + 2 * RNG.normal(size=400)
CLASSES = np.where(NUMBERS > 102, "sick", "healthy")


def test_the_mean_of_a_fits_losses_is_scikit_learns_score():
    predicted = np.round(X[:, 0])  # with many ties
    for name, score in (("rmse", root_mean_squared_error), ("mae", mean_absolute_error)):
        losses = METRICS[name].losses(NUMBERS, 0, predicted)
        assert losses.mean() == pytest.approx(score(NUMBERS, predicted))
    losses = METRICS["auc"].losses((CLASSES == "sick").astype(int), 2, predicted)
    for name in ("sick", "healthy"):
        assert 1 - losses[name == CLASSES].mean() == pytest.approx(
            roc_auc_score(CLASSES, predicted)
        )


@pytest.mark.parametrize(
    ("metric", "scoring", "learner", "y"),
    [
        ("rmse", "neg_root_mean_squared_error", LinearRegression(), NUMBERS),
        ("mae", "neg_mean_absolute_error", LinearRegression(), NUMBERS),
        ("auc", "roc_auc", GaussianNB(), CLASSES),
        ("log", "neg_log_loss", GaussianNB(), CLASSES),
        (
            "log",
            "neg_log_loss",
            GaussianNB(),
            np.array(["10", "2", "3"])[np.digitize(NUMBERS, [98, 102])],
        ),
        ("brier", "neg_brier_score", GaussianNB(), NUMBERS > 102),
    ],
)
def test_the_measured_error_is_that_of_cross_val_score(metric, scoring, learner, y):
    splits = ShuffleSplit(40, train_size=60, random_state=0)
    errors = (metric == "auc") - cross_val_score(learner, X, y, scoring=scoring, cv=splits)
    curve = plan(X, y, learner=learner, metric=metric, sizes=[60], trials=40).curve
    standard_error = errors.std() * np.sqrt(2 / 40)
    assert curve["observed_error"][0] == pytest.approx(errors.mean(), abs=3 * standard_error)


@pytest.mark.parametrize(("metric", "score"), [("auc", roc_auc_score), ("rmse", None)])
def test_the_tables_own_noise_is_that_of_a_bootstrap(metric, score):
    if metric == "auc":
        y, classes, estimator = (CLASSES == "sick").astype(int), np.arange(2), GaussianNB()
        predicted = X[:, 0]
    else:
        y, classes, estimator = NUMBERS, np.arange(0), DummyRegressor()
        score, predicted = root_mean_squared_error, np.full(400, NUMBERS.mean())
    table = Table(X[:, :1], y, classes, ["x"], np.arange(400))
    experiment = Experiment(table, PlanLearner(estimator, "any"), PlanOptions(metric=metric))
    measured = measure(experiment, run_trials(experiment, [300], trials=25))
    resamples = np.random.default_rng(1).integers(400, size=(200, 400))
    spread = np.std([score(y[rows], predicted[rows]) for rows in resamples])
    assert np.sqrt(measured.table_covariance.item()) == pytest.approx(spread, rel=0.2)


def test_the_answer_does_not_depend_on_the_labels_unit():
    options = {"metric": "rmse", "learner": "ridge", "sizes": [20, 40, 80, 320], "trials": 10}
    plans = [plan(X, unit * NUMBERS, target=unit * 2.4, **options) for unit in (1, 1e-9, 1e9)]
    assert plans[0].status == "measured"
    assert len({(each.n_star, each.n_low, each.n_high) for each in plans}) == 1
    assert plans[1].curve["gain"].to_numpy() == pytest.approx(
        1e-9 * plans[0].curve["gain"], rel=1e-4
    )
    assert "an RMSE of at most 2.4:" in plans[0].answer
    assert plans[0].baseline_error == pytest.approx(NUMBERS.std())


def test_a_named_learner_becomes_its_regressor():
    options = {"metric": "mae", "sizes": [100], "trials": 10}
    named, given = (
        plan(X, NUMBERS, learner=learner, **options).curve["observed_error"][0]
        for learner in ("knn", KNeighborsRegressor(3))
    )
    assert named == pytest.approx(given)


@pytest.mark.usefixtures("unrendered")
def test_the_target_of_auc_is_the_auc_to_reach(tmp_path):
    result = plan(
        X, CLASSES, metric="auc", target=0.75, learner=GaussianNB(), trials=10, out=tmp_path
    )
    assert "an AUC of at least 0.75:" in result.answer
    assert result.status == "measured"
    errors = np.interp(result.n_star, result.curve["n"], result.curve["quantile"])
    assert errors == pytest.approx(0.25, abs=0.02)
    assert "Guessing at random gives an AUC of 0.500" in (tmp_path / "report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("y", "groups", "cause"),
    [
        (np.arange(400) < 6, None, "only 6 row.*too few for an AUC"),
        (np.arange(400) < 40, np.arange(400) // 10, "only 4 separate group"),
        (np.arange(400) % 3, None, "two classes"),
    ],
)
def test_an_auc_that_cannot_be_had_is_refused(y, groups, cause):
    with pytest.raises(InputError, match=cause):
        plan(X, y, groups=groups, metric="auc", learner=GaussianNB())


def test_groups_are_kept_whole_for_a_numeric_label():
    groups = np.arange(400) // 5
    rows = X[groups] + 0.01 * X
    options = {"learner": KNeighborsRegressor(1), "metric": "rmse", "sizes": [300], "trials": 10}
    label = np.random.default_rng(1).normal(size=80)[groups]
    apart, whole = (plan(rows, label, groups=each, **options) for each in (None, groups))
    assert apart.curve["observed_error"][0] < 0.3
    assert whole.curve["observed_error"][0] == pytest.approx(np.sqrt(2) * label.std(), rel=0.25)

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from ksvm_exp import InputError
from ksvm_exp.distributions import Table
from ksvm_exp.learners import SVM
from ksvm_exp.trial import problem as problems

NEAREST = "distribution=table learner=knn learner.knn.n_neighbors=1"


@pytest.fixture
def saved(tmp_path):
    def save(X, y, name="rows.csv", **more):
        frame = pd.DataFrame(X).add_prefix("x").assign(**more, y=y)
        frame.to_csv(tmp_path / name, index=False)
        return f"distribution.table.path={tmp_path / name}"

    return save


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_memorising_earns_nothing_even_where_rows_have_copies(study, saved, rng):
    X, y = rng.normal(size=(150, 3)), rng.integers(2, size=150)
    path = saved(np.repeat(X, 4, axis=0), np.repeat(y, 4))
    curve = study(f"{NEAREST} n.values=[200] trials=20 best_risk=0", path).curve
    assert curve["mean_risk"].item() == pytest.approx(0.5, abs=0.1)


def test_the_rows_of_a_group_stay_on_one_side(study, saved, rng):
    subject = np.repeat(np.arange(60), 8)
    X = rng.normal(size=(60, 3))[subject] + 0.01 * rng.normal(size=(480, 3))
    path = saved(X, rng.integers(2, size=60)[subject], who=[f"s{k}" for k in subject])
    words = f"{NEAREST} n.values=[200] trials=20 best_risk=0", path
    assert study(*words, "distribution.table.ignore=who").curve["mean_risk"].item() < 0.05
    assert study(*words, "distribution.table.groups=who").curve["mean_risk"].item() > 0.35


def test_its_mean_risk_is_that_of_a_plain_script(study, saved, rng):
    y = rng.integers(3, size=500)
    X = (rng.normal(size=(500, 2)) + y[:, None]) * [1, 100]
    results = study(f"{NEAREST} n.values=[30] trials=60", saved(X, np.array(list("abc"))[y]))
    X, risks = scale(X), []
    for _ in range(60):
        train, test = np.split(rng.permutation(500), [30])
        risks.append(1 - KNeighborsClassifier(1).fit(X[train], y[train]).score(X[test], y[test]))
    (row,) = results.curve.itertuples()
    assert row.d == 2
    assert row.mean_risk == pytest.approx(np.mean(risks), abs=4.5 * row.mean_risk_se)
    assert results.complexity["best_risk_source"].iloc[0] == "learner_limit"
    said = " ".join(results.warnings)
    assert "own risk at N=120" in said and "standardised" in said


def test_a_cell_is_known_by_the_files_content(study, saved, rng):
    X, y = rng.normal(size=(60, 2)), rng.integers(2, size=60)

    def cell_of(path, out):
        words = f"{NEAREST} n.values=8 trials=2 best_risk=0"
        return study(words, path, out=out).curve["cell"].item()

    first = cell_of(saved(X, y), "a")
    assert cell_of(saved(X, y, "moved.csv"), "b") == first
    X[7, 1] += 1e-6
    assert cell_of(saved(X, y), "c") != first


def test_a_ladder_too_long_for_the_table_is_cut_and_says_so(study, saved, rng):
    path = saved(rng.normal(size=(100, 2)), rng.integers(2, size=100))
    results = study(f"{NEAREST} eps=0.1 delta=0.3 trials=12 best_risk=0", path)
    assert results.complexity[["status", "checked_to"]].to_numpy().tolist() == [["above_table", 45]]
    with pytest.raises(InputError, match="at most 50"):
        study(f"{NEAREST} n.values=64", path)


def test_a_rating_is_classes_to_a_classifier_and_a_number_to_a_regressor(study, saved, rng):
    X = rng.normal(size=(200, 2))
    path = saved(X, np.clip(np.round(2 * X[:, 0]), -3, 3).astype(int))
    results = study("distribution=table learner=[knn,ridge] n.values=80 trials=3", path)
    said = " ".join(results.warnings)
    assert "y is 7 classes" in said and "y is a number" in said
    assert results.curve["failed"].sum() == 0


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("distribution.table.path=null", "must name a file"),
        ("distribution.table.path=absent.csv", "absent.csv is not a file"),
        ("distribution.table.label=z", "z"),
        ("distribution.table.noise=0.1", "noise cannot be added"),
        ("learner=ridge", "are classes"),
    ],
)
def test_bad_input_is_refused(study, saved, rng, word, said):
    path = saved(rng.normal(size=(60, 2)), rng.integers(2, size=60))
    with pytest.raises(InputError, match=said):
        study("distribution=table", path, word)


def test_the_luck_of_the_split_counts_as_test_noise(study, saved, rng):
    X = rng.normal(size=(400, 1))
    path = saved(X, X[:, 0] + rng.normal(size=400))
    trials = study(
        "distribution=table learner=ridge n.values=200 trials=100 best_risk=1", path
    ).trials
    # A line on 200 rows hardly varies, so the spread of its risk is that of the test rows.
    assert trials["risk"].std() == pytest.approx(trials["risk_se"].mean(), rel=0.25)


def test_a_search_does_not_pick_a_useless_learner_for_reaching_its_own_limit(study, saved, rng):
    X = rng.normal(size=(300, 2))
    path = saved(X, 3 * np.sin(X[:, 0]) + 0.3 * rng.normal(size=300))
    words = (
        "distribution=table learner=kernel_ridge eps=0.5 delta=0.3 trials=12 n.values=[16,48,128]"
    )
    results = study(words, "kernel.rbf.sigma=tag(log,interval(0.001,10))", path)
    assert results.complexity["kernel.rbf.sigma"].item() > 0.5


def test_test_rows_come_from_all_the_groups_that_were_not_trained_on(saved, rng):
    subject = np.repeat(np.arange(30), 40)
    X, who = np.column_stack([subject, rng.normal(size=1200)]), [f"s{k}" for k in subject]
    path = saved(X, rng.integers(2, size=1200), who=who).partition("=")[2]
    whole = Table(path=path, groups="who", scale=False)
    table = whole.for_trial(rng)
    trained, test = table.draw_training(100, None)[0], table.draw_test(0, 300, rng)
    assert set(test.X[test.unseen_up_to >= 100, 0]) == set(subject) - set(trained[:, 0])
    # Rows have changed, and so has the id, only where the test rows are not the whole table.
    for size, changed in ((300, True), (4096, False)):
        problem = problems.Problem(whole, SVM(), 0, (0,), problems.TestSize(size, size))
        assert bool(problem.revisions()) is changed


def test_the_limit_on_a_table_with_few_groups_leaves_one_out(study, saved, rng):
    X = rng.normal(size=(240, 2))
    path = saved(X, X[:, 0] + rng.normal(size=240) > 0, site=[f"s{k % 3}" for k in range(240)])
    words = "distribution=table distribution.table.groups=site learner=logistic trials=3"
    row = study(f"{words} n.values=100", path).complexity.iloc[0]
    assert row["best_risk_source"] == "learner_limit" and 0.15 < row["best_risk"] < 0.35


def test_neighbours_in_time_stay_on_one_side(study, saved, rng):
    X = np.cumsum(rng.normal(size=(1000, 12)), axis=0)  # a slow drift, with labels in spells
    words = f"{NEAREST} n.values=400 trials=6 best_risk=0", saved(X, np.arange(1000) // 25 % 2)
    assert study(*words).curve["mean_risk"].item() < 0.1
    assert study(*words, "distribution.table.ordered=true").curve["mean_risk"].item() > 0.35

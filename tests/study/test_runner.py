"""What the runner fits, for how long, and where it says the time went."""

import json
from collections import Counter

import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression

from ksvm_exp import load
from ksvm_exp.learners.estimator import Estimator
from ksvm_exp.parallel.jobs import Job

LOGISTIC = "learner=logistic d=3 delta=0.3 trials=18 n.max=256"


@pytest.fixture
def fits(monkeypatch):
    """How often each training set is fitted."""
    counts, fit = Counter(), LogisticRegression.fit

    def counted(self, X, y):
        if len(X).bit_count() == 1:  # a rung, and not the check that the learner is linear
            counts[len(X), X[0].tobytes()] += 1
        return fit(self, X, y)

    monkeypatch.setattr(LogisticRegression, "fit", counted)
    return counts


def test_no_fit_is_made_twice_and_the_rows_are_those_of_a_replay(study, fits, monkeypatch):
    words = f"{LOGISTIC} d=8 trials=6 n.min=8 n.ratio=2"
    study(words, "eps=0.4")
    results = study(words, "eps=0.1")  # its ladder passes the first run's look-ahead
    assert set(fits.values()) == {1}
    monkeypatch.setattr(Estimator, "warm_start", True)
    replayed = study(words, "eps=0.1", out="replayed")
    assert max(fits.values()) > 2
    pd.testing.assert_frame_equal(results.trials, replayed.trials, check_exact=True)


def test_losses_share_their_fits_and_keep_their_rows(study, fits):
    words = f"{LOGISTIC} distribution=logit eps=0.05 trials=6 n.min=16 n.ratio=2"
    together = study(words, "loss=[log,brier,auc]")
    assert set(fits.values()) == {1}
    assert together.trials.groupby("loss")["n"].max().nunique() > 1  # their ladders differ
    stored = pd.read_parquet(together.directory / "trials")
    assert not stored.duplicated(["cell", "trial", "n"]).any()
    for loss in ("log", "auc"):
        alone = study(words, f"loss={loss}", out=loss).trials
        shared = together.trials[together.trials["loss"] == loss].reset_index(drop=True)
        pd.testing.assert_frame_equal(shared[alone.columns], alone, check_exact=True)


def test_a_loss_with_a_longer_ladder_keeps_its_warm_starts(study):
    words = "distribution=radial d=3 eps=0.01 delta=0.5 trials=3 n.min=16 n.ratio=2"
    alone = study(words, "loss=auc", "n.max=128", out="alone").trials
    both = study(words, "loss=zero_one", "n.max=32", "also=[{loss:auc,n:{max:128}}]").trials
    shared = both[both["loss"] == "auc"].reset_index(drop=True)
    pd.testing.assert_frame_equal(shared[alone.columns], alone, check_exact=True)


def test_a_time_limit_stops_cleanly_and_the_same_command_carries_on(study):
    words = "distribution=gaussian_linear learner=least_squares n.values=[8,32] trials=3"
    first = study(words, "time_limit=1e-6")
    assert not first.finished and not load(first.directory).finished
    assert len(first.trials) == 2  # one task, since each command must get somewhere
    for _ in range(2):
        last = study(words, "time_limit=1e-6")
    assert last.finished
    pd.testing.assert_frame_equal(last.trials, study(words, out="whole").trials, check_exact=True)


def test_a_search_that_runs_out_of_time_gives_no_answer(study):
    words = "distribution=threshold kernel=linear eps=[0.05,0.02] delta=0.5 trials=20 n.max=64"
    at_centre = study(words, "learner.svm.C=2")  # these rows must not pass for the winner's
    assert at_centre.complexity["n_star"].notna().any()
    results = study(words, "learner.svm.C=interval(1,3)", "time_limit=1e-6")
    assert sorted(results.complexity["eps"]) == [0.02, 0.05]
    assert not results.finished and results.complexity["n_star"].isna().all()
    assert results.search.empty and not load(results.directory).finished


def test_the_manifest_adds_up_each_use_of_cpu_time(study):
    def seconds(*more):
        words = "distribution=orange learner=logistic eps=0.6 delta=0.5 test_size=100 n.max=64"
        results = study(words, *more)
        manifest = json.loads((results.directory / "manifest.json").read_bytes())
        return manifest["cpu_seconds"][results.complexity["cell"].item()]

    first = seconds("trials=6")
    assert list(first) == ["fitting", "scoring", "limit", "look_ahead"] and min(first.values()) > 0
    assert seconds("trials=6") == first
    later = seconds("trials=8")
    assert later["fitting"] > first["fitting"] and later["limit"] == first["limit"]


def test_a_job_runs_under_the_scikit_learn_settings_of_where_it_was_made():
    with sklearn.config_context(transform_output="pandas"):
        job = Job(lambda: sklearn.get_config()["transform_output"], "a job")
    assert job.run() == "pandas" and sklearn.get_config()["transform_output"] == "default"

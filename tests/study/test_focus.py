"""`focus` on rows from known laws, and then through whole studies."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from ksvm_exp import load
from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.config.study import read_config
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.store.rows import RowStore
from ksvm_exp.study import focus
from ksvm_exp.study.expand import make_study
from ksvm_exp.study.runner import Runner
from ksvm_exp.trial.tasks import TaskResult

LEAST_SQUARES = "distribution=gaussian_linear learner=least_squares d=5 eps=0.3 delta=0.2 trials=60"
ANSWER = ["status", "n_star", "n_low", "n_high"]


@pytest.fixture(scope="module")
def cell():
    words = "distribution=halfspace learner=logistic d=2 eps=0.1 delta=0.1 best_risk=0"
    return make_study(read_config(words.split())).cells[0]


def measured(cell, curve, seed=0, progress=None, **settings):
    """The results and number of fits of a cell whose risks are curve(n) times a gamma variable."""
    cell = replace(cell, settings=replace(cell.settings, **settings))
    factors = np.random.default_rng(seed).gamma(8, 1 / 8, (cell.settings.most_trials, 16))
    fits = []

    def risk(trial, n):  # smooth in n, as a nested sample's is
        return curve(n) * np.interp(np.log2(n), np.arange(16), factors[trial])

    def execute(tasks):
        for position, task in enumerate(tasks):
            keys = [(trial, n) for trial in task.trials for n in task.sizes]
            fits.extend(keys)
            fixed = {"risk_se": 0.0, "status": "optimal"}
            rows = [{"trial": t, "n": n, "risk": risk(t, n), **fixed} for t, n in keys]
            yield position, TaskResult({cell.info.id: rows}, fit_seconds=0.1 * len(rows))

    store = RowStore()
    assert Runner(store, execute, progress or ProgressBar()).measure([cell])
    assert len(fits) == len(set(fits))
    return CellResults(cell.info, store.requests[cell.info.id], store.rows, 0.0), len(fits)


@pytest.mark.parametrize("seed", range(3))
def test_it_gives_the_n_and_interval_of_all_the_trials_from_a_third_of_the_fits(cell, seed):
    (whole, all_fits), (focused, fits) = (
        measured(cell, lambda n: 15 / n, seed, focus=on) for on in (False, True)
    )
    assert focused.estimate(0.1, 0.1).status == "resolved"
    assert focused.estimate(0.1, 0.1).rounded == whole.estimate(0.1, 0.1).rounded
    assert fits < all_fits / 3


@pytest.mark.parametrize("rungs", [(8, 64, 400), (8, 32, 64, 256)])
def test_rungs_far_apart_give_the_same_interval(cell, rungs):
    ladder = replace(cell.settings.ladder, values=rungs)
    whole, focused = (
        measured(cell, lambda n: 10 / n, focus=on, ladder=ladder)[0].estimate(0.1, 0.1)
        for on in (False, True)
    )
    assert focused.status == "resolved" and focused.rounded == whole.rounded


def test_every_asked_eps_and_delta_is_answered(cell):
    asked = {"eps": (0.2, 0.03), "delta": (0.3, 0.05)}
    whole, focused = (measured(cell, lambda n: 8 / n, focus=on, **asked)[0] for on in (False, True))
    for eps in asked["eps"]:
        for delta in asked["delta"]:
            assert focused.estimate(eps, delta).rounded == whole.estimate(eps, delta).rounded
    assert focused.estimate(0.08, 0.3).status == "too_few_trials"  # between rungs of few trials


def test_a_cell_plainly_beyond_the_ladder_stops_with_few_trials(cell):
    results, fits = measured(cell, lambda n: 0.3, focus=True)
    assert results.estimate(0.1, 0.1).status == "above_ladder"
    assert fits == focus.FEW_TRIALS * len(cell.settings.ladder.rungs)


def test_an_answer_below_the_ladder_needs_one_full_rung(cell):
    results, _ = measured(cell, lambda n: 0.01, focus=True)
    assert results.estimate(0.1, 0.1).status == "below_ladder"
    assert results.request.full_rungs == [4]


def test_precision_adds_trials_at_the_deciding_rungs_alone(cell):
    results, _ = measured(cell, lambda n: 15 / n, focus=True, precision=0.02, max_trials=5000)
    assert results.request.trials > 200 and results.estimate(0.1, 0.1).imprecision <= 0.02
    assert len(results.request.full_rungs) <= 3


def test_least_squares_gets_the_n_beyond_its_peak(study):
    words = "distribution=gaussian_linear distribution.gaussian_linear.signal=0.1 d=100 eps=0.9"
    results = study(f"{words} learner=least_squares delta=0.3 trials=40 n.min=16 focus=true")
    # Past the peak, the mean excess is d/(N − d − 1), which is 0.9 at N = 212.
    assert results.complexity["n_star"].item() == pytest.approx(220, rel=0.1)


def test_an_interrupted_run_resumes_and_the_plain_command_completes_it(study, interrupted_after):
    focused = study(LEAST_SQUARES, "focus=true", out="focused")
    trials = focused.curve.set_index("n")["trials"]
    assert trials.min() == focus.FEW_TRIALS and 2 <= (trials == 60).sum() <= 4
    assert focused.finished and load(focused.directory).complexity.equals(focused.complexity)

    with interrupted_after(25):
        study(LEAST_SQUARES, "focus=true")
    resumed = study(LEAST_SQUARES, "focus=true")
    pd.testing.assert_frame_equal(resumed.trials, focused.trials, check_exact=True)

    completed, plain = study(LEAST_SQUARES), study(LEAST_SQUARES, out="plain")
    pd.testing.assert_frame_equal(completed.trials, plain.trials, check_exact=True)
    assert focused.complexity[ANSWER].equals(plain.complexity[ANSWER])


def test_it_works_with_a_table_a_search_and_paired_learners(study, tmp_path):
    X = np.random.default_rng(0).standard_normal((1500, 3))
    table = pd.DataFrame(X).assign(label=X.sum(axis=1) + np.random.default_rng(1).normal(size=1500))
    table.to_csv(tmp_path / "rows.csv", index=False)
    words = f"distribution=table distribution.table.path={tmp_path / 'rows.csv'} eps=0.5 delta=0.3"
    words += " distribution.table.label=label learner=[least_squares,kernel_ridge] kernel=linear"
    words += " learner.kernel_ridge.ridge=int(interval(1,2)) trials=24 n.max=64"
    plain = study(words)
    focused = study(words, "focus=true")  # in the same directory, so it must ignore most rows
    assert set(focused.complexity["status"]) == {"resolved"}
    assert focused.complexity[ANSWER].equals(plain.complexity[ANSWER])
    assert focused.search.equals(plain.search) and len(focused.trials) < len(plain.trials)
    assert focused.ratios["ratio"].item() == plain.ratios["ratio"].item()


@pytest.mark.parametrize(
    ("trials", "on", "hints"), [(200, False, 1), (20, False, 0), (200, True, 0)]
)
def test_a_slow_run_suggests_it_once_after_the_pilot(cell, trials, on, hints):
    progress = Mock(ProgressBar)
    measured(cell, lambda n: 15 / n, progress=progress, trials=trials, focus=on)
    assert progress.note.call_count == hints
    assert all("focus=true would" in call.args[0] for call in progress.note.call_args_list)


def test_a_dry_run_suggests_it_where_the_run_is_slow(command):
    words = "learner=knn d=6 eps=0.1 delta=0.3 test_size=100 n_jobs=1 --dry-run"
    assert "focus=true would" in command(words, "trials=20000")[1]
    assert "focus=true would" not in command(words, "trials=20000", "focus=true")[1]
    assert "focus=true would" not in command(words, "trials=10")[1]
    search = "learner.knn.n_neighbors=int(interval(3,9))"  # whose candidates ignore `focus`
    assert "focus=true would" not in command(words, "trials=20000", search)[1]

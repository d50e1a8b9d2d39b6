"""The calibration's truths are true, its stand-ins stand in, and it can fail."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.analysis import exact_laws
from ksvm_exp.calibration import coverage, truths
from ksvm_exp.calibration.columns import COLUMNS, cells_of
from ksvm_exp.distributions import Logit
from ksvm_exp.scorers import Response, scorer_named
from ksvm_exp.trial.tasks import run_trial

COLUMN = {column.name: column for column in COLUMNS}


def test_calibrate_holds_real_studies_against_the_truth(command, tmp_path):
    status, printed = command("calibrate problems=[threshold,exact] repeats=2 n_jobs=1 out=here")
    intervals = pd.read_csv(tmp_path / "here" / "intervals.csv")
    assert status == 0 and "pooled, exponent" in printed
    sizes = intervals.query("quantity == 'N' and problem == 'threshold'")
    assert set(sizes["truth"]) == {22, 29, 57, 74, 114, 149}
    assert sizes["covered"].equals(sizes["truth"].between(sizes["low"], sizes["high"]))
    assert set(intervals["quantity"]) == set(coverage.STANDARDS)


def test_calibrate_objects_to_intervals_that_are_too_narrow(command, monkeypatch):
    monkeypatch.setattr("ksvm_exp.analysis.tail.quantile_ranks", lambda n, p: (round(n * p),) * 3)
    monkeypatch.setattr("ksvm_exp.analysis.laws.Z", 0.01)
    status, printed = command("calibrate problems=exact repeats=2 n_jobs=1")
    assert status == 1 and "exact, N is significantly below 95%" in printed
    assert "exact, power_d is significantly below 93%" in printed


def test_the_summary_finds_the_coverage_bias_and_spread_that_were_put_in():
    estimates = 2 + 0.1 * np.random.default_rng(0).standard_normal(2000)
    rows = pd.DataFrame({"estimate": estimates, "low": estimates - 0.1, "high": estimates + 0.1})
    rows = rows.assign(problem="p", quantity="exponent", law="power_d", case="c", logged=False)
    rows = rows.assign(seed=range(2000), truth=2.0, status="resolved")
    row = coverage.summarise(rows.assign(covered=abs(estimates - 2) <= 0.1)).iloc[0]
    assert (row.coverage, row.spread_ratio) == pytest.approx((0.683, 1 / 1.96), abs=0.03)
    assert abs(row.bias) < 3 * row.bias_se < 0.004 and row.p_value < 1e-9


def test_the_exact_laws_give_the_known_tables():
    threshold = truths.ExactLaw(exact_laws.threshold_tail)
    assert [math.ceil(threshold.crossing(0.05, d)) for d in (0.1, 1e-6, 1e-9)] == [22, 132, 197]
    shattered = [truths.shattered(cell.info, 1) for cell in cells_of(COLUMN["shattered"])]
    assert [math.ceil(law.crossing(0.05, 0.01)) for law in shattered] == [131, 285]


@pytest.mark.parametrize("name", ["exact", "steps"])
def test_a_stand_in_has_the_risks_of_the_shipped_learner(name):
    problem = cells_of(COLUMN[name])[0].problem
    quick, shipped = (
        [row["risk"] for row in run_trial(each, 0, [20, 40, 80])]
        for each in (problem, replace(problem, learner=problem.learner.shipped))
    )
    assert quick == pytest.approx(shipped)


@pytest.mark.parametrize("loss", ["balanced", "log", "brier", "auc", "slope"])
def test_two_separate_integrals_agree_on_the_risks_of_a_line(loss):
    distribution, scorer = Logit(d=2, prevalence=0.4), scorer_named(loss)
    w, b = np.array([1.5, 0.7]), -0.3
    X, truth, weights = distribution.line_quadrature(w, b)
    logits = X @ w + b
    responses = {
        Response.LABEL: (logits > 0).astype(int),
        Response.SCORE: logits,
        Response.PROBABILITY: -np.logaddexp(0, np.outer(logits, [1, -1])),
    }
    (risk,) = truths.logit_risks(loss, *distribution.coefficients, *np.array([[b], *w[:, None]]))
    assert risk == pytest.approx(
        scorer.score(truth, responses[scorer.response], weights).value, abs=2e-5
    )


def test_focus_gives_the_intervals_of_the_same_study_without_it():
    focused = COLUMN["focus"]
    whole = replace(focused, study=focused.study.replace("focus=true", "focus=false"))
    first, second = (coverage.measure(column, seed=0) for column in (focused, whole))
    assert [p.estimate.rounded for p in first.points()] == [
        p.estimate.rounded for p in second.points()
    ]
    assert sum(len(c.trials) for c in first.cells) < sum(len(c.trials) for c in second.cells)

import json
import re
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from ksvm_exp import InputError, extrapolate, plan
from ksvm_exp.planning import report, text
from ksvm_exp.planning.result import write_plan
from ksvm_exp.report.style import Drawing
from ksvm_exp.store import directory

SIZES = np.array([50, 100, 200, 400, 800])
ERRORS = 0.1 + 2 / np.sqrt(SIZES)


def draw(rows, rng):
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 20)) + 0.6 * y[:, None], y


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    X, y = draw(1000, np.random.default_rng(0))
    out = tmp_path_factory.mktemp("plan")
    return plan(X, y, target=0.18, learner=GaussianNB(), trials=20, out=out)


def test_chance_and_gain_are_those_of_fresh_training_sets(result):
    rng = np.random.default_rng(1)
    test = draw(5000, rng)
    errors = {
        n: np.array([1 - GaussianNB().fit(*draw(n, rng)).score(*test) for _ in range(40)])
        for n in (25, 50, 200, 1000)
    }
    curve = result.curve.set_index("n")
    for n in (25, 50, 200):
        assert curve["chance"][n] == pytest.approx(np.mean(errors[n] <= 0.18), abs=0.2)
        assert curve["gain_low"][n] < errors[1000].mean() - errors[n].mean() < curve["gain_high"][n]
    assert list(curve.loc[1000, ["gain", "gain_low", "gain_high"]]) == [0, 0, 0]
    today, doubled = curve.loc[1000], curve.loc[2000]
    level_width = today["mean_error_high"] - today["mean_error_low"]
    assert doubled["gain_high"] - doubled["gain_low"] < level_width


def test_the_headline_has_one_probability_which_the_page_has_too(result):
    assert result.n_star < result.n_likely < result.n_high < result.rows
    assert result.more_rows == 0
    chance = f"{result.at_n_likely['chance']:.0%}"
    assert re.findall(r"[\d.]+%", result.answer.splitlines()[0]) == ["18%", chance]
    html = (result.directory / "report.html").read_text(encoding="utf-8")
    assert re.search(rf'<option value="{result.n_likely}" selected', html)
    assert f">{chance}<" in re.search(rf'<tr data-tag="{result.n_likely}".*?</tr>', html)[0]


def test_the_headline_says_how_many_more_rows_to_collect():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 40))
    y = X.sum(axis=1) + rng.normal(size=100)
    # Least squares has an RMSE of about √(1 + d/(n − d)), which is 1.29 at 100 rows.
    result = plan(
        X,
        y,
        metric="rmse",
        target=1.35,
        learner=LinearRegression(),
        trials=10,
        sizes=[50, 56, 64, 72, 80],
    )
    assert result.more_rows == result.n_likely - 100 > 0
    assert result.answer.startswith(f"Collect about {result.more_rows:,} more rows")


def test_each_column_of_the_page_sorts_by_its_own_number(result):
    gains = report.outlook(result).table
    column = gains.heads.index("mean error")
    assert [row[column].order for row in gains.rows[1:]] == [g["mean_error"] for g in result.gains]


def test_groups_are_shown_only_if_the_user_named_some(result):
    assert "Groups" not in text.facts(replace(result, groups=result.rows - 1))
    assert "Groups" in text.facts(replace(result, groups=100, group_column="patient"))


def test_the_axis_of_an_rmse_is_that_of_its_curve():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = 17 * X[:, 0] + 4 * rng.normal(size=500)
    low, high = plan(X, y, metric="rmse", learner="ridge", trials=10).plot().axes[0].get_ylim()
    assert 2 < low < 4 < high < 9


def test_a_target_that_may_be_out_of_reach_says_how_far_the_plan_looked():
    X, y = draw(90, np.random.default_rng(0))
    result = plan(X[:, :1], y, target=0.001, learner=GaussianNB(), trials=10)
    assert result.more_rows is None and result.answer.startswith("Twice the rows would improve")
    assert "may be out of reach even with 9,000 rows" in result.answer


def test_the_page_shows_the_observed_error_and_that_of_guessing(result):
    html = (result.directory / "report.html").read_text(encoding="utf-8")
    row = re.search(r'<tr data-tag="50".*?</tr>', html)[0]
    size = result.curve.set_index("n").loc[50]
    assert f">{size['observed_error']:.1%}<" in row
    assert f">{size['mean_error']:.1%} (" in row
    guessing = min(result.classes.values()) / result.rows
    assert f"Guessing the commonest class gives an error of {guessing:.1%}" in html
    lines = result.plot("plan").axes[0].get_lines()
    (line,) = (line for line in lines if line.get_gid() == "guessing")
    assert line.get_ydata()[0] == pytest.approx(guessing)


def test_plot_draws_on_the_users_axes_and_changes_no_setting(result):
    before = dict(matplotlib.rcParams.copy())
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert result.plot("plan", ax=right) is figure
    assert right.has_data() and not left.has_data() and not figure.legends
    assert result.plot("plan") is not figure
    assert dict(matplotlib.rcParams.copy()) == before
    with pytest.raises(InputError, match="Did you mean plan"):
        result.plot("plans")
    with pytest.raises(InputError, match="eps="):
        result.plot("plan", eps=0.1)


def test_the_notebook_view_has_the_answer_and_keeps_text_as_text(result):
    html = replace(result, warnings=["<script>"])._repr_html_()
    assert result.answer in html
    assert "&lt;script&gt;" in html


@pytest.mark.parametrize("files_written", range(5))
def test_an_interrupted_plan_never_stands_beside_an_old_report(
    result, files_written, tmp_path, monkeypatch
):
    def drawing(plan):
        return Drawing("plan", "", "", plan.answer.encode(), plan.answer.encode())

    monkeypatch.setattr(report, "plan_drawing", drawing)
    write_plan(replace(result, answer="old", curve=result.curve.head(3)), tmp_path)
    old = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    write, written = directory.write_atomically, []

    def write_until_interrupted(path, content):
        if len(written) == files_written:
            raise KeyboardInterrupt
        written.append(write(path, content))

    monkeypatch.setattr(directory, "write_atomically", write_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_plan(result, tmp_path)
    assert len({old[path] == path.read_bytes() for path in tmp_path.rglob("*.*")}) == 1
    assert not (tmp_path / "report.html").exists()
    assert json.loads((tmp_path / "plan.json").read_bytes())["n_star"] == result.n_star


def test_a_power_law_is_extrapolated_whatever_the_order_and_the_unit():
    at = [6400, 300, 1600]
    forecast = extrapolate(SIZES, ERRORS, 0.001, at)
    truth = 0.1 + 2 / np.sqrt(at)
    assert list(forecast.columns) == ["n", "mean_error", "mean_error_low", "mean_error_high"]
    assert list(forecast["n"]) == at
    assert forecast["mean_error"].to_numpy() == pytest.approx(truth, abs=0.006)
    assert (forecast["mean_error_low"] < truth).all() and (
        truth < forecast["mean_error_high"]
    ).all()
    other = extrapolate(SIZES[::-1], 1e160 * ERRORS[::-1], [1e157] * 5, at)
    assert other["mean_error"].to_numpy() == pytest.approx(1e160 * forecast["mean_error"], rel=1e-4)


def test_a_sudden_drop_at_the_smallest_sizes_does_not_widen_the_band():
    sizes = [6, 12, 25, 50, 100, 200, 400, 800]
    errors = [0.3, 0.25, 0.09, 0.08, 0.077, 0.075, 0.074, 0.074]
    forecast = extrapolate(sizes, errors, 0.001, 8000).iloc[0]
    assert 0.06 < forecast["mean_error_low"] < forecast["mean_error_high"] < 0.08


def test_a_long_noisy_log_of_a_training_job_is_extrapolated():
    sizes = np.arange(10, 1001)
    errors = 0.1 + 2 / np.sqrt(sizes) + np.random.default_rng(0).normal(0, 0.005, len(sizes))
    forecast = extrapolate(sizes, errors, 0.005, 4000).iloc[0]
    assert forecast["mean_error"] == pytest.approx(0.1 + 2 / np.sqrt(4000), abs=0.01)


@pytest.mark.parametrize("errors", [ERRORS, np.zeros(5), [0.2, 0.1, 0, 0, 0], [0.99] * 5])
@pytest.mark.parametrize("errors_se", [0, 0.01])
def test_flat_curves_and_zeros_get_an_ordered_band(errors, errors_se):
    forecast = extrapolate(SIZES, errors, errors_se, 1600).iloc[0]
    assert 0 <= forecast["mean_error_low"] <= forecast["mean_error"] <= forecast["mean_error_high"]
    assert forecast["mean_error"] == pytest.approx(errors[-1], abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([50, 100, 100], [0.3, 0.2, 0.2], 0.01, 400), "at least 3 different sizes"),
        ((SIZES, -ERRORS, 0.01, 1600), "errors cannot be negative"),
        ((SIZES, ERRORS, -0.01, 1600), "errors_se cannot be negative"),
        ((SIZES, ERRORS[:4], 0.01, 1600), "errors has 4 value"),
        ((SIZES, np.ones((5, 3)), 0.01, 1600), "give their means"),
        ((SIZES, [np.nan, *ERRORS[1:]], 0.01, 1600), "missing"),
        ((SIZES, np.ma.masked_less(ERRORS, 0.18), 0.01, 1600), "masked"),
        (([2, 4, 10**400], ERRORS[:3], 0.01, 8), "above the limit"),
        ((SIZES * 1e18, ERRORS, 0.01, 1.6e21), "above the limit"),
        ((SIZES, ERRORS, 0.01, 0), "at must be positive"),
        ((SIZES, ERRORS, 0.01, "many"), "at must hold numbers"),
    ],
)
def test_a_curve_that_cannot_be_extrapolated_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        extrapolate(*arguments)

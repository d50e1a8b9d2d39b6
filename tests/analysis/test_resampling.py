"""Each source of error reaches the laws and ratios, on rows drawn from known laws."""

import math

import numpy as np
import pytest

from ksvm_exp.analysis.comparisons import ratio_of, ratio_table
from ksvm_exp.analysis.grid import Grid, Point, Setting
from ksvm_exp.analysis.laws import fit_laws
from ksvm_exp.analysis.tables import complexity_table, curve_table, tail_table, trials_table
from ksvm_exp.analysis.verdicts import judge_laws

RUNGS = np.round(50 * 2 ** (np.arange(5) / 2))


def smooth_risks(rng, trials=72, spread=0.04, rungs=RUNGS):
    """The excess is 0.2 at about N = 100, and falls like 1/√N."""
    return 2 / np.sqrt(rungs) * (1 + spread * rng.normal(size=(trials, 1)))


def law_named(grid, name):
    return next(law for law in fit_laws(grid) if law.name == name)


def claimed_over_true_spread(ratios):
    claimed = np.mean([math.log(ratio.high / ratio.low) for ratio in ratios]) / 3.92
    return claimed / np.std(np.log([ratio.estimate for ratio in ratios]))


def test_heavy_test_noise_widens_a_derived_interval_as_far_as_it_should(known_cell):
    rng = np.random.default_rng(0)

    def point(d):
        errors = 0.036 * 2 / np.sqrt(RUNGS)  # four fifths of the variance
        risks = smooth_risks(rng, spread=0.018) + errors * rng.normal(size=(72, 1))
        return Point(known_cell(risks, RUNGS, errors, d=d), 0.2, 0.2)

    # Resampling the corrected risks, without correcting again, gives 0.4.
    assert 0.8 < claimed_over_true_spread([ratio_of(point(1), point(2)) for _ in range(50)]) < 1.4


def test_the_errors_of_two_limits_cancel_only_if_they_share_samples(known_cell):
    risks = 0.1 + smooth_risks(np.random.default_rng(0), spread=1e-4)
    limits = 0.1 + 0.004 * np.array([-1, 1, -1, 1])

    def width(**other):
        first = known_cell(risks, RUNGS, limits=limits)
        second = known_cell(risks * 1.001, RUNGS, limits=limits, learner="b", **other)
        ratio = ratio_of(Point(second, 0.2, 0.2), Point(first, 0.2, 0.2))
        return math.log(ratio.high / ratio.low) / 2

    # N ∝ 1/ε², and Student's interval for each limit is ± 3.18·0.004/√3.
    assert width(d=2) == pytest.approx(
        math.sqrt(2) * 2 * 3.18 * 0.004 / math.sqrt(3) / 0.2, rel=0.15
    )
    assert width() < width(d=2) / 20


def test_a_law_keeps_to_rungs_far_below_the_learners_limit(known_cell):
    rungs = np.round(16 * 2 ** (np.arange(13) / 2))
    risks = 0.1 + np.random.default_rng(0).gamma(50, 0.1, (100, len(rungs))) / rungs
    cell = known_cell(risks, rungs, limits=[0.1 + 5 / 4096] * 4, limit_n=4096)
    grid = Grid.of_cells([cell], eps=[0.2, 0.1, 0.05, 0.006], delta=[0.2])
    for law, true_exponent in ((law_named(grid, "power_n"), 1), (law_named(grid, "power_eps"), 1)):
        assert law.left_out == {"limit_too_close"} and law.n_points >= 3
        assert law.exponent.low < true_exponent < law.exponent.high
    assert law_named(grid, "power_n").stop < 256 and law_named(grid, "power_eps").start == 0.05


def test_a_coarse_ladder_gives_no_exponent_ratio_or_verdict(known_cell):
    # Every fit fails at N = 100, and none at 1,000: each N is anywhere between.
    risks, fields = (
        np.tile([0.4, 0.3, 0.0], (60, 1)),
        {"stepwise": True, "svm": True, "radius": 1.0},
    )
    cells = [known_cell(risks, [10, 100, 1000], d=d, **fields) for d in (32, 64, 128)]
    cells.append(known_cell(risks, [10, 100, 1000], d=32, learner="b", **fields))
    grid = Grid.of_cells(cells, eps=[0.05], delta=[0.1])
    assert {point.estimate.rounded[1:] for point in grid.points()} == {(101, 1000)}
    exponent = law_named(grid, "power_d").exponent
    assert exponent.status == "coarse_ladder" and np.isnan([exponent.low, exponent.high]).all()
    assert ratio_table(grid)["status"].tolist() == ["coarse_ladder"]
    verdicts = judge_laws(grid, fit_laws(grid), [Setting(0.05, 0.1)])
    assert [(each.outcome, each.reason) for each in verdicts] == [("undecided", "no_interval")] * 2


def test_a_number_that_no_resample_moves_has_no_interval_and_no_verdict(known_cell):
    rungs = np.arange(10, 20)
    useless = np.random.default_rng(0).random((100, 1)) < 2.0 ** (10 - rungs)
    grid = Grid.of_cells([known_cell(0.5 * useless, rungs)], eps=[0.4, 0.2, 0.1], delta=[0.2])
    exponent = law_named(grid, "power_eps").exponent
    assert (exponent.status, exponent.estimate) == ("no_spread", pytest.approx(0, abs=1e-9))
    assert math.isnan(exponent.low)
    (verdict,) = judge_laws(grid, fit_laws(grid), [Setting(eps, 0.2) for eps in grid.eps])
    assert verdict.outcome == "undecided"


@pytest.mark.parametrize("test_error", [0, 0.03])
def test_a_mean_that_only_counts_failures_has_no_exponent(known_cell, test_error):
    rng, rungs = np.random.default_rng(0), np.array([6, 8, 11, 16, 23, 32])
    chances, draws = np.exp(-rungs / 15), rng.random((100, 1))
    useless = (0.5 + test_error * rng.normal(size=(100, 1))) * (draws < chances)
    smooth = rng.exponential(chances / 2, (100, len(rungs)))  # with the same means
    grids = (Grid.of_cells([known_cell(risks, rungs)], [0.2], [0.2]) for risks in (useless, smooth))
    statuses = [law_named(grid, "power_n").exponent.status for grid in grids]
    assert statuses == ["all_or_nothing", "resolved"]


def test_learners_stay_paired_when_one_has_fewer_trials(known_cell):
    risks = smooth_risks(np.random.default_rng(0), trials=400)
    first = Point(known_cell(risks, RUNGS), 0.2, 0.2)
    paired, apart = (
        ratio_of(Point(known_cell(risks[:380] * 1.1, RUNGS, learner="b", d=d), 0.2, 0.2), first)
        for d in (1, 2)
    )
    assert paired.low < 1.1**2 < paired.high
    assert paired.high - paired.low < (apart.high - apart.low) / 2


def test_no_ratio_runs_across_losses(known_cell):
    risks = smooth_risks(np.random.default_rng(0))
    cells = [
        known_cell(risks, RUNGS, learner=learner, loss=loss, family=learner + loss)
        for loss in ("log", "brier")
        for learner in "ab"
    ]
    ratios = ratio_table(Grid.of_cells(cells, eps=[0.2], delta=[0.2]))
    ids = [cell.cell.id for cell in cells]
    assert ratios[["baseline_cell", "cell"]].values.ravel().tolist() == ids


def test_a_limit_that_failed_is_not_taken_for_the_bayes_risk(known_cell):
    cell = known_cell(smooth_risks(np.random.default_rng(0)), RUNGS, limits=[np.nan, np.inf, 0.1])
    grid = Grid.of_cells([cell], eps=[0.2], delta=[0.2])
    (row,) = complexity_table(grid).itertuples()
    assert (row.status, row.best_risk_source, row.failed_fits) == ("no_best_risk", "unknown", 1)
    assert np.isnan([row.best_risk, row.n_star, row.n_low]).all() and tail_table(grid).empty


def test_tables_count_an_infinite_loss_and_keep_it_out_of_means(known_cell):
    risks = np.array([[0.1], [0.3], [np.inf], [np.nan]])
    labels = {"distribution": "known", "kernel": "none", "learner": "a", "d": 1, "loss": "log"}
    grid = Grid.of_cells([known_cell(risks, [10], labels=labels, loss="log")], [5.0], [0.5])
    (row,) = curve_table(grid).itertuples()
    assert (row.mean_risk, row.mean_risk_se) == pytest.approx((0.2, 0.1))
    assert (row.trials, row.failed, row.infinite) == (4, 1, 1)
    assert tail_table(grid)[["failures", "raw_failures"]].values.tolist() == [[2, 2]]
    assert complexity_table(grid)["infinite_fits"].item() == 1
    plain = Grid.of_cells([known_cell(risks, [10])], [5.0], [0.5])
    assert not {"loss", "infinite", "infinite_fits"} & {
        *curve_table(plain),
        *complexity_table(plain),
    }


@pytest.mark.filterwarnings("error")
def test_the_trials_of_cells_with_no_rows_or_only_failures_are_joined(known_cell):
    shapes = {"a": np.ones((2, 1)), "b": np.full((1, 1), np.nan), "c": np.ones((0, 1))}
    cells = [known_cell(risks, [10], learner=name) for name, risks in shapes.items()]
    assert trials_table(Grid.of_cells(cells, [0.1], [0.1]))["learner"].tolist() == ["a", "a", "b"]


class TestRungsWithFewerTrials:
    risks = smooth_risks(np.random.default_rng(0))
    thin = ((50, 8), (71, 8), (200, 12))

    def test_n_and_its_resamples_are_those_of_the_whole_study(self, known_cell):
        whole, focused = (known_cell(self.risks, RUNGS, fewer=fewer) for fewer in ((), self.thin))
        assert focused.complete and focused.estimate(0.2, 0.2) == whole.estimate(0.2, 0.2)
        assert focused.log_n(0.2, 0.2).values == pytest.approx(whole.log_n(0.2, 0.2).values)

    def test_tables_give_each_rung_its_own_trials(self, known_cell):
        grid = Grid.of_cells([known_cell(self.risks, RUNGS, fewer=self.thin)], [0.2], [0.2])
        curve, tail = curve_table(grid), tail_table(grid)
        assert curve["trials"].tolist() == tail["trials"].tolist() == [8, 8, 72, 72, 12]
        assert curve["mean_risk"].iloc[-1] == pytest.approx(self.risks[:12, -1].mean())
        assert tail["raw_failures"].iloc[[0, -1]].tolist() == [8, 0]
        assert tail["p_high"].iloc[-1] == pytest.approx(1 - 0.025 ** (1 / 12))

    @pytest.mark.parametrize(
        ("eps", "status", "low"),
        [(0.25, "too_few_trials", 51), (0.155, "too_few_trials", 142), (0.1, "above_ladder", 201)],
    )
    def test_no_n_is_read_from_thin_rungs(self, known_cell, eps, status, low):
        found = known_cell(self.risks, RUNGS, fewer=self.thin).estimate(eps, 0.2)
        assert (found.status, found.low) == (status, low) and math.isnan(found.n)

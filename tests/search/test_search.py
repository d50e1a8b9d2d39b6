import math

import numpy as np
import pandas as pd
import pytest

from ksvm_exp import InputError, load, run
from ksvm_exp.analysis.exact_laws import rays_complexity
from ksvm_exp.study.halving import rough_n

MASS = "distribution.shattered.mass"
CELL = "distribution=shattered kernel=linear learner.svm.C=inf d=3 eps=0.1 delta=0.1 n.min=8"
CELL += " trials=60 n_jobs=1 figures=false"
OWN_CLASS = """
from dataclasses import dataclass
import numpy as np
from ksvm_exp.distributions import Distribution

@dataclass(frozen=True, kw_only=True)
class Stripes(Distribution):
    stripes: int = 2
    copies: int = 1

    def sample_inputs(self, n, rng):
        return rng.random((n, self.d))

    def bayes_rule(self, X):
        return np.resize([1, -1], self.stripes * self.copies)[
            (X[:, 0] * self.stripes * self.copies).astype(int)
        ]
"""


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    out = tmp_path_factory.mktemp("search")
    return run(*CELL.split(), f"{MASS}=interval(0.05,0.8)", f"out={out}")


def test_the_winner_is_nearly_the_hardest_by_the_exact_law(searched, found):
    def exact(mass):
        return rays_complexity(0.1, 0.1, d=3, mass=mass, levels=1)

    # N peaks where one, two or three of the unit vectors weigh just ε.
    hardest = max(exact(0.3 / count) for count in (1, 2, 3))
    assert exact(searched.complexity[MASS].item()) >= 0.9 * hardest
    assert exact(0.5) < 0.7 * hardest
    assert found(searched, "search_winner")[0]["bounds_n_h"]
    assert not searched.search["at_edge"].any()


def test_only_the_winner_is_reported_on_trials_that_no_candidate_saw(searched, study):
    candidates = searched.search
    (winner,) = candidates[candidates["winner"]].to_dict("records")
    plain = study(CELL, f"{MASS}={winner[MASS]}")
    columns = ["n_star", "n_low", "n_high", "trials"]
    assert searched.complexity[columns].equals(plain.complexity[columns])

    stored = pd.read_parquet(searched.directory / "trials").query("n == 16 and trial < 60")
    fresh, screened = (
        stored[stored["cell"] == winner[key]].sort_values("trial")["risk"].to_numpy()
        for key in ("cell", "candidate_cell")
    )
    assert len(fresh) == len(screened) == 60 and (fresh != screened).mean() > 0.3
    assert set(stored[MASS]) == set(candidates[MASS])
    trials = candidates.groupby("round")["trials"].agg(["size", "max"])
    assert trials["max"].is_monotonic_increasing and trials["size"].iloc[-1] <= 6


def test_an_interrupted_search_resumes_from_its_config_to_the_same_winner(
    searched, tmp_path, interrupted_after
):
    words = searched.directory / "config.yaml", f"out={tmp_path}"
    with interrupted_after(400):
        run(*words)
    with pytest.raises(InputError, match="no winner yet"):
        load(tmp_path)
    run(*words)
    for name in ("search.csv", "complexity.csv"):
        assert (tmp_path / name).read_bytes() == (searched.directory / name).read_bytes()


def test_the_figure_shows_each_candidate_and_the_fresh_n(searched):
    (axes,) = load(searched.directory).plot("search").axes
    points = {tuple(point) for line in axes.lines for point in line.get_xydata()}
    shown = pd.concat([searched.search.query("status == 'rough'"), searched.complexity])
    assert set(zip(shown[MASS], shown["n_star"], strict=True)) <= points


def test_a_kernel_is_searched_for_the_smallest_n_at_each_delta(study, found):
    words = "distribution=parabola kernel=poly eps=0.1 delta=[0.4,0.2] trials=20 n.max=128"
    results = study(words, "kernel.poly.degree=interval(1,2)", "best_risk=0")
    # No line comes within 1/8 of the Bayes risk.
    assert results.complexity["kernel.poly.degree"].tolist() == [2, 2]
    assert results.search["status"].tolist() == ["unreachable", "rough"] * 2
    (edge,) = found(results, "winner_at_edge")
    assert (edge["key"], edge["end"]) == ("kernel.poly.degree", "high")

    other = load(results.directory, delta=[0.5, 0.25])
    assert other.complexity["cell"].tolist() == results.complexity["cell"].tolist()
    assert other.complexity["delta"].tolist() == [0.5, 0.25]
    assert found(other, "winner_chosen_elsewhere")


def test_several_whole_parameters_of_a_users_class_are_searched_at_once(study, tmp_path):
    (tmp_path / "striped.py").write_text(OWN_CLASS)
    (tmp_path / "distribution").mkdir()
    (tmp_path / "distribution/stripes.yaml").write_text(
        "stripes: {_target_: striped.Stripes, stripes: 'interval(2,3)', copies: 'interval(1,2)'}"
    )
    words = (
        "distribution=stripes d=1 eps=0.2 delta=0.3 trials=16 test_size=500 kernel.rbf.sigma=0.1"
    )
    results = study(words, "--config-dir", str(tmp_path))
    keys = ["distribution.stripes.stripes", "distribution.stripes.copies"]
    assert len(results.search) == 4 and results.complexity[keys].to_numpy().tolist() == [[3, 2]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("kernel.rbf.sigma=interval(2,2)", "lower one first"),
        ("kernel.rbf.sigma=interval(0,1)", "would try kernel.rbf.sigma=0"),
        ("distribution.halfspace.noise=interval(0,0.7)", "below 0.5, not 0.7"),
        ("kernel.rbf.sigma=interval(1,2) distribution.halfspace.noise=interval(0,0.1)", "both"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_anything_is_written(
    command, tmp_path, words, cause
):
    status, printed = command(words)
    assert status == 2 and cause in printed and not list(tmp_path.iterdir())


@pytest.mark.parametrize("stepwise", [False, True])
def test_the_rough_n_of_a_known_law_is_unbiased_and_covered(stepwise):
    """The excess is the least of N uniform draws, so P[excess ≥ ε] = (1 − ε)^N."""
    rng, rungs = np.random.default_rng(0), np.round(4 * 2 ** (np.arange(13) / 2))
    truth, estimates = math.log(0.01) / math.log(0.95), []
    for _ in range(200):
        excess = np.minimum.accumulate(rng.random((100, 256)), axis=1)[:, rungs.astype(int) - 1]
        estimates.append(rough_n(rungs, excess, 0.05, 0.01, stepwise))
    assert np.mean([each.n for each in estimates]) == pytest.approx(truth, rel=0.04)
    assert np.mean([each.low < truth < each.high for each in estimates]) > 0.88


def test_a_candidate_off_its_ladder_gets_only_the_limit_that_its_trials_show():
    def rough(failures, trials=4):
        excess = (np.arange(trials)[:, None] < np.array(failures)).astype(float)
        return rough_n(np.array([8.0, 16.0, 32.0]), excess, 0.5, 0.2, stepwise=False)

    # At δ = 0.2, four failures of four have a chance of 0.0016, and one or more of 0.59.
    assert rough([4, 4, 1])[:3] == ("above_ladder", 32, 16)
    assert math.isnan(rough([1, 1, 1]).low)
    # No failure has a chance of 0.41 in four trials, and of 0.012 in twenty.
    assert math.isnan(rough([0, 0, 0]).high) and rough([0, 0, 0], trials=20).high == 8


def test_a_regression_search_is_not_fooled_by_a_low_risk_before_the_peak(study):
    """With a weak signal, least squares is good at small N, and bad again at N = d."""
    words = "distribution=gaussian_linear learner=least_squares d=120 eps=0.9 delta=0.3 trials=12"
    words += " distribution.gaussian_linear.signal=0.1 n.min=16"
    results = study(words, "distribution.gaussian_linear.noise=int(interval(1,2))")
    # Past the peak, the mean excess is noise²·d/(N − d − 1).
    assert results.search["n_star"].tolist() == pytest.approx([254, 654], rel=0.2)
    assert results.complexity["distribution.gaussian_linear.noise"].item() == 2

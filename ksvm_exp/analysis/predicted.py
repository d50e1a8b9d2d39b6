"""What theory predicts of a cell, to set beside its measurements. No measurement depends on it.

A cell stores the small record that its learner's `predicted_curve` gave. The record's "method" says
what follows from it:

- a mean learning curve: "exact" (least squares), "spectrum" (kernel ridge) or "cavity" (the SVM);
- N(ε, δ) itself: "exact" again, "threshold", "shattered", "rays", "margin_limit" or "wilks".
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import optimize, special

from ksvm_exp.analysis import exact_laws
from ksvm_exp.analysis.cavity import CavityEquations, bayes_optimal_risk, cavity_curve
from ksvm_exp.analysis.grid import Grid, Point, Record
from ksvm_exp.analysis.tail import OUTSIDE, Floats
from ksvm_exp.store.schema import CellInfo

Prediction = dict[str, Any]

_LOSS_OF_METHOD = {"exact": "squared", "spectrum": "squared", "wilks": "log"}  # else zero_one
_LEAST_CAVITY_D = 32  # at d = 8 the cavity method is up to 12% off
# A sampled spectrum flatters the learner by about the share of its modes that have been learnt.
_MOST_LEARNT_SHARE = 0.1
# With more points off the origin than these, computing the law would take over a second.
_MOST_SHATTERED_POINTS, _MOST_RAYS_POINTS = 4096, 2048
_LARGEST_BLUR = 0.07  # see _margin_limit_n
_FALSE_ALARMS = 0.01  # the chance that a correct study is said to contradict a law
_ALLOWED_FACTORS = {"margin_limit": 1.1}  # by which a finite d may move N from the limit


def _prediction_of(cell: CellInfo) -> Prediction:
    """The cell's record. Its method is None where no prediction applies."""
    method = cell.prediction["method"] if cell.prediction else None
    if cell.prediction is None or cell.loss != _LOSS_OF_METHOD.get(str(method), "zero_one"):
        return {"method": None}
    if method == "cavity" and cell.labels["d"] < _LEAST_CAVITY_D:
        return {"method": None}
    return cell.prediction


# ---- Mean learning curves.


def curve_columns(cell: CellInfo, sizes: Iterable[int]) -> Record:
    """The predicted columns of curve.csv at these sizes; NaN where nothing is claimed."""
    prediction, n = _prediction_of(cell), np.array(list(sizes))
    method = prediction["method"]
    risks = support = np.full(len(n), np.nan)
    if method == "cavity":
        risks, support = cavity_curve(_cavity_equations(prediction), n)
    elif method in ("exact", "spectrum"):
        mean_excess = _least_squares_mean if method == "exact" else _spectrum_mean
        risks = prediction["bayes_risk"] + np.array([mean_excess(prediction, int(k)) for k in n])
    else:
        method = None
    return {"predicted_risk": risks, "prediction": method, "predicted_support": support}


def predicted_mean_n(cell: CellInfo, eps: float, best_risk: float) -> float:
    """The N at which the approximate mean excess falls to ε; NaN if it is not predicted to."""
    prediction, level = _prediction_of(cell), best_risk + eps - cell.bayes_risk
    if prediction["method"] == "spectrum" and level > 0:
        modes = math.ceil(sum(prediction["multiplicities"]))
        return exact_laws.first_lasting(lambda n: _spectrum_mean(prediction, n) <= level, modes)
    if prediction["method"] == "cavity" and level > 0:
        equations = _cavity_equations(prediction)

        def risk(n: float) -> float:
            return float(cavity_curve(equations, np.array([n]))[0][0])

        n = exact_laws.first_enough(lambda n: risk(n) <= best_risk + eps)
        return n if n > 1 and risk(n - 1) > best_risk + eps else math.nan  # else it is unclaimed
    return math.nan


def bayes_optimal_risks(cell: CellInfo, sizes: Iterable[int]) -> Floats | None:
    """The least mean risk on `halfspace` without knowing its direction; None elsewhere."""
    d = cell.labels["d"]
    if cell.facts.get("sphere_margin") != 0 or cell.loss != "zero_one" or d < _LEAST_CAVITY_D:
        return None
    return np.array([bayes_optimal_risk(n / d, noise=cell.bayes_risk) for n in sizes])


def _cavity_equations(prediction: Prediction) -> CavityEquations:
    return CavityEquations(
        eigenvalues=tuple(prediction["eigenvalues"]),
        multiplicities=tuple(prediction["multiplicities"]),
        remaining_trace=prediction["remaining_trace"],
        noise=prediction["noise"],
        C=prediction["C"] or math.inf,
        C_exponent=prediction["C_exponent"],
    )


def _least_squares_mean(prediction: Prediction, n: int) -> float:
    """The mean excess of minimum-norm least squares on `gaussian_linear`."""
    d, signal, noise = prediction["d"], prediction["signal"], prediction["noise"]
    missed_signal = signal**2 * max(1 - n / d, 0)
    if noise == 0:
        return missed_signal
    if abs(n - d) <= 1:
        return math.inf
    return missed_signal + noise**2 * min(n, d) / (abs(n - d) - 1)


def _spectrum_mean(prediction: Prediction, n: int) -> float:
    """The eigenlearning equations of Simon, Dickens, Karkada and DeWeese (2023).

    The n samples are shared out between the modes: one of eigenvalue λ is learnt to the extent
    λ/(λ + κ), and the ridge takes up ridge/κ. Modes too faint to be listed act as further ridge.
    """
    eigenvalues = np.array(prediction["eigenvalues"])
    counts = np.array(prediction["multiplicities"])
    ridge = prediction["ridge"] + prediction["remaining_trace"]

    def samples_left(log_kappa: float) -> float:
        kappa = math.exp(log_kappa)
        return n - counts @ (eigenvalues / (eigenvalues + kappa)) - ridge / kappa

    highest = math.log(2 * (counts @ eigenvalues + ridge) / n)
    lowest = highest - 100
    # With no ridge and at least as many samples as modes, every mode is learnt in full.
    kappa = 0.0
    if samples_left(lowest) < 0:
        kappa = math.exp(optimize.brentq(samples_left, lowest, highest))
    learnt = eigenvalues / (eigenvalues + kappa)

    if np.all(kappa < eigenvalues) and not prediction["finite_rank"]:
        return math.nan  # the modes that are not listed would now be learnt, too
    points = prediction["sampled_points"]
    if points is not None and counts @ learnt > _MOST_LEARNT_SHARE * points:
        return math.nan
    spare = n - counts @ learnt**2
    missed = (1 - learnt) ** 2 @ np.array(prediction["powers"]) + prediction["remaining_power"]
    if spare <= 0:  # the peak of double descent, unless there is no error for it to magnify
        return math.inf if missed + prediction["bayes_risk"] > 0 else 0.0
    return float(n / spare * (missed + prediction["bayes_risk"]) - prediction["bayes_risk"])


# ---- N(ε, δ).


def complexity_columns(point: Point) -> Record:
    """The predicted columns of complexity.csv."""
    n, law = exact_n(point.results.cell, point.eps, point.delta, point.results.best.value)
    return {"predicted_n": n, "prediction": law}


def exact_n(cell: CellInfo, eps: float, delta: float, best_risk: float) -> tuple[float, str | None]:
    """N(ε, δ) by the cell's law, and that law's name; NaN and None where no law holds."""
    prediction, level = _prediction_of(cell), best_risk + eps - cell.bayes_risk
    n = _n_by_law(prediction, level, delta) if level > 0 else math.nan
    if math.isnan(n):
        return n, None
    return float(n), "least_squares" if prediction["method"] == "exact" else prediction["method"]


def _n_by_law(prediction: Prediction, eps: float, delta: float) -> float:
    """N by the record's law, for an excess ε over the Bayes risk; NaN where it does not hold."""
    match prediction:
        case {"method": "exact", "d": d, "signal": signal, "noise": noise}:
            return exact_laws.first_lasting(
                lambda n: exact_laws.least_squares_tail(n, eps, d, signal, noise) <= delta, peak=d
            )
        case {"method": "threshold"} if eps <= 0.25:
            return exact_laws.first_enough(lambda n: exact_laws.threshold_tail(n, eps) <= delta)
        case {"method": "rays", "d": d, "mass": mass, "levels": levels}:
            if d * levels <= _MOST_RAYS_POINTS:
                return exact_laws.rays_complexity(eps, delta, d, mass, levels)
        case {"method": "shattered", "d": d, "mass": mass, "random_labels": random}:
            if d <= _MOST_SHATTERED_POINTS:
                n = exact_laws.first_enough(
                    lambda n: exact_laws.shattered_tail(n, eps, d, mass, random) <= delta
                )
                # With random labels, the law leaves out what happens if the origin is unseen.
                return math.nan if random and not mass**n < delta / 1000 else n
        case {"method": "margin_limit"}:
            return _margin_limit_n(prediction, eps, delta)
        case {"method": "wilks", "parameters": parameters}:
            # Wilks's theorem: 2N times the excess log loss tends to χ² as N grows.
            return math.ceil(special.chdtri(parameters, delta) / (2 * eps))
    return math.nan


def _margin_limit_n(prediction: Prediction, eps: float, delta: float) -> float:
    """N as d → ∞, or NaN unless this d is close to that limit.

    At a finite d, f(x) varies within a class by 1/(γ²·√(N·d)) of the half-gap between the classes.
    The risk reaches ε where the share 2ε of a class is wrong, so ε also enters this blur.
    """
    if eps >= 0.5:
        return math.nan
    n = exact_laws.margin_limit_n(delta, prediction["own"], prediction["same"], prediction["other"])
    spread = 1 / (prediction["margin"] ** 2 * math.sqrt(n * prediction["d"]))
    blur = spread * max(abs(special.ndtri(2 * eps)), 1)
    return n if blur <= _LARGEST_BLUR else math.nan


def contradicted_points(grid: Grid) -> list[tuple[Point, float]]:
    """The points whose interval misses an exact N by more than chance allows, each with that N.

    The intervals are widened on a log scale, by Bonferroni's correction for their number.
    """
    compared = []
    for point in grid.points():
        n, law = exact_n(point.results.cell, point.eps, point.delta, point.results.best.value)
        if law not in (None, "wilks") and point.estimate.resolved:  # Wilks's holds for large N only
            compared.append((point, n, _ALLOWED_FACTORS.get(str(law), 1.0)))
    if not compared:
        return []
    widening = special.ndtri(_FALSE_ALARMS / 2 / len(compared)) / special.ndtri(OUTSIDE)
    contradicted = []
    for point, predicted, factor in compared:
        n, low, high = point.estimate.rounded
        # The wider arm serves both sides, as an order statistic can make one of them very short.
        reach = factor * max(n / low, high / n) ** widening
        if not n / reach - 1 <= predicted <= n * reach + 1:
            contradicted.append((point, predicted))
    return contradicted

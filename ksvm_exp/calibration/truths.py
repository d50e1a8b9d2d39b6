"""The true N(ε, δ) and mean excess of the calibration's problems.

Each comes from an exact law, or from a simulation that shares no sampling, scoring or estimating
with a study, and has so many trials that its own error does not matter. An excess is counted from
the true Lp(H). A learner with a `stride` fits every so many points of its sample.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ksvm_exp.analysis import exact_laws
from ksvm_exp.analysis.resampling import Floats
from ksvm_exp.calibration.learners import discriminant
from ksvm_exp.distributions import Logit
from ksvm_exp.store.schema import CellInfo

SIMULATED_TRIALS = 10_000
TABLE_ROWS, TABLE_COLUMNS, GROUP_SIZE = 1200, 4, 4

_BATCH = 250


@dataclass(frozen=True)
class ExactLaw:
    tail: Callable[[int, float], float]  # of the number of fitted points, and ε
    mean: Callable[[int], float] = lambda n: math.nan
    stride: int = 1

    def crossing(self, eps: float, delta: float) -> float:
        """Return where the tail falls to δ, between whole sizes. N(ε, δ) is this rounded up."""

        def tail(n: int) -> float:
            return self.tail(math.ceil(n / self.stride), eps)

        n = int(exact_laws.first_enough(lambda n: tail(n) <= delta))
        # A tail may be a sawtooth, whose last tooth counts.
        n = 1 + max(size for size in range(n - 1, n + 40) if tail(size) > delta)
        return n - math.log(delta / tail(n)) / math.log(tail(n - 1) / tail(n))

    def mean_excess(self, n: int) -> float:
        return self.mean(math.ceil(n / self.stride))


@dataclass(frozen=True)
class Simulated:
    sizes: Floats
    excess: Floats  # (trials, sizes)

    def crossing(self, eps: float, delta: float) -> float:
        quantiles = np.quantile(self.excess, 1 - delta, axis=0)
        return math.exp(np.interp(-math.log(eps), -np.log(quantiles), np.log(self.sizes)))

    def mean_excess(self, n: int) -> float:
        log_means = np.log(self.excess.mean(axis=0))
        return math.exp(np.interp(math.log(n), np.log(self.sizes), log_means))


Truth = ExactLaw | Simulated


def _parameter(cell: CellInfo, name: str) -> Any:
    return cell.labels[f"distribution.{cell.labels['distribution']}.{name}"]


def threshold(cell: CellInfo, stride: int) -> Truth:
    """The mean is the integral of the tail, up to 2^(−N)."""
    return ExactLaw(exact_laws.threshold_tail, lambda n: 1 / (2 * (n + 1)), stride)


def shattered(cell: CellInfo, stride: int) -> Truth:
    d, mass = cell.labels["d"], _parameter(cell, "mass")
    tail = functools.partial(exact_laws.shattered_tail, d=d, mass=mass)
    return ExactLaw(tail, lambda n: mass * (1 - mass / d) ** n, stride)


def rays(cell: CellInfo, stride: int) -> Truth:
    d, mass = cell.labels["d"], _parameter(cell, "mass")
    return ExactLaw(lambda n, eps: exact_laws.rays_tail(n, eps, d, mass), stride=stride)


def margin_in_huge_d(cell: CellInfo, stride: int) -> Truth:
    """For the linear kernel, which is 1 on the diagonal and ±γ² elsewhere."""

    def tail(n: int, eps: float = 0.5) -> float:
        return exact_laws.margin_limit_tail(n, 1.0, cell.separation**2, -(cell.separation**2))

    return ExactLaw(tail, lambda n: tail(n) / 2, stride)


def least_squares(cell: CellInfo, stride: int) -> Truth:
    """For a signal and a noise of 1."""
    d = cell.labels["d"]
    tail = functools.partial(exact_laws.least_squares_tail, d=d, signal=1.0, noise=1.0)
    return ExactLaw(tail, lambda n: d / (n - d - 1) if n > d + 1 else math.nan, stride)


@functools.cache
def table_rows() -> Floats:
    """Return a table's inputs and, last, its label. Neighbouring rows form correlated groups."""
    rng = np.random.default_rng(0)
    shape = TABLE_ROWS, TABLE_COLUMNS + 1
    shared = rng.standard_normal(shape)[np.arange(TABLE_ROWS) // GROUP_SIZE]
    rows = (shared + rng.standard_normal(shape)) / math.sqrt(2)
    rows[:, -1] += rows[:, 0]
    return rows


def table(cell: CellInfo, stride: int, group_size: int = 1) -> Truth:
    """Simulate least squares on some of the table's groups, scored on all the other groups."""
    rng, rows = np.random.default_rng(1), table_rows()
    sizes = np.unique(np.geomspace(16, 0.8 * TABLE_ROWS, 25).round().astype(int))
    total = rows.T @ rows
    best_risk = 1 / np.linalg.inv(total)[-1, -1] / TABLE_ROWS
    groups = np.arange(TABLE_ROWS).reshape(-1, group_size)
    risks = np.empty((SIMULATED_TRIALS, len(sizes)))
    for batch in risks.reshape(-1, _BATCH, len(sizes)):
        order = groups[rng.random((_BATCH, len(groups))).argsort(axis=1)]
        drawn = rows[rng.permuted(order, axis=2).reshape(_BATCH, -1)]
        for i, n in enumerate(sizes):
            fitted = drawn[:, :n:stride]
            touched = drawn[:, : group_size * math.ceil(n / group_size)]
            moments = fitted.transpose(0, 2, 1) @ fitted
            w = np.linalg.solve(moments[:, :-1, :-1], moments[:, :-1, -1:])[:, :, 0]
            residual = np.column_stack([w, -np.ones(_BATCH)])
            held_out = total - touched.transpose(0, 2, 1) @ touched
            squares = np.einsum("ti,tij,tj->t", residual, held_out, residual)
            batch[:, i] = squares / (TABLE_ROWS - touched.shape[1])
    return Simulated(sizes, risks - best_risk)


def logit(cell: CellInfo, stride: int) -> Truth:
    """Simulate the discriminant on `logit`, and integrate its risks under the cell's loss."""
    prevalence, auc = _parameter(cell, "prevalence"), _parameter(cell, "auc")
    b, beta = Logit(d=1, prevalence=prevalence, auc=auc).coefficients
    sizes, W, intercepts = _simulated_lines(cell.labels["d"], b, beta)
    lines = intercepts, W[..., 0], np.linalg.norm(W[..., 1:], axis=-1)
    risks = np.column_stack(
        [logit_risks(cell.loss, b, beta, *(x[:, i] for x in lines)) for i in range(len(sizes))]
    )
    return Simulated(sizes * stride, risks - cell.bayes_risk)


@functools.cache
def _simulated_lines(d: int, b: float, beta: float) -> tuple[Floats, Floats, Floats]:
    rng, sizes = np.random.default_rng(2), np.geomspace(32, 1024, 11).round().astype(int)
    lines = []
    for _ in range(SIMULATED_TRIALS // _BATCH):
        X = rng.standard_normal((_BATCH, sizes[-1], d))
        positive = rng.random(X.shape[:2]) < special.expit(b + beta * X[:, :, 0])
        lines.append(discriminant(X, positive, sizes.tolist()))
    W, intercepts = map(np.concatenate, zip(*lines, strict=True))
    return sizes, W, intercepts


def logit_risks(
    loss: str, b: float, beta: float, intercept: Floats, along: Floats, across: Floats
) -> Floats:
    """Return the risks on `logit` of the logits intercept + along·x₁ + across·g, with g normal.

    A logit is intercept + length·u for a standard normal u, and P[y = +1 | u] depends only on the
    rule's angle to the first axis. So the integrals over u are tabulated for a grid of angles.
    """
    length, angle = np.hypot(along, across), np.arctan2(across, along)
    angles, u = np.linspace(0, math.pi, 721), np.linspace(-6, 6, 601)
    g, weights = np.polynomial.hermite_e.hermegauss(16)
    x = np.cos(angles)[:, None, None] * u[:, None] + np.sin(angles)[:, None, None] * g
    eta, mass = special.expit(b + beta * x) @ (weights / weights.sum()), special.softmax(-u * u / 2)
    left = np.minimum(np.searchsorted(angles, angle, side="right") - 1, len(angles) - 2)
    share = ((angle - angles[left]) / angles[1])[:, None]

    def at_each_angle(values: Floats) -> Floats:
        return (1 - share) * values[left] + share * values[left + 1]

    positives, negatives = (p * mass / (p @ mass)[:, None] for p in (eta, 1 - eta))
    positives_below, negatives_below = (p.cumsum(axis=1) - p / 2 for p in (positives, negatives))
    if loss == "auc":
        return np.interp(angle, angles, (negatives * positives_below).sum(axis=1))
    if loss == "balanced":  # one column is the risk of one threshold on u
        by_threshold = at_each_angle((positives_below + 1 - negatives_below) / 2)
        thresholds = zip(-intercept / length, by_threshold, strict=True)
        return np.array([np.interp(at, u, risks) for at, risks in thresholds])
    if loss == "slope":
        design, fit = np.column_stack([np.ones_like(u), u]), np.zeros((len(angles), 2, 1))
        for _ in range(12):  # Newton's method for the logistic regression of y on u
            p = special.expit(design @ fit)
            information = design.T @ (mass[:, None] * p * (1 - p) * design)
            fit += np.linalg.solve(information, design.T @ (mass[:, None] * (eta[..., None] - p)))
        return np.abs(1 - np.interp(angle, angles, fit[:, 1, 0]) / length)
    coarse = slice(None, None, 15)  # these integrands are smooth
    truth, logits = at_each_angle(eta[:, coarse]), intercept[:, None] + np.outer(length, u[coarse])
    if loss == "log":
        losses = np.logaddexp(0, logits) - truth * logits
    else:
        losses = (special.expit(logits) - truth) ** 2 + truth * (1 - truth)
    return losses @ mass[coarse] / mass[coarse].sum()

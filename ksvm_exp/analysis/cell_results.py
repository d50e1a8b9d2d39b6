"""One cell's stored rows, and what is estimated from them: Lp(H), tails, N and its resamples."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ksvm_exp.analysis.complexity import Estimate, estimate, resampled_log_n
from ksvm_exp.analysis.resampling import (
    RESAMPLES,
    Floats,
    Resampled,
    Source,
    Z,
    stream,
    student_factor,
)
from ksvm_exp.analysis.tail import (
    LARGEST_SPLIT_DELTA,
    MonteCarloTail,
    SplittingTail,
    TailEstimator,
    reaches,
)
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import CellInfo, RowRequest

_LEAST_SIGNAL = 3  # standard errors; the logarithm of a smaller mean excess is mostly noise
_RATES = np.linspace(0.3, 1, 15)  # the α tried for mean excess ∝ N^(−α) beyond the ladder
_RUNGS_FOR_RATE = 4


def is_split(cell: CellInfo, delta: float) -> bool:
    """Whether this δ is measured by subset simulation."""
    return cell.exact and delta <= LARGEST_SPLIT_DELTA


@dataclass(frozen=True)
class BestRisk:
    """Lp(H), where it comes from, and the half-width of its 95% interval.

    With the source "unknown", `value` is only a floor, which the schedule can still work with.
    """

    value: float
    source: str
    error: float = 0.0

    @property
    def known(self) -> bool:
        return self.source != "unknown"

    @property
    def reported(self) -> float:
        return self.value if self.known else math.nan


class CellResults:
    """The rows of a cell that a request asks for. Other stored rows are ignored."""

    def __init__(
        self, cell: CellInfo, request: RowRequest, rows: Rows, given_risk: float | None
    ) -> None:
        self.cell, self.request, self._given_risk = cell, request, given_risk
        self._stored = functools.partial(rows.of, cell=cell.id)
        self._estimates: dict[tuple[float, float], Estimate] = {}
        self._log_n: dict[tuple[float, float, bool], Resampled] = {}

    @cached_property
    def trials(self) -> pd.DataFrame:
        rows, request = self._stored("trials"), self.request
        sizes, positions = np.unique(rows["n"].to_numpy(), return_inverse=True)
        rungs = set(request.rungs)
        wanted = np.array([request.trials_at(n) * (n in rungs) for n in sizes.tolist()], dtype=int)
        asked = rows["trial"].to_numpy() < wanted[positions]
        rows = rows if asked.all() else rows[asked]
        if len(rows) == self._trial_rows:
            return rows
        return _first_trials(rows) if request.fewer_trials else _largest_rectangle(rows)

    @cached_property
    def climbs(self) -> pd.DataFrame:
        rows, request = self._stored("climbs"), self.request
        if rows.empty:
            return rows
        asked = rows["n"].isin(request.climb_rungs) & (rows["climb"] < request.climbs)
        rows = rows[asked & (rows["depth"] == request.depth)]
        return rows[rows["n"].map(rows["n"].value_counts()) == request.climbs]

    @cached_property
    def limits(self) -> pd.DataFrame:
        return self._fits_at("limits", [self.request.limit_n], self.request.limit_trials)

    @cached_property
    def look_ahead(self) -> pd.DataFrame:
        return self._fits_at("scouts", self.request.scout_rungs, self.request.scouts)

    @property
    def complete(self) -> bool:
        """Whether every row of the request is stored."""
        request = self.request
        return (
            len(self.trials) == self._trial_rows > 0
            and len(self.climbs) == request.climbs * len(request.climb_rungs)
            and len(self.limits) == request.limit_trials
            and len(self.look_ahead) == request.scouts * len(request.scout_rungs)
        )

    @property
    def fits(self) -> tuple[pd.DataFrame, ...]:
        """The tables that hold one row for each fit."""
        return self.trials, self.limits, self.look_ahead

    @cached_property
    def checked_to(self) -> int | None:
        """The largest N up to which the learner was followed."""
        tables = self.trials, self.look_ahead, self.climbs
        sizes = [rows["n"].max() for rows in tables if len(rows)]
        return int(max(sizes)) if sizes else None

    @cached_property
    def best(self) -> BestRisk:
        if self._given_risk is not None:
            return BestRisk(self._given_risk, "given")
        if self.cell.best_risk is not None:
            return BestRisk(self.cell.best_risk, self.cell.best_risk_source)
        risks = self._limit_risks
        if len(risks) < 2:
            return BestRisk(self.cell.bayes_risk, "unknown")
        error = Z * student_factor(len(risks)) * risks.sem()
        return BestRisk(float(risks.mean()), "learner_limit", float(error))

    @cached_property
    def plain(self) -> MonteCarloTail | None:
        return self._monte_carlo(self.trials)

    @cached_property
    def splitting(self) -> SplittingTail | None:
        if not self.request.climbs or self.climbs.empty:
            return None
        # The replicates of different cells part ways at once, so their resamples are not paired.
        return SplittingTail(self.climbs, self.best.value, self.best.error, int(self.cell.id, 16))

    def tail(self, delta: float) -> TailEstimator | None:
        """Return the estimator from which N is read at this δ."""
        splitting = self.splitting if is_split(self.cell, delta) else None
        return splitting or self._full or self.plain

    def unreachable(self, eps: float) -> bool:
        """Whether the learner is known never to come within ε of Lp(H)."""
        floor = self.cell.floor_risk
        return self.cell.inseparable or (floor is not None and floor - self.best.value >= eps)

    def estimate(self, eps: float, delta: float) -> Estimate:
        if (eps, delta) not in self._estimates:
            self._estimates[eps, delta] = self._estimate(eps, delta)
        return self._estimates[eps, delta]

    def log_n(self, eps: float, delta: float, beyond_limit: bool = False) -> Resampled:
        """Return ln N and its resamples, for a resolved estimate.

        With `beyond_limit`, they allow for the true Lp(H) being below the learner's limit.
        """
        key = eps, delta, beyond_limit and self._limit_excess > 0
        if key not in self._log_n:
            self._log_n[key] = self._resample(*key)
        return self._log_n[key]

    def log_mean_excess(self) -> dict[int, Resampled]:
        """Return ln(mean excess) and its resamples, at the last rungs where it is clearly > 0."""
        if self.plain is None or not self._clear_rungs:
            return {}
        means = self.plain.mean_risks()[0] - self.best.value
        errors = self.plain.resampled_mean_errors() - self._best_risk_errors[:, None]
        # At any one rung, the fits on the edge between the two kinds may hide the pattern.
        last_rungs = map(self.plain.excess_at, self._clear_rungs[-3:])
        counts_failures = any(map(_is_all_or_nothing, last_rungs))
        logs, status = {}, "all_or_nothing" if counts_failures else "resolved"
        for rung in self._clear_rungs:
            values = math.log(means[rung]) + np.r_[0, errors[:, rung] / means[rung]]
            log_mean, bias = Resampled(values, status), np.log1p(self._limit_biases / means[rung])
            logs[int(self.plain.rungs[rung])] = log_mean.with_bias(bias, "limit_too_close")
        return logs

    def _estimate(self, eps: float, delta: float) -> Estimate:
        tail = self.tail(delta)
        if self.unreachable(eps):
            return Estimate("unreachable", tail.method if tail else "plain")
        if tail is None:
            return Estimate("too_few_trials", "plain")
        if not self.best.known:
            return Estimate("no_best_risk", tail.method)
        found, top = estimate(tail, eps, delta, self.cell.stepwise), tail.rungs[-1]
        if self.request.fewer_trials and self.plain and tail.method == "plain":
            found, top = self._with_thin_rungs(self.plain, found, eps, delta), self.plain.rungs[-1]
        if found.status == "above_ladder" and top == self.cell.cut_at:
            return replace(found, status="above_table")
        return found

    def _with_thin_rungs(
        self, plain: MonteCarloTail, found: Estimate, eps: float, delta: float
    ) -> Estimate:
        """Keep an estimate from the full rungs only if no rung with fewer trials bears on it."""
        lows = [view.tails(eps).low for view in (plain, *plain.alternatives())]
        failing = plain.rungs[np.min(lows, axis=0) > delta].max(initial=0)
        is_full = np.isin(plain.rungs, self.request.full_rungs)
        full, thin = plain.rungs[is_full], plain.rungs[~is_full]
        left = full[full < found.low].max(initial=0)
        right = full[full >= found.high].min(initial=math.inf)
        if len(full) and failing < right and not ((left < thin) & (thin < right)).any():
            return found
        top = plain.rungs[-1]
        is_beyond = failing == top or (is_full[-1] and found.status == "above_ladder")
        status = "above_ladder" if is_beyond else "too_few_trials"
        return Estimate(status, "plain", low=failing + 1 if failing else math.nan)

    def _resample(self, eps: float, delta: float, beyond_limit: bool) -> Resampled:
        found, tail = self.estimate(eps, delta), self.tail(delta)
        assert tail is not None

        def log_n_at(levels: Floats) -> Floats:
            return resampled_log_n(tail, np.maximum(levels, eps / 100), delta, found.by_tail)

        levels = eps + self._best_risk_errors
        sampled = log_n_at(levels)
        rungs = stream(Source.RUNGS, int(self.cell.id, 16), math.ceil(found.n))
        bias = rungs.uniform(*found.interpolation_error, RESAMPLES)
        log_n = Resampled(np.r_[math.log(found.n), sampled]).with_bias(bias, "coarse_ladder")
        if not beyond_limit:
            return log_n
        return log_n.with_bias(log_n_at(levels - self._limit_biases) - sampled, "limit_too_close")

    @cached_property
    def _best_risk_errors(self) -> Floats:
        """The error of a measured Lp(H) in each resample, by the Gaussian multiplier bootstrap.

        Cells that share samples share the multipliers, and so whatever error their limits share.
        """
        if not self.best.error:
            return np.zeros(RESAMPLES)
        risks = self._limit_risks
        shape = self.request.limit_trials, RESAMPLES
        multipliers = stream(Source.LIMIT_FITS, self._seed).standard_normal(shape)[risks.index]
        residuals = risks.to_numpy() - self.best.value
        return residuals @ multipliers * (self.best.error / Z / math.hypot(*residuals))

    @property
    def _limit_biases(self) -> Floats:
        """In each resample, the excess of the learner's limit. All cells share the draw."""
        return self._limit_excess * stream(Source.LIMIT_EXCESS).uniform(0, 2, RESAMPLES)

    @cached_property
    def _limit_excess(self) -> float:
        """A rough estimate of the excess that the learner's limit, fitted at size L, still has.

        If the mean excess is b·N^(−α), then the mean risk lies m(N) = b·(N^(−α) − L^(−α)) above
        the limit. Two rungs give α, and then b·L^(−α) = m(N)/((L/N)^α − 1).
        """
        if self.best.source != "learner_limit" or self.plain is None or not self._clear_rungs:
            return 0.0
        ends = [self._clear_rungs[-_RUNGS_FOR_RATE:][0], self._clear_rungs[-1]]
        above = self.plain.mean_risks()[0][ends] - self.best.value
        by_rate = above / ((self.request.limit_n / self.plain.rungs[ends]) ** _RATES[:, None] - 1)
        return float(by_rate[np.abs(np.log(by_rate[:, 0] / by_rate[:, 1])).argmin(), 1])

    @cached_property
    def _clear_rungs(self) -> list[int]:
        """The positions of the ladder's last stretch of rungs with a mean excess clearly > 0."""
        if self.plain is None or not self.best.known:
            return []
        means, errors = self.plain.mean_risks()
        floor = self.best.value + _LEAST_SIGNAL * np.hypot(errors, self.best.error / Z)
        clear = np.isfinite(means) & ~reaches(floor, means)
        # Added rungs crowd around each answer, and would pull a law's window there.
        ladder = np.flatnonzero(np.isin(self.plain.rungs, self.request.ladder)).tolist()
        stretches = [list(run) for good, run in itertools.groupby(ladder, clear.item) if good]
        return stretches[-1] if stretches else []

    @cached_property
    def _full(self) -> MonteCarloTail | None:
        """The plain trials at the rungs that were asked to have all of them."""
        if not self.request.fewer_trials:
            return self.plain
        return self._monte_carlo(self.trials[self.trials["n"].isin(self.request.full_rungs)])

    def _monte_carlo(self, rows: pd.DataFrame) -> MonteCarloTail | None:
        if rows.empty:
            return None
        rungs, rung, counts = np.unique(rows["n"], return_inverse=True, return_counts=True)
        trial = np.unique(rows["trial"], return_inverse=True)[1]
        risks, errors = np.full((2, counts.max(), len(rungs)), np.nan)
        risks[trial, rung], errors[trial, rung] = rows["risk"], rows["risk_se"]
        best, rungs = self.best, rungs.astype(np.float64)
        return MonteCarloTail(rungs, risks, errors, best.value, best.error, self._seed, counts)

    @cached_property
    def _limit_risks(self) -> pd.Series:
        """The finite risks of the limit's fits, by trial."""
        risks = pd.Series(self.limits["risk"].to_numpy(), self.limits["trial"].to_numpy())
        return risks[np.isfinite(risks)]

    @property
    def _trial_rows(self) -> int:
        return sum(map(self.request.trials_at, self.request.rungs))

    @property
    def _seed(self) -> int:
        return int(self.cell.sample, 16)

    def _fits_at(self, table: str, sizes: list[int], trials: int) -> pd.DataFrame:
        rows = self._stored(table)
        if rows.empty:
            return rows
        return rows[np.isin(rows["n"].to_numpy(), sizes) & (rows["trial"].to_numpy() < trials)]


def _is_all_or_nothing(excess: Floats) -> bool:
    """Whether some fits have almost no excess, and most of the total is in fits as bad as any.

    The mean excess then only counts failures. The last rungs at which it is clearly above 0 are
    those where chance made it high, so a slope through them would be too flat.
    """
    worst = excess.max()
    in_worst_fits = excess[excess > 0.75 * worst].sum()
    return bool(excess.min() < 0.1 * worst and in_worst_fits > 0.75 * excess.clip(0).sum())


def _first_trials(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep, at each rung of an unfinished run, the trials before the first that is missing."""
    return rows[rows["trial"] == rows.groupby("n").cumcount()]


def _largest_rectangle(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the most rows of an unfinished run that give every rung the same trials."""
    per_rung = rows["n"].value_counts()
    if len(rows) == len(per_rung) * rows["trial"].nunique():
        return rows
    candidates = []
    for least in sorted(set(per_rung)):
        rungs = per_rung.index[per_rung >= least]
        kept = rows[rows["n"].isin(rungs)]
        candidates.append(kept[kept["trial"].map(kept["trial"].value_counts()) == len(rungs)])
    return max(candidates, key=len)

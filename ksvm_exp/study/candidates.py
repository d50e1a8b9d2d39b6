"""The candidates of one search: cells at points of its intervals, on common random numbers."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ksvm_exp.analysis.measured import Measured
from ksvm_exp.analysis.rough import RoughN, rough_n
from ksvm_exp.analysis.tables import troubled_fits
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import Scope
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import limit_fits
from ksvm_exp.study.search import Position, Values


@dataclass(eq=False)
class Candidate:
    """A cell at one point of the intervals, and what its trials have shown so far."""

    position: Position
    values: Values
    cell: Cell  # its settings have the search's one ε and one δ
    top: float  # the size that its ladder is to reach
    trials: int = 0
    round: int = 0  # the last one in which it took part
    rough: RoughN = field(init=False)
    measured: Measured = field(init=False)

    @property
    def _rungs(self) -> tuple[int, ...]:
        last = self.cell.info.cut_at or math.inf
        return tuple(n for n in self.cell.settings.ladder.rungs if n <= last)

    @property
    def ladder(self) -> tuple[int, ...]:
        return self._rungs[: sum(n < self.top for n in self._rungs) + 1]

    @property
    def needs_longer_ladder(self) -> bool:
        return self.rough.status == "above_ladder" and self.ladder != self._rungs

    @property
    def scope(self) -> Scope:
        # Where Lp(H) is unknown, one smaller fit stands in. A cell's own would be most of the cost.
        limit_n, limit_trials = limit_fits(self.cell.info, self.cell.settings)
        return Scope(
            self.ladder,
            trials=self.trials,
            limit_n=min(limit_n, self.cell.settings.ladder.top),
            limit_trials=min(limit_trials, 1),
        )

    def estimate(self, rows: Rows) -> None:
        """Read the rows of its scope, which must all be stored."""
        info, settings = self.cell.info, self.cell.settings
        (eps,), (delta,) = settings.eps, settings.delta
        self.measured = Measured(info, self.scope, rows, settings.best_risk)
        limits = self.measured.limits["risk"].dropna()
        if len(limits):
            self.measured = Measured(info, self.scope, rows, float(limits.mean()))
        plain = self.measured.plain
        assert plain is not None
        if self.measured.unreachable(eps):
            self.rough = RoughN("unreachable", math.inf)
        else:
            self.rough = rough_n(plain.rungs, plain.excess, eps, delta, info.stepwise)

    def limit_range(self) -> tuple[float, float]:
        """Limits on the risk that stands in for its unknown Lp(H); none if there is no such fit."""
        fits = self.measured.limits.dropna(subset="risk")
        if fits.empty:
            return -math.inf, math.inf
        risk, error = fits["risk"].mean(), 2 * fits["risk_se"].mean()
        return risk - error, risk + error

    @property
    def size(self) -> float:
        """N for the purpose of ranking: infinite where no rung was enough."""
        return math.inf if self.rough.status == "above_ladder" else self.rough.n

    @property
    def last_excess(self) -> float:
        """The mean excess at its top rung, which ranks candidates of equal size."""
        assert self.measured.plain is not None
        return float(self.measured.plain.excess[:, -1].mean())

    def record(self) -> dict[str, Any]:
        """What the manifest keeps of it."""
        rough = self.rough
        n = rough.n if rough.status == "rough" else math.nan
        n_star, n_low, n_high = (
            None if np.isnan(size) else math.ceil(size) for size in (n, rough.low, rough.high)
        )
        return troubled_fits(self.measured) | {
            "values": self.values,
            "n_star": n_star,
            "n_low": n_low,
            "n_high": n_high,
            "status": rough.status,
            "trials": self.trials,
            "round": self.round,
            "best_risk": self.measured.best.value,
            "candidate_cell": self.cell.info.id,
        }

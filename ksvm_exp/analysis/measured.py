"""One cell's stored rows, turned into evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ksvm_exp.analysis.complexity import Estimate, estimate, resampled_log_n
from ksvm_exp.analysis.evidence import OUTSIDE, Evidence, Floats
from ksvm_exp.analysis.plain import PlainEvidence
from ksvm_exp.analysis.splitting import LARGEST_SPLIT_DELTA, SplittingEvidence
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import CellInfo, Scope


def is_split(cell: CellInfo, delta: float) -> bool:
    return cell.exact and delta <= LARGEST_SPLIT_DELTA


@dataclass(frozen=True)
class BestRisk:
    """Lp(H), where it comes from, and the half-width of its interval."""

    value: float
    source: str
    error: float = 0.0


class Measured:
    def __init__(self, cell: CellInfo, scope: Scope, rows: Rows, given_risk: float | None) -> None:
        self.cell, self.scope = cell, scope
        trials, climbs, limits = (rows.of(name, cell.id) for name in ("trials", "climbs", "limits"))
        asked = trials["n"].isin(scope.rungs) & (trials["trial"] < scope.trials)
        self.trials = _largest_rectangle(trials[asked])
        asked = climbs["n"].isin(scope.climb_rungs) & (climbs["climb"] < scope.climbs)
        climbs = climbs[asked & (climbs["depth"] == scope.depth)]
        self.climbs = climbs[climbs["n"].map(climbs["n"].value_counts()) == scope.climbs]
        self.limits = limits[
            (limits["n"] == scope.limit_n) & (limits["trial"] < scope.limit_trials)
        ]
        scouts = rows.of("scouts", cell.id)
        self.scouts = scouts[scouts["n"].isin(scope.scout_rungs) & (scouts["trial"] < scope.scouts)]
        self.best = self._best_risk(given_risk)
        self.estimates: dict[tuple[float, float], Estimate] = {}

    @property
    def complete(self) -> bool:
        scope = self.scope
        return (
            len(self.trials) == scope.trials * len(scope.rungs) > 0
            and len(self.climbs) == scope.climbs * len(scope.climb_rungs)
            and len(self.limits) == scope.limit_trials
            and len(self.scouts) == scope.scouts * len(scope.scout_rungs)
        )

    @property
    def fits(self) -> tuple[pd.DataFrame, ...]:
        """The tables that hold one row a fit."""
        return self.trials, self.limits, self.scouts

    @property
    def checked_to(self) -> int | None:
        """The largest N up to which the learner was followed."""
        sizes = [rows["n"].max() for rows in (self.trials, self.scouts, self.climbs) if len(rows)]
        return int(max(sizes)) if sizes else None

    @cached_property
    def plain(self) -> PlainEvidence | None:
        if self.trials.empty:
            return None
        rungs = np.unique(self.trials["n"]).astype(np.float64)
        risks, errors = (
            self.trials[c].to_numpy().reshape(-1, len(rungs)) for c in ("risk", "risk_se")
        )
        return PlainEvidence(rungs, risks, errors, self.best.value, self.best.error, self._seed)

    @cached_property
    def splitting(self) -> SplittingEvidence | None:
        if self.climbs.empty:
            return None
        # Climbs of different cells part ways at once, so their resamples are not paired.
        return SplittingEvidence(self.climbs, self.best.value, int(self.cell.id, 16))

    def evidence(self, delta: float) -> Evidence | None:
        return (self.splitting if is_split(self.cell, delta) else None) or self.plain

    def unreachable(self, eps: float) -> bool:
        floor = self.cell.floor_risk
        return self.cell.inseparable or (floor is not None and floor - self.best.value >= eps)

    def estimate(self, eps: float, delta: float) -> Estimate:
        if (eps, delta) not in self.estimates:
            evidence = self.evidence(delta)
            if self.unreachable(eps):
                result = Estimate("unreachable", evidence.method if evidence else "plain")
            elif evidence is None:
                result = Estimate("too_few_trials", "plain")
            else:
                result = estimate(evidence, eps, delta, self.cell.stepwise)
                if result.status == "above_ladder" and evidence.rungs[-1] == self.cell.cut_at:
                    result = replace(result, status="above_table")
            self.estimates[eps, delta] = result
        return self.estimates[eps, delta]

    def log_n(self, eps: float, delta: float) -> Floats:
        """For a resolved row: ln N, followed by its value in each resample."""
        point, evidence = self.estimate(eps, delta), self.evidence(delta)
        assert evidence is not None
        return np.r_[math.log(point.n), resampled_log_n(evidence, eps, delta, point)]

    @property
    def _seed(self) -> int:
        return int(self.cell.sample, 16)

    def _best_risk(self, given: float | None) -> BestRisk:
        if given is not None:
            return BestRisk(given, "given")
        if self.cell.best_risk is not None:
            return BestRisk(self.cell.best_risk, self.cell.best_risk_source)
        risks = self.limits["risk"].dropna()
        if len(risks) < 2:  # no limit could be measured; the warnings say so
            return BestRisk(self.cell.bayes_risk, "bayes")
        error = special.stdtrit(len(risks) - 1, 1 - OUTSIDE) * risks.sem()
        return BestRisk(float(risks.mean()), "learner_limit", float(error))


def _largest_rectangle(rows: pd.DataFrame) -> pd.DataFrame:
    """Every rung must hold the same trials. In an unfinished run, keep the most rows that do."""
    per_rung = rows["n"].value_counts()
    if len(rows) == len(per_rung) * rows["trial"].nunique():
        return rows
    candidates = []
    for least in sorted(set(per_rung)):
        rungs = per_rung.index[per_rung >= least]
        kept = rows[rows["n"].isin(rungs)]
        candidates.append(kept[kept["trial"].map(kept["trial"].value_counts()) == len(rungs)])
    return max(candidates, key=len)

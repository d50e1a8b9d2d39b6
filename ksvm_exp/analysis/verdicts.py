"""Verdicts on how N scales, and the findings that rest on them.

A verdict is an equivalence test (Schuirmann 1987) on the 95% interval of a law's exponent.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import pandas as pd

from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import Grid, Setting, grouped
from ksvm_exp.analysis.laws import FittedLaw
from ksvm_exp.analysis.worst_case import MARGIN_BOUND
from ksvm_exp.losses import Multiclass, ZeroOne

FEWEST_POINTS = 3  # any two points lie on a power law
_MOST_CURVES = 4  # beyond that, growth.csv is easier to read than sentences

_COLUMNS = ["eps", "delta", "claim", "verdict", "exponent", "low", "high", "range"]
_COLUMNS += ["headline", "family", "points"]


@dataclass(frozen=True)
class Claim:
    """The claim that the exponent of `law` lies between `least` and `most`."""

    name: str
    law: str
    least: float = 0.85
    most: float = 1.15

    def judge(self, low: float, high: float) -> str:
        """Return "holds" or "fails" if the whole interval says so, and else "undecided"."""
        if not low < high:
            return "undecided"
        if self.least <= low and high <= self.most:
            return "holds"
        return "fails" if high < self.least or low > self.most else "undecided"


# The lecture bounds N by a number that is free of d, which a falling N obeys too.
FLAT_IN_D = Claim("flat_in_d", "power_d", -math.inf, 0.1)
CLAIMS = {
    claim.name: claim
    for claim in (
        FLAT_IN_D,
        Claim("linear_in_d", "power_d"),
        Claim("linear_in_inverse_eps", "power_eps"),
        Claim("linear_in_log_inverse_delta", "power_delta"),
        Claim("linear_in_features", "power_features"),
        Claim("linear_in_margin_ratio", "power_margin"),
    )
}


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    law: FittedLaw
    outcome: str  # "holds", "fails" or "undecided"
    reason: str | None  # why it is undecided; see `judge_law`
    headline: bool  # whether it is the one that a summary quotes for its family


class Trend(Enum):
    """What the verdicts on one fitted law say of N together."""

    INDEPENDENT = auto()
    GROWS = auto()
    LINEAR = auto()
    FALLS = auto()
    HARDLY_GROWS = auto()
    SUPERLINEAR = auto()
    SUBLINEAR = auto()


def judge_laws(grid: Grid, laws: Sequence[FittedLaw], settings: Sequence[Setting]) -> list[Verdict]:
    """Judge each claim on each law that bears on it. `settings` are ranked as for the summary."""
    verdicts = []
    for claim in CLAIMS.values():
        relevant = list(_relevant_laws(claim, grid, laws))
        headlines = _headline_laws(relevant, settings)
        for law in relevant:
            verdicts.append(Verdict(claim, law, *judge_law(claim, law), law in headlines))
    return verdicts


def judge_law(claim: Claim, law: FittedLaw) -> tuple[str, str | None]:
    """Return the outcome, and the reason if that is "undecided"."""
    exponent = law.exponent
    if law.n_points < FEWEST_POINTS:
        return "undecided", "no_interval" if law.left_out else "too_few_points"
    if not exponent.resolved:
        return "undecided", "no_interval"
    outcome = claim.judge(exponent.low, exponent.high)
    if law.lacks_fit and not _local_slopes_agree(claim, law, outcome):
        return "undecided", "lacks_fit"
    if claim is FLAT_IN_D and outcome == "holds" and law.stop < law.swept[-1]:
        return "undecided", "unresolved_at_largest_d"  # N may be large there
    return outcome, "too_few_trials" if outcome == "undecided" else None


def trend(verdicts: Sequence[Verdict]) -> Trend | None:
    """Combine the verdicts on one fitted law. None means that they leave the question open."""
    flat = next((each.outcome for each in verdicts if each.claim is FLAT_IN_D), None)
    linear = next((each for each in verdicts if each.claim is not FLAT_IN_D), None)
    by_flatness = {"holds": Trend.INDEPENDENT, "fails": Trend.GROWS}.get(flat or "")
    if linear is None or linear.outcome == "undecided":
        return by_flatness
    if linear.outcome == "holds":
        return Trend.LINEAR
    if flat == "undecided":
        return None
    exponent = linear.law.exponent
    if exponent.high < -FLAT_IN_D.most:
        return Trend.FALLS
    if by_flatness:
        return by_flatness
    if exponent.high <= FLAT_IN_D.most:
        return Trend.HARDLY_GROWS
    return Trend.SUPERLINEAR if exponent.estimate > 1 else Trend.SUBLINEAR


def verdict_table(grid: Grid, verdicts: Sequence[Verdict]) -> pd.DataFrame:
    records = (
        verdict.law.record()
        | {
            "claim": verdict.claim.name,
            "verdict": verdict.outcome,
            "exponent": verdict.law.exponent.estimate,
            "low": verdict.law.exponent.low,
            "high": verdict.law.exponent.high,
            "headline": verdict.headline,
        }
        for verdict in verdicts
    )
    numbers = dict.fromkeys(("d", "eps", "delta"), "float64")
    return grid.table(records, _COLUMNS).astype(numbers | {"headline": bool, "points": "int64"})


def _local_slopes_agree(claim: Claim, law: FittedLaw, outcome: str) -> bool:
    """Whether the intervals of all local slopes together give this decided outcome."""
    slopes = [each.exponent for each in law.local]
    # The exponent in ln(1/δ) is net of an offset, and local slopes are not.
    if law.axis == "delta" or outcome == "undecided" or not all(s.resolved for s in slopes):
        return False
    return claim.judge(min(s.low for s in slopes), max(s.high for s in slopes)) == outcome


def _relevant_laws(claim: Claim, grid: Grid, laws: Sequence[FittedLaw]) -> Iterator[FittedLaw]:
    """Yield the laws along the claim's axis for which the grid has enough values."""
    # Claims are about large d, so "upper half", which comes later, replaces "all".
    last_windows = {law.points: law for law in laws if law.name == claim.law}
    bounded = _bounded_families(grid)
    for law in last_windows.values():
        enough_values = len(law.swept) >= (3 if law.axis == "delta" else 2)
        if enough_values and (claim is not FLAT_IN_D or law.family in bounded):
            yield law


def _bounded_families(grid: Grid) -> set[str]:
    """Return the families of which the lecture claims independence of d.

    They are those of an SVM under 0–1 loss, on an X whose radius is the same for every d.
    """
    radii: dict[str, set[float | None]] = {}
    for cell in (results.cell for results in grid.cells):
        if cell.svm and cell.loss in (ZeroOne.name, Multiclass.name):
            radii.setdefault(cell.family, set()).add(cell.radius)
    return {family for family, each in radii.items() if len(each) == 1 and None not in each}


def _headline_laws(laws: list[FittedLaw], settings: Sequence[Setting]) -> list[FittedLaw]:
    """Pick one law for each family, by a rule that does not look at the exponent.

    Of those with enough points, it is the one at the summary's ε and δ and the largest d.
    """

    def rank(law: FittedLaw) -> tuple[bool, int, float]:
        place = min(settings.index(Setting(point.eps, point.delta)) for point in law.points)
        return law.n_points < FEWEST_POINTS, place, -(law.held["d"] or 0)

    best: dict[object, FittedLaw] = {}
    for law in sorted(laws, key=rank):
        best.setdefault(law.subject, law)
    return list(best.values())


def independence_of_d(verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    """Judge the lecture's claim over all the distributions that can test it."""
    tests = [v for v in _headlines(verdicts) if v.claim is FLAT_IN_D]
    laws: dict[str, list[FittedLaw]] = {"holds": [], "fails": [], "undecided": []}
    for verdict in tests:
        laws[verdict.outcome].append(verdict.law)
    if laws["holds"] or laws["fails"]:
        yield Finding(Kind.INDEPENDENCE_OF_D, (m for v in tests for m in v.law.cells), **laws)


def capacity(verdicts: Sequence[Verdict], bounds: pd.DataFrame) -> Iterator[Finding]:
    """Judge whether R²/γ² takes the place of d, where a study varies it in two ways.

    It does if N grows at most linearly in R²/γ², both at a fixed d and where R²/γ² grows in
    proportion to d, and no N is above the proved bound in R²/γ².
    """
    linear = [verdict for verdict in _headlines(verdicts) if verdict.claim is not FLAT_IN_D]
    linear = [verdict for verdict in linear if verdict.law.exponent.resolved]
    at_fixed_d = [v for v in linear if v.law.name == "power_margin"]
    with_d = [v for v in linear if v.law.name == "power_d" and _margin_ratio_follows_d(v.law)]
    rows = bounds[bounds["bound"] == MARGIN_BOUND]
    if not (at_fixed_d and with_d and len(rows)):
        return
    above, both = int((rows["ratio_low"] > 1).sum()), at_fixed_d + with_d
    outcomes = {judge_law(replace(v.claim, least=-math.inf), v.law)[0] for v in both}
    outcome = "holds" if outcomes == {"holds"} else "undecided"
    if above or "fails" in outcomes:
        outcome = "fails"
    yield Finding(
        Kind.CAPACITY,
        (results for verdict in both for results in verdict.law.cells),
        outcome=outcome,
        at_fixed_d=[verdict.law for verdict in at_fixed_d],
        with_d=[verdict.law for verdict in with_d],
        statement=rows["statement"].iloc[0],
        above=above,
        total=len(rows),
    )


def _margin_ratio_follows_d(law: FittedLaw) -> bool:
    shares = [(m.cell.radius_over_margin_squared or 0) / m.cell.labels["d"] for m in law.cells]
    return min(shares) > 0 and math.isclose(min(shares), max(shares), rel_tol=1e-6)


def growth_along(name: str, verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    """Report each family's headline law of this name, with the outcomes at its other settings."""
    verdicts = [verdict for verdict in verdicts if verdict.law.name == name]
    # Every family has the claim of linear growth, and it sets their order.
    for law in [v.law for v in _headlines(verdicts) if v.claim is not FLAT_IN_D]:
        if math.isnan(law.exponent.estimate):
            continue
        own = [verdict for verdict in verdicts if verdict.law is law]
        first = own[0]  # independence of d where that is claimed, and else linear growth
        others = [
            verdict
            for verdict in verdicts
            if verdict.claim is first.claim
            and verdict.law.subject == law.subject
            and not verdict.headline
            and verdict.law.n_points >= FEWEST_POINTS
        ]
        stops = [verdict.law.stop for verdict in others if verdict.outcome != first.outcome]
        stop_short = name == "power_d" and stops and max(stops) < law.stop
        yield Finding(
            Kind.GROWTH,
            law.cells,
            law=law,
            trend=trend(own),
            verdict=first,
            trials=max(results.request.trials for results in law.cells),
            elsewhere=Counter(verdict.outcome for verdict in others),
            differing_stop=max(stops) if stop_short else None,
        )


def two_points_only(verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    laws = dict.fromkeys(v.law for v in verdicts if v.headline and v.law.n_points == 2)
    for some in grouped(laws, lambda law: law.name):
        yield Finding(Kind.TWO_POINTS_ONLY, (m for law in some for m in law.cells), laws=some)


def textbook_formulas(laws: Sequence[FittedLaw]) -> Iterator[Finding]:
    """Report the textbook's shapes of N, with their constants only where they fit."""
    split = {law.family: law for law in laws if law.name == "pac_split"}
    misfits = []
    for pac in (law for law in laws if law.name == "pac"):
        if len(set(pac.coordinates["d"])) < FEWEST_POINTS:  # a·d + c fits any two
            continue
        terms = split[pac.family]
        has_all_terms = terms.parameters["c"].resolved and terms.fits is not None
        if has_all_terms and terms.fits:
            yield Finding(Kind.TEXTBOOK_FORMULA, terms.cells, law=terms)
        elif pac.fits:
            yield Finding(Kind.TEXTBOOK_FORMULA, pac.cells, law=pac)
        elif has_all_terms:
            misfits.append(pac)
    if misfits:
        cells = (results for law in misfits for results in law.cells)
        yield Finding(Kind.NO_TEXTBOOK_FORMULA, cells, laws=misfits)


def mean_curves(laws: Sequence[FittedLaw]) -> Iterator[Finding]:
    """Report the learning curve of each family, at its largest d."""
    for law in _at_largest_d(laws, "mean_risk", "c"):
        if not law.lacks_fit:
            yield Finding(Kind.MEAN_RISK_CONSTANT, law.cells, law=law)
    curves = _at_largest_d(laws, "power_n", "exponent")
    for law in curves if len(curves) <= _MOST_CURVES else []:
        if law.n_points >= FEWEST_POINTS:
            falls, rises = law.exponent.low > 0, law.exponent.high < 0
            yield Finding(Kind.MEAN_EXCESS_LAW, law.cells, law=law, falls=falls, rises=rises)


def _headlines(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return [v for v in verdicts if v.headline and v.law.n_points >= FEWEST_POINTS]


def _at_largest_d(laws: Sequence[FittedLaw], name: str, parameter: str) -> list[FittedLaw]:
    fitted = [law for law in laws if law.name == name and law.parameters[parameter].resolved]
    largest = []
    for family in grouped(fitted, lambda law: law.family):
        top = max(law.held["d"] for law in family)
        curves = [law for law in family if law.held["d"] == top]
        if len(curves) == 1:  # where each ε has a cell of its own, none speaks for the family
            largest += curves
    return largest

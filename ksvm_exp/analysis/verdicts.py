"""Whether N scales as each claim says: an equivalence test on the exponent's interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from ksvm_exp.analysis.grid import Grid, Record
from ksvm_exp.analysis.growth import is_bent, local_exponents
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.wording import records_of
from ksvm_exp.losses import CLASSES, loss_named

FEWEST_POINTS = 3  # any two points lie on a power law

_COLUMNS = ["eps", "delta", "claim", "verdict", "exponent", "low", "high", "range"]
_COLUMNS += ["headline", "family", "points"]
_FLAT_WORDS = {"holds": "N is independent of d", "fails": "N grows with d"}
_GRID_AXES = {"power_d": "d", "power_eps": "eps", "power_delta": "delta"}


@dataclass(frozen=True)
class Claim:
    name: str
    law: str
    least: float  # the exponents that count as what is claimed
    most: float
    words: str

    def judge(self, low: float, high: float) -> str:
        if self.least <= low and high <= self.most:
            return "holds"
        return "fails" if high < self.least or low > self.most else "undecided"

    @property
    def band(self) -> str:
        return f"{self.least:g} to {self.most:g}" if self.least > 0 else f"at most {self.most:g}"


AXIS_WORDS = {
    "power_d": "d",
    "power_eps": "1/ε",
    "power_delta": "ln(1/δ)",
    "power_features": "the number of features",
    "power_margin": "R²/γ²",
}
CLAIMS = {
    claim.name: claim
    for claim in (
        # The lecture bounds N by a number that is free of d, which a falling N obeys too.
        Claim("flat_in_d", "power_d", -math.inf, 0.1, "independent of d"),
        Claim("linear_in_d", "power_d", 0.85, 1.15, "linear in d"),
        Claim("linear_in_inverse_eps", "power_eps", 0.85, 1.15, "linear in 1/ε"),
        Claim("linear_in_log_inverse_delta", "power_delta", 0.85, 1.15, "linear in ln(1/δ)"),
        Claim(
            "linear_in_features", "power_features", 0.85, 1.15, "linear in the number of features"
        ),
        Claim("linear_in_margin_ratio", "power_margin", 0.85, 1.15, "linear in R²/γ²"),
    )
}


def verdict_table(grid: Grid, growth: pd.DataFrame, settings: Sequence[Setting]) -> pd.DataFrame:
    """`settings` are ranked as for the summary."""
    records = (
        record for claim in CLAIMS.values() for record in _records(claim, grid, growth, settings)
    )
    return grid.table(records, _COLUMNS).astype({"headline": bool, "points": "int64"})


def verdict_words(verdicts: pd.DataFrame) -> str:
    """What the verdicts that rest on one fit say of N together; empty if none is decided."""
    rows = {row["claim"]: row for row in records_of(verdicts[verdicts["verdict"] != "undecided"])}
    flat = rows.pop("flat_in_d", None)
    linear = next(iter(rows.values()), None)
    if linear is None:
        return _FLAT_WORDS[flat["verdict"]] if flat else ""
    axis, level = AXIS_WORDS[CLAIMS[linear["claim"]].law], CLAIMS["flat_in_d"].most
    if linear["verdict"] == "holds":
        return f"N grows linearly with {axis}"
    if flat is None and (verdicts["claim"] == "flat_in_d").any():
        return ""  # that is the question, and it is still open
    if linear["high"] < -level:
        return f"N falls with {axis}"
    if flat:
        return _FLAT_WORDS[flat["verdict"]]
    if linear["high"] <= level:
        return f"N hardly grows with {axis}"
    return f"N grows {'faster' if linear['exponent'] > 1 else 'more slowly'} than {axis}"


def _records(
    claim: Claim, grid: Grid, growth: pd.DataFrame, settings: Sequence[Setting]
) -> Iterator[Record]:
    rows = growth[growth["law"] == claim.law]
    if claim.name == "flat_in_d":
        rows = rows[rows["family"].isin(_bounded_families(grid))]
    # The claims are about large d, so the upper half of its range speaks where there is one.
    fits = records_of(rows.drop_duplicates([*grid.keys, "eps", "delta", "family"], keep="last"))
    if axis := _GRID_AXES.get(claim.law):
        fits = _swept(fits, grid, axis)
    headlines = _headlines(fits, grid, settings)
    for fit in fits:
        verdict = judge_fit(claim, fit, growth)
        if claim.name == "flat_in_d" and verdict == "holds" and fit["stop"] < max(fit["swept"]):
            verdict = "undecided"  # N is unresolved at a larger d, and may be large there
        yield fit | {
            "claim": claim.name,
            "verdict": verdict,
            "exponent": fit["estimate"],
            "headline": any(fit is headline for headline in headlines),
        }


def judge_fit(claim: Claim, fit: Record, growth: pd.DataFrame) -> str:
    """Where a power law does not fit, its verdict stands only if every local exponent agrees."""
    if fit["points"] < FEWEST_POINTS:
        return "undecided"
    verdict = claim.judge(fit["low"], fit["high"])
    if not is_bent(fit):
        return verdict
    if claim.law == "power_delta":  # its exponent is net of an offset, and local ones are not
        return "undecided"
    local = local_exponents(growth, fit)
    return (
        verdict if claim.judge(local["low"].min(), local["high"].max()) == verdict else "undecided"
    )


def _bounded_families(grid: Grid) -> set[str]:
    """The lecture claims independence of d for an SVM on X within a radius that d leaves alone."""
    radii: dict[str, set[float | None]] = {}
    for cell in (measured.cell for measured in grid.cells):
        if cell.svm and loss_named(cell.loss).predicts == CLASSES:
            radii.setdefault(cell.family, set()).add(cell.radius)
    return {family for family, each in radii.items() if len(each) == 1 and None not in each}


def _swept(fits: list[Record], grid: Grid, axis: str) -> list[Record]:
    """The fits along which the grid has enough values for a slope, each with those values."""
    first, second = (name for name in _GRID_AXES.values() if name != axis)
    values: dict[tuple[object, ...], set[float]] = {}
    for point in grid.points():
        held = point.measured.cell.family, getattr(point, first), getattr(point, second)
        values.setdefault(held, set()).add(getattr(point, axis))
    fewest = 3 if axis == "delta" else 2
    fits = [fit | {"swept": values[fit["family"], fit[first], fit[second]]} for fit in fits]
    return [fit for fit in fits if len(fit["swept"]) >= fewest]


def _headlines(fits: list[Record], grid: Grid, settings: Sequence[Setting]) -> list[Record]:
    """One fit a family, by a rule that does not look at the exponent.

    Of those with enough points, it is the one at the summary's ε and δ and the largest d.
    """

    def rank(fit: Record) -> tuple[bool, int, float]:
        place = next(
            place
            for place, setting in enumerate(settings)
            if all(pd.isna(fit[k]) or fit[k] == value for k, value in setting._asdict().items())
        )
        return fit["points"] < FEWEST_POINTS, place, 0 if pd.isna(fit["d"]) else -fit["d"]

    best: dict[str, Record] = {}
    for fit in sorted(fits, key=rank):
        # A law that runs across families is known by the keys that it holds fixed.
        held = repr([fit[key] for key in grid.keys if key != "d"])
        best.setdefault(fit["family"] if pd.notna(fit["family"]) else held, fit)
    return list(best.values())

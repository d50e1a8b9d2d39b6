"""Warnings where the measurements go against what a reader would assume, or what is known."""

import math
from collections.abc import Iterator

import numpy as np

from ksvm_exp.analysis.grid import Grid, Point, named_cells
from ksvm_exp.analysis.measured import Measured

_SAME_RISK = 5e-4  # relative; a best_risk that is typed to four digits contradicts nothing
_STANDARD_ERRORS = 4


def contradictions(grid: Grid) -> Iterator[str]:
    """A given best_risk against a known Lp(H), or against a risk that was measured."""
    cells: dict[str, list[Measured]] = {}
    for measured in grid.cells:
        if measured.best.source == "given" and (fact := _against_given_risk(measured)):
            cells.setdefault(fact, []).append(measured)
    for fact, some in cells.items():
        yield (
            f"best_risk={some[0].best.value:g} is used, but {fact} {named_cells(grid, some)}. "
            "N is then not the sample complexity; leave best_risk out, or correct it."
        )


def _against_given_risk(measured: Measured) -> str | None:
    given, cell, plain = measured.best.value, measured.cell, measured.plain
    if cell.best_risk is not None:
        agrees = math.isclose(given, cell.best_risk, rel_tol=_SAME_RISK, abs_tol=1e-12)
        return None if agrees else f"Lp(H) is known to be {cell.best_risk:.6g}"
    if given < cell.bayes_risk * (1 - _SAME_RISK):
        return f"no rule is below the Bayes risk, {cell.bayes_risk:.6g}"
    if plain is not None and plain.count > 1:
        means = plain.risks.mean(axis=0)
        errors = plain.risks.std(axis=0, ddof=1) / math.sqrt(plain.count)
        lower = means[means + _STANDARD_ERRORS * errors < given]
        if len(lower):
            return f"the learner reaches a mean risk of {lower.min():.3g}"
    return None


def rises(grid: Grid) -> Iterator[str]:
    """One sentence for the first cell whose tail falls to δ and then rises, naming the others."""
    found = [(point, rise) for point in grid.points() if (rise := _rise(point))]
    if found:
        point, (low_n, peak_n, peak) = found[0]
        cells = list(dict.fromkeys(each.measured for each, _ in found))
        others = (
            f" It also rises in other cells {named_cells(grid, cells[1:])}." if cells[1:] else ""
        )
        yield (
            f"The risk rises again with more samples {named_cells(grid, cells[:1])}: at "
            f"ε={point.eps:g} the tail is within δ={point.delta:g} at N={low_n:,}, and "
            f"{peak:.2g} at N={peak_n:,}. N(ε, δ) counts from beyond the rise.{others}"
        )


def _rise(point: Point) -> tuple[int, int, float] | None:
    """A rung where the tail is within δ, and a later one where it is clearly not, with its tail."""
    plain = point.measured.plain
    if plain is None:
        return None
    tails = plain.tails(point.eps)
    within = np.flatnonzero(tails.middle <= point.delta)
    if not len(within):
        return None
    dip = int(within[0])
    peak = dip + int(np.argmax(tails.middle[dip:]))
    dip += int(np.argmin(tails.middle[dip : peak + 1]))
    if tails.low[peak] <= max(point.delta, tails.high[dip]):
        return None
    return int(plain.rungs[dip]), int(plain.rungs[peak]), float(tails.middle[peak])


def not_seen_far_enough(grid: Grid) -> Iterator[str]:
    """Cells with an answer that were not followed as far as N = d, where the risk may peak."""
    answered = dict.fromkeys(
        point.measured for point in grid.points() if not math.isnan(point.estimate.high)
    )
    short = [m for m in answered if (m.checked_to or 0) < m.cell.labels["d"]]
    if short:
        yield (
            f"Seen only to N={short[0].checked_to:,}, short of d {named_cells(grid, short)}; see "
            "checked_to. A rise of the risk near N = d would go unnoticed."
        )
    features = {m: m.cell.n_features or 0 for m in answered if m not in short}
    if short := [m for m, count in features.items() if (m.checked_to or 0) < count]:
        yield (
            f"Seen only to N={short[0].checked_to:,}, short of the learner's "
            f"{features[short[0]]:,.0f} features {named_cells(grid, short)}; see checked_to. "
            "A rise of the risk there would go unnoticed."
        )
